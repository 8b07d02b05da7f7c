//! Where a command works: the workspace and the home.

use std::path::{Path, PathBuf};

use echolot_agent::cleanup::{Look, clean_if_declared};
use echolot_core::home::Home;
use echolot_core::items::find_request;
use echolot_core::secret::Secrets;
use echolot_core::workspace::{Item, ItemKind, Protocol, Workspace, WorkspaceError};

use crate::failure::Failure;
use crate::output::{WARN, paint, visible};

/// The `--workspace` flag.
#[derive(clap::Args)]
pub struct WorkspaceArgs {
    /// The workspace [default: the current directory, or the one *.echolot in it]
    #[arg(short, long, value_name = "DIR", global = true)]
    pub workspace: Option<PathBuf>,
}

impl WorkspaceArgs {
    pub fn open(&self) -> Result<Workspace, Failure> {
        open_workspace(self.workspace.as_deref())
    }
}

/// The workspace at `place`, or at the current directory.
pub fn open_workspace(place: Option<&Path>) -> Result<Workspace, Failure> {
    Workspace::find(place.unwrap_or(Path::new("."))).map_err(failure)
}

/// The folder or request that `name` means. A request is also found by its operation.
pub fn find_item(workspace: &Workspace, name: &str) -> Result<Item, Failure> {
    let missing = match workspace.locate(name) {
        Err(missing @ WorkspaceError::NotFound { .. }) => missing,
        found => return found.map_err(failure),
    };
    let path = match find_request(workspace, name) {
        Err(WorkspaceError::NotFound { .. }) if !name.contains(" /") => {
            return Err(failure(missing));
        }
        found => found.map_err(failure)?.path,
    };
    let kind = ItemKind::Request(workspace.protocol(&path)?.unwrap_or(Protocol::Http));
    Ok(Item { path, kind })
}

pub fn open_home() -> Result<Home, Failure> {
    Ok(Home::locate()?)
}

/// Takes newly declared secrets out of what is stored. The command goes on if that fails.
pub fn clean_stored(home: &Home, workspace: &Workspace, secrets: &Secrets, look: Look) {
    if let Err(error) = clean_if_declared(home, workspace, secrets, look) {
        note!(
            "{} {}",
            paint(WARN, "warning:"),
            visible(&error.to_string())
        );
    }
}

/// A wrong name, path or edit is a usage error; a broken file is not.
pub fn failure(error: WorkspaceError) -> Failure {
    use WorkspaceError::{Ambiguous, BadEdit, BadPath, Exists, NoWorkspace, NotFound};
    match error {
        NoWorkspace(_)
        | NotFound { .. }
        | Ambiguous { .. }
        | Exists { .. }
        | BadPath { .. }
        | BadEdit(_) => Failure::usage(error),
        _ => Failure::failed(error),
    }
}
