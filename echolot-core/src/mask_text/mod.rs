//! How a mask is written, and where masks stand in a text.

mod find;

use std::ops::Range;

use memchr::memmem;

pub use find::{MaskCount, has_mask};
pub(crate) use find::{mask_name, masks_in, replace_masks};

/// How every mask begins. The secret's name follows in parentheses.
pub const MASK: &str = "••••••";

/// What replaces a match of one of the user's hidden patterns.
pub const HIDDEN: &str = "[hidden]";

const MAX_NAME_CHARS: usize = 64;

/// The mask of the secret called `name`, such as `••••••(token)`.
///
/// It needs no escaping in JSON, XML, CSV or a form.
pub fn mask_for(name: &str) -> String {
    let name: String = name
        .chars()
        .take(MAX_NAME_CHARS)
        .map(|c| if is_name_char(c) { c } else { '_' })
        .collect();
    format!("{MASK}({name})")
}

/// Whether `text` holds a mask, as it is or JSON- or percent-escaped. Such text must be neither
/// sent nor saved: the real value is missing from it.
pub fn contains_mask(text: &str) -> bool {
    let escaped = |bullet: &str| text.to_ascii_lowercase().contains(&bullet.repeat(6));
    text.contains(MASK)
        || (text.contains("2022") && escaped("\\u2022"))
        || (text.contains("%80") && escaped("%e2%80%a2"))
}

/// Whether `text` is one mask and nothing else.
pub fn is_mask(text: &str) -> bool {
    mask_len(text.as_bytes()) == Some(text.len())
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// The length of the mask that `text` starts with.
pub(crate) fn mask_len(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(MASK.as_bytes())?.strip_prefix(b"(")?;
    let close = memchr::memchr(b')', &rest[..rest.len().min(MAX_NAME_CHARS * 4 + 1)])?;
    let name = str::from_utf8(&rest[..close]).ok()?;
    name.chars()
        .all(is_name_char)
        .then_some(MASK.len() + close + 2)
}

/// The masks of secrets that stand in `text`, in order.
pub(crate) fn secret_masks_in(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, "••••••(").filter_map(|at| Some(at..at + mask_len(&text[at..])?))
}

/// `text` with a made-up word, such as `example-token`, in place of each mask.
#[cfg(feature = "specs")]
pub(crate) fn with_stand_ins(text: String) -> String {
    if !text.contains(MASK) {
        return text;
    }
    let (mut out, mut copied) = (String::new(), 0);
    for mask in secret_masks_in(text.as_bytes()) {
        let name = &text[mask.start + MASK.len() + 1..mask.end - 1];
        out.extend([&text[copied..mask.start], "example-", name]);
        copied = mask.end;
    }
    out + &text[copied..]
}
