//! Scratch workspaces and loopback servers for echolot's own tests and benchmarks.

mod model;
mod scratch;
mod server;

pub use model::ScriptedServer;
pub use scratch::{Scratch, test_data};
pub use server::{Reply, Seen, Server, closed_address};
