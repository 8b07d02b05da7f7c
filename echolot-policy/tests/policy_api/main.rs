//! Tests of `echolot-policy`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]

mod files;
mod model;
mod properties;
// Not through the test kit, which would bring a runtime and a server along.
#[path = "../../../testkit/src/seed.rs"]
mod seed;
mod table;
