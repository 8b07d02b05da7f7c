//! Tests of `echolot-agent`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]

mod accounts;
