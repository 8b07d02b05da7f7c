//! TOML documents as models, with the file and line in every error.

use std::{borrow::Cow, path::Path};

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{
    Keys, WorkspaceError,
    text::{conflict_marker, line_at},
};

/// The key that holds a file's format version.
pub(super) const VERSION_KEY: &str = "echolot";
/// The format version that we read and write.
pub(super) const VERSION: i64 = 1;
const TEXT_KEYS: [&str; 3] = ["value", "expected", "stop-when-equals"];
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
    parse(file.as_ref(), text, None)
}

impl Keys {
    /// As [`parse_toml`], and a typing mistake for one of these keys is an error.
    pub(crate) fn parse<T: DeserializeOwned>(
        &self,
        file: impl AsRef<Path>,
        text: &str,
    ) -> Result<T, WorkspaceError> {
        parse(file.as_ref(), text, Some(self))
    }

    /// A line number and a remark for each key that nothing reads, in a file that parses.
    pub(crate) fn unknown(&self, text: &str) -> Vec<(usize, String)> {
        let Ok(mut table) = DeTable::parse(text) else {
            return Vec::new();
        };
        table.get_mut().remove(VERSION_KEY);
        let (mut line, mut counted) = (1, 0);
        let unread = self.unread(table.get_ref()).into_iter().map(|it| {
            line += line_at(&text[counted..], it.offset - counted) - 1;
            counted = it.offset;
            (line, it.message)
        });
        unread.collect()
    }
}

fn parse<T: DeserializeOwned>(
    file: &Path,
    text: &str,
    keys: Option<&Keys>,
) -> Result<T, WorkspaceError> {
    if text.len() > MAX_TOML_BYTES {
        let problem = "larger than the limit of 32 MiB for a TOML file";
        return Err(WorkspaceError::invalid(file, problem));
    }
    let text = unix_lines(text);
    let invalid = |offset: Option<usize>, problem: &str| WorkspaceError::Invalid {
        file: file.to_owned(),
        line: offset.map(|offset| line_at(&text, offset)),
        problem: problem
            .trim_end()
            .replace('\n', "; ")
            .replace("expected f64", "expected a number"),
    };
    // The message alone: the parser's own rendering quotes the line, which may hold a credential.
    let broken = |error: toml::de::Error| invalid(error.span().map(|s| s.start), error.message());

    let mut table = DeTable::parse(&text).map_err(|error| {
        let offset = error.span().map(|span| span.start);
        match cause_of_damage(&text, offset) {
            Some((line, problem)) => WorkspaceError::Invalid {
                file: file.to_owned(),
                line: Some(line),
                problem: problem.to_owned(),
            },
            None => broken(error),
        }
    })?;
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
    let unread = keys.into_iter().flat_map(|it| it.unread(table.get_ref()));
    if let Some(mistake) = unread.filter(|it| it.is_mistake).min_by_key(|it| it.offset) {
        return Err(invalid(Some(mistake.offset), &mistake.message));
    }
    keep_spelling(table.get_mut(), &text);
    T::deserialize(Deserializer::from(table)).map_err(broken)
}

/// Where the format has text, a bare `1.10` or `2024-03-01` means exactly those characters.
fn keep_spelling<'a>(table: &mut DeTable<'a>, text: &'a str) {
    for (key, value) in table.iter_mut() {
        let spelled = text.get(value.span()).unwrap_or_default();
        let is_text = TEXT_KEYS.contains(&key.get_ref().as_ref());
        match value.get_mut() {
            bare @ (DeValue::Float(_) | DeValue::Datetime(_)) if is_text => {
                *bare = DeValue::String(spelled.into());
            }
            DeValue::Table(inner) => keep_spelling(inner, text),
            DeValue::Array(entries) => {
                for entry in entries.iter_mut() {
                    if let DeValue::Table(inner) = entry.get_mut() {
                        keep_spelling(inner, text);
                    }
                }
            }
            _ => {}
        }
    }
}

/// What made `text` fail at `offset`, and in which line, where the parser sees only the symptom.
fn cause_of_damage(text: &str, offset: Option<usize>) -> Option<(usize, &'static str)> {
    if let Some(line) = conflict_marker(text) {
        let problem = "this is a merge conflict; keep one side, and remove the lines with <<<<<<<, ======= and >>>>>>>";
        return Some((line, problem));
    }
    let line = line_at(text, offset?);
    let (key, value) = text.lines().nth(line - 1)?.split_once('=')?;
    if key.contains('\u{a0}') || value.trim_start_matches(' ').starts_with('\u{a0}') {
        return Some((
            line,
            "this line has a no-break space; type its spaces again",
        ));
    }
    let is_curly = value.trim_start().starts_with(['“', '”', '„', '‘', '’']);
    is_curly.then_some((
        line,
        "these are typographic quotes; write straight ones (\")",
    ))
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
