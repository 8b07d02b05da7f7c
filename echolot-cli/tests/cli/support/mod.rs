//! A scratch place to run the binary in, and loopback servers for it to talk to.

mod sandbox;

pub use echolot_testkit::*;
pub use sandbox::{Output, Sandbox};
