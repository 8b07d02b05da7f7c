//! Pure allow, ask or refuse decisions for agents that work in API workspaces.

mod action;
mod error;
mod fingerprint;
mod host;
mod rules;

pub use action::{Action, Actions, Rule};
pub use error::Error;
pub use fingerprint::Fingerprint;
pub use host::{Host, HostPattern};
pub use rules::{AgentRules, Preset};
