//! The engine: from a saved request to a checked response.
//!
//! An [`Engine`] holds one session's state. It acts as the user until
//! [`for_agent`](Engine::for_agent) puts a [`Gate`](crate::effect::Gate) before every effect and a
//! mask over every response.
//!
//! A send has stages, each with its own type: a [`SendSpec`] names what to send, a [`Job`] has read
//! the files, preparing fills in the templates, the gate admits the result, and an [`Exchange`] is
//! what came of it.

mod access;
mod address;
mod announce;
mod auth;
mod authorship;
mod builder;
mod capture;
mod content;
mod curl;
mod engine;
mod error;
mod fill;
mod graphql;
mod index;
mod issuers;
mod iteration;
mod job;
mod judge;
mod loader;
mod marks;
#[cfg(feature = "mcp")]
mod mcp;
mod network;
mod outcome;
mod pasted;
mod pending;
mod prepare;
#[cfg(feature = "history")]
mod recording;
mod resolved;
mod responses;
mod safety;
mod scope;
#[cfg(feature = "scripts")]
mod scripts;
mod series;
mod serving;
mod spec;
mod summary;
mod travel;
mod variables;
mod wire;

pub use access::{TrustStore, Trusted};
pub use announce::PlannedEffects;
pub use auth::SignIn;
#[cfg(feature = "scripts")]
pub(crate) use authorship::may_echo;
pub use builder::EngineBuilder;
pub use capture::{CaptureResult, Captured};
pub use engine::Engine;
pub use error::SendError;
pub(crate) use fill::MIN_CREDENTIAL_LENGTH;
pub use index::{Endpoint, Fact, WorkspaceIndex};
pub(crate) use iteration::{Iteration, Row};
pub use job::Job;
pub(crate) use loader::Loader;
pub use marks::{AgentMarks, Redirections};
pub use network::NetworkOptions;
pub use outcome::{Exchange, Redirect};
pub use prepare::is_routine_header;
pub use resolved::Inherited;
#[cfg(feature = "specs")]
pub(crate) use scope::escape_of;
pub use serving::Serving;
pub use spec::{Round, SendSpec};
#[cfg(feature = "scripts")]
pub(crate) use variables::stores_secret;
#[cfg(feature = "mcp")]
pub(crate) use wire::next_event;

use crate::lock;
