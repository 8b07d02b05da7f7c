//! Tokens as Postman and Bruno read them: any text between the braces is a name, and a name may
//! hold tokens itself.

use super::parse::MAX_NAME;

/// The name in the token that `text` starts with, and what follows the token.
pub(super) fn name_at(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix("{{")?;
    let (mut at, mut depth) = (0, 0_usize);
    while at <= MAX_NAME {
        at += match &inner.as_bytes()[at..] {
            [b'}', b'}', ..] if depth == 0 => return Some((&inner[..at], &inner[at + 2..])),
            [b'}', b'}', ..] => {
                depth -= 1;
                2
            }
            [b'{', b'{', ..] => {
                depth += 1;
                2
            }
            [] | [b'{' | b'}', ..] => return None,
            _ => 1,
        };
    }
    None
}

/// The text before the first token, and the template from that token on.
pub(super) fn split_at_token(template: &str) -> (&str, &str) {
    let starts = template.match_indices('{').map(|(at, _)| at);
    let is_token = |at: &usize| {
        let tail = &template[*at..];
        name_at(tail).is_some() || matches!(super::parse::token_at(tail), Ok(Some(_)))
    };
    template.split_at({ starts }.find(is_token).unwrap_or(template.len()))
}

/// The template with `change` applied to the text between its tokens.
#[cfg(feature = "specs")]
pub(crate) fn map_foreign_text(mut template: &str, change: impl Fn(&str) -> String) -> String {
    let mut changed = String::new();
    while !template.is_empty() {
        let (text, tail) = split_at_token(template);
        let own = || Some(super::parse::token_at(tail).ok()??.1);
        template = (name_at(tail).map(|it| it.1).or_else(own)).unwrap_or_default();
        changed.extend([&change(text), &tail[..tail.len() - template.len()]]);
    }
    changed
}
