//! Putting values back under the masks of an edited text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{has_mask, masks_in};
use crate::secret::MASK;

/// How far from a mask the words that tell it from another of its name are looked for.
const MAX_CONTEXT_BYTES: usize = 400;

/// Why the masks of an edited text cannot be replaced by their values.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The mask stands for several values, and its neighbours do not say for which.
    #[error(
        "{0} stands for several values, and it is not clear which is meant; add, remove or reorder entries in one edit, and change them in another"
    )]
    Ambiguous(String),
    /// The value would be readable in its new place.
    #[error("{0} was moved to a place where its value would show; keep it in its field")]
    Moved(String),
}

/// A mask in a text, with the quotes around it, if it is a whole string.
pub(crate) struct Place<'a> {
    pub mask: &'a str,
    quote: &'static str,
    range: Range<usize>,
}

fn places(text: &str) -> Vec<Place<'_>> {
    let mut places: Vec<Place> = Vec::new();
    for mask in masks_in(text) {
        let free = places.last().map_or(0, |last| last.range.end);
        let encloses = |quote: &&str| {
            text[free.min(mask.start)..mask.start].ends_with(quote)
                && text[mask.end..].starts_with(quote)
        };
        let quote = ["\\\"", "\""]
            .into_iter()
            .find(encloses)
            .unwrap_or_default();
        places.push(Place {
            mask: &text[mask.clone()],
            quote,
            range: mask.start - quote.len()..mask.end + quote.len(),
        });
    }
    places
}

/// Each mask of `shown` with what `real` has in its place, quotes included. `None` if `shown` is
/// not `real` with masks.
pub(crate) fn covered<'a>(real: &'a str, shown: &'a str) -> Option<Vec<(Place<'a>, &'a str)>> {
    let mut places = places(shown).into_iter().peekable();
    let start = places.peek().map_or(shown.len(), |first| first.range.start);
    let (mut rest, mut found) = (real.strip_prefix(&shown[..start])?, Vec::new());
    while let Some(place) = places.next() {
        let next = places.peek().map(|next| next.range.start);
        let between = &shown[place.range.end..next.unwrap_or(shown.len())];
        // A masked number has quotes that the real one lacks.
        let quote = if rest.starts_with(place.quote) {
            place.quote
        } else {
            ""
        };
        let end = match next {
            None => rest.strip_suffix(between)?.len(),
            Some(_) => rest[quote.len()..].find(&format!("{quote}{between}"))? + 2 * quote.len(),
        };
        found.push((place, &rest[..end]));
        rest = &rest[end + between.len()..];
    }
    Some(found)
}

/// `edited` with the values of `saved` in place of their masks. `view` is how `saved` was masked
/// for whoever edited it. A mask that `saved` has no value for stays.
pub fn restore(
    saved: &str,
    edited: &str,
    view: impl Fn(&str) -> String,
) -> Result<String, RestoreError> {
    let edited = edited.replace(&"\\u2022".repeat(6), MASK);
    if !has_mask(&edited) {
        return Ok(edited);
    }
    let shown = view(saved);
    if shown == edited {
        return Ok(saved.to_owned());
    }
    let (mut known, mut by_field) = (HashMap::<_, Vec<Candidate>>::new(), HashMap::new());
    for (place, value) in covered(saved, &shown).unwrap_or_default() {
        // A word that stands before several different masks names none of them.
        let named = by_field
            .entry(word_before(&shown, &place))
            .or_insert(Some(place.mask));
        *named = named.filter(|mask| *mask == place.mask);
        known.entry(place.mask).or_default().push(Candidate {
            neighbours: neighbours(&shown, &place.range),
            quote: place.quote,
            value,
        });
    }
    let mut places = places(&edited);
    let mut counts: HashMap<&str, (usize, usize)> = HashMap::new();
    for place in &mut places {
        // A value that has become a known secret since it was shown has another mask now.
        if !known.contains_key(place.mask) {
            place.mask = by_field
                .get(&word_before(&edited, place))
                .copied()
                .flatten()
                .filter(|mask| !edited.contains(mask))
                .unwrap_or(place.mask);
        }
        counts.entry(place.mask).or_default().1 += 1;
    }
    let (mut restored, mut copied, mut first) = (String::new(), 0, None);
    for place in &places {
        let (Some(candidates), Some((nth, count))) =
            (known.get(place.mask), counts.get_mut(place.mask))
        else {
            continue;
        };
        let in_order = candidates.get(*nth).filter(|_| candidates.len() == *count);
        *nth += 1;
        let chosen = choose(candidates, &neighbours(&edited, &place.range), in_order)
            .ok_or_else(|| RestoreError::Ambiguous(place.mask.to_owned()))?;
        restored.push_str(&edited[copied..place.range.start]);
        if chosen.quote == place.quote {
            restored.push_str(chosen.value);
        } else {
            restored.extend([
                place.quote,
                unquoted(chosen.value, chosen.quote),
                place.quote,
            ]);
        }
        copied = place.range.end;
        first.get_or_insert(place.mask);
    }
    restored.push_str(&edited[copied..]);
    match first {
        Some(mask) if !unmasked_parts(&view(&restored)).eq(unmasked_parts(&view(&edited))) => {
            Err(RestoreError::Moved(mask.to_owned()))
        }
        _ => Ok(restored),
    }
}

