//! Puts masks in the place of spans, as plain text or so that JSON stays JSON.

use super::mask::Span;

/// Writes a text piece by piece, and remembers where in the JSON it is.
pub(super) struct Rewriter {
    json: bool,
    in_string: bool,
}

impl Rewriter {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            in_string: false,
        }
    }

    /// Appends `text[from..to]` with `spans` (merged, and within that range) replaced. It may
    /// write a little more, to finish an escape or a number, and returns how far it came.
    pub fn write(
        &mut self,
        text: &[u8],
        (from, to): (usize, usize),
        spans: &[Span],
        out: &mut Vec<u8>,
    ) -> usize {
        let mut at = from;
        for span in spans {
            if self.json {
                at = self.copy_json(text, at, span.start, out);
                at = self.mask_json(text, at, span, out);
            } else {
                out.extend_from_slice(&text[at..span.start]);
                out.extend_from_slice(span.mask.as_bytes());
                at = span.end;
            }
        }
        if self.json {
            return self.copy_json(text, at, to, out);
        }
        out.extend_from_slice(&text[at..to]);
        to
    }

    /// Copies up to `to`, or up to the start of the escape or bare value that `to` lies in.
    fn copy_json(&mut self, text: &[u8], from: usize, to: usize, out: &mut Vec<u8>) -> usize {
        if to <= from {
            return from;
        }
        let (mut at, mut end) = (from, to);
        while at < to {
            // Quotes are dense, so those up to the next escape are counted in one go.
            let plain = memchr::memchr(b'\\', &text[at..to]).unwrap_or(to - at);
            let quotes = memchr::memchr_iter(b'"', &text[at..at + plain]).count();
            self.in_string ^= quotes % 2 == 1;
            at += plain;
            let len = if at < to { escape_len(&text[at..]) } else { 0 };
            if at + len > to {
                end = at;
                break;
            }
            at += len;
        }
        if !self.in_string && text.get(end).is_some_and(|&byte| is_bare(byte)) {
            let before = text[from..end].iter().rev();
            end -= before.take_while(|&&byte| is_bare(byte)).count();
        }
        out.extend_from_slice(&text[from..end]);
        end
    }

    /// Masks every piece of a string and every bare value that the span touches, and keeps the
    /// punctuation between them.
    fn mask_json(&mut self, text: &[u8], mut at: usize, span: &Span, out: &mut Vec<u8>) -> usize {
        while at < span.end {
            let byte = text[at];
            if byte == b'"' || !(self.in_string || is_bare(byte)) {
                self.in_string ^= byte == b'"';
                out.push(byte);
                at += 1;
            } else if self.in_string {
                while at < span.end && text[at] != b'"' {
                    at += if text[at] == b'\\' {
                        escape_len(&text[at..])
                    } else {
                        1
                    };
                }
                out.extend_from_slice(span.mask.as_bytes());
            } else {
                at += text[at..].iter().take_while(|&&byte| is_bare(byte)).count();
                out.push(b'"');
                out.extend_from_slice(span.mask.as_bytes());
                out.push(b'"');
            }
        }
        at
    }
}

/// Whether `byte` can be part of a number or a literal.
fn is_bare(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !b"\"{}[],:".contains(&byte)
}

/// The length of the escape that `text` starts with. A surrogate pair is one escape.
fn escape_len(text: &[u8]) -> usize {
    let is_unit = |at: usize| {
        let unit = text.get(at..at + 6).and_then(|u| u.strip_prefix(b"\\u"));
        unit.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    match text {
        [
            _,
            _,
            b'd' | b'D',
            b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
            ..,
        ] if is_unit(0) && is_unit(6) => 12,
        _ if is_unit(0) => 6,
        [_, next, ..] if next.is_ascii() => 2,
        _ => 1,
    }
}

/// Whether `text` is a JSON object, array or string, or (unless `whole`) the start of one.
pub(super) fn is_json(text: &[u8], whole: bool) -> bool {
    matches!(text.trim_ascii_start().first(), Some(b'{' | b'[' | b'"'))
        && serde_json::from_slice::<serde::de::IgnoredAny>(text)
            .map_or_else(|error| !whole && error.is_eof(), |_| true)
}
