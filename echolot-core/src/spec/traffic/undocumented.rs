//! The fields that a response has and its documented schema lacks.

use serde_json::Value;

use crate::spec::files::Files;
use crate::spec::text::Node;

/// With one of these, a schema may describe more than its own `properties`.
const OPEN: [&str; 5] = [
    "allOf",
    "anyOf",
    "oneOf",
    "additionalProperties",
    "patternProperties",
];

/// The paths of the properties of `inferred` that `schema` does not have, such as `items[].note`.
pub(super) fn fields(
    files: &Files,
    schema: Node<'_>,
    inferred: &Value,
    above: &str,
) -> Vec<String> {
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
    let is_open = OPEN
        .iter()
        .any(|key| schema.get(key).is_some_and(|it| it.text() != "false"));
    let dot = if above.is_empty() { "" } else { "." };
    let lacking = found.iter().flat_map(|(key, inferred)| {
        let path = format!("{above}{dot}{key}");
        match documented.get(key) {
            Some(schema) => fields(files, schema, inferred, &path),
            None => Vec::from_iter((!is_open).then_some(path)),
        }
    });
    lacking.collect()
}
