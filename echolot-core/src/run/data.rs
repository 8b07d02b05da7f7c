//! Data files: one iteration for each row.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::usage::Usage;
use crate::secret::is_credential;
use crate::send::{MIN_CREDENTIAL_LENGTH, Row};
use crate::template::Value;
use crate::workspace::{WorkspaceError, conflict_marker, line_at, read_text, typo_of};

const MAX_BYTES: u64 = 100 << 20;
const MAX_ROWS: usize = 1_000_000;
const SEPARATORS: [u8; 4] = *b",;\t|";

/// The rows of a CSV file with a header, or of a JSON array of objects.
///
/// Values are data: a `{{token}}` in one is sent as it is.
#[derive(Clone)]
pub struct Data {
    file: PathBuf,
    rows: Rows,
}

#[derive(Clone)]
enum Rows {
    Csv {
        names: Vec<String>,
        rows: Vec<csv::StringRecord>,
    },
    Json(Vec<BTreeMap<String, Box<RawValue>>>),
}

type Problem = (Option<usize>, String);

impl Data {
    /// Reads a file of up to 100 MB. A file without rows is an error.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, WorkspaceError> {
        let path = path.as_ref();
        if path.metadata().is_ok_and(|it| it.len() > MAX_BYTES) {
            return Err(invalid(
                path,
                (None, "a data file may have 100 MB; split it".into()),
            ));
        }
        Self::parse(path, &read_text(path)?)
    }

    /// Reads text, which is JSON if `file` is named so or, unless that is named `.csv`, if it starts
    /// like JSON. `file` is named in errors.
    pub fn parse(file: impl AsRef<Path>, text: &str) -> Result<Self, WorkspaceError> {
        let file = file.as_ref();
        let is_named = |kind| {
            file.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case(kind))
        };
        if let Some(line) = conflict_marker(text) {
            let problem = "this is a merge conflict; resolve it".into();
            return Err(invalid(file, (Some(line), problem)));
        }
        let looks_like_json = !is_named("csv") && text.trim_start().starts_with(['[', '{']);
        let rows = if is_named("json") || looks_like_json {
            json(text)
        } else {
            table(text)
        };
        let data = Self {
            file: file.to_owned(),
            rows: rows.map_err(|problem| invalid(file, problem))?,
        };
        if data.is_empty() {
            Err(invalid(
                file,
                (
                    None,
                    "it has no rows; give it a header and a row, or an array of objects".into(),
                ),
            ))
        } else {
            Ok(data)
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.rows {
            Rows::Csv { rows, .. } => rows.len(),
            Rows::Json(rows) => rows.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The names of the columns; of a JSON file, those of any row.
    pub(super) fn columns(&self) -> BTreeSet<&str> {
        let names: BTreeSet<_> = match &self.rows {
            Rows::Csv { names, .. } => names.iter().collect(),
            Rows::Json(rows) => rows.iter().flat_map(BTreeMap::keys).collect(),
        };
        let names = names.into_iter().map(String::as_str);
        names.filter(|name| !name.is_empty()).collect()
    }

    /// The first row, from 1, that lacks `column`. Only JSON rows can.
    pub(super) fn row_without(&self, column: &str) -> Option<usize> {
        let Rows::Json(rows) = &self.rows else {
            return None;
        };
        Some(rows.iter().position(|row| !row.contains_key(column))? + 1)
    }

    /// A line for each variable of a template that some rows set and others do not.
    pub(super) fn gaps(&self, usage: &Usage) -> Vec<String> {
        let mut used = self.columns();
        used.retain(|column| usage.variables.contains(*column));
        let gaps = used.into_iter().filter_map(|column| {
            let (file, row) = (self.file.display(), self.row_without(column)?);
            Some(format!(
                "{file}: row {row} has no `{column}`, so it needs a saved value"
            ))
        });
        gaps.collect()
    }

    /// Fails where requests would quietly get saved values in place of the file's: a column's name
    /// is a typing mistake for a variable, or nothing uses any column.
    pub(super) fn check_columns(&self, usage: &Usage) -> Result<(), WorkspaceError> {
        let columns = self.columns();
        let unused: Vec<_> = columns.iter().filter(|it| !usage.mentions(it)).collect();
        let is_set_otherwise =
            |name| usage.captured.contains(name) || usage.assigned.contains(name);
        let wanted: Vec<_> = (usage.variables.iter())
            .filter(|name| !is_set_otherwise(*name))
            .map(String::as_str)
            .collect();
        let stands_in_for = |column: &str, variable: &str| match &self.rows {
            Rows::Csv { .. } => !columns.contains(variable),
            Rows::Json(rows) => {
                (rows.iter()).any(|row| row.contains_key(column) && !row.contains_key(variable))
            }
        };
        for column in &unused {
            if let Some(meant) = typo_of(column, wanted.iter().copied())
                && stands_in_for(column, meant)
            {
                let problem =
                    format!("nothing uses the column `{column}`; did you mean `{meant}`?");
                return Err(invalid(&self.file, (None, problem)));
            }
        }
        if !unused.is_empty() && unused.len() == columns.len() && !usage.reads_whole_rows() {
            let problem = "no request uses any of its columns, so every row would send the same; the first line must name the variables that the rows set";
            return Err(invalid(&self.file, (None, problem.into())));
        }
        Ok(())
    }

    pub(super) fn row(&self, index: usize) -> Row {
        let mut row = Row::default();
        let mut add = |name: &str, text: &str, typed: bool| {
            let secret = text.len() >= MIN_CREDENTIAL_LENGTH && is_credential(name, text);
            row.values.insert(
                name.to_owned(),
                if secret {
                    Value::secret(text)
                } else {
                    Value::data(text)
                },
            );
            row.typed.extend(typed.then(|| name.to_owned()));
        };
        match &self.rows {
            Rows::Csv { names, rows } => {
                for (at, name) in names
                    .iter()
                    .enumerate()
                    .filter(|(_, name)| !name.is_empty())
                {
                    let text = rows[index].get(at).unwrap_or_default();
                    // `007` and `1.50` would not survive as numbers.
                    add(
                        name,
                        text,
                        text.parse::<f64>()
                            .is_ok_and(|it| it.is_finite() && it.to_string() == text),
                    );
                }
            }
            Rows::Json(rows) => {
                for (name, json) in &rows[index] {
                    match serde_json::from_str::<String>(json.get()) {
                        Ok(text) => add(name, &text, false),
                        Err(_) => add(name, json.get(), true),
                    }
                }
            }
        }
        row
    }
}

impl std::fmt::Debug for Data {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Data").field("rows", &self.len()).finish()
    }
}

