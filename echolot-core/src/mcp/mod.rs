//! A client for MCP servers, over stdio and HTTP, in the handshake revisions and in 2026-07-28.
//!
//! A call is a request like any other: [`Request::mcp`](crate::workspace::Request::mcp) or an
//! `.mcp.toml` file, sent by an [`Engine`](crate::send::Engine), which keeps one connection to each
//! server. [`Engine::inspect_mcp`](crate::send::Engine::inspect_mcp) lists what a server offers.
//!
//! rmcp runs the lifecycle. The transports are ours, so that arguments and results keep their exact
//! text, and one entry that breaks the protocol's schema does not cost a whole list.

mod child;
mod child_guard;
mod connection;
mod error;
mod http;
mod inventory;
mod link;
mod pool;
mod program;

pub use child_guard::ChildGuard;
pub(crate) use connection::{Answer, Connection, Endpoint, Params};
pub use error::McpError;
pub(crate) use http::{Address, challenge_parameter};
pub(crate) use inventory::check_output;
pub use inventory::{Entry, Inventory, Tool};
pub(crate) use pool::Pool;
pub use program::program_command;
