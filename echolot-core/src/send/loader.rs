//! Loading many requests, with the files that they share read once.

use std::sync::Arc;

use crate::resolved::ResolvedRequest;
use crate::send::SendError;
use crate::send::engine::Engine;
use crate::send::loaded::LoadedRequest;
use crate::send::resolve::{SendContext, SendGroup};
use crate::send::state::EngineState;
use crate::workspace::{ItemPath, WorkspaceError};

/// Loads the requests of one run.
pub(crate) struct Loader {
    engine: EngineState,
    group: SendGroup,
    names_environment: bool,
    /// What the last request inherits, which its neighbours in the folder inherit too.
    last: ResolvedRequest,
}

impl Loader {
    /// `environment` is a slug or name. `None` is the engine's active one.
    pub fn new(engine: &Engine, environment: Option<&str>) -> Result<Self, WorkspaceError> {
        let names_environment = environment.is_some();
        let (manifest, environment) = (
            engine.workspace().manifest()?,
            engine.environment_or(environment)?,
        );
        let last = ResolvedRequest::unsaved(manifest, Arc::default(), environment);
        Ok(Self {
            engine: engine.state.clone(),
            group: SendGroup::default(),
            names_environment,
            last,
        })
    }

    pub fn job(&mut self, path: &ItemPath) -> Result<LoadedRequest, SendError> {
        let workspace = self.engine.workspace();
        let resolved =
            if self.last.folders.first().map(|(folder, _)| folder) == path.parent().as_ref() {
                ResolvedRequest {
                    path: Some(path.clone()),
                    request: workspace.request(path)?,
                    ..self.last.clone()
                }
            } else {
                self.last = ResolvedRequest::saved(workspace, path, self.last.environment.clone())?;
                self.last.clone()
            };
        let mut context = SendContext::new(self.engine.clone(), resolved, self.group.clone());
        if !self.names_environment {
            context = context.in_folder_environment()?;
        }
        Ok(LoadedRequest { context })
    }
}
