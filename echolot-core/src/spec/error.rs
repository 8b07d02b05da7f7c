//! What can go wrong with a spec.

use crate::hint::Hint;
use crate::workspace::WorkspaceError;

/// A problem with an OpenAPI document, or with a job that needs one.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum SpecError {
    /// A file could not be found, read or written.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The text is not YAML or JSON.
    #[error("{file}:{line}:{column}: {problem}")]
    Syntax {
        /// The file.
        file: String,
        /// The line, from 1.
        line: usize,
        /// The column in characters, from 1.
        column: usize,
        /// What is wrong.
        problem: String,
    },
    /// The document is not of a kind or version that the job can use.
    #[error("{file}: {problem}")]
    Unsupported {
        /// The file.
        file: String,
        /// What it is, and what would do.
        problem: String,
    },
    /// A pointer leads nowhere, or the edit at it cannot be made.
    #[error("{file}: at `{pointer}`: {problem}")]
    Pointer {
        /// The file.
        file: String,
        /// The pointer as it was given.
        pointer: String,
        /// What is wrong, and what to write instead.
        problem: String,
    },
    /// The folder follows no spec.
    #[error(
        "the folder `{0}` follows no spec; make one that does{hint}", hint = Hint::MakeRequests
    )]
    NotLinked(String),
}
