//! `echolot spec list` and `echolot spec read`.

use echolot_core::secret::Redactor;
use echolot_core::spec::{Document, Reading};

use super::{failed, open};
use crate::failure::Failure;
use crate::output::visible;
use crate::place::WorkspaceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A file, or the name of one in the workspace's specs/
    spec: String,
    /// A JSON pointer, a $ref, "GET /pets" or an operationId
    pointer: Option<String>,
    /// List only what holds these words
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// Pass over this many entries
    #[arg(long, default_value_t = 0)]
    offset: usize,
}

pub fn list(place: &WorkspaceArgs) -> Result<bool, Failure> {
    let workspace = place.open()?;
    Document::list(&workspace)
        .map_err(failed)?
        .iter()
        .for_each(|name| out!("{}", visible(name)));
    Ok(true)
}

pub fn run(
    Args {
        spec,
        pointer,
        search,
        offset,
    }: Args,
    place: &WorkspaceArgs,
) -> Result<bool, Failure> {
    let mut reading = Reading::default();
    reading.pointer = pointer.as_deref();
    reading.search = search.as_deref();
    reading.offset = offset;
    let text = open(&spec, place)?.and_then(|document| document.read(reading, &Redactor::new()));
    out!("{}", visible(&text.map_err(failed)?));
    Ok(true)
}
