//! What every client on the network needs, whatever its protocol.

pub(crate) mod address;
pub(crate) mod client;
mod error;
mod sse;

pub use error::{NetworkError, NetworkErrorKind};
#[cfg(feature = "mcp")]
pub(crate) use sse::next_event;
pub(crate) use sse::{Event, Splitter};
