//! Serving a [`Session`](crate::Session)'s tools over the Model Context Protocol.
//!
//! A client's calls take the same road as the assistant's: the same gate, the same redactor. Both
//! the handshake revisions and 2026-07-28 are spoken. Tools given to the builder are served too:
//!
//! ```no_run
//! use echolot_agent::{Session, Workspace, mcp::Server};
//!
//! # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
//! let workspace = Workspace::open("shop.echolot")?;
//! let server = Server::new(move || Session::builder(workspace.clone()).build())?;
//! server.serve_stdio().await?;
//! # Ok(())
//! # }
//! ```

mod asking;
mod catalog;
mod exact;
mod form;
mod handler;
mod http;
mod server;
mod sessions;
mod stdio;
mod variables;

pub use http::HttpServer;
pub use server::{ServeError, Served, Server};
pub use variables::ServerVariables;

#[cfg(feature = "acp")]
pub(crate) use {
    catalog::NAME,
    http::{accepts, listen, new_token},
};
