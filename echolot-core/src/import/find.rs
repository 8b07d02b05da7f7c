//! The places of a script that may hold a credential.

use std::ops::Range;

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

/// Whether an address holds a credential.
pub(super) fn is_in_address(url: &str) -> bool {
    !crate::secret::find_credentials(url).is_empty()
}
