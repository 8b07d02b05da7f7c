//! Stored secrets are keyed by where they are declared, so they have to follow a move.

use super::{Level, Secrets};
use crate::workspace::{ChangeSet, Outline, Protocol, Role, Workspace, decode_text};

impl Secrets {
    /// Gives the folders and requests that `changes` moved or duplicated the stored values of the
    /// originals' secrets. Those stay too, so that a move can be undone.
    pub fn follow(&self, workspace: &Workspace, changes: &ChangeSet) {
        for file in changes.files() {
            let from = changes.origin(&file.path).and_then(level_of);
            let (Some(from), Some(to), Some(bytes)) = (from, level_of(&file.path), &file.after)
            else {
                continue;
            };
            let outline =
                decode_text(&file.path, bytes).and_then(|text| Outline::of(&file.path, &text));
            let variables = outline.unwrap_or_default().variables;
            for name in variables.iter().filter(|it| it.secret).map(|it| &it.name) {
                if let Err(error) = self.copy(workspace.id(), &from, &to, name) {
                    tracing::warn!(%error, "a stored secret did not follow its declaration");
                }
            }
        }
    }
}

fn level_of(file: &str) -> Option<Level> {
    let (_, path) = file.split_once('/')?;
    match Role::of(file) {
        Role::Folder => Some(Level::Folder(path.rsplit_once('/')?.0.to_owned())),
        Role::Request => Some(Level::Request(Protocol::of_file(path)?.0.to_owned())),
        _ => None,
    }
}
