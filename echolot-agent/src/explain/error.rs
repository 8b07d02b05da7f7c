//! Why a job gave no answer.

use echolot_core::body::BodyError;
use echolot_core::send::SendError;
use echolot_core::workspace::WorkspaceError;

use crate::accounts::AccountError;

/// Why a job gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExplainError {
    /// The name means several things.
    #[error("`{name}` is ambiguous; write {}", choices.join(" or "))]
    Ambiguous {
        /// The name that was given.
        name: String,
        /// A name for each thing, such as `flow:checkout`.
        choices: Vec<String>,
    },
    /// There is no response, run or log yet. The text says how to get one.
    #[error("{0}")]
    NothingYet(String),
    /// The model wrote nothing that suits the job.
    #[error("{0} gave no usable answer")]
    Unusable(String),
    /// The model wrote a number or a quotation that it was not given.
    #[error("the answer of {model} is withheld, since nothing that it read says `{invention}`")]
    Withheld {
        /// The model.
        model: String,
        /// What it made up.
        invention: String,
    },
    /// The model failed.
    #[error(transparent)]
    Model(#[from] echolot_providers::Error),
    /// The accounts cannot be read.
    #[error(transparent)]
    Account(#[from] AccountError),
    /// A file cannot be read or written, or a name is unknown.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The response cannot be found or masked.
    #[error(transparent)]
    Send(#[from] SendError),
    /// The body cannot be read.
    #[error(transparent)]
    Body(#[from] BodyError),
    /// The session cannot tell what to mask.
    #[error(transparent)]
    Session(#[from] crate::Error),
}
