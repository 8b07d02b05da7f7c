//! `echolot spec edit`.

use echolot_core::spec::{Document, Edit};

use super::{failed, write};
use crate::failure::Failure;
use crate::output::visible;
use crate::place::WorkspaceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A file in the workspace's specs/
    spec: String,
    /// A JSON pointer, such as /paths/~1pets/get/summary
    pointer: String,
    /// The new value as JSON; anything else is taken as text
    #[arg(required_unless_present = "remove", allow_negative_numbers = true)]
    value: Option<String>,
    /// Remove the value
    #[arg(long, conflicts_with = "value")]
    remove: bool,
}

pub fn run(
    Args {
        spec,
        pointer,
        value,
        ..
    }: Args,
    place: &WorkspaceArgs,
) -> Result<bool, Failure> {
    let workspace = place.open()?;
    let edit = match value {
        None => Edit::remove(pointer),
        Some(json)
            if json.starts_with(['{', '['])
                || serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok() =>
        {
            Edit::set(pointer, json)
        }
        Some(text) => Edit::set(pointer, serde_json::Value::from(text).to_string()),
    };
    let edited = Document::in_workspace(&workspace, &spec)
        .and_then(|document| document.edit(&[edit]))
        .map_err(failed)?;
    let mut draft = workspace.draft();
    edited.save(&mut draft).map_err(failed)?;
    write(draft)?;
    let lint = edited.version().map(|_| format!(": {}", edited.lint()));
    note!(
        "Saved {}{}",
        visible(&edited.name()),
        lint.unwrap_or_default()
    );
    Ok(true)
}
