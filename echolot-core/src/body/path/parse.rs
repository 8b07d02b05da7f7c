//! From the text of a query to its model.
//!
//! jsonpath-rust has the grammar. It takes no hyphens in dotted names, rounds number literals and
//! does not tell `.length` from `['length']`, so it gets a rewritten text in which each of those
//! is a quoted string, and every quoted string starts with a tag that says what it was.

use jsonpath_rust::parser::errors::JsonPathError;
use jsonpath_rust::parser::parse_json_path;
use pest::error::InputLocation;

use super::lower;
use super::model::{Segment, Selector};
use crate::body::Number;
use crate::body::quoted_len;

pub(super) const QUOTED: char = 'q';
pub(super) const DOTTED: char = 'd';
pub(super) const NUMBER: char = 'n';

const MAX_LENGTH: usize = 4096;
const MAX_NESTING: usize = 32;
/// The grammar backtracks over calls, so each level multiplies its work.
const MAX_CALLS: usize = 6;

pub(super) fn parse(text: &str) -> Result<Vec<Segment>, String> {
    if text.len() > MAX_LENGTH {
        return Err(format!("it is longer than {MAX_LENGTH} bytes"));
    }
    let Some(rest) = text.strip_prefix('$') else {
        return Err("it must start with `$`, as in `$.items[0].id`".to_owned());
    };
    if let Some(segments) = plain(rest) {
        return Ok(segments);
    }
    let (tagged, origins) = tag(text)?;
    match parse_json_path(&tagged) {
        Ok(query) => lower::segments(&query.segments),
        Err(JsonPathError::PestError(error)) => {
            let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
            Err(unexpected(
                text,
                origins.get(at).copied().unwrap_or(text.len()),
            ))
        }
        Err(_) => Err("a number, comparison or function call in it is malformed".to_owned()),
    }
}

fn unexpected(text: &str, at: usize) -> String {
    let (before, rest) = text.split_at(at);
    if rest.is_empty() {
        "it ends too early".to_owned()
    } else {
        format!("`{rest}` cannot follow `{before}`")
    }
}

/// The length of the name that `text` starts with.
fn name_len(text: &str) -> usize {
    let starts = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii();
    if !text.bytes().next().is_some_and(starts) {
        return 0;
    }
    let continues = |&byte: &u8| starts(byte) || byte.is_ascii_digit() || byte == b'-';
    text.bytes().take_while(continues).count()
}

/// Whether `name` can follow a dot.
pub(in crate::body) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name_len(name) == name.len()
}

/// Reads a query made of `.name` and `[index]` alone, many times faster than the grammar would.
fn plain(mut rest: &str) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    while !rest.is_empty() {
        let selector = if let Some(after) = rest.strip_prefix('.') {
            let name;
            (name, rest) = after.split_at(name_len(after));
            (!name.is_empty()).then(|| Selector::dotted(name))?
        } else {
            let index;
            (index, rest) = rest.strip_prefix('[')?.split_once(']')?;
            let canonical = index == "0" || !index.trim_start_matches('-').starts_with(['0', '+']);
            Selector::Index(index.parse::<i32>().ok().filter(|_| canonical)?.into())
        };
        segments.push(Segment::child(selector));
    }
    Some(segments)
}

#[derive(PartialEq)]
enum Open {
    Bracket,
    Group,
    Call,
}

/// The rewritten text, and for each of its bytes the place in `text` that it came from.
fn tag(text: &str) -> Result<(String, Vec<usize>), String> {
    const COMPARING: [char; 4] = ['=', '<', '>', '!'];
    let (mut tagged, mut origins, mut open) = (String::new(), Vec::new(), Vec::new());
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        let mut len = first.len_utf8();
        match first {
            '\'' | '"' => {
                len = quoted_len(rest).ok_or("a quote is not closed")?;
                tagged.extend([first, QUOTED]);
                tagged.push_str(&rest[1..len]);
            }
            '.' => {
                let dots = if rest.starts_with("..") { 2 } else { 1 };
                len = dots + name_len(&rest[dots..]);
                match (dots, &rest[dots..len], rest[len..].chars().next()) {
                    (_, "", Some('*')) | (2, "", Some('[')) => tagged.push_str(&rest[..dots]),
                    (_, "", _) => {
                        let problem = unexpected(text, at + len);
                        return Err(format!(
                            "{problem}; write [0] for an index and ['a b'] for an unusual key"
                        ));
                    }
                    (1, name, _) => tagged.push_str(&format!("['{DOTTED}{name}']")),
                    (_, name, _) => tagged.push_str(&format!("..['{QUOTED}{name}']")),
                }
            }
            '-' | '0'..='9' => {
                let numeric = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
                len = rest.find(|c| !numeric(c)).unwrap_or(rest.len());
                let number = &rest[..len];
                let literal = open.last() != Some(&Open::Bracket)
                    || before.trim_end().ends_with(COMPARING)
                    || rest[len..].trim_start().starts_with(COMPARING);
                match Number::parse(number) {
                    None => return Err(format!("`{number}` is not a number")),
                    Some(_) if literal => tagged.push_str(&format!("'{NUMBER}{number}'")),
                    Some(_) => tagged.push_str(number),
                }
            }
            _ => {
                match first {
                    '[' => open.push(Open::Bracket),
                    '(' if before.trim_end().ends_with(char::is_alphabetic) => {
                        open.push(Open::Call)
                    }
                    '(' => open.push(Open::Group),
                    ']' | ')' => drop(open.pop()),
                    _ => {}
                }
                let calls = open.iter().filter(|open| **open == Open::Call).count();
                if open.len() > MAX_NESTING || calls > MAX_CALLS {
                    return Err(format!(
                        "it nests more than {MAX_NESTING} brackets or {MAX_CALLS} calls"
                    ));
                }
                tagged.push(first);
            }
        }
        origins.resize(tagged.len(), at);
        at += len;
    }
    match open.last() {
        Some(Open::Bracket) => Err("a `]` is missing".to_owned()),
        Some(_) => Err("a `)` is missing".to_owned()),
        None => Ok((tagged, origins)),
    }
}
