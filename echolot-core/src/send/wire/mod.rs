//! One hop on the network. Nothing here knows of variables, redirects or the gate.

#[cfg(feature = "certificates")]
mod certificates;
mod client;
mod cookies;
mod events;
mod headers;
mod live;
mod payload;
mod receive;
mod stream;
mod target;
mod tls;
mod verifier;

pub(super) use client::{Clients, Outgoing, Route};
pub(super) use cookies::{Cookie, Jar};
pub(super) use events::{Heard, Listening};

pub use headers::is_routine_header;
pub(super) use headers::{ACCEPT, ACCEPT_ENCODING, USER_AGENT};
pub use live::Arrival;
pub(crate) use live::Link;
pub(super) use live::{LinkState, MessageCheck};
pub(super) use payload::Payload;
pub(super) use receive::{Receiving, receive};
pub(super) use stream::{as_messages, is_in_pieces};
pub(super) use target::Target;
