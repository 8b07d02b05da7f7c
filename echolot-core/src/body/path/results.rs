//! Asking a body for the values at a path.

use std::fmt::Write as _;

use super::JsonPath;
use super::walk::{Step, Walk};
use crate::body::json::Cursor;
use crate::body::text::lossy;
use crate::body::{Body, BodyError, Kind, Value};

/// A value that [`Body::scan`] has reached.
pub struct Found<'a> {
    /// The value.
    pub value: Value<'a>,
    cursor: &'a Cursor<'a>,
    trail: &'a [Step],
}

/// A selected value, copied out of its body.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Match {
    /// Where it is, as a normalized path such as `$['items'][3]`.
    pub location: String,
    /// Its type.
    pub kind: Kind,
    /// Its JSON text, without white space between tokens and with numbers as they were written.
    pub json: String,
    /// Whether `json` is only the start of the text. Only [`Body::query_page`] cuts.
    pub cut: bool,
    /// The length of its text in the body, in bytes.
    pub size: u64,
}

/// Some of the values that a query selects.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// The values that fit.
    pub matches: Vec<Match>,
    /// How many the query selects in all.
    pub total: u64,
}

impl Found<'_> {
    /// Where it is, as a normalized path such as `$['items'][3]`.
    pub fn location(&self) -> Result<String, BodyError> {
        let mut location = String::from("$");
        for step in self.trail {
            let _ = match *step {
                Step::Index(index) => write!(location, "[{index}]"),
                Step::Length => write!(location, ".length"),
                Step::Key(key) => location.write_str(&key_step(&self.cursor.value(key).text()?)),
            };
        }
        Ok(location)
    }

    /// A copy with at most `room` bytes of the value.
    fn to_match(&self, room: usize) -> Result<Match, BodyError> {
        let mut json = vec![0; room.min(self.value.size() as usize)];
        let mut free = json.as_mut_slice();
        let cut = match self.value.write_json(&mut free) {
            Err(error) if error.kind() == std::io::ErrorKind::WriteZero => true,
            written => written.map(|()| false)?,
        };
        let unused = free.len();
        json.truncate(json.len() - unused);
        let mut json = lossy(json.into()).into_owned();
        if cut && json.ends_with(char::REPLACEMENT_CHARACTER) {
            json.pop();
        }
        Ok(Match {
            location: self.location()?,
            kind: self.value.kind(),
            json,
            cut,
            size: self.value.size(),
        })
    }
}

impl Body {
    /// Calls `visit` for each value that `path` selects, in order, in constant memory.
    ///
    /// The body is checked as it is read, to its end. If this returns an error, disregard what
    /// `visit` has seen: it came from a body that turned out to be malformed.
    pub fn scan(
        &self,
        path: &JsonPath,
        mut visit: impl FnMut(&Found) -> Result<(), BodyError>,
    ) -> Result<(), BodyError> {
        let mut walk = Walk::new(Cursor::of_body(self.utf8()?), path.refuses_masks);
        walk.run(&path.segments, &mut |walk, node| {
            visit(&Found {
                value: walk.value(node),
                cursor: &walk.cursor,
                trail: &walk.trail,
            })
        })?;
        walk.cursor.finish()
    }

    /// All values that `path` selects, up to [`MAX_LOADED_BYTES`](Self::MAX_LOADED_BYTES) of them together.
    pub fn query(&self, path: &JsonPath) -> Result<Vec<Match>, BodyError> {
        let page = self.query_page(path, 0, Self::MAX_LOADED_BYTES as usize)?;
        if page.total > page.matches.len() as u64 || page.matches.iter().any(|it| it.cut) {
            return Err(BodyError::TooLarge {
                what: "the result",
                limit: Self::MAX_LOADED_BYTES,
            });
        }
        Ok(page.matches)
    }

    /// The values after the first `skip` that fit, with their locations, into `max_bytes`.
    /// If not even one does, the start of that one.
    pub fn query_page(
        &self,
        path: &JsonPath,
        skip: u64,
        max_bytes: usize,
    ) -> Result<Page, BodyError> {
        let (mut page, mut room) = (Page::default(), max_bytes);
        self.scan(path, |found| {
            page.total += 1;
            if page.total > skip && room > 0 {
                let found = found.to_match(room)?;
                let size = found.json.len() + found.location.len();
                let fits = !found.cut && size <= room;
                room = if fits { room - size } else { 0 };
                if fits || page.matches.is_empty() {
                    page.matches.push(found);
                }
            }
            Ok(())
        })?;
        Ok(page)
    }

    /// The first value that `path` selects. Of a key that occurs twice, a path to a single place
    /// gives the last, as JSON parsers do.
    pub fn first(&self, path: &JsonPath) -> Result<Option<Match>, BodyError> {
        let (mut first, singular) = (None, path.is_singular());
        self.scan(path, |found| {
            if first.is_none() || singular {
                first = Some(found.to_match(Self::MAX_LOADED_BYTES as usize)?);
            }
            Ok(())
        })?;
        match first {
            Some(Match { cut: true, .. }) => Err(BodyError::TooLarge {
                what: "the value",
                limit: Self::MAX_LOADED_BYTES,
            }),
            first => Ok(first),
        }
    }
}

impl Match {
    /// A string without its quotes and escapes; any other value, and a cut one, as its JSON text.
    pub fn text(&self) -> String {
        let text = Value::parse(&self.json).and_then(|value| Ok(value.text()?.into_owned()));
        text.unwrap_or_else(|_| self.json.clone())
    }
}

/// The step to `key` in a normalized path: `['key']`.
pub(crate) fn key_step(key: &str) -> String {
    let json = serde_json::Value::from(key).to_string();
    let name = json[1..json.len() - 1].replace("\\\"", "\"");
    format!("['{}']", name.replace('\'', "\\'"))
}
