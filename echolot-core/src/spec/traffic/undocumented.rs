//! The fields that a response has and its documented schema lacks.

use serde_json::Value;

use crate::spec::files::Files;
use crate::spec::text::Node;

/// With one of these, a schema says already what holds beside its own `properties`.
const OPEN: [&str; 6] = [
    "unevaluatedProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "additionalProperties",
    "patternProperties",
];

/// A property that the schema `owner` does not have.
pub(super) struct Field<'a, 'b> {
    pub owner: Node<'a>,
    pub name: &'b str,
    pub schema: &'b Value,
    /// Such as `items[].note`.
    pub path: String,
}

/// The properties of `inferred` that `schema` does not have.
pub(super) fn fields<'a, 'b>(
    files: &'a Files,
    schema: Node<'a>,
    inferred: &'b Value,
    above: &str,
) -> Vec<Field<'a, 'b>> {
    let Some(schema) = files.follow(schema) else {
        return Vec::new();
    };
    if let (Some(items), Some(inferred)) = (schema.get("items"), inferred.get("items")) {
        return fields(files, items, inferred, &format!("{above}[]"));
    }
    let Some((documented, found)) = schema
        .get("properties")
        .zip(inferred["properties"].as_object())
    else {
        return Vec::new();
    };
    let takes_more = OPEN.iter().all(|key| schema.get(key).is_none());
    let dot = if above.is_empty() { "" } else { "." };
    let lacking = found.iter().flat_map(|(key, inferred)| {
        let path = format!("{above}{dot}{key}");
        match documented.get(key) {
            Some(schema) => fields(files, schema, inferred, &path),
            None => Vec::from_iter(takes_more.then_some(Field {
                owner: schema,
                name: key,
                schema: inferred,
                path,
            })),
        }
    });
    lacking.collect()
}
