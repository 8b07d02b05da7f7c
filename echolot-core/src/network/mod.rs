//! What every client on the network needs, whatever its protocol.

pub(crate) mod address;
mod error;
mod sse;

pub use error::{NetworkError, NetworkErrorKind};
pub(crate) use sse::next_event;
