//! Fills variables into the JSONPath of a check or a capture.

use crate::body::Number;
use crate::send::render::{Filler, RequestScope};
use crate::template::{Piece, Template, json_escaped};

/// `path` with the value of each token as one name, number or string, or as a part of the string
/// that it stands in. No value can add a selector or a condition.
pub(super) fn fill(path: &str, sources: &RequestScope<'_>) -> Result<String, String> {
    let (mut filler, mut filled) = (Filler::new(sources), String::new());
    for piece in Template::new(path).pieces() {
        let token = piece.source();
        if let Piece::Text(text) = piece {
            filled += text;
            continue;
        }
        let value = filler.text("path", token).map_err(|it| it.to_string())?;
        // A filter could compare it letter by letter.
        if sources.used_secret() || filler.context().engine.redactor().holds_secret(&value) {
            return Err(format!(
                "{token} is secret, and cannot stand in a `path`; compare it in `expected`"
            ));
        }
        let is_word = Number::parse(&value).is_some() || ["true", "false"].contains(&&*value);
        match open_quote(&filled) {
            Some('\'') => {
                filled += &json_escaped(&value)
                    .replace("\\\"", "\"")
                    .replace('\'', "\\'")
            }
            Some(_) => filled += &json_escaped(&value),
            None if filled.ends_with('.') => {
                filled.truncate(filled.len() - usize::from(!filled.ends_with("..")));
                filled += &format!("[\"{}\"]", json_escaped(&value));
            }
            None if is_word => filled += &value,
            None => filled += &format!("\"{}\"", json_escaped(&value)),
        }
    }
    Ok(filled)
}

/// The quote of the string that `path` ends in.
fn open_quote(path: &str) -> Option<char> {
    let (mut open, mut letters) = (None, path.chars());
    while let Some(letter) = letters.next() {
        match (open, letter) {
            (None, '\'' | '"') => open = Some(letter),
            (Some(_), '\\') => _ = letters.next(),
            (Some(quote), _) if quote == letter => open = None,
            _ => {}
        }
    }
    open
}
