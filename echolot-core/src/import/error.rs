//! Why nothing was imported.

use crate::send::SendError;
use crate::spec::SpecError;
use crate::workspace::WorkspaceError;

/// An import failed, and left the workspace as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The source is not what it should be.
    #[error("{name}: {problem}")]
    Invalid {
        /// The file or address.
        name: String,
        /// What is wrong, and how to mend it.
        problem: String,
    },
    /// A file cannot be read or written.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// An OpenAPI document or a YAML file is broken.
    #[error(transparent)]
    Spec(#[from] SpecError),
    /// The source cannot be fetched, or the change was refused.
    #[error(transparent)]
    Send(#[from] SendError),
}

impl ImportError {
    pub(super) fn invalid(name: &str, problem: impl Into<String>) -> Self {
        let (name, problem) = (name.to_owned(), problem.into());
        Self::Invalid { name, problem }
    }
}
