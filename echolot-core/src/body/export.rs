//! Gathers the items of several bodies, such as the pages of a list, into one JSON or CSV file.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use super::{Body, BodyError, JsonPath, Kind, Number, Value};
use crate::mask_text::MaskCount;

const MAX_COLUMNS: usize = 2_000;
/// Joins the keys on the way to a column; unlike a dot, it is in no real key.
const SEPARATOR: &str = "\u{1f}";
/// The column of items that are not objects.
const VALUE_COLUMN: &str = "value";

/// The format of an [`Export`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[expect(
    missing_docs,
    reason = "a comment would cost tokens in a tool's schema"
)]
#[non_exhaustive]
pub enum Format {
    Json,
    Csv,
}

/// The content of a file made by [`export`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Export {
    /// The file, in UTF-8.
    pub bytes: Vec<u8>,
    /// How many items each body gave.
    pub items: Vec<u64>,
    /// The names of the columns; empty for JSON.
    pub columns: Vec<String>,
    /// How many cells got a leading `'`, because a spreadsheet would have run them.
    pub defused_cells: u64,
}

impl Export {
    /// What in the file is not as it was in the bodies, a phrase for each kind.
    pub fn alterations(&self) -> Vec<String> {
        let masks = MaskCount::of(&String::from_utf8_lossy(&self.bytes));
        let defused = (self.defused_cells > 0).then(|| {
            format!(
                "cells that a spreadsheet would run have a leading ' ({})",
                self.defused_cells
            )
        });
        masks
            .iter()
            .map(MaskCount::to_string)
            .chain(defused)
            .collect()
    }
}

/// Why bodies could not be exported. Bodies are named as the caller named them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// A body is not JSON, or the result is too large.
    #[error("{name}: {error}")]
    Body {
        /// The body's name.
        name: String,
        /// What is wrong.
        error: BodyError,
    },
    /// The path finds nothing.
    #[error("{name} has nothing at {path}")]
    NothingAt {
        /// The body's name.
        name: String,
        /// The path.
        path: String,
    },
    /// The items are too unlike each other for a table.
    #[error("the items have more than {MAX_COLUMNS} different fields; select fewer, or save JSON")]
    TooManyColumns,
    /// The CSV could not be written.
    #[error("cannot write the table: {0}")]
    Table(#[from] std::io::Error),
}

/// Makes one file, of up to 50 MB, from what `path` selects in each of the named `bodies`.
///
/// An array at a single place (`$.items`) stands for its items. JSON is an array of the items, or
/// the value itself if one body gives one value that is no array. CSV has a column for each field,
/// `a.b` for nested ones; arrays stay JSON. Numbers keep their digits, and a text that a
/// spreadsheet would run as a formula gets a leading `'`, which a phone number does not.
pub fn export(
    bodies: &[(&str, &Body)],
    path: &JsonPath,
    format: Format,
) -> Result<Export, ExportError> {
    let mut export = Export::default();
    match format {
        Format::Json => json(bodies, path, &mut export)?,
        Format::Csv => table(bodies, path, &mut export)?,
    }
    Ok(export)
}

/// Visits every item, with whether it came out of an array. Returns the count of each body.
fn each_item(
    bodies: &[(&str, &Body)],
    path: &JsonPath,
    mut visit: impl FnMut(&Value, bool) -> Result<(), BodyError>,
) -> Result<Vec<u64>, ExportError> {
    let nothing_at = |name: &str| ExportError::NothingAt {
        name: name.to_owned(),
        path: path.to_string(),
    };
    let (singular, mut counts) = (path.is_singular(), Vec::new());
    for (name, body) in bodies {
        let (mut found_any, mut count) = (false, 0);
        let mut counted = |item: &Value, listed| {
            count += 1;
            visit(item, listed)
        };
        let scanned = body.scan(path, |found| {
            found_any = true;
            if singular && found.value.kind() == Kind::Array {
                found.value.for_each_child(|_, item| counted(&item, true))
            } else {
                counted(&found.value, !singular)
            }
        });
        scanned.map_err(|error| ExportError::Body {
            name: (*name).to_owned(),
            error,
        })?;
        if singular && !found_any {
            return Err(nothing_at(name));
        }
        counts.push(count);
    }
    if !singular && counts.iter().all(|count| *count == 0) {
        Err(nothing_at(
            bodies.first().map_or("the body", |(name, _)| name),
        ))
    } else {
        Ok(counts)
    }
}

fn within_limit(size: u64) -> Result<(), BodyError> {
    if size > Body::MAX_LOADED_BYTES {
        Err(BodyError::TooLarge {
            what: "the file",
            limit: Body::MAX_LOADED_BYTES,
        })
    } else {
        Ok(())
    }
}

