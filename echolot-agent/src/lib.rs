//! The echolot agent crate.

mod event;
pub mod gate;

pub use event::{Call, CallResult, CallStatus, Ending, Event, Spend};