fn invalid(file: &Path, (line, problem): Problem) -> WorkspaceError {
    WorkspaceError::Invalid {
        file: PathBuf::from(file),
        line,
        problem,
    }
}

fn json(text: &str) -> Result<Rows, Problem> {
    let problem =
        |error: serde_json::Error| (None, format!("{error}; JSON data is an array of objects"));
    if let Ok(rows) = serde_json::from_str::<Vec<IgnoredAny>>(text) {
        check_count(rows.len())?;
    }
    serde_json::from_str(text).map(Rows::Json).map_err(problem)
}

fn check_count(rows: usize) -> Result<(), Problem> {
    if rows > MAX_ROWS {
        Err((None, "a data file may have 1,000,000 rows; split it".into()))
    } else {
        Ok(())
    }
}

/// The records that hold anything.
fn records(text: &str, separator: u8) -> impl Iterator<Item = csv::StringRecord> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Text in memory, with rows of any length, leaves nothing to go wrong.
    reader
        .into_records()
        .flatten()
        .filter(|record| width(record) > 0)
}

/// The number of cells up to the last that holds anything.
fn width(record: &csv::StringRecord) -> usize {
    record.len()
        - record
            .iter()
            .rev()
            .take_while(|cell| cell.trim().is_empty())
            .count()
}

