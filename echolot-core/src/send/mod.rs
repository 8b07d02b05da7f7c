//! The engine: from a saved request to a checked response.
//!
//! An [`Engine`] holds one session's state. It acts as the user until
//! [`for_agent`](Engine::for_agent) puts a [`Gate`](crate::effect::Gate) before every effect and a
//! mask over every response.
//!
//! A send has stages, each with its own type: a [`SendSpec`] names what to send, a [`SendContext`] has read
//! the files, preparing fills in the templates, the gate admits the result, and an [`Exchange`] is
//! what came of it.

mod access;
mod announce;
mod auth;
mod authorship;
mod builder;
mod capture;
mod change;
mod curl;
mod engine;
mod error;
mod issuers;
mod iteration;
mod job;
mod judge;
mod loader;
mod network;
mod outcome;
mod pasted;
mod pending;
mod protocol;
#[cfg(feature = "history")]
mod recording;
mod render;
mod responses;
#[cfg(feature = "scripts")]
mod scripts;
mod series;
mod serving;
mod spec;
mod summary;
mod variables;
mod wire;

pub use crate::index::{Endpoint, WorkspaceFact, WorkspaceIndex};
pub use crate::marks::{AgentMarks, Redirections};
pub use crate::marks::{TrustStore, Trusted};
pub use crate::resolved::Inherited;
pub use announce::PlannedEffects;
pub use auth::SignIn;
#[cfg(feature = "scripts")]
pub(crate) use authorship::may_echo;
pub use builder::EngineBuilder;
pub use capture::{CaptureResult, Captured};
pub use engine::Engine;
pub use error::SendError;
pub(crate) use iteration::{Iteration, Row};
pub(crate) use job::SendContext;
pub(crate) use job::SendContext as Job;
pub use job::SendContext as LoadedRequest;
pub(crate) use loader::Loader;
pub use network::NetworkOptions;
pub use outcome::{Exchange, Redirect};
pub use protocol::http::request::is_routine_header;
pub(crate) use render::MIN_CREDENTIAL_LENGTH;
#[cfg(feature = "specs")]
pub(crate) use render::escape_of;
pub use serving::Serving;
pub(crate) use spec::SendGroup as Round;
pub use spec::{SendGroup, SendSpec};
#[cfg(feature = "scripts")]
pub(crate) use variables::stores_secret;
