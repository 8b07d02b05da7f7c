//! Schemas that every provider accepts, in as few tokens as possible.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// Keywords that cost tokens on every turn and tell a model nothing it needs.
const NOISE: [&str; 6] = ["$schema", "$defs", "$ref", "title", "format", "default"];

/// The schema of `T`, with its parts inlined.
pub(super) fn derive<T: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// Gives `schema` an object at its root, with no unions or references there.
pub(super) fn portable(mut schema: Value) -> Value {
    tidy(&mut schema);
    let mut root = json!({ "type": "object", "properties": {} });
    for key in ["properties", "required", "additionalProperties"] {
        if let Some(value) = schema.get_mut(key) {
            root[key] = value.take();
        }
    }
    if ["oneOf", "anyOf", "allOf"]
        .iter()
        .any(|union| schema.get(union).is_some())
    {
        root["additionalProperties"] = Value::Bool(true);
    }
    root
}

/// `schema` as a model is told it. A property with `"brief": true` keeps only its type and its
/// description, which then has to say what it takes. Arguments are still checked against all of it.
pub(super) fn briefly(mut schema: Value) -> Value {
    let properties = schema["properties"].as_object_mut().into_iter().flatten();
    for (_, property) in properties.filter(|(_, it)| it["brief"] == true) {
        let mut brief = json!({"type": property["type"], "description": property["description"]});
        if let Some(items) = property.get("items") {
            brief["items"] = json!({"type": items["type"]});
        }
        *property = brief;
    }
    schema
}

fn tidy(schema: &mut Value) {
    let Value::Object(map) = schema else {
        *schema = json!({});
        return;
    };
    for union in ["anyOf", "oneOf"] {
        simplify_union(map, union);
    }
    map.retain(|key, value| match key.as_str() {
        "additionalProperties" | "unevaluatedProperties" => *value != false,
        "description" => *value != "",
        "minimum" => *value != 0,
        "maximum" => *value != u8::MAX && *value != u16::MAX,
        key => !NOISE.contains(&key),
    });
    if let Some(Value::Array(values)) = map.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(kind) = map.get_mut("type")
        && let Value::Array(kinds) = kind
    {
        kinds.retain(|kind| kind != "null");
        if let [only] = kinds.as_mut_slice() {
            *kind = only.take();
        }
    }
    if let Some(Value::String(text)) = map.get_mut("description") {
        *text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    if let Some(Value::Object(properties)) = map.get_mut("properties") {
        properties.values_mut().for_each(tidy);
    }
    if let Some(values @ Value::Object(_)) = map.get_mut("additionalProperties") {
        tidy(values);
    }
    if map.get("type").is_some_and(|kind| kind == "array") {
        let items = map.entry("items").or_insert(Value::Null);
        tidy(items);
        // The doc comment of the item's type, which is written for programmers.
        items
            .as_object_mut()
            .map(|items| items.shift_remove("description"));
    }
}

/// Turns "this or null" into "this", and a choice of constants into an `enum`.
fn simplify_union(map: &mut Map<String, Value>, key: &str) {
    let Some(Value::Array(mut choices)) = map.shift_remove(key) else {
        return;
    };
    choices.retain(|choice| choice["type"] != "null" && choice.get("const") != Some(&Value::Null));
    choices.iter_mut().for_each(tidy);
    let constants: Option<Vec<Vec<Value>>> = choices
        .iter()
        .map(|choice| match choice.get("const") {
            Some(value) => Some(vec![value.clone()]),
            None => choice["enum"].as_array().cloned(),
        })
        .collect();
    match (
        choices.as_mut_slice(),
        constants.map(|lists| lists.concat()),
    ) {
        (_, Some(values)) if values.iter().all(Value::is_string) => {
            map.insert("type".into(), "string".into());
            map.insert("enum".into(), values.into());
        }
        ([Value::Object(only)], _) => {
            // The field's own description says more than its type's.
            only.retain(|key, _| !map.contains_key(key));
            map.append(only);
        }
        _ => {
            map.insert("anyOf".into(), choices.into());
        }
    }
}
