//! The credential columns of CSV.

use std::ops::Range;

use super::names::{MAX_NAME, Name, Role};
use super::values::run_end;

/// The columns that a text's first line names like credentials.
pub(super) struct Table {
    delimiter: u8,
    width: usize,
    columns: Vec<(usize, Role, String)>,
    /// The columns `name` and `value`, in a table of settings.
    pair: Option<(usize, usize)>,
}

impl Table {
    /// Reads the first line of `text`.
    pub fn of(text: &[u8]) -> Option<Self> {
        let end = memchr::memchr(b'\n', &text[..text.len().min(4096)])?;
        let delimiter = *text[..end].iter().find(|byte| b",;\t".contains(byte))?;
        let names = cells(text, 0, delimiter).0;
        let in_name = |byte: &u8| !b"{}[]<>=:\"".contains(byte);
        let is_name =
            |it: &Range<usize>| it.len() <= MAX_NAME && text[it.clone()].iter().all(in_name);
        if !names.iter().all(is_name) {
            return None;
        }
        let column = |(index, name): (usize, &Range<usize>)| {
            let name = &text[name.clone()];
            let role = Name::new(name).role();
            let name = String::from_utf8_lossy(name.trim_ascii()).into_owned();
            (role != Role::Ordinary).then_some((index, role, name))
        };
        let columns: Vec<_> = names.iter().enumerate().filter_map(column).collect();
        let position = |wanted: &[&str]| {
            let is_wanted =
                |name: &Range<usize>| wanted.contains(&Name::new(&text[name.clone()]).last_word());
            names.iter().position(is_wanted)
        };
        let table = Self {
            pair: position(&["name", "key", "variable", "setting"]).zip(position(&["value"])),
            delimiter,
            width: names.len(),
            columns,
        };
        (!table.columns.is_empty() || table.pair.is_some()).then_some(table)
    }

    /// Calls `visit` with each cell of those columns in a window. Its first line is the names, or
    /// the end of a row that the last window had whole.
    pub fn each_cell(&self, text: &[u8], mut visit: impl FnMut(Role, &str, Range<usize>)) {
        let mut at = run_end(text, 0, |byte| byte != b'\n') + 1;
        while at < text.len() {
            let (row, next) = cells(text, at, self.delimiter);
            // The last row may be cut short.
            if row.len() == self.width || next >= text.len() {
                if let Some((name, value)) = self
                    .pair
                    .and_then(|(name, value)| row.get(name).zip(row.get(value)))
                {
                    let name = &text[name.clone()];
                    visit(
                        Name::new(name).role(),
                        &String::from_utf8_lossy(name),
                        value.clone(),
                    );
                }
                for (index, role, name) in &self.columns {
                    if let Some(cell) = row.get(*index) {
                        visit(*role, name, cell.clone());
                    }
                }
            }
            at = next;
        }
    }
}

/// The cells of the line at `at` without their quotes, and where the next line begins.
fn cells(text: &[u8], mut at: usize, delimiter: u8) -> (Vec<Range<usize>>, usize) {
    let mut cells = Vec::new();
    loop {
        let mut in_quotes = false;
        let ends = |byte: &u8| {
            in_quotes ^= *byte == b'"';
            *byte == b'\n' || *byte == delimiter && !in_quotes
        };
        let end = text[at..]
            .iter()
            .position(ends)
            .map_or(text.len(), |len| at + len);
        let start = run_end(&text[..end], at, |byte| byte == b' ');
        let cell = start..start + text[start..end].trim_ascii_end().len();
        cells.push(match text[cell.clone()] {
            [b'"', .., b'"'] => cell.start + 1..cell.end - 1,
            _ => cell,
        });
        at = end + 1;
        if text.get(end) != Some(&delimiter) {
            return (cells, at);
        }
    }
}
