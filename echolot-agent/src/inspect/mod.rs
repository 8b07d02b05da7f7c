//! An MCP server's tools as a model meets them: converted for a provider ([`Converted`]), judged
//! ([`Quality`]), and tried without being called ([`Agent::try_tools`](crate::Agent::try_tools)).
//!
//! The tools come from [`Engine::inspect_mcp`](echolot_core::send::Engine::inspect_mcp).

mod convert;
mod quality;
mod trial;

pub use convert::Converted;
pub use quality::Quality;
pub use trial::{Choice, Trial, TrialError};
