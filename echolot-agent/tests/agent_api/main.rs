//! Tests of `echolot-agent`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]

mod accounts;
#[cfg(feature = "scripts")]
mod flows;
#[cfg(feature = "history")]
mod history_tools;
mod gate;
mod keeping;
mod kit;
mod save_file;
mod session;
#[cfg(feature = "specs")]
mod specs;
mod turns;
mod windows;
mod editing;
#[cfg(feature = "specs")]
mod mocks;
