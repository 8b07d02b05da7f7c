//! Loading many requests, with the files that they share read once.

use super::lineage::Lineage;
use super::{Engine, Job, Round, SendError};
use crate::workspace::{ItemPath, WorkspaceError};

/// Makes the jobs of one round.
pub(crate) struct Loader {
    engine: Engine,
    round: Round,
    /// What the last request inherits, which its neighbours in the folder inherit too.
    last: Lineage,
}

impl Loader {
    /// `environment` is a slug or name. `None` is the engine's active one.
    pub fn new(engine: &Engine, environment: Option<&str>) -> Result<Self, WorkspaceError> {
        let (manifest, environment) = (
            engine.workspace().manifest()?,
            engine.environment_or(environment)?,
        );
        let last = Lineage::unsaved(manifest, std::sync::Arc::default(), environment);
        Ok(Self {
            engine: engine.clone(),
            round: Round::default(),
            last,
        })
    }

    pub fn job(&mut self, path: &ItemPath) -> Result<Job, SendError> {
        let workspace = self.engine.workspace();
        let lineage =
            if self.last.folders.first().map(|(folder, _)| folder) == path.parent().as_ref() {
                Lineage {
                    path: Some(path.clone()),
                    request: workspace.request(path)?,
                    ..self.last.clone()
                }
            } else {
                self.last = Lineage::saved(workspace, path, self.last.environment.clone())?;
                self.last.clone()
            };
        Ok(Job::new(self.engine.clone(), lineage, self.round.clone()))
    }
}
