//! The store of what clients have created.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value};

const MAX_RECORDS: usize = 10_000;
/// Of all records as JSON, with their paths.
const MAX_BYTES: usize = 16 << 20;

/// The fields by which a path may name an item in place of its id.
pub(super) const NAMING_FIELDS: [&str; 6] = ["slug", "username", "login", "key", "code", "name"];

pub(super) type Fields = Map<String, Value>;

/// One thing that was created.
#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    pub fields: Fields,
    /// The fields that a client has written. Those that `fields` lacks it has removed.
    pub written: Vec<String>,
    /// Marks an item that was deleted, where unknown items are taken to exist.
    pub is_deleted: bool,
}

/// The store has reached a limit.
pub(super) struct Full;

impl Full {
    pub const PROBLEM: &str =
        "the mock remembers at most 10,000 items and 16 MB; delete some, or restart it";
}

#[derive(Debug)]
struct Entry {
    record: Record,
    position: u64,
    bytes: usize,
}

/// Records by the path of their collection, such as `["users", "7", "posts"]`, and their id.
#[derive(Debug, Default)]
pub(super) struct Records {
    collections: BTreeMap<Vec<String>, HashMap<String, Entry>>,
    count: usize,
    bytes: usize,
    writes: u64,
}

impl Records {
    /// The record at an item's path.
    pub fn get(&self, path: &[String]) -> Option<&Record> {
        let (id, collection) = path.split_last()?;
        Some(&self.collections.get(collection)?.get(id)?.record)
    }

    /// Makes an item's path end in its id, if it ends in one of its names.
    pub fn resolve_name(&self, path: &mut [String]) {
        let Some((last, collection)) = path.split_last_mut() else {
            return;
        };
        let entries = self
            .collections
            .get(collection)
            .filter(|it| !it.contains_key(last));
        let is_named = |entry: &Entry| {
            (NAMING_FIELDS.iter())
                .any(|key| entry.record.fields.get(*key).is_some_and(|it| it == last))
        };
        let named = entries
            .into_iter()
            .flatten()
            .filter(|(_, entry)| is_named(entry));
        if let Some((id, _)) = named.min_by_key(|(_, entry)| entry.position) {
            last.clone_from(id);
        }
    }

    /// The records of a collection, oldest first.
    pub fn list(&self, collection: &[String]) -> Vec<&Record> {
        let entries = self.collections.get(collection).into_iter();
        let mut entries: Vec<&Entry> = entries.flat_map(HashMap::values).collect();
        entries.sort_unstable_by_key(|entry| entry.position);
        let records = entries.into_iter().map(|entry| &entry.record);
        records.filter(|record| !record.is_deleted).collect()
    }

    pub fn set(&mut self, path: &[String], record: Record) -> Result<(), Full> {
        let Some((id, collection)) = path.split_last() else {
            return Ok(());
        };
        let bytes = serde_json::to_vec(&record.fields).map_or(0, |json| json.len())
            + path
                .iter()
                .chain(&record.written)
                .map(String::len)
                .sum::<usize>();
        let old = self.collections.get(collection).and_then(|it| it.get(id));
        let count = self.count + usize::from(old.is_none());
        let all_bytes = self.bytes - old.map_or(0, |old| old.bytes) + bytes;
        if count > MAX_RECORDS || all_bytes > MAX_BYTES {
            return Err(Full);
        }
        let entry = Entry {
            record,
            position: old.map_or(self.writes, |old| old.position),
            bytes,
        };
        (self.count, self.bytes, self.writes) = (count, all_bytes, self.writes + 1);
        let entries = self.collections.entry(collection.to_vec()).or_default();
        entries.insert(id.clone(), entry);
        Ok(())
    }

    /// Removes an item, and all that lies below its path.
    pub fn remove(&mut self, path: &[String]) {
        let Some((id, collection)) = path.split_last() else {
            return;
        };
        let mut removed = Vec::new();
        if let Some(entries) = self.collections.get_mut(collection) {
            removed.extend(entries.remove(id));
            if entries.is_empty() {
                self.collections.remove(collection);
            }
        }
        let later = self.collections.range(path.to_vec()..).map(|(key, _)| key);
        let below: Vec<_> = later
            .take_while(|key| key.starts_with(path))
            .cloned()
            .collect();
        for key in below {
            let entries = self.collections.remove(&key).unwrap_or_default();
            removed.extend(entries.into_values());
        }
        self.count -= removed.len();
        self.bytes -= removed.iter().map(|entry| entry.bytes).sum::<usize>();
    }
}
