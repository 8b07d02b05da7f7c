//! The stretches of text that masks replace.

use std::ops::Range;
use std::sync::Arc;

use super::SecretId;

/// Why a stretch is masked. Where several overlap, the first of these names the mask.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Secret,
    /// A weak secret, which counts only as a whole word.
    Word,
    Field,
    /// A value that was found in a field, met again.
    Echo,
    Hidden,
}

/// A stretch of text to replace.
#[derive(Clone)]
pub(super) struct Span {
    pub start: usize,
    pub end: usize,
    pub mask: Arc<str>,
    pub cause: Cause,
    /// The known secret that stands here.
    pub secret: Option<SecretId>,
}

impl Span {
    pub fn new(range: Range<usize>, mask: Arc<str>, cause: Cause) -> Self {
        Self {
            start: range.start,
            end: range.end,
            mask,
            cause,
            secret: None,
        }
    }
}

/// Sorts the spans, widens them to whole characters and joins those that overlap.
pub(super) fn merge(text: &[u8], spans: &mut Vec<Span>) {
    let inside_char = |at: usize| text.get(at).is_some_and(|byte| byte & 0xC0 == 0x80);
    for span in spans.iter_mut() {
        span.start -= (0..span.start.min(3))
            .take_while(|back| inside_char(span.start - back))
            .count();
        span.end += (0..3).take_while(|on| inside_char(span.end + on)).count();
    }
    spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end), span.cause));
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
            if next.cause == Cause::Secret && kept.cause != Cause::Secret {
                kept.cause = next.cause;
                kept.mask = next.mask.clone();
            }
        }
        overlaps
    });
}
