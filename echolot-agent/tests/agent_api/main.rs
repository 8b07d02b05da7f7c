//! Tests of `echolot-agent`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]

mod accounts;
mod data_runs;
mod editing;
mod embedding;
#[cfg(feature = "specs")]
mod export;
#[cfg(feature = "scripts")]
mod flows;
mod gate;
#[cfg(feature = "history")]
mod history_tools;
#[cfg(feature = "specs")]
mod import;
#[cfg(feature = "mcp")]
mod inspect;
mod keeping;
mod kit;
mod masks;
#[cfg(feature = "specs")]
mod mocks;
mod overview;
mod pasted;
#[cfg(feature = "scripts")]
mod proposals;
#[cfg(all(
    feature = "scripts",
    feature = "socketio",
    feature = "mqtt",
    feature = "grpc"
))]
mod protocols;
mod request_fields;
#[cfg(feature = "scripts")]
mod run_code;
mod runtime;
mod save_file;
mod schemas;
#[cfg(feature = "scripts")]
mod scripts;
mod seams;
mod search_replace;
mod session;
mod sources;
#[cfg(feature = "specs")]
mod specs;
mod suites;
mod turns;
mod unfinished;
mod windows;
