//! Echolot workspaces, and the engine that sends their requests. There is no model in this crate:
//! the assistant is `echolot-agent`.
//!
//! ```
//! use echolot_core::send::{Engine, SendSpec};
//! use echolot_core::template::Value;
//! use echolot_core::workspace::{Assertion, Check, Request, Target, Workspace};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (folder, server) = (tempfile::tempdir()?, echolot_testkit::Server::echo());
//! # let address = server.url("");
//! let workspace = Workspace::init(folder.path(), "Shop")?;
//! let mut request = Request::http("List books", "GET", "{{base}}/books");
//! request.assertions.push(Assertion::new(Target::Status, Check::Equals, "200"));
//! let path = workspace.edit("Add List books", |draft| {
//!     let folder = draft.make_folders("Books")?;
//!     draft.create_request(&folder, &request)
//! })?;
//!
//! let engine = Engine::builder(workspace).build()?;
//! let exchange = engine.send(SendSpec::saved(path).variable("base", Value::plain(address))).await?;
//! assert_eq!(exchange.failed_checks().count(), 0);
//! # Ok(())
//! # }
//! ```
//!
//! | To | See |
//! |---|---|
//! | read and change a workspace's files | [`workspace`] |
//! | find a request, change it or keep it by hand | [`items`] |
//! | send a request, or many | [`send`], [`run`] |
//! | test a server against its spec | `spec_test` |
//! | look into a body of any size | [`body`] |
//! | mask secrets, and edit masked text | [`secret`], [`masks`] |
//! | judge each effect before it happens | [`effect`] |
//! | write a tool for an agent | [`tool`] |

#![cfg_attr(test, allow(clippy::unwrap_used, clippy::expect_used))]
// Private helpers that only a feature calls. The build with the default features finds dead code.
#![cfg_attr(
    not(all(
        feature = "keyring",
        feature = "mcp",
        feature = "scripts",
        feature = "specs",
        feature = "websocket"
    )),
    allow(dead_code, unused_imports)
)]

pub mod body;
pub mod check;
#[cfg(feature = "scripts")]
pub mod code;
pub mod effect;
pub mod exchange;
#[cfg(feature = "specs")]
pub mod export;
#[cfg(feature = "scripts")]
pub mod flow;
pub mod graphql;
#[cfg(feature = "grpc")]
pub mod grpc;
pub mod hint;
#[cfg(feature = "history")]
pub mod history;
pub mod home;
#[cfg(feature = "specs")]
pub mod import;
mod index;
pub mod items;
mod marks;
mod mask_text;
pub mod masks;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "specs")]
pub mod mock;
mod network;
mod off_runtime;
pub mod reach;
mod resolved;
pub mod run;
#[cfg(feature = "scripts")]
pub mod script;
pub mod secret;
pub mod send;
#[cfg(feature = "specs")]
pub mod spec;
#[cfg(feature = "specs")]
pub mod spec_test;
pub mod template;
pub mod tool;
mod usage;
pub mod workspace;

use std::sync::{Mutex, MutexGuard, PoisonError};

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
