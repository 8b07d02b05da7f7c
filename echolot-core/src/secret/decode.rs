//! Looks for secrets behind escapes: the text is unescaped one layer at a time, each result is
//! searched, and what is found there is traced back to the text it came from.

use super::forms::is_base64;
use super::index::Index;
use super::mask::Span;

/// How many layers of escaping are seen through.
const MAX_LAYERS: usize = 4;

/// The most bytes that follow the character that introduces an escape.
const MAX_ESCAPE_LENGTH: usize = 10;

/// Base64 is wrapped at 60 columns or more.
const WRAPPED_LINE: usize = 60;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Layer {
    /// JSON's escapes, and those that other languages add to them.
    Backslash,
    /// HTML and XML character references.
    Entity,
    Percent,
    /// The line breaks inside wrapped Base64.
    Wrap,
    /// A form's `+` for a space.
    Plus,
}

const LAYERS: [Layer; 5] = [
    Layer::Backslash,
    Layer::Entity,
    Layer::Percent,
    Layer::Wrap,
    Layer::Plus,
];

/// What one escape stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Byte(u8),
    Char(char),
    Nothing,
}

/// One escape: where it stands in the text, and where its meaning stands in the decoded text.
struct Mark {
    source: (usize, usize),
    decoded: (usize, usize),
}

struct Decoded {
    text: Vec<u8>,
    marks: Vec<Mark>,
    /// For each layer, whether this decoding may have uncovered new escapes of it.
    uncovered: [bool; LAYERS.len()],
}

/// Adds the occurrences of the needles in `text` and in all its decodings.
pub(super) fn find(index: &Index, text: &[u8], spans: &mut Vec<Span>) {
    search(index, text, [true; LAYERS.len()], MAX_LAYERS, spans);
}

fn search(
    index: &Index,
    text: &[u8],
    layers: [bool; LAYERS.len()],
    depth: usize,
    spans: &mut Vec<Span>,
) {
    index.find(text, spans);
    for layer in LAYERS {
        // `+` is half of a form's layer, and decoding it leaves none behind.
        let cost = usize::from(layer != Layer::Plus);
        if depth < cost || !layers[layer as usize] || !layer.matters(index, text) {
            continue;
        }
        let decoded = layer.decode(text);
        // Layers that do not touch each other decode alike in any order, so one order is tried.
        let next = LAYERS.map(|next| next > layer || decoded.uncovered[next as usize]);
        let known = spans.len();
        search(index, &decoded.text, next, depth - cost, spans);
        for span in &mut spans[known..] {
            decoded.trace_back(span);
        }
    }
}

impl Layer {
    fn introducer(self) -> u8 {
        match self {
            Self::Backslash => b'\\',
            Self::Entity => b'&',
            Self::Percent => b'%',
            Self::Wrap => b'\n',
            Self::Plus => b'+',
        }
    }

    fn introduced_by(byte: u8) -> Option<Self> {
        LAYERS.into_iter().find(|layer| layer.introducer() == byte)
    }

