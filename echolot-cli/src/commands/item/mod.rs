//! `echolot item`.

mod edit;
mod new;
mod set;
mod show;

use std::num::NonZero;
use std::process::ExitCode;

use echolot_core::history::History;
use echolot_core::secret::Secrets;
use echolot_core::workspace::{Destination, Draft, Workspace, WorkspaceError};

use crate::failure::Failure;
use crate::output::{WARN, paint, visible};
use crate::place::{WorkspaceArgs, failure, open_home};

/// Show, change, make, rename, move, duplicate, delete and restore requests and folders
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Command,
    #[command(flatten)]
    place: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    Show(show::Args),
    Set(Box<set::Args>),
    Edit(edit::Args),
    NewRequest(Box<new::Args>),
    #[command(flatten)]
    Organize(Action),
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a folder, and those above it
    NewFolder {
        /// Names joined with /, such as "Orders/Admin tools"
        folder: String,
    },
    /// Rename an item; what refers to it follows
    Rename {
        /// Its path or display name
        item: String,
        /// The new display name
        name: String,
    },
    /// Move or reorder an item; what refers to it follows
    Move(Transfer),
    /// Copy an item
    Duplicate(Transfer),
    /// Move an item to the trash
    Trash {
        /// Its path or display name
        item: String,
    },
    /// Bring something back from the trash, or list what is there
    Restore {
        /// Its path or its id in the trash
        item: Option<String>,
    },
}

#[derive(clap::Args)]
struct Transfer {
    /// Its path or display name
    item: String,
    /// The folder to put it in, made if need be; / is the top
    folder: Option<String>,
    /// A new display name
    #[arg(long)]
    name: Option<String>,
    /// Its place in the folder, from 1
    #[arg(long)]
    position: Option<NonZero<usize>>,
}

impl Transfer {
    fn destination(self, draft: &mut Draft) -> Result<Destination, WorkspaceError> {
        let position = self.position.map(|position| position.get() - 1);
        draft.destination(self.folder.as_deref(), self.name, position)
    }
}

pub async fn run(args: Args) -> Result<ExitCode, Failure> {
    let workspace = args.place.open()?;
    match args.action {
        Command::Show(args) => show::run(&workspace, args)?,
        Command::Set(args) => set::run(&workspace, *args)?,
        Command::Edit(args) => edit::run(&workspace, args)?,
        Command::NewRequest(args) => new::run(&workspace, *args)?,
        Command::Organize(action) => organize(workspace, action)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn organize(workspace: Workspace, action: Action) -> Result<(), Failure> {
    let edited = workspace.edit_and_tell("Change an item", |draft| edit(&workspace, draft, action));
    let (done, changes) = edited.map_err(failure)?;
    Secrets::from_process().follow(&workspace, &changes);
    History::of(&open_home()?, &workspace).follow(&changes);
    out!("{}", visible(&done));
    Ok(())
}

fn edit(
    workspace: &Workspace,
    draft: &mut Draft,
    action: Action,
) -> Result<String, WorkspaceError> {
    Ok(match action {
        Action::NewFolder { folder } => draft.make_folders(&folder)?.to_string(),
        Action::Rename { item, name } => {
            draft.rename(&workspace.locate(&item)?, &name)?.to_string()
        }
        Action::Move(transfer) => {
            let (item, to) = (
                workspace.locate(&transfer.item)?,
                transfer.destination(draft)?,
            );
            draft.move_item(&item, &to)?.to_string()
        }
        Action::Duplicate(transfer) => {
            let (item, to) = (
                workspace.locate(&transfer.item)?,
                transfer.destination(draft)?,
            );
            draft.duplicate(&item, &to)?.to_string()
        }
        Action::Trash { item } => {
            let item = workspace.locate(&item)?;
            draft.trash(&item)?;
            for file in workspace.references_to(&item)? {
                note!(
                    "{} {} still refers to it",
                    paint(WARN, "warning:"),
                    visible(&file)
                );
            }
            format!(
                "Moved to the trash; `echolot item restore {}` brings it back",
                item.path
            )
        }
        Action::Restore { item: Some(item) } => format!("Restored {}", draft.restore(&item)?.name),
        Action::Restore { item: None } => match workspace.trash()?.as_slice() {
            [] => "The trash is empty.".to_owned(),
            entries => {
                let lines = entries
                    .iter()
                    .map(|it| format!("{:.0}  {}  (id {})", it.deleted, it.name, it.id));
                lines.collect::<Vec<_>>().join("\n")
            }
        },
    })
}
