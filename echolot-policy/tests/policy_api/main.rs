//! Tests of `echolot-policy`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]

mod files;
mod model;
mod properties;
mod table;
