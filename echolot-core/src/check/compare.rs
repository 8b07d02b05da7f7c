//! The comparisons, apart from where their values come from.

use std::cmp::Ordering;
use std::sync::Arc;

use regex::Regex;

use super::lists::Together;
use crate::body::{BodyError, Kind, Number, Value, quoted};
use crate::exchange::regex;
use crate::workspace::Check;

const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];

/// A check without its `not-`, with its expected value made ready.
pub(crate) enum Comparison<'a> {
    Exists,
    Equals(&'a str),
    Contains(&'a str),
    Order(fn(Ordering) -> bool, Number<'a>),
    Matches(Arc<Regex>),
    IsType(&'static str),
    IsOneOf(&'a str),
    Together(Together),
}

impl<'a> Comparison<'a> {
    pub fn new(check: Check, expected: &'a str) -> Result<Self, String> {
        // A file that holds the expected value may start with a byte order mark.
        let trimmed = expected.trim_start_matches('\u{feff}').trim();
        let order = |holds| match Number::parse(trimmed) {
            Some(limit) => Ok(Self::Order(holds, limit)),
            None => Err(format!("`{check}` needs a number, not {}", quoted(trimmed))),
        };
        match check {
            Check::Unknown(_) => Err(format!("`{check}` is unknown")),
            Check::Exists | Check::NotExists => Ok(Self::Exists),
            Check::Equals | Check::NotEquals => Ok(Self::Equals(trimmed)),
            Check::IsUnique => Ok(Self::Together(Together::Unique)),
            Check::IsSorted => Together::sorted(expected).map(Self::Together),
            _ if expected.is_empty() => Err(format!("`{check}` needs an `expected` value")),
            Check::Contains | Check::NotContains => Ok(Self::Contains(expected)),
            Check::LessThan => order(Ordering::is_lt),
            Check::AtMost => order(Ordering::is_le),
            Check::GreaterThan => order(Ordering::is_gt),
            Check::AtLeast => order(Ordering::is_ge),
            Check::Matches | Check::MatchesSchema => regex(expected).map(Self::Matches),
            Check::IsOneOf => Ok(Self::IsOneOf(trimmed)),
            Check::IsType => match TYPES.iter().find(|name| name.eq_ignore_ascii_case(trimmed)) {
                Some(name) => Ok(Self::IsType(name)),
                None => Err(format!(
                    "{} is not a type; use one of {}",
                    quoted(trimmed),
                    TYPES.join(", ")
                )),
            },
        }
    }

    /// For a status, a header, a count or a body.
    pub fn holds_for_text(&self, actual: &str) -> bool {
        let number = || Number::parse(actual.trim());
        let equals = |expected: &str| {
            let numbers = || number().zip(Number::parse(expected));
            actual.trim() == expected || numbers().is_some_and(|(a, b)| a.compare(&b).is_eq())
        };
        match self {
            Self::Exists => true,
            Self::Equals(expected) => equals(expected),
            Self::Contains(expected) => actual.contains(expected),
            Self::Order(holds, limit) => number().is_some_and(|it| holds(it.compare(limit))),
            Self::Matches(regex) => regex.is_match(actual),
            Self::IsType(_) | Self::Together(_) => false,
            Self::IsOneOf(list) => choices(list).any(equals),
        }
    }

    pub fn holds_for_json(&self, actual: &Value) -> Result<bool, BodyError> {
        let kind = actual.kind();
        Ok(match *self {
            Self::Exists => true,
            Self::Together(_) => false,
            Self::Equals(expected) => equals(actual, expected)?,
            Self::Contains(expected) if kind.is_container() => {
                let mut found = false;
                actual.for_each_child(|key, item| {
                    found = found
                        || key.map_or_else(
                            || equals(&item, expected.trim()),
                            |key| Ok(key == expected),
                        )?;
                    Ok::<_, BodyError>(())
                })?;
                found
            }
            Self::Contains(expected) if kind != Kind::String => equals(actual, expected.trim())?,
            Self::Order(..) if kind.is_container() => false,
            Self::Contains(_) | Self::Order(..) | Self::Matches(_) => {
                self.holds_for_text(&actual.text()?)
            }
            Self::IsType("integer") => {
                kind == Kind::Number
                    && Number::parse(&actual.json()?).is_some_and(|it| it.is_integer())
            }
            Self::IsType(name) => kind.name() == name,
            Self::IsOneOf(list) => choices(list).try_fold(false, |found, choice| {
                Ok::<_, BodyError>(found || equals(actual, choice)?)
            })?,
        })
    }
}

/// The values of `a, b`, which may also be written `[a, b]`.
pub(super) fn choices(list: &str) -> impl Iterator<Item = &str> {
    let bare = list
        .strip_prefix('[')
        .and_then(|list| list.strip_suffix(']'));
    bare.unwrap_or(list).split(',').map(str::trim)
}

/// `expected` is JSON, or the text of a string without its quotes.
fn equals(actual: &Value, expected: &str) -> Result<bool, BodyError> {
    if actual.kind() == Kind::String && actual.text()?.trim() == expected {
        return Ok(true);
    }
    Value::parse(expected).map_or(Ok(false), |expected| actual.equals(&expected))
}
