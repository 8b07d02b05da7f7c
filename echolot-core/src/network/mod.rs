//! What every client on the network needs, whatever its protocol.

pub(crate) mod address;
mod sse;

pub(crate) use sse::next_event;
