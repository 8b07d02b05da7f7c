//! From protobuf to JSON.
//!
//! prost-reflect's own writer would put the keys of a map in a random order, and give up on a whole
//! message for one `Any` of an unknown type.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use prost_reflect::{DynamicMessage, Kind, MapKey, MessageDescriptor, ReflectMessage, Value};
use serde::Serialize;

use super::descriptors::BUILT_IN;
use super::encode::special_form;
use super::{Schema, SchemaError};

const MAX_DEPTH: usize = 100;
/// With its defaults written, a small message can be a large text.
const MAX_JSON_BYTES: usize = 256 << 20;
/// How much of the text in `bytes` fields is kept.
const MAX_INNER_TEXT_BYTES: usize = 1 << 20;

/// Writes the messages of one call as JSON.
pub(crate) struct Decoder {
    pub schema: Schema,
    /// The types that `Any` values have named and the schema lacks.
    pub unknown_types: BTreeSet<String>,
    /// The `bytes` values that are text, in which Base64 would hide a credential.
    pub inner_texts: Vec<String>,
    inner_text_bytes: usize,
    /// How many fields were passed over, as the schema does not have them.
    pub unknown_fields: usize,
    json: Vec<u8>,
}

type Outcome = Result<(), Box<dyn std::error::Error>>;

impl Decoder {
    pub fn new(schema: Schema) -> Self {
        Self {
            schema,
            unknown_types: BTreeSet::new(),
            inner_texts: Vec::new(),
            inner_text_bytes: 0,
            unknown_fields: 0,
            json: Vec::new(),
        }
    }

    /// The JSON, on one line, of a message of the type `name`.
    pub fn decode(&mut self, name: &str, bytes: Bytes) -> Result<String, SchemaError> {
        self.json.clear();
        let outcome = match self.type_named(name) {
            Some(message) => match DynamicMessage::decode(message, bytes) {
                Ok(message) => self.message(&message, 0),
                Err(error) => Err(error.into()),
            },
            None => Err("the type is not described".into()),
        };
        let json = std::mem::take(&mut self.json);
        let json = outcome.and_then(|()| Ok(String::from_utf8(json)?));
        json.map_err(|error| SchemaError(format!("the answer is no {name} ({error})")))
    }

    fn type_named(&self, name: &str) -> Option<MessageDescriptor> {
        let own = self.schema.pool.get_message_by_name(name);
        own.or_else(|| BUILT_IN.get_message_by_name(name))
    }

    fn plain(&mut self, value: &(impl Serialize + ?Sized)) -> Outcome {
        Ok(serde_json::to_writer(&mut self.json, value)?)
    }

    /// Writes a comma, unless an object or an array has just begun.
    fn separate(&mut self) {
        if !matches!(self.json.last(), Some(b'{' | b'[')) {
            self.json.push(b',');
        }
    }

    fn key(&mut self, key: &str) -> Outcome {
        self.separate();
        self.plain(key)?;
        self.json.push(b':');
        Ok(())
    }

