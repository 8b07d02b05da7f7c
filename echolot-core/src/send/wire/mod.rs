//! One hop on the network. Nothing here knows of variables, redirects or the gate.

mod client;
mod cookies;
mod events;
mod payload;
mod receive;
#[cfg(feature = "certificates")]
mod tls;
#[cfg(feature = "certificates")]
mod verifier;

pub(super) use client::{Clients, Outgoing, Route};
pub(super) use cookies::Jar;
pub(super) use events::Listening;

pub(super) use payload::Payload;
pub(super) use receive::{Receiving, receive};