    /// The escapes of this layer: start, end and meaning.
    fn escapes(self, text: &[u8]) -> impl Iterator<Item = (usize, usize, Meaning)> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let at = from + memchr::memchr(self.introducer(), &text[from..])?;
                let rest = &text[at + 1..];
                let read = match self {
                    Self::Backslash => backslash(rest),
                    Self::Entity => entity(rest),
                    Self::Plus => Some((0, Meaning::Byte(b' '))),
                    Self::Percent => hex(rest, 2).map(|byte| (2, Meaning::Byte(byte as u8))),
                    Self::Wrap => ends_wrapped_line(&text[..at]).then_some((0, Meaning::Nothing)),
                };
                from = at + 1;
                if let Some((len, meaning)) = read {
                    from += len;
                    let after_return = self == Self::Wrap && text[at - 1] == b'\r';
                    return Some((at - usize::from(after_return), from, meaning));
                }
            }
        })
    }

    /// Whether decoding could bring a needle to light. An escaped quote cannot, for one, unless
    /// a secret holds a quote.
    fn matters(self, index: &Index, text: &[u8]) -> bool {
        if self == Self::Plus && !index.uses(b' ') {
            return false;
        }
        self.escapes(text).any(|(start, _, meaning)| {
            let byte = match meaning {
                Meaning::Byte(byte) => byte,
                Meaning::Char(c) => c.encode_utf8(&mut [0; 4]).as_bytes()[0],
                Meaning::Nothing => return true,
            };
            index.uses(byte)
                || index.has_words
                || is_base64(byte)
                || matches!(byte, b'\\' | b'&' | b'%' | b'#' | b';' | b'=')
                || (matches!(byte, b'\r' | b'\n') && ends_wrapped_line(&text[..start]))
        })
    }

    fn decode(self, source: &[u8]) -> Decoded {
        let mut text = Vec::with_capacity(source.len());
        let mut marks = Vec::new();
        let mut uncovered = [false; LAYERS.len()];
        let mut copied = 0;
        for (start, end, meaning) in self.escapes(source) {
            text.extend_from_slice(&source[copied..start]);
            copied = end;
            let at = text.len();
            match meaning {
                Meaning::Byte(byte) => text.push(byte),
                Meaning::Char(c) => text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                Meaning::Nothing => {}
            }
            // The meaning may begin an escape, or belong to one that began shortly before.
            let inner = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b';';
            let reach = if text.get(at).is_some_and(inner) {
                MAX_ESCAPE_LENGTH
            } else {
                1
            };
            for &byte in &text[at.saturating_sub(reach)..] {
                if let Some(layer) = Self::introduced_by(byte) {
                    uncovered[layer as usize] = true;
                }
            }
            marks.push(Mark {
                source: (start, end),
                decoded: (at, text.len()),
            });
        }
        text.extend_from_slice(&source[copied..]);
        Decoded {
            text,
            marks,
            uncovered,
        }
    }
}

impl Decoded {
    fn trace_back(&self, span: &mut Span) {
        span.start = self.source_of(span.start).0;
        span.end = self.source_of(span.end - 1).1;
    }

    /// The stretch of the source that gave the decoded byte at `at`.
    fn source_of(&self, at: usize) -> (usize, usize) {
        let passed = self.marks.partition_point(|mark| mark.decoded.0 <= at);
        match self.marks[..passed].last() {
            Some(mark) if at < mark.decoded.1 => mark.source,
            Some(mark) => {
                let at = mark.source.1 + at - mark.decoded.1;
                (at, at + 1)
            }
            None => (at, at + 1),
        }
    }
}

/// Whether a line break after `text` would be one inside wrapped Base64.
pub(super) fn ends_wrapped_line(text: &[u8]) -> bool {
    let line = text.strip_suffix(b"\r").unwrap_or(text);
    line.last_chunk::<WRAPPED_LINE>()
        .is_some_and(|line| line.iter().rev().all(|&byte| is_base64(byte)))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.first()?;
    digits.iter().try_fold(0_u32, |sum, &digit| {
        sum.checked_mul(radix)?
            .checked_add(char::from(digit).to_digit(radix)?)
    })
}

fn hex(text: &[u8], digits: usize) -> Option<u32> {
    number(text.get(..digits)?, 16)
}

/// Reads what follows a backslash: its length and meaning.
fn backslash(rest: &[u8]) -> Option<(usize, Meaning)> {
    let byte = match *rest.first()? {
        byte @ (b'"' | b'\'' | b'\\' | b'/') => byte,
        b'b' => 0x08,
        b'f' => 0x0C,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'x' => return Some((3, Meaning::Byte(hex(&rest[1..], 2)? as u8))),
        b'u' => {
            let unit = hex(&rest[1..], 4)?;
            if let Some(c) = char::from_u32(unit) {
                return Some((5, Meaning::Char(c)));
            }
            let low = hex(rest[5..].strip_prefix(b"\\u")?, 4)?;
            let c = char::decode_utf16([unit as u16, low as u16]).next()?.ok()?;
            return Some((11, Meaning::Char(c)));
        }
        _ => return None,
    };
    Some((1, Meaning::Byte(byte)))
}

/// Reads what follows an ampersand: its length and meaning.
fn entity(rest: &[u8]) -> Option<(usize, Meaning)> {
    let len = rest
        .iter()
        .take(MAX_ESCAPE_LENGTH)
        .position(|&byte| byte == b';')?;
    let c = match &rest[..len] {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        _ => return None,
    };
    Some((len + 1, Meaning::Char(c)))
}
