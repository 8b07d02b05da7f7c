//! The credentials that one text gives away, masked in their fields and beside them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::decode;
use super::index::Index;
use super::knowledge::Origin;
use super::mask::{Cause, Span};
use super::recognize::{Find, Label, Recognizer, is_random};
use super::{MASK, mask_for};

/// Names the mask of a field whose own name must not be shown.
pub(super) const UNNAMED: &str = "credential";

/// How many values of one text are looked for in every form, and taught to a redactor.
const MAX_THOROUGH: usize = 64;

/// How many are looked for in the whole text. Further ones are looked for in their own window.
const MAX_CARRIED: usize = 1024;

/// A longer value is masked where it is found, and not looked for elsewhere.
const MAX_VALUE: usize = 16 * 1024;

pub(super) const MIN_VALUE: usize = 8;

#[derive(Default)]
pub(super) struct Found {
    recognizer: Recognizer,
    carried: Index,
    values: HashSet<Box<str>>,
}

impl Found {
    pub fn for_body() -> Self {
        Self {
            recognizer: Recognizer::for_body(),
            ..Self::default()
        }
    }

    /// How many values are looked for in the whole text, unless there are too many for that.
    pub fn count(&self) -> Option<usize> {
        Some(self.values.len()).filter(|count| *count < MAX_CARRIED)
    }

    /// Goes back to the start of the text, and keeps the values.
    pub fn rewind(&mut self) {
        self.recognizer.rewind();
    }

    pub fn lists(&self) -> &[Range<usize>] {
        &self.recognizer.lists
    }

    /// Adds the credentials of the next window to `spans`, which must be merged.
    pub fn in_window(&mut self, text: &[u8], spans: &mut Vec<Span>) {
        let finds = self.recognizer.find(text);
        self.add(text, finds, spans);
    }

    /// Adds `finds` and their echoes to `spans`, which must be merged.
    pub fn add(&mut self, text: &[u8], finds: Vec<Find>, spans: &mut Vec<Span>) {
        if finds.is_empty() && self.carried.is_empty() {
            return;
        }
        let masked = spans.len();
        let (mut nearby, mut last) = (Index::default(), None::<(String, Arc<str>)>);
        for find in finds {
            let name = match &find.label {
                Label::Written(place) if overlaps(&spans[..masked], place) => UNNAMED.into(),
                label => label.name(text),
            };
            let mask = match &last {
                Some((last, mask)) if *last == name => mask.clone(),
                _ => last
                    .insert((name.to_string(), mask_for(&name).into()))
                    .1
                    .clone(),
            };
            let is_new = find.is_distinct && !covers(&spans[..masked], &find.value);
            if let Some(value) = is_new
                .then(|| distinctive(&text[find.value.clone()]))
                .flatten()
            {
                self.remember(&value, &mask, &mut nearby);
            }
            spans.push(Span::new(find.value, mask, Cause::Field));
        }
        for index in [&self.carried, &nearby]
            .into_iter()
            .filter(|it| !it.is_empty())
        {
            decode::find(index, text, spans);
        }
    }

    fn remember(&mut self, value: &str, mask: &Arc<str>, nearby: &mut Index) {
        if self.values.contains(value) {
            return;
        }
        let index = if self.values.len() < MAX_CARRIED {
            self.values.insert(value.into());
            &mut self.carried
        } else {
            nearby
        };
        let source = index.add_source(mask.clone(), None, Origin::Found);
        if self.values.len() <= MAX_THOROUGH {
            index.insert_all_forms(value, source);
        } else {
            index.insert_plain(value, source);
        }
    }
}

/// The names and values of the first `finds` that can be told from ordinary text.
pub(super) fn worth_learning<'a>(
    text: &'a [u8],
    finds: &'a [Find],
) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
    let named = |find: &'a Find| {
        Some((
            find.label.name(text),
            distinctive(&text[find.value.clone()])?,
        ))
    };
    let mut seen = HashSet::new();
    let values = finds
        .iter()
        .filter(|find| find.is_distinct)
        .filter_map(named);
    values
        .filter(move |(_, value)| seen.insert(value.clone()))
        .take(MAX_THOROUGH)
}

fn first_after<'a>(spans: &'a [Span], place: &Range<usize>) -> Option<&'a Span> {
    spans.get(spans.partition_point(|span| span.end <= place.start))
}

fn overlaps(spans: &[Span], place: &Range<usize>) -> bool {
    first_after(spans, place).is_some_and(|span| span.start < place.end)
}

fn covers(spans: &[Span], place: &Range<usize>) -> bool {
    first_after(spans, place).is_some_and(|span| span.start <= place.start && place.end <= span.end)
}

/// The value that `written` stands for, if it can be told from ordinary text. A server chooses
/// these values, so one that could pass for a word, a number or a host must not get masked
/// everywhere.
fn distinctive(written: &[u8]) -> Option<Cow<'_, str>> {
    if !(MIN_VALUE..=MAX_VALUE).contains(&written.len()) {
        return None;
    }
    let written = str::from_utf8(written)
        .ok()
        .filter(|it| !it.contains(MASK))?;
    let has = |test: fn(&u8) -> bool| written.as_bytes().iter().any(test);
    let ending = written.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_host = (2..=8).contains(&ending.len()) && ending.bytes().all(|b| b.is_ascii_lowercase());
    let is_mixed = has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
        && !written.contains([' ', '.', ':', '/']);
    let counts =
        written.starts_with("-----") || is_mixed || is_random(written.as_bytes()) && !is_host;
    counts.then(|| unescaped(written))
}

/// `written` without the escapes of JSON or of a URL.
fn unescaped(written: &str) -> Cow<'_, str> {
    if written.contains('\\') {
        return serde_json::from_str(&format!("\"{written}\"")).map_or(written.into(), Cow::Owned);
    }
    percent_decode_str(written)
        .decode_utf8()
        .unwrap_or(written.into())
}
