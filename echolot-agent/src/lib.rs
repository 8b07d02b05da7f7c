//! The echolot agent crate.

pub mod accounts;
mod event;
pub mod gate;

pub use event::{Call, CallResult, CallStatus, Ending, Event, Spend};
