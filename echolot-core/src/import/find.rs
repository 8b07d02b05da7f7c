//! Where a text holds credentials.

use std::ops::Range;

use crate::secret::{MASK, credential_fields, is_credential_header};

/// Last words of names that mean a credential only if the value is long.
const DOUBTFUL: [&str; 7] = ["key", "pat", "sig", "signature", "auth", "session", "sid"];
const LONG: usize = 16;

pub(super) fn is_credential(name: &str, value: &str) -> bool {
    let is_doubtful = || {
        let name = name.to_ascii_lowercase();
        let last = name.rsplit(['-', '_', '.']).next().unwrap_or_default();
        DOUBTFUL.contains(&last)
            && !["idempotency", "public", "websocket"]
                .iter()
                .any(|word| name.contains(word))
    };
    is_credential_header(name)
        || value.len() >= LONG && !value.contains([' ', '/']) && is_doubtful()
}

/// Where `part`, a slice of `text`, lies in it.
fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The credentials in `text` in order, each with the name that it stands under.
pub(super) fn fields(text: &str, is_url: bool) -> Vec<(String, Range<usize>)> {
    let mut found: Vec<_> = (credential_fields(text).into_iter())
        .map(|(mask, value)| (mask.replace(MASK, ""), range_in(text, value)))
        .collect();
    found.extend(
        passwords_in_addresses(text)
            .into_iter()
            .map(|range| ("password".to_owned(), range)),
    );
    let query = text
        .split_once('?')
        .filter(|_| is_url)
        .map_or("", |(_, query)| query);
    let parameters = query
        .split(['&', '#'])
        .filter_map(|field| field.split_once('='));
    // The fields of a multipart body that a browser wrote out.
    let parts = text.split("form-data; name=\"").skip(1).filter_map(|part| {
        let (name, rest) = part.split_once("\"\r\n\r\n")?;
        Some((name, rest.split_once("\r\n--")?.0))
    });
    // Arguments written into a GraphQL document.
    let arguments = text.match_indices(": \"").filter_map(|(at, opening)| {
        let name = text[..at]
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
            .next()?;
        let value = text[at + opening.len()..].split_once('"')?.0;
        (!name.is_empty() && !value.ends_with('\\')).then_some((name, value))
    });
    let named = parameters
        .chain(parts)
        .chain(arguments)
        .filter(|(name, value)| is_credential(name, value));
    found.extend(named.map(|(name, value)| (name.to_owned(), range_in(text, value))));
    found.retain(|(_, range)| {
        !text[range.clone()].contains("{{") || text[range.clone()].contains("}}")
    });
    found.sort_by_key(|(_, range)| range.start);
    found
}

/// The password of each `scheme://user:password@`, or a long user's name that stands alone.
pub(super) fn passwords_in_addresses(text: &str) -> Vec<Range<usize>> {
    let passwords = text.split("://").skip(1).filter_map(|rest| {
        let authority = rest
            .split(|c: char| "/?#\"".contains(c) || c.is_whitespace())
            .next()?;
        let user = authority.rsplit_once('@')?.0;
        match user.split_once(':') {
            Some((user, "")) => Some(user),
            Some((_, password)) => Some(password),
            None => Some(user).filter(|user| user.len() >= LONG),
        }
    });
    passwords.map(|password| range_in(text, password)).collect()
}

/// Whether an address holds a credential.
pub(super) fn is_in_address(url: &str) -> bool {
    !fields(url, true).is_empty()
}

/// The quoted strings of a script, without their quotes, each with the name that it is assigned to.
pub(super) fn string_literals(code: &str) -> Vec<(&str, Range<usize>)> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(start) = code[from..]
        .find(['"', '\'', '`', '/', '\\'])
        .map(|at| from + at)
    {
        let (sign, rest) = code[start..].split_at(1);
        let mut escaped = false;
        let closes = |c: char| {
            let ends = !escaped && (sign.starts_with(c) || c == '\n' && sign != "`");
            escaped = c == '\\' && !escaped;
            ends
        };
        let length = match sign {
            "/" if rest.starts_with('/') => rest.find('\n'),
            "/" if rest.starts_with('*') => rest.find("*/").map(|end| end + 1),
            "\\" if rest.starts_with(|c: char| c.is_ascii()) => Some(0),
            "/" | "\\" => {
                from = start + 1;
                continue;
            }
            _ => rest.find(closes),
        };
        let Some(length) = length else { break };
        from = start + 2 + length;
        let is_key = code[from..].trim_start().starts_with(':');
        if matches!(sign, "\"" | "'") && rest[length..].starts_with(sign) && !is_key {
            found.push((assigned_name(&code[..start]), start + 1..from - 1));
        }
    }
    found
}

/// The name in `name = `, `name: `, `set("name", ` or `key: "name", value: ` at the end of `before`.
fn assigned_name(before: &str) -> &str {
    /// The name that `text` ends with, and what stands before it.
    fn last_name(text: &str) -> (&str, &str) {
        let text = text.trim_end().trim_end_matches(['"', '\'']);
        let rest = text.trim_end_matches(|c: char| c.is_alphanumeric() || "_-".contains(c));
        (
            &text[rest.len()..],
            rest.trim_end_matches(['"', '\'']).trim_end(),
        )
    }
    let before = before.trim_end();
    match (
        before.strip_suffix([':', '=']).map(last_name),
        before.strip_suffix(',').map(last_name),
    ) {
        (Some(("value", rest)), _) => rest.strip_suffix(',').map_or("", |rest| last_name(rest).0),
        (Some((name, rest)), _) if !rest.ends_with('?') => name,
        (_, Some((name, rest))) if rest.ends_with("set(") || rest.ends_with("Variable(") => name,
        _ => "",
    }
}
