//! The values at and just outside the limits of a schema, and random ones.
//!
//! Nothing here knows for sure whether a value is valid: the schema's validator decides that.

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::case::Edit;
use super::inputs::Slot;
use super::names::{Address, MARK};
use super::values::{
    MAX_ITEMS, MAX_LENGTH, letters, matching, nearest, number, padded, range, step,
};
use crate::spec::{Shape, Type};

/// The most values of an `enum` that are tried, and of a range of whole numbers.
const MAX_CHOICES: usize = 64;
const MAX_RANGE: f64 = 12.0;

pub(super) const NULL: &str = "is null";
pub(super) const EMPTY: &str = "is empty";
pub(super) const MISSING: &str = "is missing";
pub(super) const NON_ASCII: &str = "has non-ASCII characters";
pub(super) const LEAST: &str = "is at its minimum";
pub(super) const MOST: &str = "is at its maximum";
pub(super) const SHORT: &str = "is short";
pub(super) const LONG: &str = "is long";
const TOO_SMALL: &str = "is below its minimum";
const TOO_LARGE: &str = "is above its maximum";
const WRONG_TYPE: &str = "has the wrong type";
const WRONG_FORMAT: &str = "has the wrong format";

/// Edits, each with its label.
#[derive(Default)]
struct Edges(Vec<(Edit, String)>);

impl Edges {
    fn add(&mut self, edit: Edit, label: impl Into<String>) {
        if self.0.iter().all(|(known, _)| *known != edit) {
            self.0.push((edit, label.into()));
        }
    }

    fn set(&mut self, value: impl Into<Value>, label: impl Into<String>) {
        self.add(Edit::Set(value.into()), label);
    }

    /// A value that is its own label.
    fn exactly(&mut self, value: impl Into<Value>) {
        let value = value.into();
        self.set(value.clone(), format!("is {value}"));
    }
}

pub(super) fn edges(slot: &Slot, random: &mut StdRng) -> Vec<(Edit, String)> {
    let (shape, mut edges) = (&*slot.shape, Edges::default());
    let address = slot.address();
    for example in shape.examples.iter().filter(|_| address.is_none()) {
        if !example.is_object() && !example.is_array() {
            edges.exactly(example.clone());
        }
    }
    match shape.kind {
        _ if !shape.choices.is_empty() => choices(shape, &mut edges),
        Type::Boolean => [true, false].into_iter().for_each(|it| edges.exactly(it)),
        Type::Integer | Type::Number => numbers(shape, &mut edges),
        Type::String => match address {
            Some(address) => addresses(address, shape, &mut edges),
            None => texts(slot, random, &mut edges),
        },
        Type::Array => lists(shape, &mut edges),
        Type::Object => {
            if !slot.is_text {
                edges.set(json!({}), EMPTY);
            }
            edges.add(Edit::UnknownField, "has an unknown field");
        }
        Type::Any if shape.variants.is_empty() => {
            edges.set(format!("{MARK}é日本"), NON_ASCII);
            edges.set("", EMPTY);
            edges.exactly(0);
        }
        Type::Any | Type::Null => {}
    }
    match (shape.kind, slot.is_text) {
        (Type::Boolean | Type::Integer | Type::Number, _) | (Type::Array | Type::Object, false) => {
            edges.set(MARK, WRONG_TYPE);
        }
        (Type::String, false) => edges.set(-7, WRONG_TYPE),
        _ => {}
    }
    if !slot.is_text {
        let other = if shape.kind == Type::Array {
            json!({})
        } else {
            json!([])
        };
        edges.set(other, WRONG_TYPE);
        edges.set(Value::Null, NULL);
    } else if shape.kind != Type::Object {
        edges.set("", EMPTY);
    }
    if slot.required {
        edges.add(Edit::Remove, MISSING);
    }
    edges.0
}

fn choices(shape: &Shape, edges: &mut Edges) {
    for choice in shape.choices.iter().take(MAX_CHOICES) {
        if !choice.is_null() {
            edges.exactly(choice.clone());
        }
    }
    let numbers = shape.choices.iter().filter_map(Value::as_f64);
    let other = numbers.reduce(f64::max).map(|most| number(most + 1.0));
    edges.set(other.unwrap_or(MARK.into()), "is not one of its values");
}

