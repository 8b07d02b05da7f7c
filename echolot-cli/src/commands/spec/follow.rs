//! `echolot spec check` and `echolot spec apply`.

use echolot_core::import::Download;
use echolot_core::secret::Secrets;
use echolot_core::spec::Followed;
use echolot_core::workspace::{Draft, Pair, Workspace};

use super::{failed, write};
use crate::engine_args::NetworkArgs;
use crate::exchange_view::safe;
use crate::failure::Failure;
use crate::output::visible;
use crate::place::{WorkspaceArgs, failure};

#[derive(clap::Args)]
pub struct Following {
    /// The folder's path or name; / is the workspace
    folder: String,
    /// Fetch the spec again from the address that it came from
    #[arg(long)]
    refresh: bool,
    /// A header for that, as 'Name: value'; may be repeated
    #[arg(short = 'H', long = "header", value_name = "HEADER", requires = "refresh", value_parser = crate::edit_args::header)]
    headers: Vec<Pair>,
    #[command(flatten)]
    network: NetworkArgs,
}

#[derive(clap::Args)]
pub struct ApplyArgs {
    #[command(flatten)]
    following: Following,
    /// Only this operation, such as "GET /pets"
    #[arg(long)]
    operation: Vec<String>,
}

pub async fn check(following: Following, place: &WorkspaceArgs) -> Result<bool, Failure> {
    let (followed, draft, _) = following.open(&place.open()?).await?;
    let differences = followed.differences().map_err(failed)?;
    differences
        .iter()
        .for_each(|difference| out!("{}", visible(&difference.to_string())));
    note!(
        "{} {}",
        if differences.is_empty() {
            "Up to date with"
        } else {
            "Out of date with"
        },
        visible(&followed.spec().document().name())
    );
    let fetched = draft.finish("echolot spec").map_err(failure)?;
    if fetched
        .files()
        .iter()
        .any(|it| it.path.starts_with("specs/"))
    {
        note!("The spec has changed at its address; `echolot spec apply --refresh` saves it");
    }
    Ok(differences.is_empty())
}

pub async fn apply(
    ApplyArgs {
        following,
        operation,
    }: ApplyArgs,
    place: &WorkspaceArgs,
) -> Result<bool, Failure> {
    let (followed, mut draft, notes) = following.open(&place.open()?).await?;
    let applied = followed.apply(&mut draft, &operation).map_err(failed)?;
    write(draft)?;
    applied
        .steps
        .iter()
        .for_each(|step| out!("{}", visible(&step.to_string())));
    notes
        .iter()
        .chain(&applied.remarks())
        .for_each(|remark| note!("{}", visible(remark)));
    if applied.steps.is_empty() {
        note!("No request to change");
    }
    Ok(true)
}

impl Following {
    /// The folder with its spec. If that was fetched again, the draft holds it, and the notes say
    /// what became of local edits.
    async fn open(self, workspace: &Workspace) -> Result<(Followed, Draft, Vec<String>), Failure> {
        let folder = workspace.locate_folder(&self.folder).map_err(failure)?;
        let (mut followed, mut draft) = (
            Followed::open(workspace, &folder).map_err(failed)?,
            workspace.draft(),
        );
        let mut notes = Vec::new();
        if self.refresh {
            let url = followed.url().ok_or_else(|| Failure::usage("the folder has no `spec-url`, so there is nothing to fetch; leave out --refresh"))?;
            let engine = echolot_core::send::Engine::builder(workspace.clone())
                .network(self.network.options())
                .secrets(Secrets::from_process())
                .build()?;
            let download = Download::fetch(&engine, url, &self.headers).await;
            let text = download
                .map_err(|error| Failure::failed(safe(engine.redactor(), error)))?
                .text;
            notes = followed.refresh(&mut draft, text).map_err(failed)?;
        }
        Ok((followed, draft, notes))
    }
}
