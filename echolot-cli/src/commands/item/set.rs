//! `echolot item set`.

use echolot_core::items::ItemEdit;
use echolot_core::items::Lifted;
use echolot_core::secret::{Masking, Redactor, Secrets};
use echolot_core::workspace::{Draft, Item, Variable, Workspace, WorkspaceError};

use crate::edit_args::{EditArgs, assignment};
use crate::failure::Failure;
use crate::output::visible;
use crate::place::{failure, find_item};
use crate::typed_secrets;

/// Change a request or folder; what is not named stays as it is
#[derive(clap::Args)]
pub struct Args {
    /// Its path or display name; / is the folder of all requests
    item: String,
    /// name=text or name:=json for the JSON body, name==value for the query, Name:value for a header
    #[arg(value_name = "FIELD")]
    fields: Vec<String>,
    /// The address
    #[arg(long)]
    url: Option<String>,
    /// A variable of the item itself
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    var: Vec<(String, String)>,
    /// Remove such a variable
    #[arg(long, value_name = "NAME")]
    remove_var: Vec<String>,
    /// Its description, in Markdown
    #[arg(long, value_name = "TEXT")]
    docs: Option<String>,
    #[command(flatten)]
    edit: EditArgs,
    /// Remove a tag
    #[arg(long, value_name = "TAG", help_heading = "In a run")]
    remove_tag: Vec<String>,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<(), Failure> {
    let item = find_item(workspace, &args.item)?;
    let edits = args.edit.read(workspace, &args.fields)?;
    edits.check_lasting()?;
    let mut edit = edits.edit;
    (edit.url, edit.docs) = (args.url, args.docs);
    (edit.remove_variables, edit.remove_tags) = (args.remove_var, args.remove_tag);
    edit.variables = args
        .var
        .into_iter()
        .map(|(name, value)| Variable::new(name, value))
        .collect();
    if edit == ItemEdit::default() {
        return Err(Failure::usage(
            "name what to change, such as --check, --header or --data; see `echolot item set --help`",
        ));
    }
    let before = (!item.is_folder())
        .then(|| workspace.request(&item.path).ok())
        .flatten();
    let edited = workspace.edit_and_tell(format!("Change {}", item.path), |draft| {
        apply(draft, &item, &edit)
    });
    let (lifted, changes) = edited.map_err(failure)?;
    typed_secrets::store(workspace, &Secrets::from_process(), &lifted);
    if changes.is_empty() {
        note!("It is like that already; nothing changed.");
    }
    if let Some((before, after)) = before.zip(workspace.request(&item.path).ok()) {
        for gone in before
            .assertions
            .iter()
            .filter(|it| !after.assertions.contains(it))
        {
            let check = Redactor::new()
                .redact_with(&gone.notation(), Masking::CREDENTIALS)
                .into_string();
            note!("It no longer checks: {}", visible(&check));
        }
    }
    for file in changes.files() {
        out!("{}", visible(&file.path));
    }
    Ok(())
}

fn apply(draft: &mut Draft, item: &Item, edit: &ItemEdit) -> Result<Vec<Lifted>, WorkspaceError> {
    if item.is_folder() {
        let mut folder = draft.folder(&item.path)?;
        edit.apply_to_folder(&mut folder)?;
        draft.save_typed_folder(&item.path, folder)
    } else {
        let mut request = draft.request(&item.path)?;
        edit.apply(&mut request)?;
        draft.save_typed_request(&item.path, request)
    }
}
