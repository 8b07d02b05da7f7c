//! From the JSON that a user wrote to protobuf.
//!
//! An error quotes a value whole or not at all, so that a secret in it can be masked.

use bytes::Bytes;
use prost::Message;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, MethodDescriptor};
use serde_json::{Map, Value, json};

use super::SchemaError;
use super::describe::type_name;
use super::schema::unknown;

/// A longer value is not quoted in an error.
const MAX_QUOTED_BYTES: usize = 200;

/// The messages of a call. `text` is one JSON value, an array of them, or one after the other.
pub(crate) fn encode(method: &MethodDescriptor, text: &str) -> Result<Vec<Bytes>, SchemaError> {
    let input = method.input();
    let mut values = parse(text)?;
    let takes_arrays = matches!(
        input.full_name(),
        "google.protobuf.ListValue" | "google.protobuf.Value"
    );
    match &mut values[..] {
        [] if !method.is_client_streaming() => return Ok(vec![Bytes::new()]),
        [Value::Array(items)] if method.is_client_streaming() || !takes_arrays => {
            values = std::mem::take(items);
        }
        _ => {}
    }
    let count = values.len();
    if count != 1 && !method.is_client_streaming() {
        return Err(SchemaError(format!(
            "{} takes one message, not {count}; write one JSON object",
            method.name()
        )));
    }
    let messages = values.iter().enumerate().map(|(index, value)| {
        let place = match count {
            1 => "message".to_owned(),
            _ => format!("message[{index}]"),
        };
        let Ok(message) = DynamicMessage::deserialize(input.clone(), value) else {
            return Err(explain(&input, value, &place));
        };
        Ok(message.encode_to_vec().into())
    });
    messages.collect()
}

/// Fails if `text` is not JSON.
pub(crate) fn check_syntax(text: &str) -> Result<(), SchemaError> {
    parse(text).map(drop)
}

fn parse(text: &str) -> Result<Vec<Value>, SchemaError> {
    let values = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let values: Result<_, _> = values.into_iter().collect();
    values.map_err(|error| SchemaError(format!("the message is not valid JSON: {error}")))
}

/// The types that the `Any` values in `text` name.
pub(crate) fn named_types(text: &str) -> Vec<String> {
    let parsed = text.contains("\"@type\"").then(|| parse(text).ok());
    let (mut waiting, mut names) = (parsed.flatten().unwrap_or_default(), Vec::new());
    while let Some(value) = waiting.pop() {
        match value {
            Value::Array(items) => waiting.extend(items),
            Value::Object(fields) => {
                names.extend(packed_type(&fields).map(str::to_owned));
                waiting.extend(fields.into_values());
            }
            _ => {}
        }
    }
    names
}

fn packed_type(fields: &Map<String, Value>) -> Option<&str> {
    Some(fields.get("@type")?.as_str()?.rsplit_once('/')?.1)
}

fn fits(message: &MessageDescriptor, value: &Value) -> bool {
    DynamicMessage::deserialize(message.clone(), value).is_ok()
}

/// Finds the place where `value` does not fit `message`.
fn explain(message: &MessageDescriptor, value: &Value, place: &str) -> SchemaError {
    let mismatch = || mismatch(&Kind::Message(message.clone()), value, place);
    let Value::Object(fields) = value else {
        return mismatch();
    };
    if message.full_name() == "google.protobuf.Any" {
        return explain_any(message, fields, place).unwrap_or_else(mismatch);
    } else if special_form(message.full_name()).is_some() {
        return mismatch();
    }
    let mut groups = Vec::new();
    for (key, value) in fields {
        let field = message.get_field_by_json_name(key);
        let field = field.or_else(|| message.get_field_by_name(key));
        if !fits(message, &json!({key: value})) {
            return match field {
                Some(field) => explain_field(&field, value, &format!("{place}.{key}")),
                None => {
                    let known = Vec::from_iter(message.fields().map(|it| it.json_name().into()));
                    let problem = format!("{place}: {} has no field", message.full_name());
                    unknown(&problem, key, &known)
                }
            };
        }
        if let Some(group) = field.and_then(|it| it.containing_oneof()) {
            if let Some((_, other)) = groups.iter().find(|(it, _)| *it == group) {
                return SchemaError(format!(
                    "{place}: `{other}` and `{key}` are both of the oneof `{}`; keep one of them",
                    group.name()
                ));
            }
            groups.extend((!value.is_null()).then_some((group, key)));
        }
    }
    mismatch()
}

