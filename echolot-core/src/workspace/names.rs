//! Slugs from display names, and suggestions for names that do not exist.

use std::collections::HashMap;

const MAX_SLUG: usize = 80;
const MAX_SUGGESTIONS: usize = 5;
/// Only this much of a name is compared, which keeps suggestions quick for any input.
const COMPARED_CHARS: usize = 200;

/// The file name for a display name: `a-z`, `0-9` and `-`, at most 80 characters.
///
/// Other scripts are transliterated (`Größe ändern` gives `grosse-andern`), and a name with
/// nothing to transliterate gives `untitled`.
pub fn slugify(name: &str) -> String {
    let ascii = deunicode::deunicode_with_tofu(name, " ")
        .replace('\'', "")
        .to_ascii_lowercase();
    let words = ascii.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    match words.as_slice() {
        [] => "untitled".to_owned(),
        [word] if is_device_name(word) => format!("{word}-1"),
        words => shorten(&words.join("-"), MAX_SLUG).to_owned(),
    }
}

/// The slug of `name`, numbered from `-2` on for as long as `taken` says that it is in use.
pub fn unique_slug(name: &str, taken: impl FnMut(&str) -> bool) -> String {
    first_free(&slugify(name), 1, taken).0
}

/// Gives what [`unique_slug`] gives while no slug becomes free again. It goes on counting where it
/// left off, so that many items of one name take no more than linear time.
#[derive(Debug, Default)]
pub(crate) struct SlugCounter(HashMap<String, u64>);

impl SlugCounter {
    pub fn unique_slug(&mut self, name: &str, taken: impl FnMut(&str) -> bool) -> String {
        let base = slugify(name);
        let (slug, number) = first_free(&base, self.0.get(&base).map_or(1, |it| *it), taken);
        if number > 1 {
            self.0.insert(base, number);
        }
        slug
    }
}

/// The first slug from `number` on that is not taken, and its number.
fn first_free(base: &str, mut number: u64, mut taken: impl FnMut(&str) -> bool) -> (String, u64) {
    loop {
        let slug = if number == 1 {
            base.to_owned()
        } else {
            let suffix = format!("-{number}");
            format!("{}{suffix}", shorten(base, MAX_SLUG - suffix.len()))
        };
        if !taken(&slug) {
            return (slug, number);
        }
        number += 1;
    }
}

fn shorten(slug: &str, length: usize) -> &str {
    slug.get(..length).unwrap_or(slug).trim_end_matches('-')
}

/// Windows cannot check out a file with such a name, whatever its suffix.
fn is_device_name(word: &str) -> bool {
    matches!(word, "con" | "prn" | "aux" | "nul")
        || matches!(
            word.as_bytes(),
            [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
        )
}

/// Up to five of `known` that someone who typed `wanted` may have meant, best first.
pub fn near_matches(wanted: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let wanted = comparable(wanted);
    let mut scored: Vec<_> = known
        .into_iter()
        .filter_map(|name| {
            let name = name.as_ref();
            let whole = comparable(name);
            let score = likeness(&wanted, &whole).max(likeness(last(&wanted), last(&whole)) - 0.05);
            (score >= 0.5).then(|| (score, name.to_owned()))
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    scored.dedup_by(|a, b| a.1 == b.1);
    let best = scored.into_iter().take(MAX_SUGGESTIONS);
    best.map(|(_, name)| name).collect()
}

fn comparable(name: &str) -> String {
    let start: String = name.trim().chars().take(COMPARED_CHARS).collect();
    start.to_lowercase().replace([' ', '_'], "-")
}

fn last(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, last)| last)
}

fn likeness(a: &str, b: &str) -> f64 {
    let edits = strsim::normalized_damerau_levenshtein(a, b);
    let contained = a.len().min(b.len()) >= 3 && (a.contains(b) || b.contains(a));
    if contained { 0.6 + edits * 0.4 } else { edits }
}
