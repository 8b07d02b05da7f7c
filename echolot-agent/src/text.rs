//! Shortening text.

use std::borrow::Cow;

/// At most `bytes` of `text`, with an ellipsis where it was cut. Mask first: a secret that is cut
/// in two is no longer recognized.
pub(crate) fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// The first line of `text` that is not blank.
pub(crate) fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default()
}

/// About `bytes` of `text` from `offset` on, and how to get what follows. Mask first.
pub(crate) fn page(text: &str, offset: usize, bytes: usize) -> String {
    let rest = &text[text.floor_char_boundary(offset)..];
    let (page, left) = rest.split_at(rest.floor_char_boundary(bytes));
    match left.len() {
        0 => page.to_owned(),
        left => format!(
            "{page}\n[{left} more bytes: give offset {}]",
            text.len() - left
        ),
    }
}
