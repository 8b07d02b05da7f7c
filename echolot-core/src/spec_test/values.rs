//! Makes the value that a case stands for.

use std::collections::HashMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value};

use super::case::{Case, Edit, Step};
use super::names::{Address, MARK, has_word, referred_noun};
use crate::spec::words::words;
use crate::spec::{Shape, Type};

/// The most characters of a string, and items of a list, that are made.
pub(super) const MAX_LENGTH: usize = 70_000;
pub(super) const MAX_ITEMS: usize = 1_001;
/// The most values of one input.
const MAX_VALUES: usize = 20_000;
/// Numbers from here on are taken to be the id of nothing.
pub(super) const UNUSED_IDS: i64 = 1_000_000_000;
/// The name of the one entry that is made for a map.
pub(super) const MAP_KEY: &str = "echolot";

type Edits<'a> = Vec<(&'a [Step], &'a Edit)>;

pub(super) struct Maker<'a> {
    random: StdRng,
    /// The word that replaces [`MARK`].
    pub mark: String,
    uses_examples: bool,
    /// Whether the request may change data, so that an id must be a known one or that of nothing.
    is_unsafe: bool,
    /// Real ids, by the name of the field that takes them.
    references: &'a HashMap<String, Value>,
    /// The position in the enclosing list, which makes its items differ.
    position: usize,
    made: usize,
}

