//! The protocols.

pub(super) mod http;
#[cfg(feature = "mcp")]
mod mcp;