fn numbers(shape: &Shape, edges: &mut Edges) {
    let ((least, most), step) = (range(shape), step(shape));
    let is_inside = |it: f64| least.is_none_or(|l| it >= l) && most.is_none_or(|m| it <= m);
    let sides = [
        (least, -step, LEAST, TOO_SMALL),
        (most, step, MOST, TOO_LARGE),
    ];
    for (limit, outward, at, beyond) in sides {
        if let Some(limit) = limit {
            edges.set(number(limit), at);
            edges.set(number(limit + outward), beyond);
        }
    }
    if let (Some(least), Some(most), Type::Integer) = (least, most, shape.kind) {
        let count = (most - least) / step;
        let inner = if count <= MAX_RANGE {
            (1..count as usize).map(|it| it as f64).collect()
        } else {
            vec![1.0, (count / 2.0).floor(), count - 1.0]
        };
        for steps in inner {
            edges.exactly(number(least + steps * step));
        }
    }
    for small in [0, 1, -1]
        .into_iter()
        .filter(|it| is_inside(f64::from(*it)))
    {
        edges.exactly(small);
    }
    let (int32, int64) = (i64::from(i32::MAX), i64::MAX);
    let large: Vec<Value> = match (shape.kind, shape.format.as_str()) {
        (Type::Number, _) => vec![1e300.into(), (-1e300).into(), 0.5.into()],
        (_, "int32") => vec![int32.into(), (-int32 - 1).into(), (int32 + 1).into()],
        _ => vec![
            (int32 + 1).into(),
            int64.into(),
            (-int64 - 1).into(),
            (int64.unsigned_abs() + 1).into(),
        ],
    };
    for value in large {
        if value.as_f64().is_some_and(is_inside) {
            edges.exactly(value);
        }
    }
    let usual = nearest(shape, 1.0).as_f64().unwrap_or_default();
    if shape.kind == Type::Integer {
        edges.set(usual + 0.5, "is a fraction");
    }
    if shape.multiple_of.is_some() {
        let between = if step > 1.0 { 1.0 } else { step / 2.0 };
        edges.set(number(usual + between), "is not a multiple of its step");
    }
}

/// Only the parts of an address that do not decide whom it reaches are varied.
fn addresses(address: Address, shape: &Shape, edges: &mut Edges) {
    let usual = address.harmless();
    let vary = |added: &str| usual.replace(MARK, &format!("{MARK}{added}"));
    if usual.contains(MARK) {
        edges.set(vary("é"), NON_ASCII);
        let room = |length: usize| "a".repeat(length.saturating_sub(usual.len()));
        match shape.max_size.filter(|most| *most < MAX_LENGTH) {
            Some(most) => {
                edges.set(vary(&room(most)), MOST);
                edges.set(vary(&room(most + 1)), TOO_LARGE);
            }
            None => edges.set(vary(&room(300)), LONG),
        }
    }
    if address == Address::Email {
        edges.set(vary("+a.B"), "has a plus sign");
    }
    edges.set(format!("not {MARK}"), WRONG_FORMAT);
    edges.set("", EMPTY);
}

fn texts(slot: &Slot, random: &mut StdRng, edges: &mut Edges) {
    let shape = &*slot.shape;
    let (least, most) = (shape.min_size, shape.max_size.filter(|it| *it < MAX_LENGTH));
    edges.set("", EMPTY);
    let (valid, invalid): (&[&str], &[&str]) = match shape.format.as_str() {
        "date" => (&["2024-02-29", "0001-01-01", "9999-12-31"], &["2023-02-30"]),
        "date-time" => (
            &[
                "2024-02-29T23:59:59.123456+05:30",
                "0001-01-01T00:00:00Z",
                "9999-12-31T23:59:59Z",
            ],
            &["2023-02-30T25:00:00Z"],
        ),
        "time" => (&["00:00:00Z", "23:59:59+05:30"], &["25:61:00Z"]),
        "uuid" => (&["00000000-0000-0000-0000-000000000000"], &[]),
        "duration" | "byte" => (&["P0D"][..usize::from(shape.format == "duration")], &[]),
        _ => return free_texts(slot, (least, most), random, edges),
    };
    valid.iter().for_each(|text| edges.exactly(*text));
    for text in invalid.iter().chain([&&*format!("{MARK}!")]) {
        edges.set(*text, WRONG_FORMAT);
    }
}

