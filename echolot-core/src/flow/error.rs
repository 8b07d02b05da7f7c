//! Why a flow did not start.

use crate::check::Diagnostic;
use crate::effect::Refusal;
use crate::send::SendError;
use crate::workspace::WorkspaceError;

const SHOWN_PROBLEMS: usize = 20;

/// Why a flow could not be made or started. A run that starts and then fails is no error: its
/// [`Record`](super::Record) says what happened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FlowError {
    /// The flow has errors.
    #[error("the flow has errors:{}", list(.0))]
    Invalid(Vec<Diagnostic>),
    /// An outline describes no flow.
    #[error("{0}")]
    Outline(String),
    /// An input is missing, unknown or of the wrong type.
    #[error("{0}")]
    Input(String),
    /// The gate said no.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A file is missing or broken.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// A request cannot be loaded.
    #[error(transparent)]
    Send(#[from] SendError),
}

fn list(problems: &[Diagnostic]) -> String {
    let mut lines: Vec<String> = problems
        .iter()
        .take(SHOWN_PROBLEMS)
        .map(Diagnostic::to_string)
        .collect();
    lines.extend(
        (problems.len() > SHOWN_PROBLEMS)
            .then(|| format!("and {} more", problems.len() - SHOWN_PROBLEMS)),
    );
    format!("\n  {}", lines.join("\n  "))
}
