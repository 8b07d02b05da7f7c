//! Tests of `echolot-cli`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]

mod provider;
mod support;
mod usage;