impl<'a> Maker<'a> {
    pub fn new(seed: u64, is_unsafe: bool, references: &'a HashMap<String, Value>) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        Self {
            mark: format!("echolot{}", letters(5, &mut random)),
            random,
            uses_examples: false,
            is_unsafe,
            references,
            position: 0,
            made: 0,
        }
    }

    /// The smallest valid value of `root`, with the changes of `case`.
    pub fn input(&mut self, root: &Shape, case: &Case) -> Value {
        self.uses_examples = case.uses_examples;
        let edits = case.changes.iter().map(|it| (&it.path[..], &it.edit));
        let mut input = self
            .value(root, "", None, edits.collect())
            .unwrap_or_default();
        put_mark(&mut input, &self.mark);
        input
    }

    /// `start` is what an edit further up has put here. `None` leaves the value out.
    fn value(
        &mut self,
        shape: &Shape,
        name: &str,
        start: Option<Value>,
        mut edits: Edits<'_>,
    ) -> Option<Value> {
        self.made += 1;
        // An edit of the whole value replaces the edits before it.
        let last = edits.iter().rposition(|(path, _)| path.is_empty());
        let own = last.and_then(|last| edits.drain(..=last).next_back());
        let own = own.map(|(_, edit)| edit);
        let start = match own {
            Some(Edit::Remove) if edits.is_empty() => return None,
            Some(Edit::Set(value)) => Some(value.clone()),
            Some(_) => None,
            None => start,
        };
        if start.is_some() && edits.is_empty() {
            return start;
        }
        if !shape.variants.is_empty() {
            let chosen = edits.iter().rev().find_map(|(path, _)| match path[0] {
                Step::Variant(index) => Some(index),
                _ => None,
            });
            let index = chosen.unwrap_or(0);
            let edits = below(&edits, &Step::Variant(index));
            return self.value(&shape.variants[index], name, start, edits);
        }
        let is_plain = !self.is_unsafe && self.uses_examples && edits.is_empty();
        let is_whole =
            |it: &&Value| (it.is_object() || it.is_array()) && !it.to_string().contains("://");
        let example = shape.examples.first().filter(is_whole);
        if let Some(example) =
            example.filter(|_| is_plain && own.is_none_or(|it| *it == Edit::Typical))
        {
            return Some(example.clone());
        }
        Some(match shape.kind {
            Type::Object => self.object(shape, start, own, &edits),
            Type::Array => self.array(shape, name, start, own, &edits),
            _ => self.scalar(shape, name),
        })
    }

    fn object(
        &mut self,
        shape: &Shape,
        start: Option<Value>,
        own: Option<&Edit>,
        edits: &Edits<'_>,
    ) -> Value {
        let mut start = start.and_then(|it| serde_json::from_value::<Map<_, _>>(it).ok());
        let required = shape.fields.iter().filter(|field| field.required).count();
        let mut lacking = shape.min_size.saturating_sub(required);
        let mut fields = Map::new();
        let listed = (shape.fields.iter()).map(|it| (it.name.as_str(), it.required, &it.shape));
        let entry = shape.other_fields.iter().map(|it| (MAP_KEY, false, it));
        for (name, required, field) in listed.chain(entry) {
            let edits = below(edits, &Step::Field(name.to_owned()));
            let given = start.as_mut().and_then(|it| it.shift_remove(name));
            let is_needed = required || lacking > 0;
            if is_needed || given.is_some() || !edits.is_empty() {
                lacking = lacking.saturating_sub(usize::from(!required));
                let value = self.value(field, name, given, edits);
                fields.extend(value.map(|value| (name.to_owned(), value)));
            }
        }
        fields.extend(start.unwrap_or_default());
        if own == Some(&Edit::UnknownField) {
            fields.insert("echolot_unknown".to_owned(), MARK.into());
        }
        fields.into()
    }

    fn array(
        &mut self,
        shape: &Shape,
        name: &str,
        start: Option<Value>,
        own: Option<&Edit>,
        edits: &Edits<'_>,
    ) -> Value {
        let mut start = start.and_then(|it| serde_json::from_value::<Vec<Value>>(it).ok());
        let usual = shape.min_size.max(shape.prefix_items.len()).max(1);
        let count = match own {
            Some(Edit::Items(count)) => *count,
            Some(Edit::Twins) => usual.max(2),
            _ => usual.min(shape.max_size.unwrap_or(usize::MAX)),
        };
        let (outer, mut items) = (self.position, Vec::new());
        for position in 0..count.min(MAX_ITEMS) {
            let item = shape.prefix_items.get(position).or(shape.items.as_ref());
            let Some(item) = item.filter(|_| self.made < MAX_VALUES) else {
                break;
            };
            self.position = outer + position;
            let (given, edits) = match position {
                0 => (
                    start.as_mut().and_then(|it| it.drain(..).next()),
                    below(edits, &Step::Item),
                ),
                _ => (None, Vec::new()),
            };
            items.extend(self.value(item, name, given, edits));
        }
        self.position = outer;
        if let (Some(Edit::Twins), [first, second, ..]) = (own, &mut items[..]) {
            second.clone_from(first);
        }
        items.into()
    }

    fn scalar(&mut self, shape: &Shape, name: &str) -> Value {
        let is_id = referred_noun(name).is_some();
        let known = self.references.get(name).filter(|_| self.position == 0);
        if let Some(known) = known.and_then(|known| converted(shape, known)) {
            return known;
        }
        let address = Address::of(&shape.format, name).filter(|_| shape.kind == Type::String);
        // An example may be the id of something real, or the address of somebody.
        let is_risky = address.is_some() || self.is_unsafe && is_id;
        let example = shape.examples.first().filter(|_| self.position == 0);
        if let Some(example) = example.filter(|_| self.uses_examples && !is_risky) {
            return example.clone();
        }
        let choices: Vec<&Value> = shape.choices.iter().filter(|it| !it.is_null()).collect();
        if !choices.is_empty() {
            return choices[self.position % choices.len()].clone();
        }
        match shape.kind {
            Type::Null => Value::Null,
            Type::Boolean => (self.position % 2 == 1).into(),
            Type::Integer | Type::Number if self.is_unsafe && is_id => {
                let unused = self.random.random_range(UNUSED_IDS..2 * UNUSED_IDS);
                nearest(shape, unused as f64)
            }
            Type::Integer | Type::Number => {
                let is_size = has_word(name, &["limit", "size", "per", "max", "top"]);
                let is_start = has_word(name, &["offset", "skip"]);
                let usual = if is_size { 10 } else { usize::from(!is_start) };
                let first = nearest(shape, usual as f64).as_f64().unwrap_or_default();
                let distance = self.position as f64 * step(shape);
                let has_room = range(shape).1.is_none_or(|most| first + distance <= most);
                nearest(shape, first + if has_room { distance } else { -distance })
            }
            _ => self.text(shape, name, address).into(),
        }
    }

    fn text(&mut self, shape: &Shape, name: &str, address: Option<Address>) -> String {
        let (least, most) = (shape.min_size, shape.max_size.unwrap_or(usize::MAX));
        let fits = |text: &String| (least..=most).contains(&text.chars().count());
        if let Some(address) = address {
            let text = address.harmless();
            let short = text.replace(MARK, "a").replace("echolot.", "a.");
            let candidates = [text, short.clone()].into_iter().filter(fits);
            let mut candidates = candidates.filter(|text| matches_pattern(shape, text));
            match (candidates.next(), address) {
                (Some(text), _) => return text,
                (None, Address::Phone) => {}
                // An input that is invalid is better than one that reaches a stranger.
                (None, _) => return short,
            }
        }
        if let Some(text) = self
            .formatted(shape, name)
            .filter(|it| matches_pattern(shape, it))
        {
            return text;
        }
        let length = MARK.len().min(most).max(least).min(MAX_LENGTH);
        let word = if length < MARK.len() || self.position > 0 {
            letters(length, &mut self.random)
        } else {
            padded(MARK, 'a', length)
        };
        if matches_pattern(shape, &word) {
            return word;
        }
        let lengths = [length, least].map(|it| matching(shape, it, &mut self.random));
        lengths.into_iter().flatten().find(fits).unwrap_or(word)
    }

    fn formatted(&mut self, shape: &Shape, name: &str) -> Option<String> {
        let last_word = words(name).pop().unwrap_or_default();
        let day = format!("2030-01-{:02}", 15 + self.position % 10);
        let is_free = shape.format.is_empty() && shape.max_size.is_none() && shape.min_size < 10;
        let format = match last_word.as_str() {
            "at" if is_free => "date-time",
            word @ ("date" | "password" | "uuid" | "color") if is_free => word,
            _ => &shape.format,
        };
        Some(match format {
            "date" => day,
            "date-time" => format!("{day}T10:30:00Z"),
            "time" => "10:30:00Z".to_owned(),
            "duration" => "PT5M".to_owned(),
            "uuid" => {
                let random = uuid::Builder::from_random_bytes(self.random.random());
                random.into_uuid().to_string()
            }
            "password" if shape.max_size.is_none_or(|most| most >= 16) => {
                padded(&format!("{MARK}-9Q!"), 'a', shape.min_size.max(16))
            }
            "color" => "#336699".to_owned(),
            "byte" => "ZWNob2xvdA==".to_owned(),
            "int32" | "int64" | "uint64" | "decimal" => "1".to_owned(),
            "json-pointer" => "/a".to_owned(),
            "relative-json-pointer" => "0".to_owned(),
            _ => return None,
        })
    }
}

