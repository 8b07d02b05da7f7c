//! Finds the item in a body, takes over what a client wrote, and shows a record in a body's form.

use serde_json::Value;

use super::records::{Fields, NAMING_FIELDS, Record};
use super::resources::Resource;
use crate::mock::message::{Asked, form_fields};
use crate::spec::{Schema, plain_text};
use crate::workspace::letters;

const ID_NAMES: [&str; 3] = ["id", "uuid", "guid"];
const WRAPPERS: [&str; 6] = ["data", "result", "item", "payload", "response", "record"];

pub(super) fn field_like<'a>(fields: &'a Fields, name: &str) -> Option<&'a String> {
    let name = letters(name);
    fields.keys().find(|key| letters(key) == name)
}

pub(super) fn at<'a>(body: &'a mut Value, keys: &[String]) -> Option<&'a mut Value> {
    keys.iter().try_fold(body, |value, key| value.get_mut(key))
}

impl Resource {
    /// The field that holds what stands in an item's path, among those of a body and those `sent`.
    pub(super) fn id_field(&self, fields: &Fields, sent: &Fields) -> Option<String> {
        let parameter = letters(&self.parameter);
        let own_id = format!("{}id", letters(self.name.trim_end_matches('s')));
        let named: &[&str] = match &*parameter {
            "index" => &["number"],
            _ if self.may_be_named() => &NAMING_FIELDS,
            _ => &[],
        };
        let scalar = |fields: &Fields, name: &str| {
            let key = field_like(fields, name).filter(|_| !name.is_empty())?;
            (!fields[key].is_object() && !fields[key].is_array()).then(|| key.clone())
        };
        let anywhere = |name: &str| scalar(fields, name).or_else(|| scalar(sent, name));
        let ending = || {
            let mut keys = fields.keys().filter(|key| key.len() > 1);
            keys.find(|key| parameter.ends_with(&letters(key)) && scalar(fields, key).is_some())
        };
        anywhere(&parameter)
            .or_else(|| {
                named
                    .iter()
                    .find(|it| parameter.ends_with(**it))
                    .and_then(|it| anywhere(it))
            })
            .or_else(|| {
                ending()
                    .filter(|key| letters(key) != letters(&self.name))
                    .cloned()
            })
            .or_else(|| {
                named
                    .iter()
                    .find(|_| parameter == "index")
                    .and_then(|it| anywhere(it))
            })
            .or_else(|| {
                ID_NAMES
                    .iter()
                    .chain([&&*own_id])
                    .find_map(|it| anywhere(it))
            })
            .or_else(|| named.iter().find_map(|it| anywhere(it)))
    }

    fn is_wrapper(&self, key: &str) -> bool {
        let (key, name) = (letters(key), letters(&self.name));
        let stem = key.trim_end_matches('y');
        WRAPPERS.contains(&&*key) || name.starts_with(stem) && name.len() <= stem.len() + 3
    }

    /// The keys that lead to the item in a body: none, or those of its envelope, such as `data`.
    pub(super) fn item_keys(&self, mut body: &Value) -> Vec<String> {
        let mut keys = Vec::new();
        while let Some(fields) = body.as_object() {
            let has_id = |fields: &Fields| {
                let mut names = ID_NAMES.into_iter().chain([self.parameter.as_str()]);
                names.any(|name| field_like(fields, name).is_some())
            };
            let inner = || fields.iter().filter(|(_, value)| value.is_object());
            let wrapper = inner().find(|(key, _)| self.is_wrapper(key)).or_else(|| {
                inner().find(|(_, it)| fields.len() == 1 && it.as_object().is_some_and(has_id))
            });
            let Some((key, value)) = wrapper.filter(|_| !has_id(fields)) else {
                break;
            };
            keys.push(key.clone());
            body = value;
        }
        keys
    }

    /// The fields that a request's body gives an item, whose usual fields are `model`.
    pub(super) fn sent_fields(&self, asked: &Asked, model: &Fields) -> Fields {
        if let Ok(Value::Object(mut fields)) = serde_json::from_slice(&asked.body) {
            let is_envelope = |key: &String| self.is_wrapper(key) && !model.contains_key(key);
            if fields.len() == 1
                && fields.keys().all(is_envelope)
                && let Some(Value::Object(inner)) = fields.values_mut().next()
            {
                return std::mem::take(inner);
            }
            return fields;
        }
        let kind = asked.header("content-type").unwrap_or_default();
        let typed = |(name, text): (String, String)| {
            let value = match (model.get(&name), serde_json::from_str(&text)) {
                (Some(Value::Number(_)), Ok(value @ Value::Number(_)))
                | (Some(Value::Bool(_)), Ok(value @ Value::Bool(_))) => value,
                _ => text.into(),
            };
            (name, value)
        };
        let fields = form_fields(&kind, &asked.body).unwrap_or_default();
        fields.into_iter().map(typed).collect()
    }
}

