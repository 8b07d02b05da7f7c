//! Where local state lives.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use super::StateDir;
use crate::workspace::{Workspace, WorkspaceError, digest};

const ACTIVE: &str = "active-environment.json";

/// The directories for the user's settings and for state. They are made, readable by the user
/// alone, when something is first written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    pub(super) config: StateDir,
    data: StateDir,
}

/// By directory, so that choosing an environment in one checkout does not choose it in another.
#[derive(Default, Serialize, Deserialize)]
struct Active {
    environments: BTreeMap<String, String>,
}

impl Home {
    /// Keeps everything in `directory`.
    pub fn at(directory: impl Into<PathBuf>) -> Self {
        let data = StateDir::new(directory.into());
        Self {
            config: data.clone(),
            data,
        }
    }

    /// `ECHOLOT_HOME` if it is set, else `echolot` in the platform's directories for
    /// configuration and data.
    pub fn locate() -> Result<Self, WorkspaceError> {
        if let Some(directory) = std::env::var_os("ECHOLOT_HOME").filter(|d| !d.is_empty()) {
            return Ok(Self::at(directory));
        }
        let platform = etcetera::choose_base_strategy().map_err(|_| {
            WorkspaceError::io("~", io::Error::other("no home directory; set ECHOLOT_HOME"))
        })?;
        Ok(Self {
            config: StateDir::new(platform.config_dir().join("echolot")),
            data: StateDir::new(platform.data_dir().join("echolot")),
        })
    }

    /// The directory of [`Self::state`]. It may not exist yet.
    pub fn path(&self) -> &Path {
        self.data.path()
    }

    /// State that belongs to no workspace.
    pub fn state(&self) -> &StateDir {
        &self.data
    }

    /// State of one workspace. It follows the workspace's id, so it survives a move.
    pub fn workspace_state(&self, workspace: &Workspace) -> StateDir {
        let name = digest(workspace.id().as_bytes());
        self.data.child("workspaces").child(&name)
    }

    /// The slug of the environment that the user chose for `workspace`. It may since have been
    /// deleted.
    pub fn active_environment(
        &self,
        workspace: &Workspace,
    ) -> Result<Option<String>, WorkspaceError> {
        let mut active: Active = self.workspace_state(workspace).read(ACTIVE)?;
        Ok(active
            .environments
            .remove(&*workspace.root().to_string_lossy()))
    }

    /// Chooses the environment with this slug for `workspace`, or none.
    pub fn set_active_environment(
        &self,
        workspace: &Workspace,
        slug: Option<&str>,
    ) -> Result<(), WorkspaceError> {
        let root = workspace.root().to_string_lossy().into_owned();
        self.workspace_state(workspace)
            .update(ACTIVE, |active: &mut Active| {
                match slug {
                    Some(slug) => active.environments.insert(root, slug.to_owned()),
                    None => active.environments.remove(&root),
                };
            })
    }
}
