//! Where a command works: the workspace and the home.

use std::path::{Path, PathBuf};

use echolot_core::home::Home;
use echolot_core::workspace::{Workspace, WorkspaceError};

use crate::failure::Failure;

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

pub fn open_home() -> Result<Home, Failure> {
    Ok(Home::locate()?)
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
