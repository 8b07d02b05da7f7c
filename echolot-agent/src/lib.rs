//! An AI assistant for API workspaces. It sends requests, reads responses and writes checks; it
//! asks before it changes anything, and it never shows a model a secret.
//!
//! An [`Agent`] is a model at work in a workspace. Each message to one of its [`Conversation`]s
//! gives a [`Turn`], a stream of [`Event`]s. Here a script stands in for the model, so the example
//! needs no key:
//!
//! ```
//! use echolot_agent::gate::{Answer, Question};
//! use echolot_agent::providers::Scripted;
//! use echolot_agent::{Agent, Event, Workspace};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let workspace = Workspace::init(folder.path(), "Shop")?;
//! let model = Scripted::new()
//!     .call("create_request", r#"{"name": "List books", "url": "{{base}}/books"}"#)
//!     .say("I added List books.");
//! let agent = Agent::builder(workspace.clone())
//!     .provider(model)
//!     .approver(|question: &Question| {
//!         println!("{question}");
//!         Answer::Once
//!     })
//!     .build()?;
//!
//! let mut chat = agent.conversation();
//! let mut turn = chat.send("Add a request that lists the books");
//! while let Some(event) = turn.next().await {
//!     match event {
//!         Event::Text { text } => print!("{text}"),
//!         Event::CallFinished(result) => println!("{}: {}", result.tool, result.status),
//!         _ => {}
//!     }
//! }
//! assert!(workspace.locate("List books").is_ok());
//! # Ok(())
//! # }
//! ```
//!
//! | To | See |
//! |---|---|
//! | choose the environment, secrets, rules and limits | [`Builder`] |
//! | answer questions in your own interface | [`gate::Approver`] |
//! | add a tool | [`tool::Tool`] |
//! | call tools with no model | [`Session`] |
//! | serve the tools to MCP clients | `mcp::Server` |
//! | reopen, share or replay a conversation | [`Agent::resume`], [`Conversation`] |
//! | reach a real model | [`providers`] |
//!
//! This is the only echolot crate that an application needs: the others are here as [`core`](mod@crate::core),
//! [`policy`] and [`providers`]. With `default-features = false` it leaves out the history, the
//! keyring, specs and mocks, scripts and flows, MCP, CLI agents, certificate files and digest auth.

pub mod accounts;
#[cfg(feature = "acp")]
pub mod acp;
mod agent;
#[cfg(any(feature = "mcp", feature = "scripts"))]
mod argument_names;
mod builder;
pub mod cleanup;
mod conversation;
#[cfg(feature = "demo")]
pub mod demo;
mod error;
mod event;
pub mod explain;
pub mod gate;
#[cfg(feature = "mcp")]
pub mod inspect;
// Public only for the doctests that show what does not compile.
#[doc(hidden)]
pub mod masked;
#[cfg(feature = "mcp")]
pub mod mcp;
pub mod proposals;
mod record;
mod session;
mod text;
mod tools;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use agent::{Agent, Consent, ForAgent};
pub use async_trait::async_trait;
pub use builder::Builder;
pub use conversation::{
    Chip, ChipKind, Conversation, LastRun, LeftOut, Open, Preview, Saved, Section, SendSummary,
    SharedConversation, Turn,
};

pub use echolot_core::tool;
pub use echolot_core::workspace::Workspace;
pub use echolot_policy as policy;
pub use echolot_providers as providers;
pub use error::Error;
pub use event::{Call, CallResult, CallStatus, Ending, Event, Spend, answer_in};
pub use session::{Outcome, Session, Toolset};
pub use text::visible;

/// The parts of `echolot-core` that an application needs.
pub mod core {
    #[cfg(feature = "scripts")]
    pub use echolot_core::flow;
    #[cfg(feature = "history")]
    pub use echolot_core::history;
    #[cfg(feature = "mcp")]
    pub use echolot_core::mcp;
    pub use echolot_core::{
        body, check, effect, exchange, hint, home, items, run, secret, send, template, tool,
        workspace,
    };
    #[cfg(feature = "specs")]
    pub use echolot_core::{export, import, mock, spec, spec_test};
}

/// Locks state that stays valid even if a holder panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(|it| it.try_into_panic())
    {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this future next.
        Err(Err(_)) => std::future::pending().await,
    }
}