pub(crate) fn unquoted<'a>(value: &'a str, quote: &str) -> &'a str {
    let inside = value
        .strip_prefix(quote)
        .and_then(|rest| rest.strip_suffix(quote));
    inside.unwrap_or(value)
}

/// A value that a mask may stand for.
struct Candidate<'a> {
    value: &'a str,
    quote: &'static str,
    neighbours: HashSet<&'a str>,
}

/// The candidate with the most neighbours in common. Among equals, the order decides.
fn choose<'a, 'b>(
    candidates: &'b [Candidate<'a>],
    neighbours: &HashSet<&str>,
    in_order: Option<&'b Candidate<'a>>,
) -> Option<&'b Candidate<'a>> {
    if let Some(unmoved) = in_order.filter(|it| it.neighbours == *neighbours) {
        return Some(unmoved);
    }
    let score = |it: &Candidate| {
        it.neighbours
            .iter()
            .filter(|word| neighbours.contains(*word))
            .count()
    };
    let most = candidates.iter().map(score).max()?;
    let mut best = candidates.iter().filter(|it| score(it) == most);
    let first = best.next()?;
    if best.all(|other| other.value == first.value) {
        return Some(first);
    }
    in_order.filter(|it| score(it) == most)
}

/// The end of the name of a mask's field, in `name: …` and in `{name: …, value: …}`.
fn word_before<'a>(text: &'a str, place: &Place) -> Option<&'a str> {
    let mut words = text[..place.range.start].rsplit(|c: char| !c.is_alphanumeric());
    words.find(|word| !matches!(*word, "" | "value"))
}

/// The words of the innermost object around a mask, or else of its line.
fn neighbours<'a>(text: &'a str, mask: &Range<usize>) -> HashSet<&'a str> {
    let before =
        &text[text.ceil_char_boundary(mask.start.saturating_sub(MAX_CONTEXT_BYTES))..mask.start];
    let after = &text[mask.end..text.floor_char_boundary(mask.end + MAX_CONTEXT_BYTES)];
    let (open, close) = if before.contains('{') {
        ('{', '}')
    } else {
        ('\n', '\n')
    };
    let sides = [before.rsplit(open).next(), after.split(close).next()];
    let words = sides
        .into_iter()
        .flatten()
        .flat_map(|side| side.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect()
}

fn unmasked_parts(text: &str) -> impl Iterator<Item = &str> {
    let mut from = 0;
    let masks = masks_in(text).chain(std::iter::once(text.len()..text.len()));
    masks.map(move |mask| &text[std::mem::replace(&mut from, mask.end)..mask.start])
}