/// The reader takes a quote that is not closed for the start of one value with many lines, which
/// swallows the rows after it.
fn check_quotes(text: &str, separator: u8) -> Result<(), Problem> {
    let bytes = text.as_bytes();
    let ends_cell = |byte: &u8| [separator, b'\r', b'\n'].contains(byte);
    let mut quotes = memchr::memchr_iter(b'"', bytes);
    while let Some(opening) = quotes.next() {
        if !bytes[..opening].last().is_none_or(ends_cell) {
            continue;
        }
        let closing = loop {
            match quotes.next() {
                Some(at) if bytes.get(at + 1) == Some(&b'"') => _ = quotes.next(),
                closing => break closing,
            }
        };
        let after = closing.map(|at| bytes[at + 1..].iter().find(|byte| **byte != b' '));
        if !after.is_some_and(|next| next.is_none_or(ends_cell)) {
            let problem = "a value starts with a quote here, and does not end with one; close it, and double each quote inside it";
            return Err((Some(line_at(text, opening)), problem.into()));
        }
    }
    Ok(())
}

fn table(text: &str) -> Result<Rows, Problem> {
    // Excel reads and some programs write a first line such as `sep=;`.
    let (stated, text) = match text.as_bytes() {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] if !b"\r\n".contains(separator) => {
            (Some(*separator), &text[5..])
        }
        _ => (None, text),
    };
    let has_words = |record: &csv::StringRecord| record.as_slice().contains(char::is_alphanumeric);
    let cells = |separator: &u8| {
        records(text, *separator)
            .find(has_words)
            .map_or(0, |it| it.len())
    };
    let separator = stated
        .or(SEPARATORS.into_iter().rev().max_by_key(cells))
        .unwrap_or(b',');
    let line = |record: &csv::StringRecord| record.position().map(|it| it.line() as usize);

    check_quotes(text, separator)?;
    let mut rows = records(text, separator);
    let header = rows.next().unwrap_or_default();
    let names: Vec<String> = header
        .iter()
        .take(width(&header))
        .map(|name| name.trim().to_owned())
        .collect();
    let mut seen = std::collections::HashSet::new();
    if let Some(name) = names
        .iter()
        .find(|name| !name.is_empty() && !seen.insert(*name))
    {
        return Err((
            line(&header),
            format!("two columns are named `{name}`; rename one"),
        ));
    }
    // In `a, b` the space belongs to the separator. The reader then takes quotes for text.
    let is_spaced = names.len() > 1 && header.iter().skip(1).all(|name| name.starts_with(' '));
    let unspaced = |row: csv::StringRecord| {
        let cells = row.iter().map(|cell| match cell.strip_prefix(' ') {
            Some(cell) => match cell.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
                Some(quoted) => quoted.replace("\"\"", "\""),
                None => cell.to_owned(),
            },
            None => cell.to_owned(),
        });
        let mut cells: csv::StringRecord = cells.collect();
        cells.set_position(row.position().cloned());
        cells
    };
    let rows = rows.take(MAX_ROWS + 1);
    let rows: Vec<_> = if is_spaced {
        rows.map(unspaced).collect()
    } else {
        rows.collect()
    };
    check_count(rows.len())?;
    for row in &rows {
        if width(row) > names.len() || row.len() < names.len() {
            let problem = format!(
                "this row has {} values and the header {}; the first line must name the columns, and a value with `{}` or a quote in it needs quotes",
                if row.len() < names.len() {
                    row.len()
                } else {
                    width(row)
                },
                names.len(),
                separator.escape_ascii(),
            );
            return Err((line(row), problem));
        }
    }
    Ok(Rows::Csv { names, rows })
}
