//! The one exit for text: everything that a model, a client or a store receives passes here.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, Read, Write};
use std::ops::{Deref, Range};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use memchr::memmem;

use super::credentials::{self, is_credential_header};
use super::hidden::HiddenPatterns;
use super::index::Index;
use super::mask::{self, Cause, HIDDEN, Span, mask_for};
use super::rewrite::{Rewriter, is_json};
use super::stream::{BLOCK, TextStream, Window};
use super::{decode, forms};
use crate::body::{Body, BodyError, BodyWriter};

/// What is masked besides the known secrets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Masking {
    /// The values of fields that are named like credentials, in JSON, forms, URLs and XML.
    pub fields: bool,
    /// The matches of the user's hidden patterns.
    pub hidden: bool,
    /// The text is known to be JSON. Without this, only a valid object, array or string is
    /// treated as JSON.
    pub json: bool,
}

impl Masking {
    /// Known secrets only.
    pub const SECRETS: Self = Self {
        fields: false,
        hidden: false,
        json: false,
    };
    /// Secrets and credential-named fields: for requests and responses that are shown or stored.
    pub const CREDENTIALS: Self = Self {
        fields: true,
        ..Self::SECRETS
    };
    /// Secrets, credential-named fields and hidden patterns: an agent's view of a response.
    pub const ALL: Self = Self {
        hidden: true,
        ..Self::CREDENTIALS
    };

    /// The same, for text that is known to be JSON or not.
    #[must_use]
    pub const fn json(self, json: bool) -> Self {
        Self { json, ..self }
    }
}

/// Text that has passed a [`Redactor`]. Nothing else can make one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(transparent)]
pub struct Redacted(String);

impl Redacted {
    pub(super) fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(
            String::from_utf8(bytes)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        )
    }

    /// The masked text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The masked text, owned.
    pub fn into_string(self) -> String {
        self.0
    }
}

impl Deref for Redacted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Redacted {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Redacted> for String {
    fn from(text: Redacted) -> Self {
        text.0
    }
}

#[derive(Default)]
struct Knowledge {
    index: Index,
    values: HashSet<Box<str>>,
    masks: HashSet<Box<[u8]>>,
    hidden: HiddenPatterns,
    epoch: u64,
}

/// Replaces secrets with masks that show their names.
///
/// A secret is found as it is, escaped for JSON, URLs, forms or HTML (in any style, up to four
/// layers deep) and inside Base64. Valid JSON stays valid, and masked text passes unchanged.
/// Clones share what they have learnt.
#[derive(Clone, Default)]
pub struct Redactor {
    knowledge: Arc<RwLock<Knowledge>>,
}

impl Redactor {
    /// A redactor that knows no secret yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Masks `value` from now on, under `name`. A value is never forgotten and keeps its first
    /// name; white space around it does not count as part of it.
    pub fn learn(&self, name: &str, value: &str) {
        if value.trim().is_empty() || self.read().values.contains(value) {
            return;
        }
        let mask: Arc<str> = mask_for(name).into();
        let mut known = self.write();
        forms::each_form(value.trim(), |form, edges| {
            known.index.insert(form, edges, &mask);
        });
        known.values.insert(value.into());
        known.masks.insert(mask.as_bytes().into());
        known.epoch += 1;
    }

    /// Sets the patterns that [`redact_result`](Self::redact_result) hides.
    pub fn hide(&self, patterns: HiddenPatterns) {
        let mut known = self.write();
        known.epoch += u64::from(!(patterns.is_empty() && known.hidden.is_empty()));
        known.hidden = patterns;
    }

    /// A number that grows whenever the redactor learns something. Text that was masked at an
    /// earlier epoch may hold what is now known to be secret.
    pub fn epoch(&self) -> u64 {
        self.read().epoch
    }

    /// Whether `text` holds a known secret, in any form.
    pub fn holds_secret(&self, text: &str) -> bool {
        !self.spans(text.as_bytes(), Masking::SECRETS).is_empty()
    }

    /// Masks the known secrets.
    pub fn redact(&self, text: &str) -> Redacted {
        self.redact_with(text, Masking::SECRETS)
    }

    /// Masks the known secrets and the user's hidden patterns, as a tool's result needs.
    pub fn redact_result(&self, text: &str) -> Redacted {
        let masking = Masking {
            hidden: true,
            ..Masking::SECRETS
        };
        self.redact_with(text, masking)
    }

    /// Masks the known secrets in JSON text of any kind, a bare number too.
    pub fn redact_json(&self, json: &str) -> Redacted {
        self.redact_with(json, Masking::SECRETS.json(true))
    }

    /// Masks the known secrets and whatever else `masking` asks for. For a URL or a request's
    /// body, that is [`Masking::CREDENTIALS`].
    pub fn redact_with(&self, text: &str, masking: Masking) -> Redacted {
        if text.len() <= BLOCK || self.is_idle(masking) {
            return rewrite(text, &self.spans(text.as_bytes(), masking), masking);
        }
        let mut out = Vec::with_capacity(text.len());
        let mut window = Window::new(self, masking);
        for block in text.as_bytes().chunks(BLOCK) {
            window.push(block, Some(&mut out));
        }
        window.finish(Some(&mut out));
        Redacted::from_bytes(out)
    }

