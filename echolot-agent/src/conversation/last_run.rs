//! The user's last run, kept so that "the last run" means something in a later conversation.

use std::path::PathBuf;

use echolot_core::home::Home;
use echolot_core::run::Step;
use echolot_core::workspace::{ItemPath, Workspace, WorkspaceError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::focus::{MAX_NAMED, RunChip, listed};

const FILE: &str = "last-run.json";

/// What a run of the user's came to. It holds paths and statuses, and nothing that a server sent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LastRun {
    checkout: PathBuf,
    ended: Timestamp,
    passed: usize,
    failed: usize,
    first_failures: Vec<(ItemPath, Option<u16>)>,
}

impl LastRun {
    /// Counts a request of the run.
    pub fn add(&mut self, step: &Step) {
        self.passed += usize::from(step.passed && !step.is_skipped());
        self.failed += usize::from(!step.passed);
        if !step.passed && self.first_failures.len() < MAX_NAMED {
            let status = step
                .outcome
                .as_ref()
                .ok()
                .map(|it| it.response.status.code());
            self.first_failures.push((step.path.clone(), status));
        }
    }

    /// Makes it the [last run](super::ChipKind::LastRun) of the conversations in `workspace`.
    pub fn keep(mut self, home: &Home, workspace: &Workspace) -> Result<(), WorkspaceError> {
        (self.checkout, self.ended) = (workspace.root().to_owned(), Timestamp::now());
        home.workspace_state(workspace).write(FILE, &self)
    }

    pub(super) fn chip(home: &Home, workspace: &Workspace) -> Option<RunChip> {
        let run: Self = home.workspace_state(workspace).get(FILE).ok()??;
        let (failed, all) = (run.failed, run.failed + run.passed);
        let named = run.first_failures.iter().map(|failure| match failure {
            (path, Some(status)) => format!("{path} (status {status})"),
            (path, None) => format!("{path} (no response)"),
        });
        let (label, sentence) = match failed {
            0 => (
                format!("{all} passed"),
                format!("all {all} requests passed"),
            ),
            _ => (
                format!("{failed} of {all} failed"),
                format!(
                    "{failed} of {all} requests failed: {}",
                    listed(named, failed)
                ),
            ),
        };
        (run.checkout == workspace.root() && all > 0).then(|| RunChip {
            label: format!("Last run: {label}"),
            sentence: format!("In the user's last run {sentence}."),
            ended: run.ended,
        })
    }
}
