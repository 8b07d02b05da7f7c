//! `echolot item new-request`.

use echolot_core::secret::Secrets;
use echolot_core::workspace::Workspace;

use crate::edit_args::EditArgs;
use crate::failure::Failure;
use crate::output::visible;
use crate::place::failure;
use crate::typed_secrets;

/// Make a request, without sending it
#[derive(clap::Args)]
pub struct Args {
    /// Its display name
    name: String,
    /// Its address
    url: String,
    /// name=text or name:=json for the JSON body, name==value for the query, Name:value for a header
    #[arg(value_name = "FIELD")]
    fields: Vec<String>,
    /// Its folder, made if need be
    #[arg(long, default_value = "/")]
    folder: String,
    #[command(flatten)]
    edit: EditArgs,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<(), Failure> {
    let edits = args.edit.read(workspace, &args.fields)?;
    edits.check_lasting()?;
    let mut request = edits.edit.new_request(&args.url).map_err(Failure::usage)?;
    request.name = args.name;
    let made = workspace.edit(format!("Make {}", request.name), |draft| {
        let folder = draft.make_folders(&args.folder)?;
        let path = draft.create_request(&folder, &request)?;
        Ok((draft.save_typed_request(&path, request)?, path))
    });
    let (lifted, path) = made.map_err(failure)?;
    typed_secrets::store(workspace, &Secrets::from_process(), &lifted);
    out!("{}", visible(path.as_str()));
    Ok(())
}
