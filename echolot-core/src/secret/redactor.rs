//! The one exit for text: everything that a model, a client or a store receives passes here.

use std::fmt;
use std::io::{self, Read, Write};
use std::ops::{Deref, Range};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::found::{self, Found, UNNAMED};
use super::hidden::HiddenPatterns;
use super::index::Index;
use super::knowledge::{Knowledge, NamedWord, Origin, SecretId};
use super::mask::{self, Cause, Span};
use super::recognize::{Find, Recognizer};
use super::rewrite::{Rewriter, is_json};
use super::stream::{BLOCK, TextStream, Window};
use super::{decode, ordinary, recognize};
use crate::body::{Body, BodyError, BodyWriter};
use crate::mask_text::mask_for;

/// A shorter credential that is written out would mask ordinary text.
const MIN_DISTINCTIVE_BYTES: usize = 8;

/// What is masked besides the known secrets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Masking {
    /// The credentials that [`find_credentials`](super::find_credentials) finds, and their echoes
    /// in the same text.
    pub(crate) fields: bool,
    /// The matches of the user's hidden patterns.
    pub(crate) hidden: bool,
    /// The text is known to be JSON. Without this, only a valid object, array or string is
    /// treated as JSON.
    pub(crate) json: bool,
    /// [Weak](super::is_weak) secrets are left alone.
    pub(crate) strong_only: bool,
}

impl Masking {
    /// Known secrets only.
    pub const SECRETS: Self = Self {
        fields: false,
        hidden: false,
        json: false,
        strong_only: false,
    };
    /// Known secrets but the weak ones: for names and paths, in which a word is no secret.
    pub const STRONG: Self = Self {
        strong_only: true,
        ..Self::SECRETS
    };
    /// Secrets and recognized credentials: for requests and responses that are shown or stored.
    pub const CREDENTIALS: Self = Self {
        fields: true,
        ..Self::SECRETS
    };
    /// Secrets, recognized credentials and hidden patterns: an agent's view of a response.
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

/// Replaces secrets with masks that show their names.
///
/// A secret is found as it is, escaped for JSON, URLs, forms or HTML (in any style, up to four
/// layers deep), in hex and inside Base64; a long one also in part and in another case. Valid JSON stays valid, and masked text passes unchanged.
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

    /// Masks `value` from now on, under `name`. A value keeps its first name; white space around it
    /// does not count as part of it. Of many thousands of values under one name, the first ones
    /// and those that were learnt or learnt again last are kept.
    pub fn learn(&self, name: &str, value: &str) {
        self.learn_as(name, value.trim(), Origin::Declared);
    }

    /// Whether `value` can be looked for in any text, since it would not stand there by chance.
    pub(crate) fn is_distinctive(value: &str) -> bool {
        value.len() >= MIN_DISTINCTIVE_BYTES && !recognize::is_weak(value)
    }

    /// Masks a credential that a file spells out. A word or a short value is masked only behind
    /// `name`.
    pub(crate) fn learn_written(&self, name: &str, value: &str) {
        let value = value.trim();
        if Self::is_distinctive(value) {
            self.learn(name, value);
        }
        if !value.is_empty() && !name.is_empty() && !self.knows_as(name, value) {
            let mut known = self.write();
            known.epoch += 1;
            known.named_words.push(NamedWord::new(name, value));
        }
    }

    /// Whether `value` was learnt, and not merely found in a response.
    pub(crate) fn knows(&self, value: &str) -> bool {
        let known = self.read();
        known.declared_name(value).is_some() || known.named_words.iter().any(|it| it.value == value)
    }

    /// Whether `value` was learnt under `name`.
    pub(crate) fn knows_as(&self, name: &str, value: &str) -> bool {
        let (known, value) = (self.read(), value.trim());
        let is_it = |word: &NamedWord| word.name == name && word.value == value;
        known.declared_name(value) == Some(name) || known.named_words.iter().any(is_it)
    }

    fn learn_as(&self, name: &str, value: &str, origin: Origin) {
        if !value.is_empty() && !self.read().knows(value, origin) {
            self.write().learn(name, value, origin);
        }
    }

