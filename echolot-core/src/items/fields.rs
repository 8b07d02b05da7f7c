//! Setting one field of a JSON body or a query. The text is edited as text, so its numbers keep
//! their digits and its `{{tokens}}` may stand outside of strings.

use percent_encoding::utf8_percent_encode;

use super::EditError;
use crate::template::{COMPONENT, JsonPosition, has_token, map_text};

/// `text` as a JSON string, with its tokens as they are.
pub(super) fn json_string(text: &str) -> String {
    let escaped = map_text(text, |plain| {
        crate::template::json_escaped(plain).into_owned()
    });
    format!("\"{escaped}\"")
}

/// The steps of `a[b][0][]`. The empty one appends to a list.
fn steps(name: &str) -> Vec<&str> {
    match name.strip_suffix(']').and_then(|it| it.split_once('[')) {
        Some(("", inner)) => inner.split("][").collect(),
        Some((first, inner)) => std::iter::once(first).chain(inner.split("][")).collect(),
        None => vec![name],
    }
}

/// `document`, which may be empty, with the JSON text `value` at `name`.
pub(super) fn set_json(document: &str, name: &str, value: &str) -> Result<String, EditError> {
    let set = set_at(document.trim(), &steps(name), value);
    set.ok_or_else(|| {
        EditError(format!(
            "the body has no JSON object or list in which to set `{name}`; give the whole body"
        ))
    })
}

fn set_at(document: &str, steps: &[&str], value: &str) -> Option<String> {
    let Some((step, rest)) = steps.split_first() else {
        return Some(value.to_owned());
    };
    let is_new = document.is_empty() || document == "null";
    let index = step.parse::<usize>().ok();
    let is_list = document.starts_with('[') || is_new && (step.is_empty() || index == Some(0));
    let (open, close) = if is_list { ('[', ']') } else { ('{', '}') };
    let inner = match document.strip_prefix(open) {
        _ if is_new => "",
        // `{{body}}` is a token, not an object.
        Some(_) if document.starts_with("{{") => return None,
        inner => inner?.strip_suffix(close)?,
    };
    let mut entries: Vec<_> = split(inner, ',').into_iter().map(str::to_owned).collect();
    if is_list {
        let at = index.or(step.is_empty().then_some(entries.len()))?;
        if at == entries.len() {
            entries.push(String::new());
        }
        let entry = entries.get_mut(at)?;
        *entry = set_at(entry, rest, value)?;
    } else {
        let key = json_string(step);
        let has_key = |entry: &String| split(entry, ':').first() == Some(&&*key);
        match entries.iter_mut().rfind(|entry| has_key(entry)) {
            Some(entry) => {
                let old = entry[key.len()..].trim_start().strip_prefix(':')?.trim();
                *entry = format!("{key}: {}", set_at(old, rest, value)?);
            }
            None => entries.push(format!("{key}: {}", set_at("", rest, value)?)),
        }
    }
    // An entry on a line of its own stays so.
    let lead = &inner[..inner.len() - inner.trim_start().len()];
    let tail = &inner[inner.trim_end().len()..];
    Some(if lead.contains('\n') && !inner.trim().is_empty() {
        format!(
            "{open}{lead}{}{tail}{close}",
            entries.join(&format!(",{lead}"))
        )
    } else {
        format!("{open}{}{close}", entries.join(", "))
    })
}

/// The pieces between the `separator`s that are outside of all strings and brackets.
fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut position, mut depth) = (JsonPosition::default(), 0_usize);
    let pieces = text.split(|c: char| {
        position.advance(c.encode_utf8(&mut [0; 4]));
        match c {
            _ if position.in_string => {}
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => return depth == 0 && c == separator,
        }
        false
    });
    pieces.map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// Fails unless `text` is JSON, or may be once its tokens are filled in.
pub(super) fn check_json(text: &str) -> Result<(), EditError> {
    match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Err(_) if !has_token(text) => Err(EditError::new(
            "what follows := must be JSON, such as 5, true or [1, 2]; for text write = alone",
        )),
        _ => Ok(()),
    }
}

/// `pairs`, which is a query or a form, with `fields` in the place of those of the same names.
pub(super) fn set_pairs<'a>(
    pairs: &str,
    fields: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let encode = |text| {
        map_text(text, |plain| {
            utf8_percent_encode(plain, COMPONENT).to_string()
        })
    };
    let fields: Vec<_> = fields
        .map(|(name, value)| (name, encode(name), encode(value)))
        .collect();
    let stays = |pair: &&str| {
        let old = pair.split('=').next().unwrap_or_default();
        !pair.is_empty()
            && fields
                .iter()
                .all(|(name, encoded, _)| old != *name && old != encoded)
    };
    let kept = pairs.split('&').filter(stays).map(str::to_owned);
    let new = fields
        .iter()
        .map(|(_, name, value)| format!("{name}={value}"));
    kept.chain(new).collect::<Vec<_>>().join("&")
}
