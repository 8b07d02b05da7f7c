//! JSON objects whose values stay text, so that numbers and signed blocks pass through intact.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// Reading is lenient: a field that is absent, null or of another type reads as empty.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Object(BTreeMap<String, Box<RawValue>>);

impl Object {
    pub fn new() -> Self {
        Self::default()
    }

    /// An object with this `type`.
    pub fn typed(name: &str) -> Self {
        Self::new().with("type", name)
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    pub fn with_some(self, key: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        if let Ok(value) = to_raw_value(&value) {
            self.0.insert(key.into(), value);
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    /// Takes over the fields of `other` that are not null.
    pub fn merge(&mut self, other: Self) {
        let fields = other.0.into_iter();
        (self.0).extend(fields.filter(|(_, value)| value.get() != "null"));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    /// A field's JSON text.
    pub fn raw(&self, key: &str) -> Option<&str> {
        Some(self.0.get(key)?.get()).filter(|json| *json != "null")
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    pub fn text(&self, key: &str) -> String {
        self.get(key).unwrap_or_default()
    }

    pub fn count(&self, key: &str) -> u64 {
        self.get(key).unwrap_or_default()
    }

    pub fn object(&self, key: &str) -> Self {
        self.get(key).unwrap_or_default()
    }

    pub fn objects(&self, key: &str) -> Vec<Self> {
        self.get(key).unwrap_or_default()
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}