    /// Learns the credentials in what a server sent, and masks them in later texts too. Those for
    /// which `is_own` holds are left out: whoever can make a server repeat a value must not choose
    /// what is masked.
    pub fn learn_from_response<'a>(
        &self,
        headers: impl IntoIterator<Item = (&'a str, &'a str)>,
        body: &[u8],
        is_own: impl Fn(&str) -> bool,
    ) {
        for (name, value) in headers {
            let value = value.as_bytes();
            self.learn_finds(value, &ordinary::finds_in_value(name, value), &is_own);
        }
        self.learn_finds(body, &Recognizer::for_body().find(body), &is_own);
        recognize::each_encoded_text(body, |encoded, text| {
            let (text, is_own) = (text.as_bytes(), |it: &str| is_own(it) || is_own(encoded));
            let finds = Recognizer::default().find(text);
            self.learn_finds(text, &finds, &is_own);
            // A value that is not random is learnt in no other form, so its Base64 is learnt too.
            for Find { value, .. } in finds.iter().filter(|it| it.value.len() >= found::MIN_VALUE) {
                if !is_own(&String::from_utf8_lossy(&text[value.clone()])) {
                    let piece = &encoded[value.start * 4 / 3..(value.end * 4).div_ceil(3)];
                    self.learn_as(UNNAMED, piece, Origin::Found);
                }
            }
        });
    }

    /// Learns what the successful answer to a request issued, if that is a request such as
    /// `POST /tokens`, `POST /login` or `GET /api-keys`.
    pub fn learn_issued(
        &self,
        method: &str,
        url: &str,
        body: &[u8],
        is_own: impl Fn(&str) -> bool,
    ) {
        if recognize::asks_for_credential(method, url) {
            self.learn_finds(body, &Recognizer::for_issued().find(body), &is_own);
        }
    }

    fn learn_finds(&self, text: &[u8], finds: &[Find], is_own: &impl Fn(&str) -> bool) {
        if finds.is_empty() {
            return;
        }
        for (name, value) in found::worth_learning(text, finds).filter(|(_, it)| !is_own(it)) {
            let is_shown = !self.would_mask_text(&name, Masking::STRONG);
            let name = if is_shown { &name } else { UNNAMED };
            self.learn_as(name, value.trim(), Origin::Found);
        }
    }

    pub(super) fn spare(&self, names: Vec<String>) {
        self.write().set_own_names(names.into_iter());
    }

    pub(super) fn has_weak(&self) -> bool {
        self.read().index.has_weak
    }

    pub(super) fn hide(&self, patterns: HiddenPatterns) {
        let mut known = self.write();
        known.epoch += u64::from(!(patterns.is_empty() && known.hidden.is_empty()));
        known.hidden = patterns;
    }

    /// Whether `[hidden]` can stand for a value.
    pub(crate) fn has_hidden_patterns(&self) -> bool {
        !self.read().hidden.is_empty()
    }

    /// A number that grows whenever the redactor learns something. Text that was masked at an
    /// earlier epoch may hold what is now known to be secret.
    pub fn epoch(&self) -> u64 {
        self.read().epoch
    }

    /// Whether `text` holds a known secret, in any form.
    pub fn holds_secret(&self, text: &str) -> bool {
        !self.known_spans(text).is_empty()
    }

    /// The known secrets that `text` holds, in any form.
    pub fn secrets_in(&self, text: &str) -> Vec<SecretId> {
        let spans = self.known_spans(text).into_iter();
        let mut ids: Vec<_> = spans.filter_map(|span| span.secret).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// The name that a known secret is masked under.
    pub fn name_of(&self, id: SecretId) -> Option<String> {
        self.read().name_of(id).map(str::to_owned)
    }

    /// Masks a name, path or title: a [weak](super::is_weak) secret in it is only a word.
    pub fn redact_name(&self, text: &str) -> Redacted {
        self.redact_with(text, Masking::STRONG)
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
        loop {
            for block in text.as_bytes().chunks(BLOCK) {
                window.push(block, Some(&mut out));
            }
            window.finish(Some(&mut out));
            if !window.starts_over() {
                return Redacted::from_bytes(out);
            }
            out.clear();
        }
    }

    /// Masks the value of the header `name`: known secrets, and the credentials that it is or
    /// holds. Schemes and cookie names stay readable.
    pub fn redact_header(&self, name: &str, value: &str) -> Redacted {
        let (text, mut spans) = (value.as_bytes(), self.known_spans(value));
        for word in &self.read().named_words {
            if word.name.eq_ignore_ascii_case(name) && word.value == value.trim() {
                spans.push(Span::new(
                    0..text.len(),
                    mask_for(&word.name).into(),
                    Cause::Word,
                ));
            }
        }
        mask::merge(text, &mut spans);
        let mut finds = ordinary::finds_in_value(name, text);
        if finds.is_empty() && spans.is_empty() {
            return Redacted(value.to_owned());
        }
        if !finds.is_empty() && self.would_mask_text(name, Masking::STRONG) {
            finds
                .iter_mut()
                .for_each(|find| find.label = recognize::Label::Kind(UNNAMED));
        }
        Found::default().add(text, finds, &mut spans);
        mask::merge(text, &mut spans);
        self.read().tell_from_declared(&mut spans);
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
        let mut window = Window::for_body(self, masking);
        loop {
            let mut masked = BodyWriter::new();
            copy_through(&mut window, text.reader(), &mut masked)?;
            if !window.starts_over() {
                return Ok(masked.finish()?);
            }
        }
    }

    /// Whether masking would change `text`.
    pub fn would_mask_text(&self, text: &str, masking: Masking) -> bool {
        if text.len() > BLOCK {
            return self.would_mask(text.as_bytes(), masking).unwrap_or(true);
        }
        !self.spans(text.as_bytes(), masking).is_empty()
    }

    /// Whether masking would change the bytes that `reader` gives. It stops at the first find.
    pub fn would_mask(&self, mut reader: impl Read, masking: Masking) -> io::Result<bool> {
        if self.is_idle(masking) {
            return Ok(false);
        }
        let mut window = Window::for_body(self, masking);
        let mut block = Vec::new();
        while !window.masked && read_block(&mut reader, &mut block)? {
            window.push(&block, None);
        }
        window.finish(None);
        Ok(window.masked)
    }

    /// Copies `reader` to `writer`, masked, in a fixed amount of memory. It reads once, so the
    /// echo of a credential is masked only if it does not come long before the credential's field.
    pub fn copy_masked(
        &self,
        reader: impl Read,
        writer: impl Write,
        masking: Masking,
    ) -> io::Result<()> {
        copy_through(&mut Window::new(self, masking), reader, writer)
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

    /// How the secrets that are known now begin.
    pub(crate) fn openings(&self) -> super::Openings {
        self.read().openings()
    }

    /// Whether both are clones of one redactor.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.knowledge, &other.knowledge)
    }

    /// What to replace in `text`, in order and without overlaps.
    pub(super) fn spans(&self, text: &[u8], masking: Masking) -> Vec<Span> {
        let may_hold_some = masking.fields && !ordinary::is_ordinary(text);
        self.spans_of(text, masking, may_hold_some.then(Found::default).as_mut())
    }

    /// The same for one window of a text, of which `found` has seen the earlier ones.
    pub(super) fn spans_with(&self, text: &[u8], masking: Masking, found: &mut Found) -> Vec<Span> {
        self.spans_of(text, masking, masking.fields.then_some(found))
    }

    /// Without `found`, no credential is looked for.
    fn spans_of(&self, text: &[u8], masking: Masking, found: Option<&mut Found>) -> Vec<Span> {
        let known = self.read();
        let mut spans = known.spans(text, masking);
        if !masking.strong_only {
            (known.named_words.iter()).for_each(|word| word.find(text, &mut spans));
        }
        known.spare_own_names(text, &mut spans);
        drop(known);
        mask::merge(text, &mut spans);
        if let Some(found) = found {
            found.in_window(text, &mut spans);
            mask::merge(text, &mut spans);
        }
        self.read().tell_from_declared(&mut spans);
        spans
    }

    /// Every occurrence of a known secret, in no order.
    fn known_spans(&self, text: &str) -> Vec<Span> {
        self.read().spans(text.as_bytes(), Masking::SECRETS)
    }

    pub(super) fn with_index<T>(&self, read: impl FnOnce(&Index) -> T) -> T {
        read(&self.read().index)
    }

    fn is_idle(&self, masking: Masking) -> bool {
        let known = self.read();
        known.index.is_empty()
            && known.named_words.is_empty()
            && !masking.fields
            && (!masking.hidden || known.hidden.is_empty())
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
    /// The known secrets in `text`, and hidden patterns if `masking` asks, in no order.
    fn spans(&self, text: &[u8], masking: Masking) -> Vec<Span> {
        let mut spans = Vec::new();
        if !self.index.is_empty() {
            decode::find(&self.index, text, &mut spans);
        }
        if masking.strong_only {
            spans.retain(|span| span.cause != Cause::Word);
        }
        if masking.hidden {
            self.hidden.find(text, &mut spans);
        }
        if !spans.is_empty() {
            self.spare_masks(text, &mut spans);
        }
        spans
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

fn copy_through(
    window: &mut Window,
    mut reader: impl Read,
    mut writer: impl Write,
) -> io::Result<()> {
    let (mut block, mut out) = (Vec::new(), Vec::new());
    while read_block(&mut reader, &mut block)? {
        window.push(&block, Some(&mut out));
        writer.write_all(&out)?;
        out.clear();
    }
    window.finish(Some(&mut out));
    writer.write_all(&out)
}

/// Reads the next block, and says whether there was one.
fn read_block(reader: &mut impl Read, block: &mut Vec<u8>) -> io::Result<bool> {
    block.clear();
    Ok(reader.take(BLOCK as u64).read_to_end(block)? > 0)
}
