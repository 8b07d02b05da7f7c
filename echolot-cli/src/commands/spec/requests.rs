//! `echolot spec requests`.

use echolot_core::spec::Spec;
use echolot_core::workspace::ItemPath;

use super::{failed, open, write};
use crate::failure::Failure;
use crate::output::visible;
use crate::place::WorkspaceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A file, or the name of one in the workspace's specs/
    spec: String,
}

pub fn run(Args { spec }: Args, place: &WorkspaceArgs) -> Result<bool, Failure> {
    let spec = open(&spec, place)?.and_then(Spec::new).map_err(failed)?;
    let mut draft = place.open()?.draft();
    let imported = spec
        .import(&mut draft, &ItemPath::root(), None)
        .map_err(failed)?;
    write(draft)?;
    imported.requests.iter().for_each(|path| out!("{path}"));
    note!("{}", visible(&imported.to_string()));
    Ok(true)
}
