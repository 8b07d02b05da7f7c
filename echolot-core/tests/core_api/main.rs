//! Tests of `echolot-core`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]
mod body;
mod checks;
mod compare;
mod engine;
mod export;
mod extract;
#[cfg(feature = "history")]
mod history;
mod jsonpath;
mod reach;
#[cfg(feature = "specs")]
mod mocks;
mod redactor;
#[cfg(feature = "scripts")]
mod script;
mod secrets;
#[cfg(feature = "specs")]
mod spec;
mod workspace_files;
mod workspace_items;
mod templates;
