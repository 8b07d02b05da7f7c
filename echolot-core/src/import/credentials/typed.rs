//! Credentials that someone types into a request or folder become secrets, as imported ones do.

use std::collections::HashSet;

use crate::import::Options;
use crate::import::tree::{Collection, Node};
use crate::items::Lifted;
use crate::secret::{Level, declared_secrets};
use crate::workspace::{Draft, Folder, ItemPath, Owner, Request, Variable, WorkspaceError};

impl Draft {
    /// Saves the request at `path`, with secrets in the place of the credentials that are written
    /// out in it. The caller stores their values.
    ///
    /// A request whose file already spells one out is saved as it is, since that file may be the
    /// only place that has the value.
    pub fn save_typed_request(
        &mut self,
        path: &ItemPath,
        request: Request,
    ) -> Result<Vec<Lifted>, WorkspaceError> {
        let clean = |draft: &mut Self, request: Request| {
            let mut collection = Collection::default();
            collection.items.push(request.into());
            let mut lifted = draft.lift(&mut collection)?;
            let Some(Node::Request(mut request)) = collection.items.pop() else {
                return Err(WorkspaceError::BadEdit("the request was lost".to_owned()));
            };
            lifted.extend(take_values(
                &mut request.variables,
                Level::of_item(path, false),
            ));
            Ok((*request, lifted))
        };
        let old = self.workspace().request(path).unwrap_or_default();
        let (request, lifted) = if clean(self, Request::clone(&old))?.1.is_empty() {
            clean(self, request)?
        } else {
            (request, Vec::new())
        };
        self.save_request(path, &request)?;
        self.declare(lifted)
    }

    /// As [`save_typed_request`](Self::save_typed_request), for a folder.
    pub fn save_typed_folder(
        &mut self,
        path: &ItemPath,
        folder: Folder,
    ) -> Result<Vec<Lifted>, WorkspaceError> {
        let clean = |draft: &mut Self, top: Folder| {
            let mut collection = Collection {
                top,
                ..Collection::default()
            };
            let mut lifted = draft.lift(&mut collection)?;
            lifted.extend(take_values(
                &mut collection.top.variables,
                Level::of_item(path, true),
            ));
            Ok::<_, WorkspaceError>((collection.top, lifted))
        };
        let old = self.folder(path)?;
        let (folder, lifted) = if clean(self, old)?.1.is_empty() {
            clean(self, folder)?
        } else {
            (folder, Vec::new())
        };
        self.save_folder(path, &folder)?;
        self.declare(lifted)
    }

    fn declare(&mut self, lifted: Vec<Lifted>) -> Result<Vec<Lifted>, WorkspaceError> {
        for secret in lifted.iter().filter(|it| it.level == Level::Workspace) {
            self.set_variable(&Owner::Workspace, Variable::secret(&secret.name))?;
        }
        Ok(lifted)
    }

    fn lift(&mut self, collection: &mut Collection) -> Result<Vec<Lifted>, WorkspaceError> {
        let secrets = declared_secrets(self.workspace()).into_iter();
        let mut taken: HashSet<_> = secrets.map(|(_, name)| name).collect();
        taken.extend(self.manifest()?.variables.into_iter().map(|it| it.name));
        for environment in self.workspace().environments()? {
            taken.extend(environment.variables.iter().map(|it| it.name.clone()));
        }
        super::lift(collection, &taken, &Options::default());
        Ok(take_values(&mut collection.variables, Level::Workspace))
    }
}

fn take_values(variables: &mut [Variable], level: Level) -> Vec<Lifted> {
    let secrets = variables
        .iter_mut()
        .filter(|it| it.secret && !it.value.is_empty());
    let lifted = secrets.map(|it| Lifted {
        name: it.name.clone(),
        level: level.clone(),
        value: std::mem::take(&mut it.value).into(),
    });
    lifted.collect()
}
