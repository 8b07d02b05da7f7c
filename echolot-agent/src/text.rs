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
