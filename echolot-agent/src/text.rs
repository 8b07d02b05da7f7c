//! Shortening text.

use std::borrow::Cow;

pub(crate) use echolot_core::body::clip;

/// The first line of `text` that is not blank.
pub(crate) fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default()
}

/// About `bytes` of `text` from `offset` on, and how to get what follows. Mask first.
pub(crate) fn page(text: &str, offset: usize, bytes: usize) -> String {
    let rest = &text[text.floor_char_boundary(offset)..];
    // A small remainder is not worth another call.
    let bytes = if rest.len() <= bytes + bytes / 8 {
        rest.len()
    } else {
        bytes
    };
    let (page, left) = rest.split_at(rest.floor_char_boundary(bytes));
    match left.len() {
        0 => page.to_owned(),
        left => format!(
            "{page}\n[{left} more bytes: give offset {}]",
            text.len() - left
        ),
    }
}

/// `text` with every character that could steer a terminal replaced by a picture of it.
/// Line breaks and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let picture = |c: char| match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
        '\x7f' => '\u{2421}',
        c if steers(c) => '\u{fffd}',
        c => c,
    };
    text.replace("\r\n", "\n")
        .chars()
        .map(picture)
        .collect::<String>()
        .into()
}