    /// Masks the value of the header `name`: known secrets, credentials in URLs, and the
    /// credential itself if the header carries one. Schemes and cookie names stay readable.
    pub fn redact_header(&self, name: &str, value: &str) -> Redacted {
        if !is_credential_header(name) {
            let has_fields = value.contains(['=', '"']);
            let masking = Masking {
                fields: has_fields,
                ..Masking::SECRETS
            };
            return self.redact_with(value, masking);
        }
        let mut spans = self.spans(value.as_bytes(), Masking::SECRETS);
        let name = if self.holds_secret(name) {
            credentials::UNNAMED
        } else {
            name
        };
        credentials::in_header(name, value, &mut spans);
        mask::merge(value.as_bytes(), &mut spans);
        rewrite(value, &spans, Masking::SECRETS)
    }

    /// Starts masking a text that arrives in pieces.
    pub fn stream(&self) -> TextStream {
        TextStream::new(self)
    }

    /// The text of `body` in UTF-8, masked. A body with nothing to mask is shared, not copied.
    pub fn mask_body(&self, body: &Body, masking: Masking) -> Result<Body, BodyError> {
        let text = body.utf8()?;
        if !self.would_mask(text.reader(), masking)? {
            return Ok(text.clone());
        }
        let mut masked = BodyWriter::new();
        self.copy_masked(text.reader(), &mut masked, masking)?;
        Ok(masked.finish()?)
    }

    /// Whether masking would change what `reader` gives. It stops at the first find.
    fn would_mask(&self, mut reader: impl Read, masking: Masking) -> io::Result<bool> {
        if self.is_idle(masking) {
            return Ok(false);
        }
        let mut window = Window::new(self, masking);
        let mut block = Vec::new();
        while !window.masked && read_block(&mut reader, &mut block)? {
            window.push(&block, None);
        }
        window.finish(None);
        Ok(window.masked)
    }

    /// Copies `reader` to `writer`, masked, in a fixed amount of memory.
    pub fn copy_masked(
        &self,
        mut reader: impl Read,
        mut writer: impl Write,
        masking: Masking,
    ) -> io::Result<()> {
        let mut window = Window::new(self, masking);
        let (mut block, mut out) = (Vec::new(), Vec::new());
        while read_block(&mut reader, &mut block)? {
            window.push(&block, Some(&mut out));
            writer.write_all(&out)?;
            out.clear();
        }
        window.finish(Some(&mut out));
        writer.write_all(&out)
    }

    /// The stretches of `text` that would be masked, in order, each with its mask.
    pub(crate) fn replacements(
        &self,
        text: &str,
        masking: Masking,
    ) -> Vec<(Range<usize>, Arc<str>)> {
        let spans = self.spans(text.as_bytes(), masking).into_iter();
        spans
            .map(|span| (span.start..span.end, span.mask))
            .collect()
    }

    /// Whether both are clones of one redactor.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.knowledge, &other.knowledge)
    }

    /// What to replace in `text`, in order and without overlaps.
    pub(super) fn spans(&self, text: &[u8], masking: Masking) -> Vec<Span> {
        let known = self.read();
        let mut spans = Vec::new();
        if !known.index.is_empty() {
            decode::find(&known.index, text, &mut spans);
        }
        if masking.hidden {
            known.hidden.find(text, &mut spans);
        }
        if !spans.is_empty() {
            known.spare_masks(text, &mut spans);
        }
        if masking.fields {
            mask::merge(text, &mut spans);
            credentials::in_fields(text, &mut spans);
        }
        mask::merge(text, &mut spans);
        spans
    }

    pub(super) fn with_index<T>(&self, read: impl FnOnce(&Index) -> T) -> T {
        read(&self.read().index)
    }

    fn is_idle(&self, masking: Masking) -> bool {
        let known = self.read();
        known.index.is_empty() && !masking.fields && (!masking.hidden || known.hidden.is_empty())
    }

    fn read(&self) -> RwLockReadGuard<'_, Knowledge> {
        self.knowledge
            .read()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Knowledge> {
        self.knowledge
            .write()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Knowledge {
    /// Drops the spans that only an earlier masking brought about. Only masks with a known name
    /// count, or a secret could be smuggled past as the name in a made-up one.
    fn spare_masks(&self, text: &[u8], spans: &mut Vec<Span>) {
        let mut masks: Vec<_> = mask::masks_in(text)
            .filter(|mask| self.masks.contains(&text[mask.clone()]))
            .collect();
        if !self.hidden.is_empty() {
            masks.extend(memmem::find_iter(text, HIDDEN).map(|at| at..at + HIDDEN.len()));
            masks.sort_by_key(|mask| mask.start);
        }
        spans.retain(|span| {
            let first = masks.partition_point(|mask| mask.end < span.start);
            !masks[first..].iter().take(2).any(|mask| {
                let inside = mask.start <= span.start && span.end <= mask.end;
                let beside = mask.end == span.start || mask.start == span.end;
                inside || (beside && span.cause == Cause::Word)
            })
        });
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor")
            .field("epoch", &self.epoch())
            .finish_non_exhaustive()
    }
}

fn rewrite(text: &str, spans: &[Span], masking: Masking) -> Redacted {
    if spans.is_empty() {
        return Redacted(text.to_owned());
    }
    let text = text.as_bytes();
    let mut out = Vec::with_capacity(text.len());
    Rewriter::new(masking.json || is_json(text, true)).write(
        text,
        (0, text.len()),
        spans,
        &mut out,
    );
    Redacted::from_bytes(out)
}

/// Reads the next block, and says whether there was one.
fn read_block(reader: &mut impl Read, block: &mut Vec<u8>) -> io::Result<bool> {
    block.clear();
    Ok(reader.take(BLOCK as u64).read_to_end(block)? > 0)
}