fn free_texts(
    slot: &Slot,
    (least, most): (usize, Option<usize>),
    random: &mut StdRng,
    edges: &mut Edges,
) {
    let shape = &*slot.shape;
    let mut of_length = |length: usize| match matching(shape, length, random) {
        Some(text) => text,
        None if length < MARK.len() => letters(length, random),
        None => padded(MARK, 'a', length),
    };
    let least = least.min(MAX_LENGTH);
    let shortest = of_length(least.max(1));
    if least > 1 {
        edges.set(padded(&shortest, 'a', least - 1), TOO_SMALL);
    }
    edges.set(shortest.clone(), if least > 0 { LEAST } else { SHORT });
    match most {
        Some(most) => {
            let longest = of_length(most);
            let last = longest.chars().next_back().unwrap_or('a');
            edges.set(longest.clone(), MOST);
            edges.set(padded(&longest, last, most + 1), TOO_LARGE);
        }
        None => {
            edges.set(of_length(300), LONG);
            edges.set(of_length(if slot.is_text { 3_000 } else { 12_000 }), LONG);
        }
    }
    if shape.pattern.is_some() {
        let usual = of_length(MARK.len().min(most.unwrap_or(usize::MAX)).max(least));
        let but_last = padded(&usual, 'a', usual.chars().count().saturating_sub(1));
        edges.set(format!("{but_last}!"), "does not match its pattern");
        edges.set(format!("{but_last}é"), NON_ASCII);
        edges.set(format!("~{usual}~"), "does not match its pattern");
        return;
    }
    let room = most.unwrap_or(usize::MAX);
    let fitted = |special: &str| {
        let count = special.chars().count();
        let start = if count + MARK.len() <= room { MARK } else { "" };
        let length = (start.len() + count).max(least).min(room);
        padded(&format!("{start}{special}"), 'a', length)
    };
    edges.set(fitted("é日本😀"), NON_ASCII);
    edges.set(fitted("'\"<&>\\%/;{{a}} ?#+=*,.["), "has punctuation");
    edges.set(fitted("\n\t\0"), "has control characters");
    edges.set(fitted(" Two Words"), "has spaces and capitals");
    edges.set(padded("", ' ', least.max(1)), "is blank");
    edges.set(padded("", '0', least.max(1)), "is only digits");
    if let Some(most) = most {
        edges.set(
            padded("", 'é', most),
            "is at its maximum in non-ASCII characters",
        );
    }
}

fn lists(shape: &Shape, edges: &mut Edges) {
    let (least, most) = (shape.min_size, shape.max_size);
    edges.add(Edit::Items(0), EMPTY);
    if least > 1 {
        edges.add(Edit::Items(least - 1), TOO_SMALL);
    }
    match most.filter(|most| *most < MAX_ITEMS) {
        Some(most) => {
            edges.add(Edit::Items(most), MOST);
            edges.add(Edit::Items(most + 1), TOO_LARGE);
        }
        None => edges.add(Edit::Items(least.max(101)), "has many items"),
    }
    if most.is_none_or(|most| most >= 2) {
        edges.add(Edit::Items(least.max(2)), "has several items");
        edges.add(Edit::Twins, "has an item twice");
    }
}

/// A value that is likely valid, or `None` for a kind of value that has only its edges.
pub(super) fn random_value(slot: &Slot, random: &mut StdRng) -> Option<Value> {
    let shape = &*slot.shape;
    if !shape.choices.is_empty() {
        return Some(shape.choices[random.random_range(0..shape.choices.len())].clone());
    }
    Some(match shape.kind {
        Type::Boolean => random.random::<bool>().into(),
        Type::Integer | Type::Number => {
            let size = 10f64.powf(random.random_range(0.0..7.0));
            let wanted = match range(shape) {
                (Some(least), Some(most)) if most - least < 1e7 => {
                    least + (most - least) * random.random::<f64>()
                }
                (Some(least), _) => least + size,
                (None, Some(most)) => most - size,
                (None, None) => size * if random.random_ratio(1, 4) { -1.0 } else { 1.0 },
            };
            nearest(shape, wanted)
        }
        Type::String if slot.address().is_some() => return None,
        Type::String if shape.format == "date" || shape.format == "date-time" => {
            let second = random.random_range(-2_000_000_000..4_000_000_000);
            let moment = jiff::Timestamp::from_second(second).ok()?.to_string();
            moment[..if shape.format == "date" { 10 } else { 20 }].into()
        }
        Type::String if shape.format.is_empty() => {
            let least = shape.min_size.min(MAX_LENGTH);
            let most = shape
                .max_size
                .unwrap_or(usize::MAX)
                .clamp(least, least + 80);
            let length = random.random_range(least..=most);
            let alphabets = [
                "abcxyzABCXYZ0189",
                "ab01 -_.:,@!$()|~^`]",
                "aßİñЖשع中\u{301}𝔘",
            ];
            let alphabet: Vec<char> = alphabets[random.random_range(0..3)].chars().collect();
            let text = matching(shape, length, random).unwrap_or_else(|| {
                let pick = |_| alphabet[random.random_range(0..alphabet.len())];
                (0..length).map(pick).collect()
            });
            text.into()
        }
        _ => return None,
    })
}
