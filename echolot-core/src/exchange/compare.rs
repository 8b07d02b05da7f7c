//! What differs between two responses.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::{Headers, Response};
use crate::body::{Body, BodyError, JsonPath, Kind, Value, key_step, quoted};
use crate::masks::has_mask;

/// Headers that differ between any two responses, or only because the bodies do.
const IGNORED_HEADERS: [&str; 4] = ["date", "age", "expires", "content-length"];
/// The keys by which the items of two lists are paired, the first that tells them all apart.
const ID_KEYS: [&str; 9] = [
    "id", "_id", "uuid", "uid", "key", "slug", "isbn", "sku", "name",
];
/// How many masked places a comparison names.
const MAX_MASKED_PLACES: usize = 10;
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
    /// The first places where both responses show the same mask. What is under it may differ.
    pub masked: Vec<String>,
    /// How many of those there are in all.
    pub masked_total: u64,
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
/// count. Items of a list that have an id are paired and named by it. Other text is compared by line. Each body may have up to 50 MB. Masked values
/// cannot be compared, and are listed as such.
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

    /// Notes that both responses have `text` at `place`.
    fn same(&mut self, text: &str, place: impl FnOnce() -> String) {
        if has_mask(text) {
            self.found.masked_total += 1;
            if self.found.masked.len() < MAX_MASKED_PLACES {
                self.found.masked.push(place());
            }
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
            if before == after {
                self.same(&before.unwrap_or_default(), || format!("header {name}"));
            } else if !IGNORED_HEADERS.contains(&name.as_str()) {
                self.add(
                    &format!("header {name}"),
                    before.as_deref().map(quoted),
                    after.as_deref().map(quoted),
                );
            }
        }
    }

    fn bodies(&mut self, before: &Body, after: &Body) -> Result<(), BodyError> {
        let is_same = before.utf8()?.bytes()? == after.utf8()?.bytes()?;
        if is_same && !has_mask(&before.text()?) {
            return Ok(());
        }
        if let (Some(before), Some(after)) = (root(before), root(after)) {
            return self.values("$", Some(&before), Some(&after));
        }
        let (old, new) = (before.text()?, after.text()?);
        let is_binary = before.is_binary()? || after.is_binary()?;
        if is_same && is_binary {
            self.same(&old, || "body".to_owned());
            return Ok(());
        } else if !is_same && (is_binary || old == new) {
            let size = |body: &Body| Some(format!("{} bytes", body.len()));
            self.add("body", size(before), size(after));
            return Ok(());
        }
        let [old, new] = [&old, &new].map(|text| text.split('\n').collect::<Vec<_>>());
        for (from, to) in self.pairs(&old, &new) {
            let place = format!("line {}", to.or(from).unwrap_or_default() + 1);
            if let Some((_, to)) = from.zip(to).filter(|(from, to)| old[*from] == new[*to]) {
                self.same(new[to], || place);
                continue;
            }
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
                if before.kind() == Kind::Array
                    && let Some((key, ids)) = shared_ids(&old, &new)
                {
                    return self.items(place, key, &ids, [&old, &new]);
                }
                let pairs = match before.kind() {
                    Kind::Object => by_key(&old.labels, &new.labels),
                    _ => self.pairs(&old.labels, &new.labels),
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
            Some((before, after)) if before.equals(after)? => {
                self.same(&after.json()?, || place.to_owned())
            }
            _ => self.add(
                place,
                before.map(Value::brief).transpose()?,
                after.map(Value::brief).transpose()?,
            ),
        }
        Ok(())
    }

    /// Compares the items that have the same id, wherever they stand.
    fn items(
        &mut self,
        place: &str,
        key: &str,
        ids: &[Vec<String>; 2],
        [old, new]: [&Children; 2],
    ) -> Result<(), BodyError> {
        let pairs = by_key(&ids[0], &ids[1]);
        if !pairs
            .iter()
            .filter_map(|(from, to)| from.and(*to))
            .is_sorted()
        {
            let order = |ids: &[String]| Some(quoted(&ids.join(", ").replace('"', "")));
            self.add(
                &format!("{place}, order by {key}"),
                order(&ids[0]),
                order(&ids[1]),
            );
        }
        for (from, to) in pairs {
            let id = to.map_or_else(|| &ids[0][from.unwrap_or_default()], |at| &ids[1][at]);
            let (before, after) = (from.map(|at| &old.values[at]), to.map(|at| &new.values[at]));
            self.values(&format!("{place}[?@.{key}=={id}]"), before, after)?;
        }
        Ok(())
    }

    /// The indexes of what was changed, removed or added, so that one insertion is one difference,
    /// and of what is the same but holds a mask.
    fn pairs<T: Ord + std::hash::Hash + AsRef<str>>(&self, old: &[T], new: &[T]) -> Vec<Pair> {
        let steps = capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(self.deadline));
        let pairs = steps.iter().flat_map(|step| {
            let (mut from, mut to) = (step.old_range(), step.new_range());
            let is_equal = matches!(step, DiffOp::Equal { .. });
            std::iter::from_fn(move || {
                Some((from.next(), to.next())).filter(|pair| *pair != (None, None))
            })
            .filter(move |(_, to)| !is_equal || to.is_some_and(|at| has_mask(new[at].as_ref())))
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

/// The key that tells the items of each list apart, and its values as JSON. A `name` may be what
/// changed, so it counts only where the lists share most of them.
fn shared_ids(old: &Children, new: &Children) -> Option<(&'static str, [Vec<String>; 2])> {
    let ids = |items: &Children, key: &str| {
        let id_of = |item: &Value| {
            let mut id = None;
            let fields = item.for_each_child(|name, value| {
                if name == Some(key) && matches!(value.kind(), Kind::String | Kind::Number) {
                    id = Some(value.json()?.into_owned());
                }
                Ok::<_, BodyError>(())
            });
            fields
                .ok()
                .and(id)
                .filter(|id| id.len() <= 100 && !has_mask(id))
        };
        let ids: Vec<String> = items.values.iter().map(id_of).collect::<Option<_>>()?;
        (BTreeSet::from_iter(&ids).len() == ids.len()).then_some(ids)
    };
    ID_KEYS.into_iter().find_map(|key| {
        let both = [ids(old, key)?, ids(new, key)?];
        let shared = || {
            by_key(&both[0], &both[1])
                .iter()
                .filter(|(from, to)| from.and(*to).is_some())
                .count()
        };
        (key != "name" || 2 * shared() >= both[0].len().min(both[1].len())).then_some((key, both))
    })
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
        match (self.total, self.masked_total) {
            (0, 0) => f.write_str("no differences")?,
            (0, _) => f.write_str("no differences outside the masks")?,
            (1, _) => f.write_str("1 difference")?,
            (total, _) => write!(f, "{total} differences")?,
        }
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
        for place in &self.masked {
            write!(f, "\n? {place}: masked in both, and may differ")?;
        }
        match self.masked_total - self.masked.len() as u64 {
            0 => Ok(()),
            more => write!(f, "\n? and {more} more masked values"),
        }
    }
}
