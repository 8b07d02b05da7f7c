//! Colours for JSON and for diffs, a line at a time. The text itself stays as it is.

use anstyle::AnsiColor;

use super::{ACCENT, Line, PLAIN, RED};
use crate::output::{DIM, GOOD};
use echolot_core::body::quoted_len;

pub fn highlight(line: &str) -> Line {
    let (mut painted, mut rest) = (Line::default(), line);
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || "-+._".contains(c);
        let end = match first {
            '"' => end_of_string(rest),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => (rest.find(|c| is_word(c) || c == '"')).unwrap_or(rest.len()),
        };
        let (token, after) = rest.split_at(end);
        let is_literal = matches!(token, "true" | "false" | "null")
            || token
                .trim_start_matches('-')
                .starts_with(|c: char| c.is_ascii_digit());
        let style = match first {
            '"' if after.trim_start().starts_with(':') => ACCENT,
            '"' => GOOD,
            _ if is_literal => AnsiColor::Magenta.on_default(),
            _ => PLAIN,
        };
        painted.push(style, token);
        rest = after;
    }
    painted
}

/// Highlights a line only if it looks like a piece of JSON.
pub fn highlight_if_json(line: &str) -> Line {
    let start = line.trim_start();
    let opens_list = |rest: &str| !rest.starts_with(char::is_alphabetic);
    if start.starts_with(['{', '"']) || start.strip_prefix('[').is_some_and(opens_list) {
        highlight(line)
    } else {
        Line::plain(line)
    }
}

pub fn diff_line(line: &str) -> Line {
    let style = match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => RED,
        Some('@') => DIM,
        _ => PLAIN,
    };
    Line::of(style, line)
}

fn end_of_string(text: &str) -> usize {
    quoted_len(text).unwrap_or(text.len())
}
