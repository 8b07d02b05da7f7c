//! Reading a call's arguments. They stay JSON text throughout, so numbers keep their digits.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::ToolError;

/// The arguments of a tool that takes none.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct NoArgs {}

/// A string argument that often holds JSON, such as a request body. Where a model writes the JSON
/// itself in place of a string, this is its text, byte for byte.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(description = "")]
pub struct JsonText(pub String);

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let text = serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned());
        Ok(Self(text))
    }
}

/// An argument that takes any JSON value, kept as it was written.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AnyJson(pub Box<RawValue>);

impl JsonSchema for AnyJson {
    fn schema_name() -> Cow<'static, str> {
        "AnyJson".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({})
    }
}

/// Checks the keys of `arguments` against `schema`, and mends the slips that have one reading:
/// `null` for an absent key, `200` for `"200"`, a list or number wrapped in a string, one entry
/// for a list of them, `{"a": "b"}` for a list of names and values, and `_` for `-` in a key.
pub(super) fn fit(arguments: &str, schema: &Value) -> Result<String, ToolError> {
    let arguments = match arguments.trim() {
        "" | "null" => "{}",
        written => written,
    };
    let raw: &RawValue = serde_json::from_str(arguments).map_err(|error| {
        ToolError::new(format!(
            "the arguments are not valid JSON: {error}; send one JSON object"
        ))
    })?;
    let mut fitted = String::with_capacity(arguments.len());
    fit_value(raw.get(), schema, "", &mut fitted)?;
    Ok(fitted)
}

/// Reads what [`fit`] gave.
pub(super) fn parse<T: DeserializeOwned>(fitted: &str) -> Result<T, ToolError> {
    let mut json = serde_json::Deserializer::from_str(fitted);
    serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let problem = error.inner().to_string();
        // The position would be one in the mended text, which the caller never saw.
        let problem = problem
            .rsplit_once(" at line ")
            .map_or(&*problem, |(what, _)| what);
        ToolError::new(format!("{}: {problem}", named(&error.path().to_string())))
    })
}

fn fit_value(json: &str, schema: &Value, path: &str, out: &mut String) -> Result<(), ToolError> {
    let kind = schema["type"].as_str().unwrap_or_default();
    if matches!(kind, "object" | "array" | "integer" | "number" | "boolean")
        && let Ok(wrapped) = serde_json::from_str::<String>(json)
        && let Ok(inner) = serde_json::from_str::<&RawValue>(&wrapped)
        && !inner.get().starts_with('"')
    {
        return fit_value(inner.get(), schema, path, out);
    }
    match kind {
        "object" if schema["properties"].is_object() => return fit_object(json, schema, path, out),
        "array" => {
            let listed = as_list(json, &schema["items"]);
            let items: Vec<&RawValue> =
                serde_json::from_str(&listed).map_err(|_| wrong_shape(path, schema))?;
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                fit_value(
                    item.get(),
                    &schema["items"],
                    &format!("{path}[{index}]"),
                    out,
                )?;
            }
            out.push(']');
        }
        "string" if !json.starts_with(['"', '{', '[', 'n']) => out.extend(["\"", json, "\""]),
        _ => out.push_str(json),
    }
    Ok(())
}

/// `json` as the list of `items` that it can only be meant as, or else as it is.
fn as_list<'a>(json: &'a str, items: &Value) -> Cow<'a, str> {
    let takes = |key: &str| items["properties"].get(key).is_some();
    let Ok(Entries(entries)) = serde_json::from_str(json) else {
        let is_one = items["type"] == "string" && json.starts_with('"') && json != "\"\"";
        return if is_one {
            format!("[{json}]").into()
        } else {
            json.into()
        };
    };
    let is_pair = takes("name") && takes("value");
    let is_one = !entries.is_empty() && entries.iter().all(|(key, _)| takes(key));
    // `{"name": "Ann"}` is a field called `name`.
    if is_one && (!is_pair || entries.len() > 1) {
        return format!("[{json}]").into();
    } else if !is_pair {
        return json.into();
    }
    let pairs = (entries.iter())
        .map(|(name, value)| format!(r#"{{"name":{},"value":{value}}}"#, Value::from(&**name)));
    format!("[{}]", Vec::from_iter(pairs).join(",")).into()
}

fn fit_object(json: &str, schema: &Value, path: &str, out: &mut String) -> Result<(), ToolError> {
    let Entries(mut entries) = serde_json::from_str(json).map_err(|_| wrong_shape(path, schema))?;
    let properties = &schema["properties"];
    for (key, _) in entries
        .iter_mut()
        .filter(|(key, _)| properties.get(key).is_none())
    {
        let spellings = [key.replace('_', "-"), key.replace('-', "_")];
        if let Some(known) = spellings
            .into_iter()
            .find(|it| properties.get(it).is_some())
        {
            *key = known;
        }
    }
    let inside = |key: &str| match path {
        "" => key.to_owned(),
        _ => format!("{path}.{key}"),
    };
    if schema.get("additionalProperties").is_none()
        && let Some((key, _)) = entries
            .iter()
            .find(|(key, _)| properties.get(key).is_none())
    {
        let (key, valid) = (inside(key), valid_keys(schema));
        return Err(ToolError::new(format!("unknown argument `{key}`; {valid}")));
    }
    entries.retain(|(key, value)| value.get() != "null" || properties[key].get("type").is_none());
    if let Some(key) = required(schema).find(|key| entries.iter().all(|(given, _)| given != key)) {
        let (key, valid) = (inside(key), valid_keys(schema));
        return Err(ToolError::new(format!("missing argument `{key}`; {valid}")));
    }
    out.push('{');
    for (index, (key, value)) in entries.iter().enumerate() {
        out.extend([
            if index == 0 { "" } else { "," },
            &Value::from(&**key).to_string(),
            ":",
        ]);
        fit_value(value.get(), &properties[key], &inside(key), out)?;
    }
    out.push('}');
    Ok(())
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

fn keys(schema: &Value) -> String {
    let keys = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys());
    let marked = keys.map(|key| {
        if required(schema).any(|needed| needed == key) {
            key.clone()
        } else {
            format!("{key}?")
        }
    });
    marked.collect::<Vec<_>>().join(", ")
}

fn valid_keys(schema: &Value) -> String {
    match keys(schema) {
        none if none.is_empty() => "there are none to give".into(),
        keys => format!("the valid keys are {keys}"),
    }
}

fn wrong_shape(path: &str, schema: &Value) -> ToolError {
    let shape = match (schema["type"].as_str(), keys(&schema["items"])) {
        (Some("array"), fields) if fields.is_empty() => "a list".to_owned(),
        (Some("array"), fields) => format!("a list of {{{fields}}}"),
        _ => format!("an object {{{}}}", keys(schema)),
    };
    ToolError::new(format!("{} must be {shape}", named(path)))
}

fn named(path: &str) -> String {
    match path {
        "" | "." => "the arguments".into(),
        _ => format!("argument `{path}`"),
    }
}

/// An object's members in their order, repeated keys included.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
