//! Marks whose changes are undone, or are about something that is gone.

use super::AgentMarks;
use crate::index::{Contents, RequestGroups, WorkspaceFact, WorkspaceIndex};
use crate::secret::Secrets;
use crate::workspace::{AGENT_MARKS, ChangeSet, Workspace, WorkspaceError};

impl AgentMarks {
    /// The marks that were added when `changes` were written.
    pub fn added_by(changes: &ChangeSet) -> Self {
        let parse = |bytes: &Option<Vec<u8>>| -> Self {
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            crate::workspace::parse_toml("", &text).unwrap_or_default()
        };
        let files = changes.files().iter();
        let files = files.filter(|file| file.path.split('/').next() == Some(AGENT_MARKS));
        let added = files.map(|file| {
            let (before, after) = (parse(&file.before), parse(&file.after));
            Self {
                added_by_agent: &after.added_by_agent - &before.added_by_agent,
                kept: &after.kept - &before.kept,
            }
        });
        added.fold(Self::default(), Self::with)
    }

    /// Those of these marks that are about something which is no longer so.
    #[must_use]
    pub fn outdated(mut self, workspace: &Workspace, index: &WorkspaceIndex) -> Self {
        let facts = &index.facts;
        self.added_by_agent.retain(|fact| match fact {
            WorkspaceFact::Code(path) | WorkspaceFact::DataFile { path, .. } => {
                !workspace.root().join(path).exists()
            }
            WorkspaceFact::Program { server, .. } => workspace.mcp_server(server).is_err(),
            WorkspaceFact::Written(_) => false,
            // This process may only lack the secret.
            _ if fact.host().is_some_and(super::is_concealed) => false,
            _ => !facts.contains(fact),
        });
        self.kept.retain(|fact| facts.contains(fact));
        self
    }

    /// Writes `undo`, which takes back the changes that made these marks, and removes the marks in
    /// the same change. One on a host stays while the workspace still leads there, as when the user
    /// has copied the agent's request. Those on files go only if the undo is `complete`.
    pub fn undo(
        &self,
        workspace: &Workspace,
        undo: &ChangeSet,
        complete: bool,
    ) -> Result<(), WorkspaceError> {
        if *self == Self::default() {
            return workspace.apply(undo);
        }
        let mut contents = Contents::read(workspace, &RequestGroups::default(), undo);
        contents.apply(workspace, undo);
        let mut withdrawn = self
            .clone()
            .outdated(workspace, &contents.index(workspace, &Secrets::default()));
        let is_on_file = |fact: &&WorkspaceFact| {
            use WorkspaceFact::{Code, DataFile, Flow, Program, Written};
            complete
                && matches!(
                    fact,
                    Code(_) | DataFile { .. } | Flow(_) | Program { .. } | Written(_)
                )
        };
        withdrawn
            .added_by_agent
            .extend(self.added_by_agent.iter().filter(is_on_file).cloned());
        withdrawn.remove_with(workspace, undo)
    }
}
