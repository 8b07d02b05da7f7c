//! CLI agents, over version 1 of the Agent Client Protocol.
//!
//! Give a [`CliAgent`](crate::accounts::CliAgent) to
//! [`Builder::cli_agent`](crate::Builder::cli_agent), and conversations work as with a model. Each
//! has one process, which reaches the session's tools through an MCP endpoint in this one.

mod endpoint;
mod link;
mod own_call;
mod process;
mod restraint;

pub use endpoint::bridge;
pub(crate) use link::{Incoming, Link, Permission};
pub(crate) use own_call::OwnCall;
