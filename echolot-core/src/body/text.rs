//! A body as text: charsets and slices.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Body, BodyError};

/// A piece of a body's text. Offsets count the bytes of its UTF-8 form.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slice {
    /// The text, in whole characters.
    pub text: String,
    /// Where it starts.
    pub start: u64,
    /// Where it ends, and so where the next slice starts.
    pub end: u64,
    /// The length of the whole text.
    pub total: u64,
}

impl Body {
    /// The same bytes, read as text in the charset named `label`. Without one, or with one that is
    /// unknown, a body is UTF-8. A byte order mark beats both.
    #[must_use]
    pub(crate) fn with_charset(self, label: &str) -> Self {
        match Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(charset) if charset != self.shared.charset.unwrap_or(UTF_8) => {
                self.with_encoding(charset)
            }
            _ => self,
        }
    }

    /// The body in UTF-8 without a byte order mark: itself, or a copy that is made once.
    /// Bytes that are invalid in a UTF-8 body stay as they are.
    pub(crate) fn utf8(&self) -> Result<&Body, BodyError> {
        if let Some(transcoded) = self.shared.transcoded.get() {
            return Ok(transcoded);
        }
        if self.shared.charset.is_none() && Encoding::for_bom(&self.range(0..3)?).is_none() {
            return Ok(self);
        }
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(self.shared.charset)
            .bom_override(true)
            .strip_bom(true)
            .build(self.reader());
        let transcoded = Body::from_reader(decoder)?;
        Ok(self.shared.transcoded.get_or_init(|| transcoded))
    }

    /// The whole text, up to [`MAX_LOADED_BYTES`](Self::MAX_LOADED_BYTES).
    pub fn text(&self) -> Result<Cow<'_, str>, BodyError> {
        Ok(lossy(self.utf8()?.bytes()?))
    }

    /// The SHA-256 of the bytes in hex, unless they hold a mask and so are not the real ones.
    pub fn unmasked_sha256(&self) -> Result<Option<String>, BodyError> {
        use sha2::Digest;
        use std::io::BufRead;
        if self.contains(crate::mask_text::MASK)? || self.contains(crate::mask_text::HIDDEN)? {
            return Ok(None);
        }
        let mut reader = std::io::BufReader::with_capacity(1 << 16, self.reader());
        let mut digest = sha2::Sha256::new();
        loop {
            let piece = reader.fill_buf()?;
            if piece.is_empty() {
                return Ok(Some(hex::encode(digest.finalize())));
            }
            digest.update(piece);
            let length = piece.len();
            reader.consume(length);
        }
    }

    /// Whether the body is better not shown as text: there is a NUL in its first 8 KB.
    pub fn is_binary(&self) -> Result<bool, BodyError> {
        Ok(memchr::memchr(0, &self.utf8()?.range(0..8 << 10)?).is_some())
    }

    /// About `length` bytes of the text from `offset`. Both ends move back to the start of the
    /// character that they fall into, so adjacent slices neither lose nor repeat anything.
    pub fn slice(&self, offset: u64, length: usize) -> Result<Slice, BodyError> {
        let body = self.utf8()?;
        let total = body.len();
        let offset = offset.min(total);
        let first = offset.saturating_sub(3);
        let last = offset.saturating_add(length as u64).min(total);
        let bytes = body.range(first..last + 4)?;
        let inside = |at: usize| bytes.get(at).is_some_and(|byte| byte & 0xC0 == 0x80);
        let back = |at: usize| {
            let mut near = (at.saturating_sub(3)..=at).rev();
            near.find(|&at| !inside(at)).unwrap_or(at)
        };
        let start = back((offset - first) as usize);
        let mut end = back((last - first) as usize).max(start);
        if end == start && length > 0 && offset < total {
            // Shorter than one character: give that one, so that paging always moves on.
            end = (start + 1..bytes.len())
                .find(|&at| !inside(at))
                .unwrap_or(bytes.len());
        }
        Ok(Slice {
            text: String::from_utf8_lossy(&bytes[start..end]).into_owned(),
            start: first + start as u64,
            end: first + end as u64,
            total,
        })
    }
}

pub(super) fn lossy(bytes: Cow<'_, [u8]>) -> Cow<'_, str> {
    match bytes {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => Cow::Owned(
            String::from_utf8(bytes)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        ),
    }
}
