//! The JavaScript sandbox in which flows and request scripts run.
//!
//! A [`Script`] sees the values that it was given and nothing else: there are no files, no
//! network and no processes, and it is stopped at its [`Limits`]. Nothing that one script does
//! is visible to the next.
//!
//! ```
//! # #[tokio::main] async fn main() {
//! use echolot_core::script::Script;
//!
//! let outcome = Script::program("value.prices.reduce((a, b) => a + b)")
//!     .with("value", r#"{"prices": [3, 4]}"#)
//!     .run()
//!     .await;
//! assert_eq!(outcome.value.as_deref(), Ok("7"));
//! # }
//! ```

mod built_ins;
mod cipher;
mod compute;
mod input;
mod outcome;
mod rabbit;
mod realm;
mod sandbox;
mod worker;

pub(crate) use input::Parts;
pub use outcome::{LogLine, Outcome, ScriptError, TestResult};
pub(crate) use sandbox::Host;
pub use sandbox::{Limits, Script};
pub(crate) use worker::Kept;
