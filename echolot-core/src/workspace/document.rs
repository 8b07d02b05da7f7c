//! TOML documents as models, with the file and line in every error.

use std::{borrow::Cow, path::Path};

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{WorkspaceError, text::line_at};

/// The key that holds a file's format version.
pub(super) const VERSION_KEY: &str = "echolot";
/// The format version that we read and write.
pub(super) const VERSION: i64 = 1;
const MAX_TOML_BYTES: usize = 32 << 20;
/// The parser bounds brackets and dotted keys, but each on its own, and together they multiply.
const MAX_NESTING: usize = 100;

/// Parses a TOML file of up to 32 MiB into a model. `file` is named in errors.
///
/// The `echolot` version key is checked here, and is not part of the model.
pub fn parse_toml<T: DeserializeOwned>(
    file: impl AsRef<Path>,
    text: &str,
) -> Result<T, WorkspaceError> {
    let file = file.as_ref();
    if text.len() > MAX_TOML_BYTES {
        let problem = "larger than the limit of 32 MiB for a TOML file";
        return Err(WorkspaceError::invalid(file, problem));
    }
    let text = unix_lines(text);
    let invalid = |offset: Option<usize>, problem: &str| WorkspaceError::Invalid {
        file: file.to_owned(),
        line: offset.map(|offset| line_at(&text, offset)),
        problem: problem.trim_end().replace('\n', "; "),
    };
    // The message alone: the parser's own rendering quotes the line, which may hold a credential.
    let broken = |error: toml::de::Error| invalid(error.span().map(|s| s.start), error.message());

    let mut table = DeTable::parse(&text).map_err(broken)?;
    if let Some(offset) = (table.get_ref().values()).find_map(|it| too_deep(it, MAX_NESTING)) {
        let problem = format!("values nest more than {MAX_NESTING} levels deep");
        return Err(invalid(Some(offset), &problem));
    }
    if let Some(stated) = table.get_mut().remove(VERSION_KEY) {
        let version = match stated.get_ref() {
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok(),
            _ => None,
        };
        match version {
            Some(VERSION) => {}
            Some(version) if version > VERSION => {
                let file = file.to_owned();
                return Err(WorkspaceError::Newer { file, version });
            }
            _ => {
                let problem = "not a format version; write `echolot = 1`";
                return Err(invalid(Some(stated.span().start), problem));
            }
        }
    }
    T::deserialize(Deserializer::from(table)).map_err(broken)
}

/// Where a value lies more than `room` levels down, if any does.
fn too_deep(value: &Spanned<DeValue<'_>>, room: usize) -> Option<usize> {
    let below = |value| too_deep(value, room - 1);
    match value.get_ref() {
        _ if room == 0 => Some(value.span().start),
        DeValue::Table(table) => table.values().find_map(below),
        DeValue::Array(items) => items.iter().find_map(below),
        _ => None,
    }
}

/// So that multi-line strings mean the same whichever line endings a checkout has.
pub(super) fn unix_lines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").into()
    } else {
        text.into()
    }
}

/// Gives `text` the line endings of `original`.
pub(super) fn lines_like(original: &str, text: String) -> String {
    match original.split_once('\n') {
        Some((first, _)) if first.ends_with('\r') => text.replace('\n', "\r\n"),
        _ => text,
    }
}
