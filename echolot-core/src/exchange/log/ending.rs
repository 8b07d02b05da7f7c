//! How a connection ended.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::secret::{Masking, Redactor};

/// How a connection that carried messages ended. It displays as one sentence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ending {
    /// Why it ended.
    pub cause: EndCause,
    /// How many messages were sent.
    pub sent: u64,
    /// How many were received.
    pub received: u64,
    /// How many were still waiting for their turn to be sent.
    pub unsent: u64,
    /// How many of the last ones were shown as they arrived, and did not fit into the log.
    pub left_out: u64,
}

/// Why a connection ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EndCause {
    /// The server closed, refused or dropped it.
    Closed(Close),
    /// The server had sent all that was asked for.
    Finished,
    /// A stop condition was met, or the caller stopped it. The text says which.
    Stopped(String),
    /// The time for listening was over.
    TimeUp(Duration),
    /// A limit was passed, or the server stalled or broke the protocol.
    Failed(String),
}

/// What a server said as it closed a connection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Close {
    /// Whether it was in order.
    pub kind: CloseKind,
    /// The protocol's code, such as 1000 for WebSocket.
    pub code: Option<u16>,
    /// The reason; empty for none.
    pub reason: String,
}

/// Whether a server closed a connection in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CloseKind {
    /// It was done.
    Normal,
    /// It reported an error, or did not upgrade the connection.
    Error,
    /// It did not let the client join, log in or subscribe.
    Refused,
    /// The connection broke without a word.
    Dropped,
}

impl Close {
    /// A close with this code and reason.
    pub(crate) fn new(kind: CloseKind, code: Option<u16>, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self { kind, code, reason }
    }
}

/// The code and the reason.
impl fmt::Display for Close {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code, self.reason.as_str()) {
            (Some(code), "") => write!(f, "{code}"),
            (Some(code), reason) => write!(f, "{code} {reason}"),
            (None, reason) => f.write_str(reason),
        }
    }
}

impl Ending {
    /// The end of a connection that has carried nothing.
    pub(crate) fn new(cause: EndCause) -> Self {
        Self {
            cause,
            sent: 0,
            received: 0,
            unsent: 0,
            left_out: 0,
        }
    }

    /// What the server said, if it was the one to close.
    pub fn close(&self) -> Option<&Close> {
        match &self.cause {
            EndCause::Closed(close) => Some(close),
            _ => None,
        }
    }

    pub(crate) fn masked(&self, redactor: &Redactor, masking: Masking) -> Self {
        let mut masked = self.clone();
        if let EndCause::Closed(Close { reason: text, .. })
        | EndCause::Stopped(text)
        | EndCause::Failed(text) = &mut masked.cause
        {
            *text = redactor.redact_with(text, masking).into();
        }
        masked
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            EndCause::Closed(close) => {
                f.write_str(match close.kind {
                    CloseKind::Dropped => "the connection was dropped",
                    CloseKind::Refused => "the server did not let the client in",
                    _ => "the server closed the connection",
                })?;
                if close.code.is_some() || !close.reason.is_empty() {
                    write!(f, " ({close})")?;
                }
            }
            EndCause::Finished => f.write_str("the server ended the stream")?,
            EndCause::Stopped(why) => write!(f, "stopped listening: {why}")?,
            EndCause::TimeUp(limit) => {
                write!(f, "stopped listening after {} s", limit.as_secs_f64())?;
            }
            EndCause::Failed(problem) => f.write_str(problem)?,
        }
        if self.unsent > 0 {
            write!(f, "; {} of the messages could not be sent", self.unsent)?;
        }
        if self.left_out > 0 {
            write!(f, "; the log is full, and lacks the last {}", self.left_out)?;
        }
        Ok(())
    }
}
