//! Secrets files: `NAME=value` lines.

use std::collections::HashMap;
use std::path::Path;

use super::error::SecretError;
use super::lookup::SIGN_IN_PREFIX;
use super::store::Secret;

/// Reads the text of the secrets file at `path`. No error quotes a line, which may be a value.
pub(super) fn parse(path: &Path, text: &str) -> Result<HashMap<String, Secret>, SecretError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut values: HashMap<String, Secret> = HashMap::new();
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let fail = |problem: String| SecretError::File {
            path: path.to_owned(),
            line: number,
            problem,
        };
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let line = line.strip_prefix("export ").unwrap_or(line);
        let (name, value) = line
            .split_once('=')
            .map(|(name, value)| (name.trim(), value.trim_start()))
            .filter(|(name, _)| !name.is_empty() && !name.contains([':', '"']))
            .ok_or_else(|| fail("this line is not of the form NAME=value".into()))?;
        let value = match value.chars().next() {
            Some(quote @ ('"' | '\'')) => {
                let more = lines.by_ref().map(|(line, _)| line);
                quoted(&value[1..], quote, more)
                    .ok_or_else(|| fail(format!("the value's opening {quote} is never closed")))?
            }
            _ => without_comment(value).to_owned(),
        };
        // Signing in again appends a line, which takes the place of the earlier one.
        let renews = |old: &str| {
            [old, &value]
                .iter()
                .all(|it| it.starts_with(SIGN_IN_PREFIX))
        };
        let conflicts = |old: &Secret| old.expose() != value && !renews(old.expose());
        if values.get(name).is_some_and(conflicts) {
            return Err(fail(format!(
                "`{name}` is set again, to another value; remove one of the two lines"
            )));
        }
        values.insert(name.to_owned(), value.into());
    }
    values.retain(|_, value| !value.expose().is_empty());
    Ok(values)
}

/// A bare value ends where ` # ` starts a comment; any other `#` belongs to it.
fn without_comment(value: &str) -> &str {
    let comment = [" # ", "\t# "].into_iter().filter_map(|c| value.find(c));
    value[..comment.min().unwrap_or(value.len())].trim_end()
}

/// The text up to the closing quote, which is the one that ends a line or precedes a comment.
fn quoted<'a>(first: &'a str, quote: char, more: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut value = String::new();
    for line in std::iter::once(first).chain(more) {
        let closing = line.match_indices(quote).find(|(at, _)| {
            let rest = &line[at + 1..];
            rest.trim().is_empty()
                || (rest.starts_with([' ', '\t']) && rest.trim().starts_with('#'))
        });
        if let Some((at, _)) = closing {
            return Some(value + &line[..at]);
        }
        value.extend([line, "\n"]);
    }
    None
}