/// The text of a path segment as a value of the type of `like`.
pub(super) fn typed_like(like: Option<&Value>, text: &str) -> Value {
    match (like, serde_json::from_str(text)) {
        (Some(Value::String(_)), _) => text.into(),
        (_, Ok(number @ Value::Number(_))) if plain_text(&number) == text => number,
        _ => text.into(),
    }
}

impl Record {
    /// Takes over the fields that a client sent. With `null_removes` it is a JSON merge patch.
    pub(super) fn write(&mut self, sent: Fields, null_removes: bool) {
        self.written.extend(sent.keys().cloned());
        self.written.sort_unstable();
        self.written.dedup();
        merge(&mut self.fields, sent, null_removes);
    }

    /// Forgets what clients wrote, except for the fields that are to be written again.
    pub(super) fn clear_except(&mut self, kept: &Fields) {
        let is_written = |key: &String| self.written.binary_search(key).is_ok();
        self.fields.retain(|key, _| !is_written(key));
        self.fields
            .retain(|key, value| !kept.contains_key(key) || !value.is_object());
    }

    /// Adds the fields of `model` that it has never had. Tells whether there were any.
    pub(super) fn complete(&mut self, model: &Fields) -> bool {
        let before = self.fields.len();
        for (key, value) in model {
            if !self.fields.contains_key(key) && self.written.binary_search(key).is_err() {
                self.fields.insert(key.clone(), value.clone());
            }
        }
        self.fields.len() > before
    }

    /// Applies the `add`, `replace` and `remove` steps of a JSON patch.
    pub(super) fn patch(&mut self, steps: &[Value]) -> Result<(), String> {
        let mut whole = Value::Object(self.fields.clone());
        for step in steps {
            let (op, path) = (plain_text(&step["op"]), plain_text(&step["path"]));
            let value = step["value"].clone();
            let unescaped = |key: &str| key.replace("~1", "/").replace("~0", "~");
            let failed = || format!("the patch cannot `{op}` at `{path}`");
            if op == "test" {
                whole
                    .pointer(&path)
                    .filter(|it| **it == value)
                    .ok_or_else(failed)?;
                continue;
            }
            let (parent, key) = path.rsplit_once('/').ok_or_else(failed)?;
            let key = unescaped(key);
            match (&*op, whole.pointer_mut(parent), key.parse::<usize>()) {
                ("add" | "replace", Some(Value::Object(it)), _) => drop(it.insert(key, value)),
                ("remove", Some(Value::Object(it)), _) => drop(it.shift_remove(&key)),
                ("add", Some(Value::Array(it)), _) if key == "-" => it.push(value),
                ("add", Some(Value::Array(it)), Ok(at)) if at <= it.len() => it.insert(at, value),
                ("replace", Some(Value::Array(it)), Ok(at)) if at < it.len() => it[at] = value,
                ("remove", Some(Value::Array(it)), Ok(at)) if at < it.len() => drop(it.remove(at)),
                _ => return Err(failed()),
            }
            self.written.extend(path.split('/').nth(1).map(unescaped));
        }
        self.fields = whole
            .as_object_mut()
            .map(std::mem::take)
            .unwrap_or_default();
        self.write(Fields::new(), false);
        Ok(())
    }

    /// The record in the form of `model`, which `keys` lead to in a body of `schema`.
    pub(super) fn shown(&self, model: &Fields, schema: Option<&Schema>, keys: &[String]) -> Value {
        let mut shown = Fields::new();
        for (key, usual) in model {
            let value = match self.fields.get(key) {
                // A request may give an id where the response has the whole object.
                Some(own) if schema.is_some() && !is_of_same_kind(own, usual) => usual,
                Some(own) => own,
                None if self.written.binary_search(key).is_ok() => continue,
                None => usual,
            };
            shown.insert(key.clone(), value.clone());
        }
        for (key, own) in &self.fields {
            if !model.contains_key(key) && schema.is_none_or(|it| it.shows(keys, key)) {
                shown.insert(key.clone(), own.clone());
            }
        }
        shown.into()
    }
}

fn is_of_same_kind(own: &Value, usual: &Value) -> bool {
    match (own, usual) {
        (Value::Null, _) | (_, Value::Null) => true,
        (Value::Array(own), Value::Array(usual)) => {
            (own.first().zip(usual.first())).is_none_or(|(own, usual)| is_of_same_kind(own, usual))
        }
        _ => own.is_object() == usual.is_object() && own.is_array() == usual.is_array(),
    }
}

fn merge(fields: &mut Fields, sent: Fields, null_removes: bool) {
    for (key, value) in sent {
        match (fields.get_mut(&key), value) {
            (_, Value::Null) if null_removes => drop(fields.shift_remove(&key)),
            (Some(Value::Object(old)), Value::Object(new)) => merge(old, new, null_removes),
            (_, value) => drop(fields.insert(key, value)),
        }
    }
}
