//! What differs between two responses.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::{Headers, Response};
use crate::body::{Body, BodyError, JsonPath, Kind, Value, key_step, quoted};

/// Headers that differ between any two responses, or only because the bodies do.
const IGNORED_HEADERS: [&str; 3] = ["date", "age", "content-length"];
/// After this, items and lines are paired less cleverly. No difference is missed.
const PATIENCE: Duration = Duration::from_secs(2);

/// The outcome of [`compare`]. It displays as a line for each difference.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The first differences: status, headers, then the body.
    pub differences: Vec<Difference>,
    /// How many there are in all.
    pub total: u64,
}

/// One thing that was changed, added or removed. A long value is described, not quoted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// `status`, `header etag`, a JSONPath, `line 12` or `body`.
    pub place: String,
    /// The value in the first response, if it has one there.
    pub before: Option<String>,
    /// The value in the second.
    pub after: Option<String>,
}

/// Compares status, headers and bodies, and lists up to `limit` differences.
///
/// JSON is compared by meaning: the order of keys, white space and the spelling of numbers do not
/// count. Other text is compared by line. Each body may have up to 50 MB.
pub fn compare(before: &Response, after: &Response, limit: usize) -> Result<Comparison, BodyError> {
    let mut notes = Notes {
        found: Comparison::default(),
        limit,
        deadline: Instant::now() + PATIENCE,
    };
    notes.note(
        "status",
        Some(before.status.to_string()),
        Some(after.status.to_string()),
    );
    notes.headers(&before.headers, &after.headers);
    notes.bodies(&before.body, &after.body)?;
    Ok(notes.found)
}

struct Notes {
    found: Comparison,
    limit: usize,
    deadline: Instant,
}

type Pair = (Option<usize>, Option<usize>);

impl Notes {
    fn note(&mut self, place: &str, before: Option<String>, after: Option<String>) {
        if before != after {
            self.add(place, before, after);
        }
    }

    /// For values that are known to differ, even if they are described alike.
    fn add(&mut self, place: &str, before: Option<String>, after: Option<String>) {
        self.found.total += 1;
        if self.found.differences.len() < self.limit {
            let place = place.to_owned();
            self.found.differences.push(Difference {
                place,
                before,
                after,
            });
        }
    }

    fn headers(&mut self, before: &Headers, after: &Headers) {
        let names = before
            .iter()
            .chain(after.iter())
            .map(|(name, _)| name.to_ascii_lowercase());
        for name in names.collect::<BTreeSet<_>>() {
            let [before, after] = [before, after].map(|headers| {
                headers
                    .contains(&name)
                    .then(|| headers.get_all(&name).collect::<Vec<_>>().join(", "))
            });
            if before != after && !IGNORED_HEADERS.contains(&name.as_str()) {
                self.add(
                    &format!("header {name}"),
                    before.as_deref().map(quoted),
                    after.as_deref().map(quoted),
                );
            }
        }
    }

    fn bodies(&mut self, before: &Body, after: &Body) -> Result<(), BodyError> {
        if before.utf8()?.bytes()? == after.utf8()?.bytes()? {
            return Ok(());
        }
        if let (Some(before), Some(after)) = (root(before), root(after)) {
            return self.values("$", Some(&before), Some(&after));
        }
        let (old, new) = (before.text()?, after.text()?);
        if before.is_binary()? || after.is_binary()? || old == new {
            let size = |body: &Body| Some(format!("{} bytes", body.len()));
            self.add("body", size(before), size(after));
            return Ok(());
        }
        let [old, new] = [&old, &new].map(|text| text.split('\n').collect::<Vec<_>>());
        for (from, to) in self.unequal(&old, &new) {
            let place = format!("line {}", to.or(from).unwrap_or_default() + 1);
            self.add(
                &place,
                from.map(|at| quoted(old[at])),
                to.map(|at| quoted(new[at])),
            );
        }
        Ok(())
    }

