//! Finding and counting masks.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use super::{HIDDEN, MASK, secret_masks_in};

/// How many names a [`MaskCount`] displays.
const MAX_NAMES: usize = 8;

/// Where the masks stand in `text`, in order. `[hidden]` is one too.
pub(crate) fn masks_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let hidden = text
        .match_indices(HIDDEN)
        .map(|(at, _)| at..at + HIDDEN.len());
    let mut all: Vec<_> = secret_masks_in(text.as_bytes()).chain(hidden).collect();
    all.sort_by_key(|mask| mask.start);
    all.into_iter()
}

/// `text` with `stand_in` in place of each mask.
pub(crate) fn replace_masks(text: &str, stand_in: &str) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for mask in masks_in(text) {
        replaced.extend([&text[copied..mask.start], stand_in]);
        copied = mask.end;
    }
    replaced + &text[copied..]
}

/// Whether `text` holds a secret's mask or `[hidden]`.
pub fn has_mask(text: &str) -> bool {
    text.contains(MASK) || text.contains(HIDDEN)
}

/// The name that a mask shows.
pub(crate) fn mask_name(mask: &str) -> &str {
    mask.trim_matches(['•', '(', ')', '[', ']'])
}

/// How many masks of each name a text holds. It displays as `3 values are masked: pin, token`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MaskCount(BTreeMap<String, u64>);

impl MaskCount {
    /// The masks of `text`, if it has any.
    pub fn of(text: &str) -> Option<Self> {
        let mut counts = BTreeMap::new();
        for mask in masks_in(text) {
            *counts.entry(mask_name(&text[mask]).to_owned()).or_default() += 1;
        }
        (!counts.is_empty()).then_some(Self(counts))
    }

    /// The first names, between commas.
    pub(crate) fn names(&self) -> String {
        let mut names: Vec<&str> = self.0.keys().take(MAX_NAMES).map(String::as_str).collect();
        names.extend((self.0.len() > MAX_NAMES).then_some("…"));
        names.join(", ")
    }
}

impl fmt::Display for MaskCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.values().sum::<u64>() {
            1 => f.write_str("1 value is masked: ")?,
            total => write!(f, "{total} values are masked: ")?,
        }
        f.write_str(&self.names())
    }
}
