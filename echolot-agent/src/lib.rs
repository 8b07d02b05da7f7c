//! The echolot agent crate.

mod event;

pub use event::{Call, CallResult, CallStatus, Ending, Event, Spend};
