//! Small pieces of text handling that several layers need.

use std::borrow::Cow;

/// At most `bytes` of `text`, with an ellipsis where it was cut. Mask first: a secret that is cut
/// in two is no longer recognized.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// The length of the quoted string that `text` starts with, both quotes included. Its first byte is
/// the quote, and a backslash escapes. `None` if it is never closed.
pub fn quoted_len(text: &str) -> Option<usize> {
    let (quote, rest) = text.as_bytes().split_first()?;
    let mut escaped = false;
    let inner = rest.iter().position(|byte| {
        let closes = byte == quote && !escaped;
        escaped = *byte == b'\\' && !escaped;
        closes
    })?;
    Some(inner + 2)
}

/// `text` for an element or a quoted attribute of XML or HTML.
pub(crate) fn xml_escaped(text: &str) -> impl std::fmt::Display {
    std::fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            c => std::fmt::Write::write_char(f, c),
        })
    })
}
