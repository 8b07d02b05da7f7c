//! What an agent can call.
//!
//! Implement [`Tool`] with a struct for the arguments: it gives both the parser and the schema
//! that models see. The [`ToolContext`] holds a [`GatedEngine`] for the call at hand, so whatever
//! a tool sends or writes through it is judged, and asked about, like any built-in tool's work.
//!
//! ```
//! use echolot_core::tool::{Effects, Tool, ToolContext, ToolError, ToolOutput};
//!
//! struct Greet;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct GreetArgs {
//!     /// Whom to greet
//!     name: String,
//! }
//!
//! impl Tool for Greet {
//!     const NAME: &str = "greet";
//!     const DESCRIPTION: &str = "Greets someone by name.";
//!     const EFFECTS: Effects = Effects::Reads;
//!     type Args = GreetArgs;
//!
//!     async fn call(&self, args: GreetArgs, _: &ToolContext) -> Result<ToolOutput, ToolError> {
//!         Ok(format!("Hello, {}!", args.name).into())
//!     }
//! }
//! ```
#![doc = include_str!("limits.md")]

mod any;
mod arguments;
mod context;
mod engine;
#[cfg(feature = "scripts")]
mod flows;
#[cfg(feature = "grpc")]
mod grpc;
#[cfg(feature = "history")]
mod history;
mod output;
mod schema;
#[cfg(feature = "scripts")]
mod scripts;
#[cfg(feature = "specs")]
mod specs;
mod typed;

pub use crate::off_runtime::off_runtime;
pub use any::{AnyTool, DynamicTool};
pub use arguments::{AnyJson, JsonText, NoArgs};
pub use context::{SessionState, ToolContext};
pub use engine::GatedEngine;
#[cfg(feature = "scripts")]
pub use flows::FlowHost;
pub use output::{ToolError, ToolOutput};
#[cfg(feature = "specs")]
pub use specs::RunningMock;
pub use typed::{Effects, Tool};
