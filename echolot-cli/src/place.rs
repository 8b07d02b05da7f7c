//! Where a command works: the workspace and the home.

use std::path::{Path, PathBuf};

use echolot_agent::cleanup::{Look, clean_if_declared};
use echolot_agent::gate::is_yes;
use echolot_core::home::Home;
use echolot_core::items::find_request;
use echolot_core::secret::Secrets;
use echolot_core::workspace::{Item, ItemKind, Protocol, Workspace, WorkspaceError, slugify};

use crate::failure::Failure;
use crate::output::{WARN, paint, visible};
use crate::prompt;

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

    /// Like [`open`](Self::open), but where there is none and the user `can_be_asked`, it offers
    /// to make one.
    pub fn open_or_offer(&self, can_be_asked: bool) -> Result<Workspace, Failure> {
        let given = self.workspace.as_deref();
        let missing = match Workspace::find(given.unwrap_or(Path::new("."))) {
            Err(missing @ WorkspaceError::NoWorkspace(_)) if can_be_asked => missing,
            found => return found.map_err(failure),
        };
        let directory = std::path::absolute(given.unwrap_or(Path::new(".")))?;
        // Among other files it gets a folder of its own, where later commands still find it.
        let has_files = std::fs::read_dir(&directory).is_ok_and(|mut it| it.next().is_some());
        let name = name_for(&directory)?;
        let directory = if has_files && given.is_none() {
            directory.join(format!("{}.echolot", slugify(&name)))
        } else {
            directory
        };
        note!("There is no workspace here. A workspace is a folder of requests and environments.");
        let shown = directory.to_string_lossy();
        match prompt::line(&format!("Make one in {}? [Y/n]", visible(&shown)))? {
            Some(answer) if answer.is_empty() || is_yes(&answer) => {
                Workspace::init(&directory, &name).map_err(failure)
            }
            _ => Err(failure(missing)),
        }
    }
}

/// The display name of a new workspace in `directory`.
pub fn name_for(directory: &Path) -> Result<String, Failure> {
    let directory = std::path::absolute(directory)?;
    let name = (directory.file_name()).map_or("Workspace".into(), |name| name.to_string_lossy());
    Ok(name.trim_end_matches(".echolot").to_owned())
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
    Ok(Item::new(path, kind))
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
