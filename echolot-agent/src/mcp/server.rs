//! The server: a session for each client, and serving one client over a pair of streams.

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::io;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, AsyncWrite};

use super::handler::Handler;
use super::sessions::MAX_IDLE_SESSIONS;
use super::stdio;
use crate::{Outcome, Session, lock};

/// Makes a call, given the tool's name and the arguments, in place of the session.
type Relay = dyn Fn(String, String) -> BoxFuture<'static, Outcome> + Send + Sync;

/// An MCP server. Each client gets a [`Session`] of its own, so grants, limits, cookies and
/// response handles are never shared.
#[derive(Clone)]
pub struct Server {
    make: Arc<dyn Fn() -> Result<Session, String> + Send + Sync>,
    /// The session that [`new`](Self::new) made, until a client takes it.
    pub(super) spare: Arc<Mutex<Option<Session>>>,
    /// By client, the one that was used longest ago first.
    named: Arc<Mutex<VecDeque<(String, Session)>>>,
    pub(super) observer: Option<Arc<Observer>>,
    pub(super) relay: Option<Arc<Relay>>,
    pub(super) asks_clients: bool,
}

type Observer = dyn Fn(Served<'_>) + Send + Sync;

/// A call that a client made.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Served<'a> {
    /// The name that the client gave itself.
    pub client: &'a str,
    /// The tool.
    pub tool: &'a str,
    /// What the client got.
    pub outcome: &'a Outcome,
}

/// Why serving could not begin, or broke off.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The port is taken, or not ours to take.
    #[error(
        "cannot listen on 127.0.0.1:{port}: {source}; choose another port, or 0 for a free one"
    )]
    Listen {
        /// The port.
        port: u16,
        /// The cause.
        source: io::Error,
    },
    /// No client could send this bearer token.
    #[error("the bearer token is empty, or holds a space or a character that is not ASCII")]
    Token,
    /// The client does not speak MCP, or the connection failed.
    #[error("the connection to the MCP client failed: {0}")]
    Connection(String),
}

impl Server {
    /// A server that calls `make` for each client's session. It is called once now, so that what
    /// is wrong with the setup shows before any client comes.
    pub fn new<E: Display>(
        make: impl Fn() -> Result<Session, E> + Send + Sync + 'static,
    ) -> Result<Self, E> {
        Ok(Self {
            spare: Arc::new(Mutex::new(Some(make()?))),
            make: Arc::new(move || make().map_err(|error| error.to_string())),
            named: Arc::default(),
            observer: None,
            relay: None,
            asks_clients: true,
        })
    }

    /// Whether a session without an approver puts its questions to the user of a client that has
    /// elicitation. It does by default. Otherwise, whatever would ask is refused.
    #[must_use]
    pub fn ask_clients(mut self, ask: bool) -> Self {
        self.asks_clients = ask;
        self
    }

    /// Tells `observer` of each call once it is over.
    #[must_use]
    pub fn on_call(mut self, observer: impl Fn(Served<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// A server that lists the tools of `session` to all clients, and has `relay` make the calls.
    #[cfg(feature = "acp")]
    pub(crate) fn relaying(
        session: impl Fn() -> Session + Send + Sync + 'static,
        relay: impl Fn(String, String) -> BoxFuture<'static, Outcome> + Send + Sync + 'static,
    ) -> Self {
        Self {
            make: Arc::new(move || Ok(session())),
            spare: Arc::default(),
            named: Arc::default(),
            observer: None,
            relay: Some(Arc::new(relay)),
            asks_clients: false,
        }
    }

    /// Serves the client at standard input and output until it closes the input. Nothing else may
    /// write to standard output meanwhile.
    pub async fn serve_stdio(&self) -> Result<(), ServeError> {
        self.serve(tokio::io::stdin(), tokio::io::stdout()).await
    }

    /// Serves one client, a JSON-RPC message a line, until `input` ends.
    pub async fn serve(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), ServeError> {
        let failed = |error: &dyn Display| ServeError::Connection(error.to_string());
        let handler = Handler::new(self.clone());
        match rmcp::serve_server(handler, stdio::transport(input, output)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|e| failed(&e)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
                Err(failed(&"its first message was no request"))
            }
            Err(error) => Err(failed(&error)),
        }
    }

    pub(super) fn new_session(&self) -> Result<Session, String> {
        let spare = lock(&self.spare).take();
        spare.map_or_else(|| (self.make)(), Ok)
    }

    /// The session of a client that is known only by what it calls itself.
    pub(super) fn session_of(&self, client: String) -> Result<Session, String> {
        let mut named = lock(&self.named);
        let place = named.iter().position(|(name, _)| *name == client);
        let session = match place.and_then(|place| named.remove(place)) {
            Some((_, session)) => session,
            None => self.new_session()?,
        };
        if named.len() == MAX_IDLE_SESSIONS {
            named.pop_front();
            tracing::warn!(
                "more than {MAX_IDLE_SESSIONS} clients came; the session used longest ago has ended"
            );
        }
        named.push_back((client, session.clone()));
        Ok(session)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}
