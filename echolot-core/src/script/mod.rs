//! The JavaScript sandbox in which flows and request scripts run.
//!
//! A [`Script`] sees the values that it was given and nothing else: there are no files, no
//! network and no processes, and it is stopped at its limits. Nothing that one script does
//! is visible to the next.

mod built_ins;
mod cipher;
mod compute;
mod input;
mod outcome;
mod rabbit;
mod realm;
mod sandbox;
#[cfg(test)]
mod tests;
mod worker;

pub(crate) use input::Parts;
pub(crate) use outcome::{LogLine, Outcome};
pub use outcome::{ScriptError, TestResult};
pub use sandbox::Script;
pub(crate) use sandbox::{Host, Limits};
pub(crate) use worker::Kept;
