//! Loading many requests, with the files that they share read once.

use std::sync::Arc;

use crate::resolved::ResolvedRequest;
use crate::send::{Engine, SendContext, SendError, SendGroup};
use crate::workspace::{ItemPath, WorkspaceError};

/// Makes the jobs of one round.
pub(crate) struct Loader {
    engine: Engine,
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
            engine: engine.clone(),
            group: SendGroup::default(),
            names_environment,
            last,
        })
    }

    pub fn job(&mut self, path: &ItemPath) -> Result<SendContext, SendError> {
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
        let context = SendContext::new(self.engine.clone(), resolved, self.group.clone());
        if self.names_environment {
            Ok(context)
        } else {
            context.in_folder_environment()
        }
    }
}

impl SendContext {
    /// The job in the environment of its nearest folder that has one. That is never a protected
    /// environment which the user has not chosen.
    pub(in crate::send) fn in_folder_environment(mut self) -> Result<Self, SendError> {
        let mut folders = self.resolved.folders.iter();
        let own = folders.find_map(|(path, folder)| Some((path, folder.environment.as_ref()?)));
        let Some((folder, name)) = own.filter(|_| !self.engine.shared.ignores_folder_environments)
        else {
            return Ok(self);
        };
        let unusable = |problem: String| {
            SendError::Invalid(format!(
                "the folder `{folder}` belongs to the environment `{name}`, {problem}"
            ))
        };
        let environment = (!name.is_empty()).then(|| self.engine.workspace().environment(name));
        let environment = environment.transpose().map_err(|error| {
            unusable(format!(
                "but {error}; change `environment` in its _folder.toml, or name one with --env"
            ))
        })?;
        if let Some(it) = environment.as_ref().filter(|it| it.protected)
            && self.resolved.environment_slug().as_ref() != Some(&it.slug)
        {
            return Err(unusable(format!(
                "which is protected and not the active one; name it with --env {}",
                it.slug
            )));
        }
        Arc::make_mut(&mut self.resolved).environment = environment;
        Ok(self)
    }
}