fn json(bodies: &[(&str, &Body)], path: &JsonPath, export: &mut Export) -> Result<(), ExportError> {
    let (out, mut alone) = (&mut export.bytes, false);
    export.items = each_item(bodies, path, |item, listed| {
        within_limit(out.len() as u64 + item.size())?;
        alone = !listed && bodies.len() == 1 && out.is_empty();
        if !alone {
            out.extend_from_slice(if out.is_empty() { b"[\n  " } else { b",\n  " });
        }
        Ok(item.write_json(out)?)
    })?;
    out.extend_from_slice(match (alone, out.is_empty()) {
        (true, _) => b"\n",
        (false, true) => b"[]\n",
        (false, false) => b"\n]\n",
    });
    Ok(())
}

/// One pass finds the columns, and a second writes the rows.
fn table(
    bodies: &[(&str, &Body)],
    path: &JsonPath,
    export: &mut Export,
) -> Result<(), ExportError> {
    // For each column, its place and whether it ever holds more than `null`.
    let mut seen = HashMap::<String, (usize, bool)>::new();
    each_item(bodies, path, |item, _| {
        each_cell(item, None, &mut |column, value| {
            let (place, filled) = (seen.len(), value.kind() != Kind::Null);
            match seen.get_mut(column) {
                Some(known) => known.1 |= filled,
                None if place <= MAX_COLUMNS => {
                    seen.insert(column.to_owned(), (place, filled));
                }
                None => {}
            }
            Ok(())
        })
    })?;
    if seen.len() > MAX_COLUMNS {
        return Err(ExportError::TooManyColumns);
    }
    // `"owner": null` beside `"owner": {"id": 1}` needs no column of its own.
    let is_parent = |column: &str| {
        let mut below = seen.keys().filter_map(|other| other.strip_prefix(column));
        below.any(|rest| rest.starts_with(SEPARATOR))
    };
    let mut columns: Vec<_> = seen
        .iter()
        .filter(|(column, (_, filled))| *filled || !is_parent(column))
        .collect();
    columns.sort_by_key(|(_, (place, _))| *place);
    let places: HashMap<&str, usize> = columns
        .iter()
        .map(|(column, _)| column.as_str())
        .zip(0..)
        .collect();
    export.columns = columns
        .iter()
        .map(|(column, _)| column.replace(SEPARATOR, "."))
        .collect();

    let mut writer = csv::Writer::from_writer(Vec::new());
    if !places.is_empty() {
        let names = export
            .columns
            .iter()
            .map(|name| inert(name.into()).into_owned());
        writer.write_record(names).map_err(std::io::Error::from)?;
    }
    let (mut row, mut defused) = (vec![String::new(); places.len()], 0);
    export.items = each_item(bodies, path, |item, _| {
        row.iter_mut().for_each(String::clear);
        each_cell(item, None, &mut |column, value| {
            if let Some(&place) = places.get(column).filter(|_| value.kind() != Kind::Null) {
                let text = value.text()?;
                inert(Cow::Borrowed(&text))
                    .as_ref()
                    .clone_into(&mut row[place]);
                defused += u64::from(row[place].len() > text.len());
            }
            Ok(())
        })?;
        writer.write_record(&row).map_err(std::io::Error::from)?;
        within_limit(writer.get_ref().len() as u64)
    })?;
    export.defused_cells = defused;
    export.bytes = writer
        .into_inner()
        .map_err(csv::IntoInnerError::into_error)?;
    Ok(())
}

fn each_cell(
    value: &Value,
    column: Option<&str>,
    visit: &mut impl FnMut(&str, &Value) -> Result<(), BodyError>,
) -> Result<(), BodyError> {
    let mut is_leaf = true;
    if value.kind() == Kind::Object {
        value.for_each_child(|key, child| {
            is_leaf = false;
            let key = key.unwrap_or_default();
            let nested = column.map(|column| [column, key].join(SEPARATOR));
            each_cell(&child, Some(nested.as_deref().unwrap_or(key)), visit)
        })?;
    }
    if is_leaf {
        visit(column.unwrap_or(VALUE_COLUMN), value)
    } else {
        Ok(())
    }
}

/// `text`, made such that no spreadsheet takes it for a formula.
fn inert(text: Cow<str>) -> Cow<str> {
    let formula = text.starts_with(['\t', '\r'])
        || text
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    // Without letters it can call no function and name no cell.
    let in_number = |c: char| c.is_ascii_digit() || " ()-./".contains(c);
    let is_phone_number = text
        .strip_prefix('+')
        .is_some_and(|rest| rest.chars().all(in_number));
    if formula && !is_phone_number && Number::parse(&text).is_none() {
        format!("'{text}").into()
    } else {
        text
    }
}
