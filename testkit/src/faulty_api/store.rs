//! The API's data.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Call, error, ok};
use crate::Reply;

pub(super) struct Store {
    pub collections: BTreeMap<&'static str, BTreeMap<String, Value>>,
    last_id: u64,
}

impl Store {
    pub fn seeded() -> Self {
        let mut store = Self {
            collections: BTreeMap::new(),
            last_id: 70_400,
        };
        for title in [
            json!("Emma"),
            json!("Ulysses"),
            json!("Beloved"),
            Value::Null,
        ] {
            store.add("books", json!({"title": title}));
        }
        store.add("notes", json!({"text": "Closed on Monday"}));
        store
            .of("notes")
            .insert("1".into(), json!({"id": 1, "text": "Welcome"}));
        store
    }

    pub fn of(&mut self, collection: &'static str) -> &mut BTreeMap<String, Value> {
        self.collections.entry(collection).or_default()
    }

    pub fn add(&mut self, collection: &'static str, mut item: Value) -> Reply {
        self.last_id += 7;
        item["id"] = self.last_id.into();
        self.of(collection)
            .insert(item["id"].to_string(), item.clone());
        Reply::json(201, item)
    }

    pub fn get(&mut self, collection: &'static str, call: &Call) -> Reply {
        let item = self.of(collection).get(&call.key()).cloned();
        item.map_or_else(|| error(404), ok)
    }

    /// Sets the fields that `changes` has.
    pub fn update(&mut self, collection: &'static str, call: &Call, changes: &Value) -> Reply {
        let Some(item) = self.of(collection).get_mut(&call.key()) else {
            return error(404);
        };
        for (name, value) in changes
            .as_object()
            .unwrap()
            .iter()
            .filter(|it| it.0 != "id")
        {
            item[name] = value.clone();
        }
        ok(item.clone())
    }

    pub fn remove(&mut self, collection: &'static str, call: &Call) -> Reply {
        let removed = self.of(collection).remove(&call.key());
        removed.map_or_else(|| error(404), |_| Reply::new(204, ""))
    }
}