    fn message(&mut self, message: &DynamicMessage, depth: usize) -> Outcome {
        if depth > MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} deep").into());
        }
        let descriptor = message.descriptor();
        match descriptor.full_name() {
            "google.protobuf.Any" => return self.any(message, depth),
            "google.protobuf.Timestamp"
            | "google.protobuf.Duration"
            | "google.protobuf.FieldMask" => {
                return self.plain(message);
            }
            // Each is written as its one field, or as the one of its fields that is set.
            name if special_form(name).is_some() => {
                let mut fields = descriptor.fields();
                return match fields.find(|it| !it.supports_presence() || message.has_field(it)) {
                    Some(field) => self.value(&message.get_field(&field), &field.kind(), depth),
                    None => self.plain(&()),
                };
            }
            _ => {}
        }
        self.json.push(b'{');
        self.fields(message, depth)?;
        self.json.push(b'}');
        Ok(())
    }

    fn fields(&mut self, message: &DynamicMessage, depth: usize) -> Outcome {
        if self.json.len() > MAX_JSON_BYTES {
            return Err("as JSON it is larger than the limit of 256 MB".into());
        }
        for field in message.descriptor().fields() {
            // Left out, a 0 or `false` would be missing for filters and sums.
            if message.has_field(&field) || !field.supports_presence() {
                self.key(field.json_name())?;
                self.value(&message.get_field(&field), &field.kind(), depth)?;
            }
        }
        for (extension, value) in message.extensions() {
            self.key(extension.json_name())?;
            self.value(value, &extension.kind(), depth)?;
        }
        self.unknown_fields += message.unknown_fields().count();
        Ok(())
    }

    fn any(&mut self, any: &DynamicMessage, depth: usize) -> Outcome {
        let (url, bytes) = (any.get_field_by_number(1), any.get_field_by_number(2));
        let url = url.as_deref().and_then(Value::as_str).unwrap_or_default();
        let bytes = bytes.as_deref().and_then(Value::as_bytes);
        let bytes = bytes.cloned().unwrap_or_default();
        let name = url.rsplit('/').next().unwrap_or_default();
        self.json.push(b'{');
        if !url.is_empty() || !bytes.is_empty() {
            self.key("@type")?;
            self.plain(url)?;
            match self.type_named(name) {
                Some(packed) if special_form(name).is_some() => {
                    self.key("value")?;
                    self.message(&DynamicMessage::decode(packed, bytes)?, depth + 1)?;
                }
                Some(packed) => self.fields(&DynamicMessage::decode(packed, bytes)?, depth + 1)?,
                None => {
                    self.unknown_types.insert(name.to_owned());
                    self.key("@value")?;
                    self.bytes(&bytes)?;
                }
            }
        }
        self.json.push(b'}');
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Outcome {
        if self.inner_text_bytes < MAX_INNER_TEXT_BYTES
            && let Ok(text) = str::from_utf8(bytes)
        {
            self.inner_text_bytes += text.len() + size_of::<String>();
            self.inner_texts.push(text.to_owned());
        }
        Ok(write!(self.json, "\"{}\"", BASE64_STANDARD.encode(bytes))?)
    }

    fn float(&mut self, number: f64, exact: impl Serialize + Display) -> Outcome {
        match number {
            f64::INFINITY => self.plain("Infinity"),
            f64::NEG_INFINITY => self.plain("-Infinity"),
            _ if number.is_nan() => self.plain("NaN"),
            _ if number.fract() == 0.0 && number.abs() < 1e21 => Ok(write!(self.json, "{exact}")?),
            _ => self.plain(&exact),
        }
    }

    fn value(&mut self, value: &Value, kind: &Kind, depth: usize) -> Outcome {
        match value {
            Value::Bool(it) => self.plain(it),
            Value::I32(it) => self.plain(it),
            Value::U32(it) => self.plain(it),
            Value::I64(it) => Ok(write!(self.json, "\"{it}\"")?),
            Value::U64(it) => Ok(write!(self.json, "\"{it}\"")?),
            Value::F32(it) => self.float(f64::from(*it), it),
            Value::F64(it) => self.float(*it, it),
            Value::String(it) => self.plain(it),
            Value::Bytes(it) => self.bytes(it),
            Value::Message(it) => self.message(it, depth + 1),
            Value::EnumNumber(number) => match kind.as_enum().map(|it| (it, it.get_value(*number)))
            {
                Some((it, _)) if it.full_name() == "google.protobuf.NullValue" => self.plain(&()),
                Some((_, Some(known))) => self.plain(known.name()),
                _ => self.plain(number),
            },
            Value::List(items) => {
                self.json.push(b'[');
                for item in items {
                    self.separate();
                    self.value(item, kind, depth)?;
                }
                self.json.push(b']');
                Ok(())
            }
            Value::Map(entries) => {
                let entry = kind.as_message().ok_or("a map has no entry type")?;
                let kind = entry.map_entry_value_field().kind();
                let mut entries = Vec::from_iter(entries);
                entries.sort_unstable_by_key(|(key, _)| *key);
                self.json.push(b'{');
                for (key, value) in entries {
                    self.key(&key_text(key))?;
                    self.value(value, &kind, depth)?;
                }
                self.json.push(b'}');
                Ok(())
            }
        }
    }
}

fn key_text(key: &MapKey) -> String {
    match key {
        MapKey::Bool(it) => it.to_string(),
        MapKey::I32(it) => it.to_string(),
        MapKey::I64(it) => it.to_string(),
        MapKey::U32(it) => it.to_string(),
        MapKey::U64(it) => it.to_string(),
        MapKey::String(it) => it.clone(),
    }
}
