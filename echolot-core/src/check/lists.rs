//! Checks of several JSON values together: their order, and that none repeats.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::targets::Finding;
use crate::body::{Body, BodyError, JsonPath, Kind, Value};

/// What several values must be, one after the other.
#[derive(Clone, Copy)]
pub(crate) enum Together {
    Unique,
    /// No value may have this order to the next.
    Never(Ordering),
}

impl Together {
    pub fn sorted(expected: &str) -> Result<Self, String> {
        match &*expected.trim().to_ascii_lowercase() {
            "" | "asc" | "ascending" => Ok(Self::Never(Ordering::Greater)),
            "desc" | "descending" => Ok(Self::Never(Ordering::Less)),
            _ => Err("`is-sorted` takes `asc` or `desc`".to_owned()),
        }
    }

    /// Of the values at `path`, or of the items of the one array there.
    pub fn check(self, body: &Body, path: &JsonPath) -> Finding {
        let (mut seen, mut last) = (HashMap::new(), None::<Value<'static>>);
        let (mut count, mut problem, mut has_found) = (0_u64, None, false);
        let mut take = |_: Option<&str>, value: Value| {
            let index = count;
            count += 1;
            if problem.is_some() {
                return Ok(());
            }
            let fault = match (self, &last) {
                (Self::Unique, _) => {
                    let key = (value.kind() == Kind::String, value.text()?.into_owned());
                    let first = seen.insert(key, index);
                    first.map(|first| format!("and at index {first}"))
                }
                (Self::Never(_), None) => None,
                (Self::Never(wrong), Some(last)) => match last.order(&value)? {
                    Some(order) if order != wrong => None,
                    Some(_) => Some(format!("after {}", last.brief()?)),
                    None => Some(format!("after {}, and they have no order", last.brief()?)),
                },
            };
            if let Some(fault) = fault {
                problem = Some(format!("got {} at index {index} {fault}", value.brief()?));
            } else if matches!(self, Self::Never(_)) {
                last = Some(value.load()?);
            }
            Ok::<_, BodyError>(())
        };
        let mut single = None;
        body.scan(path, |found| {
            has_found = true;
            match found.value.kind() {
                _ if !path.is_singular() => take(None, found.value.clone()),
                Kind::Array => found.value.for_each_child(&mut take),
                _ => found.value.brief().map(|it| single = Some(it.to_string())),
            }
        })?;
        Ok(match single {
            Some(value) => Some(format!("got {value}, which is no list")),
            None if !has_found => Some("the path finds nothing".to_owned()),
            None => problem,
        })
    }
}
