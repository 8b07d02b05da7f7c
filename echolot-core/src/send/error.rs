//! Why a request got no response.

use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use url::Origin;

use crate::body::BodyError;
use crate::check::CheckResult;
use crate::effect::Refusal;
use crate::network::NetworkError;
use crate::network::address::AddressError;
use crate::secret::SecretError;
use crate::template::TemplateError;
use crate::workspace::{ItemPath, WorkspaceError};

/// `ENFILE` and `EMFILE`, or Winsock's `WSAEMFILE`.
const TOO_MANY_FILES: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };

/// Why a send or a change did not come about. A response with an error status is no error.
///
/// The text may quote what was sent: pass it through the engine's redactor before showing it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The gate said no.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A file of the workspace is missing or broken.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// A `{{token}}` has no value.
    #[error("{place}: {error}")]
    Template {
        /// The part of the request, and the environment.
        place: String,
        /// What is wrong with the token.
        error: Box<TemplateError>,
    },
    /// A secret cannot be read or stored.
    #[error(transparent)]
    Secret(#[from] SecretError),
    /// A body cannot be read.
    #[error(transparent)]
    Body(#[from] BodyError),
    /// The request is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The request uses something that is kept in its file but cannot be sent.
    #[error("{0} is not supported, so the request was not sent")]
    Unsupported(String),
    /// A script could not run, or a pre-request script threw.
    #[error("not sent: {problem}")]
    Script {
        /// The file, the line and the error.
        problem: String,
        /// What the scripts had logged, masked.
        logs: Vec<String>,
    },
    /// A pre-request script called `skipRequest`.
    #[error("not sent: a pre-request script skipped it")]
    Skipped {
        /// The tests that ran before.
        checks: Vec<CheckResult>,
        /// What the scripts had logged, masked.
        logs: Vec<String>,
    },
    /// A file to send, or a certificate, cannot be read.
    #[error("{}: {error}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// Why not.
        error: io::Error,
    },
    /// The connection failed.
    #[error(transparent)]
    Network(NetworkError),
    /// This machine failed, not the server: it is out of room or of open files.
    #[error("on this machine: {0}")]
    Local(String),
    /// An MCP server gave no answer.
    #[cfg(feature = "mcp")]
    #[error(transparent)]
    Mcp(#[from] crate::mcp::McpError),
    /// The response was not complete in time.
    #[error("{origin}: no complete response within {} s; raise `timeout` if it needs longer", limit.as_secs_f64())]
    TimedOut {
        /// Scheme, host and port.
        origin: String,
        /// The time allowed.
        limit: Duration,
    },
    /// The caller stopped it before the server had answered.
    #[error("stopped before the server had answered")]
    Stopped,
    /// A message was given to a connection that has ended, or that takes none.
    #[error("the message was not sent, as the connection is not open")]
    NotOpen,
    /// The redirects did not end.
    #[error(
        "more than {0} redirects; raise `max-redirects` (it takes 1 to 50), or set `follow-redirects = false`"
    )]
    TooManyRedirects(u32),
    /// The request itself was sent and answered, but its redirect was refused or failed.
    #[error("the request was sent and got {status}, but its redirect was not completed: {error}")]
    Redirect {
        /// The status of the first response.
        status: u16,
        /// What happened to the redirect.
        error: Box<SendError>,
    },
    /// A request whose response this one needs failed.
    #[error("it needs the response of {path}, which failed: {error}")]
    Dependency {
        /// That request.
        path: ItemPath,
        /// Its failure.
        error: Box<SendError>,
    },
    /// No response has this handle.
    #[error("no response `{handle}`; {known}")]
    NoResponse {
        /// The handle that was given.
        handle: String,
        /// The handles that exist.
        known: String,
    },
}

impl From<AddressError> for SendError {
    fn from(error: AddressError) -> Self {
        match error {
            AddressError::Scheme(scheme) => Self::Unsupported(format!("the scheme `{scheme}:`")),
            AddressError::Malformed { .. } => Self::Invalid(error.to_string()),
        }
    }
}

impl SendError {
    /// The same error, with `advice` if the server hung up.
    #[cfg(feature = "websocket")]
    pub(crate) fn if_hung_up(mut self, advice: &str) -> Self {
        if let Self::Network(error) = &mut self
            && error.kind == crate::network::NetworkErrorKind::Closed
        {
            error.problem += &format!("; {advice}");
        }
        self
    }

    /// The gate's refusal, if that is the cause.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            Self::Dependency { error, .. } | Self::Redirect { error, .. } => error.refusal(),
            _ => None,
        }
    }

    /// Whether the request could not be made of its files and variables, and so was not sent.
    pub(crate) fn is_in_files(&self) -> bool {
        matches!(
            self,
            Self::Template { .. } | Self::Workspace(_) | Self::Unsupported(_)
        )
    }

    /// Whether an MCP server turned the call away with a 401, and there is another token to try.
    pub(crate) fn has_other_token(&self) -> bool {
        match self {
            #[cfg(feature = "mcp")]
            Self::Mcp(error) => error.has_other_token,
            _ => false,
        }
    }

    /// What scripts logged before they kept the request from being sent.
    pub fn logs(&self) -> &[String] {
        match self {
            Self::Script { logs, .. } | Self::Skipped { logs, .. } => logs,
            _ => &[],
        }
    }

    #[cfg(feature = "scripts")]
    pub(crate) fn script(problem: String) -> Self {
        let logs = Vec::new();
        Self::Script { problem, logs }
    }

    pub(crate) fn file(path: &Path, error: io::Error) -> Self {
        Self::File {
            path: path.to_owned(),
            error,
        }
    }

    pub(crate) fn network(origin: &Origin, error: impl Error + 'static) -> Self {
        NetworkError::caused_by(origin, &error).into()
    }
}

impl From<NetworkError> for SendError {
    /// A failed connection, unless this machine is to blame.
    fn from(error: NetworkError) -> Self {
        let code = error.source.as_ref().and_then(io::Error::raw_os_error);
        if code.is_some_and(|code| TOO_MANY_FILES.contains(&code)) {
            let problem = "too many files and connections are open; send fewer requests at once, or raise `ulimit -n`";
            return Self::Local(problem.to_owned());
        }
        Self::Network(error)
    }
}
