//! Masks text that arrives in pieces.

use super::decode::ends_wrapped_line;
use super::found::Found;
use super::index::Index;
use super::redactor::{Masking, Redacted, Redactor};
use super::rewrite::{Rewriter, is_json};

/// How much is searched at a time.
pub(super) const BLOCK: usize = 128 * 1024;

/// How much is held back in case it begins a match: a piece of a secret, escaped to 32 times its
/// length.
const LOOKAHEAD: usize = 8 * 1024;

/// How much of what was written is searched again, for the name before a value.
const LOOKBEHIND: usize = 2 * 1024;

/// A window that moves over a long text.
pub(super) struct Window {
    redactor: Redactor,
    masking: Masking,
    rewriter: Option<Rewriter>,
    buffer: Vec<u8>,
    /// How much of the buffer has been written.
    written: usize,
    /// The length at which the buffer is searched next.
    due: usize,
    /// Whether anything was masked so far.
    pub masked: bool,
    found: Found,
    /// Whether a credential was found after text that may repeat it had been written.
    found_late: bool,
    is_second_pass: bool,
}

impl Window {
    pub fn new(redactor: &Redactor, masking: Masking) -> Self {
        Self {
            redactor: redactor.clone(),
            masking,
            rewriter: None,
            buffer: Vec::new(),
            written: 0,
            due: BLOCK,
            masked: false,
            found: Found::default(),
            found_late: false,
            is_second_pass: false,
        }
    }

    /// A window over the whole body of a request or response.
    pub fn for_body(redactor: &Redactor, masking: Masking) -> Self {
        Self {
            found: Found::for_body(),
            ..Self::new(redactor, masking)
        }
    }

    /// Takes more text, and appends what is settled to `out`. Without `out`, it only finds out
    /// whether there is anything to mask.
    pub fn push(&mut self, bytes: &[u8], out: Option<&mut Vec<u8>>) {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= self.due {
            self.advance(self.buffer.len() - LOOKAHEAD, false, out);
            // One endless match must not be searched again for every block.
            self.due = (self.buffer.len() * 2).max(BLOCK);
        }
    }

    pub fn finish(&mut self, out: Option<&mut Vec<u8>>) {
        self.advance(self.buffer.len(), true, out);
    }

    /// Goes back to the start of the finished text, once, if that would mask more of it.
    pub fn starts_over(&mut self) -> bool {
        if self.is_second_pass || !self.found_late {
            return false;
        }
        self.found.rewind();
        *self = Self {
            found: std::mem::take(&mut self.found),
            is_second_pass: true,
            ..Self::new(&self.redactor, self.masking)
        };
        true
    }

    fn advance(&mut self, mut to: usize, last: bool, out: Option<&mut Vec<u8>>) {
        let text = self.buffer.as_slice();
        let known = self.found.count();
        let mut spans = self
            .redactor
            .spans_with(text, self.masking, &mut self.found);
        let count = self.found.count();
        self.found_late = count.is_some() && (self.found_late || self.written > 0 && count > known);
        // A list that may go on is held back whole, since only its name marks its items.
        if let Some(list) = self
            .found
            .lists()
            .iter()
            .find(|list| list.start < to && list.end > to)
        {
            to = list.start.max(self.written);
        }
        spans.retain_mut(|span| {
            span.start = span.start.max(self.written);
            if span.start < to && span.end > to {
                to = span.start;
            }
            span.start < span.end && span.end <= to
        });
        self.masked |= !spans.is_empty();
        if to <= self.written {
            return;
        }
        if let Some(out) = out {
            let json = self.masking.json;
            to = self
                .rewriter
                .get_or_insert_with(|| Rewriter::new(json || is_json(text, last)))
                .write(text, (self.written, to), &spans, out);
        }
        let done = to.saturating_sub(LOOKBEHIND);
        self.buffer.drain(..done);
        self.written = to - done;
    }
}

/// Masks secrets in text that is shown as it arrives, such as a model's answer.
///
/// Only what could still turn into a secret is held back: usually the last word, and nothing at
/// all while no secret is known.
pub struct TextStream {
    window: Window,
}

impl TextStream {
    pub(super) fn new(redactor: &Redactor) -> Self {
        let mut window = Window::new(redactor, Masking::SECRETS);
        window.rewriter = Some(Rewriter::new(false));
        Self { window }
    }

    /// Takes the next piece, and returns what can be shown now.
    pub fn push(&mut self, text: &str) -> Redacted {
        let window = &mut self.window;
        window.buffer.extend_from_slice(text.as_bytes());
        let settled = window
            .redactor
            .with_index(|index| settled(index, &window.buffer));
        let mut out = Vec::new();
        if settled > window.written {
            window.advance(settled, false, Some(&mut out));
        }
        Redacted::from_bytes(out)
    }

    /// Returns what was held back. The stream is then ready for a new text.
    pub fn finish(&mut self) -> Redacted {
        let mut out = Vec::new();
        self.window.finish(Some(&mut out));
        *self = Self::new(&self.window.redactor);
        Redacted::from_bytes(out)
    }
}

impl std::fmt::Debug for TextStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TextStream").finish_non_exhaustive()
    }
}

/// The length of the part of `text` in which no unfinished match can begin.
fn settled(index: &Index, text: &[u8]) -> usize {
    if index.is_empty() {
        return text.len();
    }
    let floor = text.len().saturating_sub(LOOKAHEAD);
    let mut spaces = 0;
    let barrier = (floor..text.len()).rev().find(|&at| match text[at] {
        b'\r' | b'\n' if ends_wrapped_line(&text[..at]) => false,
        byte if byte.is_ascii_whitespace() => {
            spaces += 1;
            !index.uses(byte) || spaces > index.most_spaces
        }
        // A character that starts with this byte is in no secret and no escape, nor in a mask.
        byte @ 0xC0.. => !index.uses(byte) && !text[at..].starts_with("•".as_bytes()),
        _ => false,
    });
    let at = barrier.map_or(floor, |at| at + 1);
    at + text[at..].iter().take_while(|&&b| b & 0xC0 == 0x80).count()
}
