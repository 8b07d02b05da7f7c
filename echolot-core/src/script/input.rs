//! The values that a script is given.
//!
//! Each round of a loop may get the same large value, and read one item of it. Parsing it each
//! time would make the loop quadratic, so `js/parts.js` then asks for only the parts that are read.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::value::RawValue;

use crate::lock;

/// A smaller list or object is parsed whole.
const MIN_PARTED_BYTES: usize = 4 << 10;

/// How many scripts parse a value whole, before it counts as one that is given again and again.
const MAX_WHOLE_USES: usize = 2;

/// A global of a script.
#[derive(Clone)]
pub(crate) struct Input {
    pub name: String,
    pub json: Arc<str>,
    /// Shared by all scripts that get this `json`.
    pub parts: Option<Arc<Parts>>,
}

/// Where the children lie of the lists and objects of one JSON text, as far as they were read.
#[derive(Default)]
pub(crate) struct Parts {
    uses: AtomicUsize,
    by_start: Mutex<HashMap<usize, Children>>,
}

enum Children {
    Items(Vec<Range<usize>>),
    Fields(HashMap<String, Range<usize>>),
}

impl Input {
    /// What a script gets in place of the JSON, if that is given again and again. `number` is this
    /// input's place among the script's.
    pub fn reference(&self, number: usize) -> Option<String> {
        let uses = self.parts.as_ref()?.uses.fetch_add(1, Ordering::Relaxed);
        (uses >= MAX_WHOLE_USES).then(|| self.text_at(number, 0..self.json.len()))
    }

    /// The JSON at `place`, or for a large list or object a reference such as `@0 5 90000 [`.
    fn text_at(&self, number: usize, place: Range<usize>) -> String {
        let json = &self.json[place.clone()];
        if json.len() >= MIN_PARTED_BYTES && json.starts_with(['[', '{']) {
            format!("@{number} {} {} {}", place.start, place.end, &json[..1])
        } else {
            json.to_owned()
        }
    }

    /// The child `key` of the list or object at `place`, as JSON or a reference, or an empty text if
    /// there is none. It gives nothing if only the whole value can tell.
    pub fn child(&self, number: usize, place: Range<usize>, key: &str) -> Option<String> {
        let mut known = lock(&self.parts.as_ref()?.by_start);
        if let Entry::Vacant(entry) = known.entry(place.start) {
            entry.insert(self.children(place.clone())?);
        }
        let child = match known.get(&place.start)? {
            Children::Items(items) if key == "length" => return Some(items.len().to_string()),
            Children::Items(items) => {
                let index = key.parse().ok().filter(|it: &usize| it.to_string() == key);
                index.and_then(|index| items.get(index))
            }
            Children::Fields(fields) => fields.get(key),
        };
        Some(child.map_or_else(String::new, |child| self.text_at(number, child.clone())))
    }

    fn children(&self, place: Range<usize>) -> Option<Children> {
        let json = self.json.get(place)?;
        let place_of = |child: &RawValue| {
            let start = child.get().as_ptr().addr() - self.json.as_ptr().addr();
            start..start + child.get().len()
        };
        Some(if json.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            Children::Items(items.into_iter().map(place_of).collect())
        } else {
            let fields: HashMap<String, &RawValue> = serde_json::from_str(json).ok()?;
            let places = fields.into_iter().map(|(key, it)| (key, place_of(it)));
            Children::Fields(places.collect())
        })
    }
}
