//! CSV as people save it, for data files and for an agent's code.

use crate::workspace::line_at;

const MAX_ROWS: usize = 1_000_000;
const SEPARATORS: [u8; 4] = *b",;\t|";

/// The names in the first line, and the rows below it.
#[derive(Clone)]
pub(crate) struct Table {
    pub(crate) names: Vec<String>,
    pub(crate) rows: Vec<csv::StringRecord>,
}

/// A line, if one is to blame, and what is wrong.
pub(crate) type Problem = (Option<usize>, String);

pub(crate) fn check_count(rows: usize) -> Result<(), Problem> {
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

impl Table {
    pub(crate) fn parse(text: &str) -> Result<Self, Problem> {
        // Excel reads and some programs write a first line such as `sep=;`.
        let (stated, text) = match text.as_bytes() {
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..]
                if !b"\r\n".contains(separator) =>
            {
                (Some(*separator), &text[5..])
            }
            _ => (None, text),
        };
        let has_words =
            |record: &csv::StringRecord| record.as_slice().contains(char::is_alphanumeric);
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
        Ok(Self { names, rows })
    }
}
