//! Finding text in a body.

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};

use super::{Body, BodyError};

const CHUNK: u64 = 1 << 20;
const MAX_NEEDLE_BYTES: usize = 1024;
/// How many bytes an excerpt shows on each side of a hit.
const CONTEXT: u64 = 60;

/// The outcome of [`Body::search`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Search {
    /// The first hits.
    pub hits: Vec<Hit>,
    /// How many there are in all.
    pub total: u64,
}

/// One place where a text occurs.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// Where it starts, in the terms of [`Body::slice`].
    pub offset: u64,
    /// The hit with some text on either side.
    pub excerpt: String,
}

impl Body {
    /// Counts the places where `text` occurs in any letter case, and shows up to `max_hits`.
    pub fn search(&self, text: &str, max_hits: usize) -> Result<Search, BodyError> {
        let regex = finder(text)?;
        let body = self.utf8()?;
        // In another case, a letter can take up to three times the bytes.
        let overlap = 3 * text.len() as u64;
        let (mut search, mut start) = (Search::default(), 0);
        while start < body.len() {
            let chunk = body.range(start..start + CHUNK + overlap)?;
            let mut next = start + CHUNK;
            for hit in regex
                .find_iter(&chunk)
                .take_while(|hit| hit.start() < CHUNK as usize)
            {
                let (offset, end) = (start + hit.start() as u64, start + hit.end() as u64);
                next = next.max(end);
                search.total += 1;
                if search.hits.len() < max_hits {
                    let from = offset.saturating_sub(CONTEXT);
                    let excerpt = self.slice(from, (end + CONTEXT - from) as usize)?.text;
                    search.hits.push(Hit { offset, excerpt });
                }
            }
            start = next;
        }
        Ok(search)
    }

    /// Whether `text` occurs exactly as it is given.
    pub fn contains(&self, text: &str) -> Result<bool, BodyError> {
        let body = self.utf8()?;
        for start in (0..body.len().max(1)).step_by(CHUNK as usize) {
            let chunk = body.range(start..start + CHUNK + text.len() as u64)?;
            if memmem::find(&chunk, text.as_bytes()).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// What finds `text` in any letter case.
pub(crate) fn finder(text: &str) -> Result<Regex, BodyError> {
    (1..=MAX_NEEDLE_BYTES)
        .contains(&text.len())
        .then(|| {
            RegexBuilder::new(&regex::escape(text))
                .case_insensitive(true)
                .build()
        })
        .and_then(Result::ok)
        .ok_or(BodyError::BadSearch {
            limit: MAX_NEEDLE_BYTES,
        })
}
