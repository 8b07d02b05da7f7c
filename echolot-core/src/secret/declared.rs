//! The secret variables that a workspace declares.

use super::Level;
use crate::workspace::{Content, ItemPath, Owner, Variable, WorkspaceError, WorkspaceReader};

/// Every secret variable of `workspace` by level and name, disabled ones too. Files that are
/// broken are passed over.
pub fn declared_secrets(workspace: &WorkspaceReader) -> Vec<(Level, String)> {
    let mut found = workspace.shared_secrets();
    let mut add = |level, variables: &[Variable]| found.extend(secrets_at(level, variables));
    if let Ok(root) = workspace.folder(&ItemPath::root()) {
        add(Level::Folder(String::new()), &root.variables);
    }
    for (item, content) in workspace.read_all(&ItemPath::root()).unwrap_or_default() {
        let level = Level::of_item(&item.path, item.is_folder());
        match content {
            Ok(Content::Folder(folder)) => add(level, &folder.variables),
            Ok(Content::Request(request)) => add(level, &request.variables),
            Err(_) => {}
        }
    }
    found
}

impl WorkspaceReader {
    /// What the workspace, its environments, folders and requests are called, in paths and for
    /// display. It is for [`RedactorControl::spare`](super::RedactorControl::spare).
    pub fn own_names(&self) -> Vec<String> {
        let mut names = self.environment_slugs().unwrap_or_default();
        let environments = names.iter().flat_map(|slug| self.environment(slug));
        let shown: Vec<_> = environments.map(|it| it.name.clone()).collect();
        names.extend(shown);
        names.extend(self.manifest().map(|it| it.name.clone()));
        for (item, content) in self.read_all(&ItemPath::root()).unwrap_or_default() {
            names.push(item.path.slug().to_owned());
            names.extend(content.map(|it| it.name().to_owned()));
        }
        names
    }

    /// The [declared secrets](declared_secrets) of `workspace.toml` and the environments alone.
    pub fn shared_secrets(&self) -> Vec<(Level, String)> {
        let mut found = Vec::new();
        if let Ok(manifest) = self.manifest() {
            found.extend(secrets_at(Level::Workspace, &manifest.variables));
        }
        let slugs = self.environment_slugs().unwrap_or_default();
        for environment in slugs.iter().flat_map(|slug| self.environment(slug)) {
            let level = Level::Environment(environment.slug.clone());
            found.extend(secrets_at(level, &environment.variables));
        }
        found
    }
}

fn secrets_at(level: Level, variables: &[Variable]) -> impl Iterator<Item = (Level, String)> {
    let secrets = variables.iter().filter(|variable| variable.secret);
    secrets.map(move |variable| (level.clone(), variable.name.clone()))
}

impl Level {
    /// The level of the folder or request at `path`.
    pub fn of_item(path: &ItemPath, is_folder: bool) -> Self {
        if is_folder {
            Self::Folder(path.to_string())
        } else {
            Self::Request(path.to_string())
        }
    }

    /// Who holds the variables of this level.
    pub fn owner(&self) -> Result<Owner, WorkspaceError> {
        Ok(match self {
            Self::Workspace => Owner::Workspace,
            Self::Environment(slug) => Owner::Environment(slug.clone()),
            Self::Folder(path) if path.is_empty() => Owner::Folder(ItemPath::root()),
            Self::Folder(path) => Owner::Folder(ItemPath::new(path)?),
            Self::Request(path) => Owner::Request(ItemPath::new(path)?),
        })
    }
}