    fn values(
        &mut self,
        place: &str,
        before: Option<&Value>,
        after: Option<&Value>,
    ) -> Result<(), BodyError> {
        match before
            .zip(after)
            .filter(|(before, after)| before.kind() == after.kind())
        {
            Some((before, after)) if before.kind().is_container() => {
                let (old, new) = (Children::of(before)?, Children::of(after)?);
                let pairs = match before.kind() {
                    Kind::Object => by_key(&old.labels, &new.labels),
                    _ => self.unequal(&old.labels, &new.labels),
                };
                for (from, to) in pairs {
                    let (side, at) = to.map_or((&old, from.unwrap_or_default()), |at| (&new, at));
                    let place = match before.kind() {
                        Kind::Object => format!("{place}{}", key_step(&side.labels[at])),
                        _ => format!("{place}[{at}]"),
                    };
                    self.values(
                        &place,
                        from.map(|at| &old.values[at]),
                        to.map(|at| &new.values[at]),
                    )?;
                }
            }
            Some((before, after)) if before.equals(after)? => {}
            _ => self.add(
                place,
                before.map(Value::brief).transpose()?,
                after.map(Value::brief).transpose()?,
            ),
        }
        Ok(())
    }

    /// The indexes of what was changed, removed or added, so that one insertion is one difference.
    fn unequal<T: Ord + std::hash::Hash>(&self, old: &[T], new: &[T]) -> Vec<Pair> {
        let steps = capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(self.deadline));
        let changes = steps
            .iter()
            .filter(|step| !matches!(step, DiffOp::Equal { .. }));
        let pairs = changes.flat_map(|step| {
            let (mut old, mut new) = (step.old_range(), step.new_range());
            std::iter::from_fn(move || {
                Some((old.next(), new.next())).filter(|pair| *pair != (None, None))
            })
        });
        pairs.collect()
    }
}

fn root(body: &Body) -> Option<Value<'static>> {
    let mut root = None;
    body.scan(&JsonPath::root(), |found| {
        found.value.load().map(|value| root = Some(value))
    })
    .ok()?;
    root
}

#[derive(Default)]
struct Children {
    /// What pairs them up: the key, or in an array the text.
    labels: Vec<String>,
    values: Vec<Value<'static>>,
}

impl Children {
    fn of(value: &Value) -> Result<Self, BodyError> {
        let mut children = Self::default();
        value.for_each_child(|key, child| {
            children.labels.push(
                key.map_or_else(|| child.json(), |key| Ok(key.into()))?
                    .into_owned(),
            );
            child.load().map(|child| children.values.push(child))
        })?;
        Ok(children)
    }
}

fn by_key(old: &[String], new: &[String]) -> Vec<Pair> {
    let mut unpaired: HashMap<_, _> = new.iter().zip(0..).collect();
    let last: HashMap<_, _> = old.iter().zip(0..).collect();
    let kept = old.iter().zip(0..).filter(|(key, at)| last[key] == *at);
    let mut pairs: Vec<Pair> = kept
        .map(|(key, at)| (Some(at), unpaired.remove(key)))
        .collect();
    let added: BTreeSet<_> = unpaired.into_values().collect();
    pairs.extend(added.into_iter().map(|at| (None, Some(at))));
    pairs
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.total == 0 {
            return f.write_str("no differences");
        }
        write!(
            f,
            "{} difference{}",
            self.total,
            if self.total == 1 { "" } else { "s" }
        )?;
        if self.total > self.differences.len() as u64 {
            write!(f, "; the first {}", self.differences.len())?;
        }
        for Difference {
            place,
            before,
            after,
        } in &self.differences
        {
            match (before, after) {
                (Some(before), Some(after)) => write!(f, "\n~ {place}: {before} → {after}")?,
                (Some(before), None) => write!(f, "\n- {place}: {before}")?,
                (None, after) => {
                    write!(f, "\n+ {place}: {}", after.as_deref().unwrap_or_default())?
                }
            }
        }
        Ok(())
    }
}
