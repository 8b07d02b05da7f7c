//! What the engine is about to do, and the [`Gate`] that it asks first.
//!
//! The engine describes each send, change and process start as an [`Effect`] right before it
//! happens. A folder run, a flow, a redirect or a token fetch therefore cannot go around the gate.

mod gate;
mod kinds;

pub use gate::{CommandConsent, Gate, Refusal};
pub use kinds::{
    CommandEffect, Effect, EnvironmentUse, FlowEffect, OtherEffect, SecretUse, SendCause,
    SendEffect,
};