/// The edits below `step`.
fn below<'a>(edits: &Edits<'a>, step: &Step) -> Edits<'a> {
    let inner = edits.iter().filter(|(path, _)| path.first() == Some(step));
    inner.map(|(path, edit)| (&path[1..], *edit)).collect()
}

fn put_mark(value: &mut Value, mark: &str) {
    match value {
        Value::String(text) if text.contains(MARK) => *text = text.replace(MARK, mark),
        Value::Array(items) => items.iter_mut().for_each(|it| put_mark(it, mark)),
        Value::Object(fields) => fields.values_mut().for_each(|it| put_mark(it, mark)),
        _ => {}
    }
}

pub(super) fn letters(count: usize, random: &mut StdRng) -> String {
    (0..count).map(|_| random.random_range('a'..='z')).collect()
}

/// `start`, cut or filled up to `length` characters.
pub(super) fn padded(start: &str, filler: char, length: usize) -> String {
    let all = start.chars().chain(std::iter::repeat(filler));
    all.take(length).collect()
}

fn matches_pattern(shape: &Shape, text: &str) -> bool {
    shape
        .pattern
        .as_ref()
        .is_none_or(|(_, regex)| regex.is_match(text))
}

/// Text that the pattern matches, as near to `length` characters as can be found.
pub(super) fn matching(shape: &Shape, length: usize, random: &mut StdRng) -> Option<String> {
    let missing = length.saturating_sub(shape.matching_text(0, random)?.chars().count());
    let stretches = [1, 2, 3].map(|parts| missing / parts);
    let stretches = stretches.into_iter().chain([missing.saturating_sub(3), 0]);
    let texts = stretches.filter_map(|stretch| shape.matching_text(stretch, random));
    texts.min_by_key(|text| text.chars().count().abs_diff(length))
}

/// An id from a response in the type that `shape` has, if it can be one.
pub(super) fn converted(shape: &Shape, value: &Value) -> Option<Value> {
    if !shape.variants.is_empty() {
        return (shape.variants.iter()).find_map(|variant| converted(variant, value));
    }
    let value = match (shape.kind, value) {
        (Type::Integer | Type::Number, Value::String(text)) => Value::Number(text.parse().ok()?),
        (Type::String, Value::Number(number)) => number.to_string().into(),
        (Type::Integer | Type::Number | Type::Any, Value::Number(_))
        | (Type::String | Type::Any, Value::String(_)) => value.clone(),
        _ => return None,
    };
    (shape.choices.is_empty() || shape.choices.contains(&value)).then_some(value)
}

/// The distance between two neighbouring valid numbers, or a small one where there is none.
pub(super) fn step(shape: &Shape) -> f64 {
    match (shape.kind, shape.multiple_of) {
        (Type::Integer, step) => step.filter(|it| *it >= 1.0).unwrap_or(1.0),
        (_, step) => step.unwrap_or(0.001),
    }
}

/// The least and the greatest valid number.
pub(super) fn range(shape: &Shape) -> (Option<f64>, Option<f64>) {
    let step = step(shape);
    let is_stepped = shape.kind == Type::Integer || shape.multiple_of.is_some();
    let inward = |value: f64, is_exclusive: bool, sign: f64| {
        let steps = (sign * value / step * 1e6).round() / 1e6;
        match (is_stepped, is_exclusive) {
            (true, true) => sign * (steps.floor() + 1.0) * step,
            (true, false) => sign * steps.ceil() * step,
            (false, true) => value + sign * step,
            (false, false) => value,
        }
    };
    (
        (shape.minimum).map(|it| inward(it.value, it.is_exclusive, 1.0)),
        (shape.maximum).map(|it| inward(it.value, it.is_exclusive, -1.0)),
    )
}

/// The valid number that is nearest to `wanted`.
pub(super) fn nearest(shape: &Shape, wanted: f64) -> Value {
    let ((least, most), step) = (range(shape), step(shape));
    let stepped = (wanted / step).round() * step;
    number(
        stepped
            .min(most.unwrap_or(f64::MAX))
            .max(least.unwrap_or(f64::MIN)),
    )
}

/// A number without the noise of binary fractions, and whole if it can be.
pub(super) fn number(value: f64) -> Value {
    match format!("{value:.9}").parse::<f64>().unwrap_or(value) {
        whole if whole.fract() == 0.0 && whole.abs() <= i64::MAX as f64 => (whole as i64).into(),
        value => value.into(),
    }
}
