//! The shape of a JSON body in a few hundred characters.

use std::collections::BTreeSet;

use super::{Cursor, Kind};
use crate::body::path::is_plain_name;
use crate::body::{Body, BodyError};

/// How many items of each array are looked at. The others are only counted.
const SAMPLED_ITEMS: u64 = 100;
/// How many keys of an object are named.
const NAMED_KEYS: usize = 60;
/// Longer keys are not named.
const KEY_SIZE: u64 = 100;
/// How many levels are looked at.
const DEPTH: usize = 12;
/// How many keys are named in all.
const ALL_KEYS: usize = 5_000;

/// What the values at one place have in common.
#[derive(Default)]
struct Shape {
    kinds: BTreeSet<Kind>,
    values: u64,
    objects: u64,
    fields: Vec<(String, Shape)>,
    most_keys: u64,
    unnamed_keys: bool,
    lengths: Option<(u64, u64)>,
    items: Option<Box<Shape>>,
}

impl Body {
    /// The keys, types and array lengths of a JSON body, in at most `max_len` bytes, as in
    /// `{items: [250 × {id: number, note?: string|null}], next: string}`. It holds no values.
    ///
    /// The first 100 items of an array stand for all of them, and what does not fit is left out
    /// from the deepest level up. `None` if the body does not start like an array or an object.
    pub fn outline(&self, max_len: usize) -> Result<Option<String>, BodyError> {
        let mut cursor = Cursor::of_body(self.utf8()?);
        if !cursor.kind().is_ok_and(Kind::is_container) {
            return Ok(None);
        }
        let (mut shape, mut keys_left) = (Shape::default(), ALL_KEYS);
        shape.add(&mut cursor, DEPTH, &mut keys_left)?;
        cursor.finish()?;
        let shallower = (2..=DEPTH).rev().flat_map(|d| [(d, NAMED_KEYS), (d, 20)]);
        let narrower = (0..=NAMED_KEYS).rev().map(|keys| (1, keys));
        let mut outlines = shallower.chain(narrower).map(|(d, k)| shape.text(d, k));
        Ok(outlines.find(|outline| outline.len() <= max_len))
    }
}

impl Shape {
    fn add(
        &mut self,
        cursor: &mut Cursor,
        depth: usize,
        keys_left: &mut usize,
    ) -> Result<(), BodyError> {
        let kind = cursor.kind()?;
        self.kinds.insert(kind);
        self.values += 1;
        if !kind.is_container() {
            return cursor.skip().map(drop);
        }
        let count = cursor.children(|cursor, index, key| {
            let child = match key.map(|key| cursor.value(key)) {
                None if depth == 0 || index >= SAMPLED_ITEMS => None,
                None => Some(&mut **self.items.get_or_insert_default()),
                Some(key) if depth == 0 || index >= NAMED_KEYS as u64 || key.size() > KEY_SIZE => {
                    None
                }
                Some(key) => self.field(&key.text()?, keys_left),
            };
            match child {
                Some(child) => child.add(cursor, depth - 1, keys_left),
                None => {
                    self.unnamed_keys |= key.is_some();
                    cursor.skip().map(drop)
                }
            }
        })?;
        if kind == Kind::Object {
            self.objects += 1;
            self.most_keys = self.most_keys.max(count);
        } else {
            let (least, most) = self.lengths.unwrap_or((count, count));
            self.lengths = Some((least.min(count), most.max(count)));
        }
        Ok(())
    }

    fn field(&mut self, key: &str, keys_left: &mut usize) -> Option<&mut Shape> {
        let index = self.fields.iter().position(|(own, _)| own == key);
        let index = index.unwrap_or(self.fields.len());
        if index == self.fields.len() && index < NAMED_KEYS {
            *keys_left = keys_left.checked_sub(1)?;
            self.fields.push((key.to_owned(), Shape::default()));
        }
        self.fields.get_mut(index).map(|(_, shape)| shape)
    }

    /// With `depth` levels of objects spelled out, and `keys` keys of each.
    fn text(&self, depth: usize, keys: usize) -> String {
        let kinds = self.kinds.iter().map(|kind| match kind {
            Kind::Object => self.object_text(depth, keys),
            Kind::Array => self.array_text(depth, keys),
            other => other.name().to_owned(),
        });
        kinds.collect::<Vec<_>>().join("|")
    }

    fn array_text(&self, depth: usize, keys: usize) -> String {
        let length = match self.lengths.unwrap_or_default() {
            (_, 0) => return "[]".to_owned(),
            (least, most) if least == most => most.to_string(),
            (least, most) => format!("{least}..{most}"),
        };
        let items = self.items.as_ref().map(|items| items.text(depth, keys));
        format!("[{length} × {}]", items.as_deref().unwrap_or("…"))
    }

    fn object_text(&self, depth: usize, keys: usize) -> String {
        let shown = self.fields.iter().take(if depth == 0 { 0 } else { keys });
        let mut parts: Vec<_> = shown
            .map(|(key, shape)| {
                let optional = if shape.values < self.objects { "?" } else { "" };
                let shape = shape.text(depth - 1, keys);
                if is_plain_name(key) {
                    format!("{key}{optional}: {shape}")
                } else {
                    format!("{}{optional}: {shape}", serde_json::Value::from(&**key))
                }
            })
            .collect();
        if self.unnamed_keys || parts.len() < self.fields.len() {
            let all = self.most_keys.max(self.fields.len() as u64);
            parts.push(format!("… {all} key{}", if all == 1 { "" } else { "s" }));
        }
        format!("{{{}}}", parts.join(", "))
    }
}
