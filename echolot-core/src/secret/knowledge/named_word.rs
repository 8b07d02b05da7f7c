//! Credentials that are ordinary words or too short to look for. Each is masked only behind its name.

use std::sync::Arc;

use memchr::memmem;

use crate::mask_text::mask_for;
use crate::secret::mask::{Cause, Span};

/// How far behind its name a value may stand, as in `"X-Tenant", "value": "acme"`.
const MAX_GAP_BYTES: usize = 48;

pub(in crate::secret) struct NamedWord {
    pub name: String,
    pub value: String,
    mask: Arc<str>,
}

impl NamedWord {
    pub fn new(name: &str, value: &str) -> Self {
        Self {
            name: name.to_owned(),
            value: value.to_owned(),
            mask: mask_for(name).into(),
        }
    }

    pub fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        let places = memmem::find_iter(text, &self.value).map(|at| at..at + self.value.len());
        let places = places.filter(|it| {
            !text.get(it.end).is_some_and(u8::is_ascii_alphanumeric)
                && self.is_named_at_end(&text[..it.start])
        });
        spans.extend(places.map(|it| Span::new(it, self.mask.clone(), Cause::Secret)));
    }

    /// Whether `text` ends with the name and the punctuation that leads to a value.
    fn is_named_at_end(&self, text: &[u8]) -> bool {
        fn without_punctuation(text: &[u8]) -> Option<&[u8]> {
            let is_gap = |byte: &&u8| byte.is_ascii_whitespace() || b"\"'\\:=,[>".contains(byte);
            let gap = text.iter().rev().take(MAX_GAP_BYTES).take_while(is_gap);
            let (rest, gap) = text.split_at(text.len() - gap.count());
            gap.iter().any(|it| b":=,>".contains(it)).then_some(rest)
        }
        let Some(before) = without_punctuation(text) else {
            return false;
        };
        let in_pair = before.strip_suffix(b"value").and_then(without_punctuation);
        self.is_name_at_end(before) || in_pair.is_some_and(|it| self.is_name_at_end(it))
    }

    /// A server may repeat `X-Tenant` as `x-tenant` or `HTTP_X_TENANT`.
    fn is_name_at_end(&self, text: &[u8]) -> bool {
        let plain = |byte: &u8| match byte {
            b'_' => b'-',
            other => other.to_ascii_lowercase(),
        };
        let (before, end) = text.split_at(text.len().saturating_sub(self.name.len()));
        end.iter()
            .map(plain)
            .eq(self.name.as_bytes().iter().map(plain))
            && !before.last().is_some_and(u8::is_ascii_alphanumeric)
    }
}