fn explain_any(
    any: &MessageDescriptor,
    fields: &Map<String, Value>,
    place: &str,
) -> Option<SchemaError> {
    let (pool, name) = (any.parent_pool(), packed_type(fields)?);
    let Some(packed) = pool.get_message_by_name(name) else {
        let known = Vec::from_iter(pool.all_messages().map(|it| it.full_name().to_owned()));
        return Some(unknown(&format!("{place}: there is no type"), name, &known));
    };
    if special_form(name).is_some() {
        let value = fields.get("value").unwrap_or(&Value::Null);
        return Some(explain(&packed, value, &format!("{place}.value")));
    }
    let mut fields = fields.clone();
    fields.shift_remove("@type");
    Some(explain(&packed, &fields.into(), place))
}

fn explain_field(field: &FieldDescriptor, value: &Value, place: &str) -> SchemaError {
    let holds = |value: Value| fits(field.parent_message(), &json!({field.name(): value}));
    let kind = field.kind();
    match (value, &kind) {
        (Value::Object(entries), Kind::Message(entry)) if field.is_map() => {
            let mut entries = entries.iter();
            let Some((key, value)) = entries.find(|(key, it)| !holds(json!({*key: it}))) else {
                return mismatch(&kind, value, place);
            };
            let item = entry.map_entry_value_field();
            if value.is_null() || !fits(entry, &json!({item.name(): value})) {
                return explain_value(&item.kind(), value, &format!("{place}.{key}"));
            }
            let key_kind = entry.map_entry_key_field().kind();
            mismatch(&key_kind, &json!(key), &format!("a key of {place}"))
        }
        _ if field.is_map() => expected("an object", value, place),
        (Value::Array(items), _) if field.is_list() => {
            let mut items = items.iter().enumerate();
            match items.find(|(_, it)| !holds(json!([it]))) {
                Some((index, item)) => explain_value(&kind, item, &format!("{place}[{index}]")),
                None => mismatch(&kind, value, place),
            }
        }
        _ if field.is_list() => {
            expected(&format!("an array of {}", type_name(&kind)), value, place)
        }
        _ => explain_value(&kind, value, place),
    }
}

fn explain_value(kind: &Kind, value: &Value, place: &str) -> SchemaError {
    match (kind, value) {
        (Kind::Message(message), _) => explain(message, value, place),
        (Kind::Enum(it), Value::String(name)) => {
            let known = Vec::from_iter(it.values().map(|it| it.name().to_owned()));
            unknown(
                &format!("{place}: {} has no value", it.full_name()),
                name,
                &known,
            )
        }
        _ => mismatch(kind, value, place),
    }
}

fn mismatch(kind: &Kind, value: &Value, place: &str) -> SchemaError {
    let wanted = match kind {
        Kind::Double | Kind::Float => "a number",
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => {
            "a whole number from -2147483648 to 2147483647"
        }
        Kind::Uint32 | Kind::Fixed32 => "a whole number from 0 to 4294967295",
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => {
            "a whole number of 64 bits, bare or in quotes"
        }
        Kind::Uint64 | Kind::Fixed64 => {
            "a whole number from 0 to 18446744073709551615, bare or in quotes"
        }
        Kind::Bool => "true or false",
        Kind::String => "text in quotes",
        Kind::Bytes => "bytes in Base64, which {{$base64('text')}} makes of text",
        Kind::Enum(_) => "the name or the number of a value",
        Kind::Message(message) => match (special_form(message.full_name()), message.get_field(1)) {
            (Some(""), Some(wrapped)) => return mismatch(&wrapped.kind(), value, place),
            (form, _) => form.unwrap_or("an object"),
        },
    };
    expected(wanted, value, &format!("{place} ({})", type_name(kind)))
}

fn expected(wanted: &str, value: &Value, place: &str) -> SchemaError {
    let found = match value {
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "this object".to_owned(),
        Value::String(text) if text.len() > MAX_QUOTED_BYTES => "this text".to_owned(),
        other => other.to_string(),
    };
    SchemaError(format!("{place}: expected {wanted}, not {found}"))
}

/// How JSON writes a well-known type that is not the object of its fields. It is empty for a
/// wrapper, which is written as the value that it wraps.
pub(super) fn special_form(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("google.protobuf.")? {
        "Any" => "an object with a key such as \"@type\": \"type.googleapis.com/shop.Item\"",
        "Timestamp" => "a time such as \"2026-01-31T09:30:00Z\"",
        "Duration" => "seconds such as \"1.5s\"",
        "FieldMask" => "names in lowerCamelCase such as \"title,author.firstName\"",
        "Struct" => "an object",
        "ListValue" => "an array",
        "Value" => "a JSON value",
        "DoubleValue" | "FloatValue" | "Int64Value" | "UInt64Value" | "Int32Value"
        | "UInt32Value" | "BoolValue" | "StringValue" | "BytesValue" => "",
        _ => return None,
    })
}
