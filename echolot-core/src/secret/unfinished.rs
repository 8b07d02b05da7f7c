//! Secrets that may have begun at the end of a text which goes on.
//!
//! If "the text ends in the start of a secret" decided, whoever can have a guess repeated would
//! learn a secret letter by letter. So only the first few bytes are compared, and then whole blocks.

use std::collections::HashMap;
use std::sync::Arc;

use super::forms::{self, MAX_PIECE};
use super::partial::private_part;
use super::recognize::is_weak;

/// The bytes that raise a suspicion. Fewer would mask ordinary text.
const SHORT_OPENING: usize = 4;
/// The same, for a secret of at least four times this length.
const LONG_OPENING: usize = 6;
/// Too long to be guessed.
const BLOCK: usize = 32;

struct Form {
    bytes: Box<[u8]>,
    mask: Arc<str>,
}

/// The forms of the known secrets, by their first bytes.
#[derive(Default)]
pub(crate) struct Openings(HashMap<[u8; SHORT_OPENING], Vec<Form>>);

impl Openings {
    pub(super) fn add(&mut self, value: &str, mask: &Arc<str>) {
        // All addresses begin alike, and so does all PEM.
        let value = private_part(value);
        let value = match value.split_once("://") {
            Some((scheme, rest)) if scheme.bytes().all(|it| it.is_ascii_lowercase()) => rest,
            _ => value.strip_prefix("-----").unwrap_or(value),
        };
        if is_weak(value) {
            return;
        }
        let mut add = |bytes: &[u8]| {
            let bytes = &bytes[..bytes.len().min(MAX_PIECE)];
            if let Some(start) = bytes.first_chunk() {
                let (bytes, mask) = (bytes.into(), mask.clone());
                self.0.entry(*start).or_default().push(Form { bytes, mask });
            }
        };
        forms::each_form(value, |form, _| add(form));
        let json = serde_json::Value::from(value).to_string();
        let json = &json[1..json.len() - 1];
        let in_url: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();
        for escaped in [json, &json.replace('/', "\\/"), &in_url] {
            if escaped != value {
                add(escaped.as_bytes());
            }
        }
    }

    /// The places from which the rest of `text` may be an unfinished secret, each with its mask.
    pub(crate) fn in_end_of<'a>(
        &'a self,
        text: &'a [u8],
    ) -> impl Iterator<Item = (usize, &'a Arc<str>)> {
        (text.len().saturating_sub(MAX_PIECE)..text.len()).filter_map(move |at| {
            let rest = &text[at..];
            let forms = self.0.get(rest.first_chunk::<SHORT_OPENING>()?)?;
            Some((at, &forms.iter().find(|it| it.may_start_with(rest))?.mask))
        })
    }
}

impl Form {
    fn may_start_with(&self, text: &[u8]) -> bool {
        let is_long = self.bytes.len() >= 4 * LONG_OPENING;
        let opening = if is_long { LONG_OPENING } else { SHORT_OPENING };
        let compared = opening.max(text.len() / BLOCK * BLOCK);
        (opening..self.bytes.len()).contains(&text.len())
            && text[..compared] == self.bytes[..compared]
    }
}
