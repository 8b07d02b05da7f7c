//! The engine: from a saved request to a checked response.
//!
//! An [`Engine`] holds one session's state. It acts as the user until
//! [`for_agent`](Engine::for_agent) puts a [`Gate`](crate::effect::Gate) before every effect and a
//! mask over every response.
//!
//! A [`SendSpec`] names what to send. It is resolved to a [`LoadedRequest`], and then rendered,
//! approved, performed, evaluated and recorded (see `pipeline.rs`). An [`Exchange`] is what came of it.

mod approve;
mod auth;
mod change;
mod engine;
mod error;
mod evaluate;
mod iteration;
mod learn;
mod loaded;
mod loader;
mod oauth;
mod options;
mod outcome;
mod permit;
mod pipeline;
mod protocol;
mod record;
mod render;
mod resolve;
#[cfg(feature = "scripts")]
mod scripts;
pub mod signers;
mod state;
mod store;
mod wire;

pub use crate::network::{NetworkError, NetworkErrorKind};
#[cfg(feature = "mcp")]
pub use engine::McpSignIn;
pub use engine::{Engine, EngineBuilder};
pub use error::SendError;
pub(crate) use iteration::{Iteration, Row};
pub(crate) use loaded::PlannedEffects;
pub use loaded::{Connection, LoadedRequest, MessageSender};
pub(crate) use loader::Loader;
pub use options::NetworkOptions;
pub use outcome::{CaptureResult, Captured, Exchange, Redirect};
pub(crate) use render::MIN_CREDENTIAL_LENGTH;
#[cfg(feature = "specs")]
pub(crate) use render::escape_of;
pub(crate) use resolve::SendGroup;
pub use resolve::SendSpec;
#[cfg(feature = "scripts")]
pub use scripts::ScriptTrial;
#[cfg(feature = "scripts")]
pub(crate) use scripts::{TrialSubject, TrialValues, try_script};
pub use state::{Serving, SignIn};
pub use wire::{Arrival, is_routine_header};
#[cfg(feature = "scripts")]
pub(crate) use {pipeline::SendHooks, resolve::may_echo, store::stores_secret};

pub use crate::index::{Endpoint, WorkspaceFact, WorkspaceIndex};
pub use crate::marks::{AgentMarks, Redirections, TrustStore, Trusted};
pub use crate::resolved::Inherited;

/// For the doctests that show what does not compile. No program can make a `Rendered`.
#[doc(hidden)]
pub mod stages {
    pub use super::approve::{Approved, Rendered, approve, perform};
    pub use super::protocol::Reply;
}
