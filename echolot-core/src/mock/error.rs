//! What can go wrong with a mock.

use std::io;

use crate::spec::SpecError;
use crate::workspace::WorkspaceError;

/// A mock cannot be read, prepared or started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MockError {
    /// Its file cannot be found, read or written.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// Its spec cannot be found or read.
    #[error(transparent)]
    Spec(#[from] SpecError),
    /// One of its settings, routes or scenarios makes no sense.
    #[error("{place}: {problem}")]
    Invalid {
        /// The mock, and the part of it.
        place: String,
        /// What is wrong, and how to mend it.
        problem: String,
    },
    /// It cannot listen.
    #[error("cannot listen on port {port}: {error}; choose another port, or 0 for any free one")]
    Listen {
        /// The port that was asked for.
        port: u16,
        /// What the system said.
        error: io::Error,
    },
}
