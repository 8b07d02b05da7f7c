//! JSONPath (RFC 9535) over bodies of any size.

mod filter;
mod lower;
mod model;
mod parse;
mod results;
mod walk;

use std::fmt;
use std::str::FromStr;

use model::{Segment, Selector};
pub(super) use parse::is_plain_name;
pub(crate) use results::key_step;
pub use results::{Found, Match, Page};

/// A parsed JSONPath query: all of RFC 9535, and also `.length` and hyphens in dotted names.
///
/// ```
/// use echolot_core::body::{Body, JsonPath};
///
/// let body = Body::from(r#"{"orders": [{"id": 9007199254740993, "total": 2.50}]}"#);
/// let found = body.query(&JsonPath::parse("$.orders[?@.id == 9007199254740993].total")?)?;
/// assert_eq!(found[0].location, "$['orders'][0]['total']");
/// assert_eq!(found[0].json, "2.50");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct JsonPath {
    text: String,
    segments: Vec<Segment>,
    refuses_masks: bool,
}

/// Why a text is not a JSONPath query.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{path}` is not a valid JSONPath: {problem}")]
#[non_exhaustive]
pub struct PathError {
    /// The text.
    pub path: String,
    /// What is wrong with it.
    pub problem: String,
}

impl JsonPath {
    /// Parses a query.
    pub fn parse(text: &str) -> Result<Self, PathError> {
        let text = text.to_owned();
        match parse::parse(&text) {
            Ok(segments) => Ok(Self {
                text,
                segments,
                refuses_masks: false,
            }),
            Err(problem) => Err(PathError {
                path: text,
                problem,
            }),
        }
    }

    /// The query `$`: the whole body.
    pub fn root() -> Self {
        Self {
            text: "$".to_owned(),
            segments: Vec::new(),
            refuses_masks: false,
        }
    }

    /// The query for keys and indexes joined by dots, such as `books.0.id`.
    pub fn from_key_path(text: &str) -> Self {
        let keys = text.split('.').filter(|key| !key.is_empty());
        let selectors = keys.map(|key| match key.parse() {
            Ok(index) => Selector::NameOrIndex(key.to_owned(), index),
            Err(_) => Selector::dotted(key),
        });
        Self {
            text: text.to_owned(),
            segments: selectors.map(Segment::child).collect(),
            refuses_masks: false,
        }
    }

    /// The same query for a masked body. Where a filter or `.length` would look at a mask, it
    /// fails with [`BodyError::Masked`](super::BodyError::Masked).
    #[must_use]
    pub fn refusing_masks(mut self) -> Self {
        self.refuses_masks = true;
        self
    }

    /// The query without the name that it ends in, and that name.
    pub(crate) fn split_name(&self) -> Option<(Self, &str)> {
        let (last, before) = self.segments.split_last()?;
        let ([Selector::Name(name)], false) = (last.selectors(), last.descend) else {
            return None;
        };
        let parent = Self {
            segments: before.to_vec(),
            ..self.clone()
        };
        Some((parent, name))
    }

    /// Whether it names a single place: keys and indexes only.
    pub fn is_singular(&self) -> bool {
        self.segments.iter().all(Segment::is_singular)
    }
}

impl FromStr for JsonPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        Self::parse(text)
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
