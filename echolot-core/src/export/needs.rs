//! The shared variables that an exported folder needs. The others are none of its readers' business.

use crate::usage::Usage;
use crate::workspace::{Content, ItemPath, Variable, WorkspaceError, WorkspaceReader};

/// What the folder names. The whole workspace needs everything.
pub(super) struct Needs(Option<Usage>);

impl Needs {
    pub fn of(workspace: &WorkspaceReader, folder: &ItemPath) -> Result<Self, WorkspaceError> {
        if folder.is_root() {
            return Ok(Self(None));
        }
        let (manifest, mut usage) = (workspace.manifest()?, Usage::default());
        usage.add_templates(&manifest.auth);
        for path in folder.ancestors().chain([folder.clone()]) {
            usage.add(&Content::Folder(workspace.folder(&path)?));
        }
        for (_, content) in workspace.read_all(folder)? {
            usage.add(&content?);
        }
        let environments = workspace.environments()?;
        let shared = environments.iter().flat_map(|it| &it.variables);
        let mut waiting = Vec::from_iter(shared.chain(&manifest.variables));
        while let Some(at) = waiting.iter().position(|it| usage.mentions(&it.name)) {
            usage.add_templates(&waiting.swap_remove(at).value);
        }
        Ok(Self(Some(usage)))
    }

    pub fn among(&self, variables: &[Variable]) -> Vec<Variable> {
        let is_needed =
            |it: &&Variable| self.0.as_ref().is_none_or(|usage| usage.mentions(&it.name));
        variables.iter().filter(is_needed).cloned().collect()
    }
}
