//! Data files: one iteration for each row.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::usage::Usage;
use crate::body::table::{Problem, Table, check_count};
use crate::secret::is_credential;
use crate::send::{MIN_CREDENTIAL_LENGTH, Row};
use crate::template::Value;
use crate::workspace::{WorkspaceError, conflict_marker, read_text, typo_of};

const MAX_BYTES: u64 = 100 << 20;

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
    Csv(Table),
    Json(Vec<BTreeMap<String, Box<RawValue>>>),
}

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
            Table::parse(text).map(Rows::Csv)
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
            Rows::Csv(Table { rows, .. }) => rows.len(),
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
            Rows::Csv(Table { names, .. }) => names.iter().collect(),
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
            Rows::Csv(_) => !columns.contains(variable),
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
            Rows::Csv(Table { names, rows }) => {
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
