//! Bounds how far a schema can lead the validator, which recurses, without moving on in the value.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

const MAX_CHAIN_LENGTH: usize = 64;

/// Keywords whose schemas apply to the same value as the one that holds them.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

pub(super) fn check(root: &Value) -> Result<(), String> {
    let (mut chains, mut objects, mut waiting) = (Chains::default(), Vec::new(), vec![root]);
    while let Some(value) = waiting.pop() {
        waiting.extend(children(value));
        if value.is_object() {
            objects.push(value);
            for name in ["$anchor", "$dynamicAnchor", "$id"] {
                let name = value.get(name).and_then(Value::as_str);
                let name = name.map(|name| (name.trim_start_matches('#'), value));
                chains.named.extend(name);
            }
        }
    }
    if objects
        .iter()
        .all(|it| chains.length(root, it, 0).is_some())
    {
        Ok(())
    } else {
        Err(format!(
            "the schema leads through more than {MAX_CHAIN_LENGTH} `$ref`, `allOf` and the like in a row"
        ))
    }
}

#[derive(Default)]
struct Chains<'a> {
    named: HashMap<&'a str, &'a Value>,
    /// By the address of a schema. One that is being measured has 0, which ends a circle.
    lengths: HashMap<*const Value, usize>,
}

impl<'a> Chains<'a> {
    /// The longest chain from `schema`, unless it is too long after the steps `before` it.
    fn length(&mut self, root: &'a Value, schema: &'a Value, before: usize) -> Option<usize> {
        if let Some(&length) = self.lengths.get(&std::ptr::from_ref(schema)) {
            return (before + length <= MAX_CHAIN_LENGTH).then_some(length);
        } else if before > MAX_CHAIN_LENGTH {
            return None;
        }
        self.lengths.insert(schema, 0);
        let mut next = Vec::new();
        for (key, value) in schema.as_object().into_iter().flatten() {
            match (&**key, value) {
                ("$ref" | "$dynamicRef", Value::String(to)) => next.extend(self.target(root, to)),
                ("dependentSchemas" | "dependencies", _) => next.extend(children(value)),
                (key, Value::Array(items)) if IN_PLACE.contains(&key) => next.extend(items),
                (key, _) if IN_PLACE.contains(&key) => next.push(value),
                _ => {}
            }
        }
        let mut length = 0;
        for schema in next {
            length = length.max(1 + self.length(root, schema, before + 1)?);
        }
        self.lengths.insert(schema, length);
        Some(length)
    }

    fn target(&self, root: &'a Value, reference: &str) -> Option<&'a Value> {
        let reference = percent_decode_str(reference).decode_utf8_lossy();
        let (document, place) = reference.split_once('#').unwrap_or((&reference, ""));
        let named = |name: &str| self.named.get(name).copied();
        let inside = named(document).unwrap_or(root).pointer(place);
        inside.or_else(|| named(place))
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|it| it.values());
    fields.chain(value.as_array().into_iter().flatten())
}
