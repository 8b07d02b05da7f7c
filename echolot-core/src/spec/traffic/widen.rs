//! Loosens an inferred schema until further samples fit it.

use serde_json::Value;

use super::infer::{Direction, allow_null, fields_of, format_of, infer, types_of};
use crate::spec::Version;
use crate::spec::text::{Kind, Node};

/// The key that marks a schema as inferred, and so as free to change.
pub(super) const INFERRED: &str = "x-inferred";

/// Changes only what `values` contradict or add, so descriptions and other edits stay.
pub(super) fn widen(schema: &mut Value, values: &[Node<'_>], version: Version) {
    let types = match &schema["type"] {
        Value::Array(all) => all.clone(),
        Value::Null => return,
        one => vec![one.clone()],
    };
    let seen = types_of(values);
    let allows = |name: &str| types.iter().any(|it| it == name);
    let lacking = seen
        .iter()
        .filter(|name| !(allows(name) || **name == "integer" && allows("number")));
    for name in Vec::from_iter(lacking.copied()) {
        match name {
            "number" if allows("integer") => {
                let names = schema["type"].to_string().replace("integer", "number");
                schema["type"] = serde_json::from_str(&names).unwrap_or_default();
            }
            _ => return remove(schema, &["type", "nullable"]),
        }
    }
    let of = |kind| values.iter().copied().filter(move |it| it.kind() == kind);
    if of(Kind::Null).next().is_some() && !allows("null") {
        allow_null(schema, version);
    }
    let format = schema["format"]
        .as_str()
        .filter(|it| ["uuid", "date-time"].contains(it));
    if format.is_some() && of(Kind::String).any(|it| format_of(it.text()) != format) {
        remove(schema, &["format"]);
    }
    if let Some(items) = schema.get_mut("items") {
        widen(
            items,
            &Vec::from_iter(of(Kind::List).flat_map(Node::items)),
            version,
        );
    }
    if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
        let has_it =
            |it: Node<'_>, name: &Value| name.as_str().and_then(|name| it.get(name)).is_some();
        required.retain(|name| of(Kind::Map).all(|it| has_it(it, name)));
        if required.is_empty() {
            remove(schema, &["required"]);
        }
    }
    for (key, values) in fields_of(values) {
        if let Some(known) = schema.get_mut("properties").and_then(|it| it.get_mut(key)) {
            widen(known, &values, version);
        } else if let Some(others) = schema.get_mut("additionalProperties") {
            widen(others, &values, version);
        } else {
            schema["properties"][key] = infer(&values, version, Direction::Request);
        }
    }
}

fn remove(schema: &mut Value, keys: &[&str]) {
    if let Some(fields) = schema.as_object_mut() {
        fields.retain(|name, _| !keys.contains(&name.as_str()));
    }
}
