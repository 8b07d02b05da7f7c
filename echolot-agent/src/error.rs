//! What can go wrong outside a turn.

use echolot_core::effect::Refusal;
use echolot_core::hint::Hint;
use echolot_core::secret::SecretError;
use echolot_core::send::SendError;
use echolot_core::workspace::WorkspaceError;

use crate::accounts::AccountError;
use crate::tools::TOOLSETS;

/// Why a session could not be set up, or a conversation not be kept or opened. What goes wrong
/// within a turn is its [`Ending`](crate::Ending).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing, broken or cannot be written, or a name is unknown.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The engine could not be set up, or could not write.
    #[error(transparent)]
    Engine(#[from] SendError),
    /// The secret store failed.
    #[error(transparent)]
    Secret(#[from] SecretError),
    /// The stored permissions could not be read or written.
    #[error(transparent)]
    Account(#[from] AccountError),
    /// The rules turn agents off.
    #[error(transparent)]
    Disabled(#[from] Refusal),
    /// No built-in toolset has this name.
    #[error("there is no toolset `{name}`; choose from all, {}", Vec::from_iter(TOOLSETS.iter().map(|it| it.name)).join(", "))]
    UnknownToolset {
        /// The name that was given.
        name: String,
    },
    /// Some provider would refuse this name.
    #[error(
        "`{name}` cannot name a tool; use up to 64 letters, digits, `_` and `-`, and start with a letter"
    )]
    ToolName {
        /// The tool's name.
        name: String,
    },
    /// Two tools have one name.
    #[error("there are two tools called `{name}`; rename one")]
    DuplicateTool {
        /// The name.
        name: String,
    },
    /// The agent has no provider.
    #[error("no model is set up; add an account{}", Hint::AddAccount)]
    NoProvider,
    /// The job asks a model directly, and the agent has a CLI agent in its place.
    #[error("a CLI agent cannot do this; choose a model's API as the provider")]
    NeedsModel,
    /// The conversation has nothing of what the job needs.
    #[error("this conversation has {0}")]
    NothingToKeep(&'static str),
}
