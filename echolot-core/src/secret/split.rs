//! Long values in a store whose entries are short.

use super::error::SecretError;
use super::store::{Secret, SecretStore};

/// Opens the entry of a value that was split. The format's version, an id and a count follow.
const MARK: &str = "echolot-parts/";
const VERSION: &str = "1";

/// Spreads a value that is too long for one entry of `S` over several.
///
/// The Windows Credential Manager holds 1,280 UTF-16 units an entry, which is less than a set of
/// OAuth tokens or a private key. Shorter values are stored as they are.
#[derive(Debug)]
pub(crate) struct SplitStore<S> {
    entries: S,
    max_units: usize,
}

impl<S: SecretStore> SplitStore<S> {
    /// A store over `entries`, each of which holds `max_units` UTF-16 units; at least 64.
    pub fn new(entries: S, max_units: usize) -> Self {
        let max_units = max_units.max(64);
        Self { entries, max_units }
    }

    fn remove_all(&self, keys: &[String]) -> Result<(), SecretError> {
        keys.iter()
            .try_for_each(|key| self.entries.remove(key).map(drop))
    }

    /// The keys of the parts that the entry under `key` names.
    fn stored_parts(&self, key: &str) -> Result<Vec<String>, SecretError> {
        let entry = self.entries.get(key)?;
        let parts = entry.and_then(|entry| part_keys(key, entry.expose()));
        Ok(parts.unwrap_or_default())
    }
}

fn part_keys(key: &str, entry: &str) -> Option<Vec<String>> {
    let rest = entry.strip_prefix(MARK)?.strip_prefix(VERSION)?;
    let (id, count) = rest.strip_prefix('/')?.split_once('/')?;
    let numbers = 0..count.parse::<u16>().ok()?;
    Some(
        numbers
            .map(|number| format!("{key}/part/{id}/{number}"))
            .collect(),
    )
}

fn pieces(value: &str, max_units: usize) -> Vec<&str> {
    let (mut pieces, mut start, mut units) = (Vec::new(), 0, 0);
    for (at, character) in value.char_indices() {
        if units + character.len_utf16() > max_units {
            pieces.push(&value[start..at]);
            (start, units) = (at, 0);
        }
        units += character.len_utf16();
    }
    pieces.push(&value[start..]);
    pieces
}

fn unavailable(reason: &str) -> SecretError {
    let reason = reason.into();
    SecretError::Unavailable { reason }
}

impl<S: SecretStore> SecretStore for SplitStore<S> {
    fn get(&self, key: &str) -> Result<Option<Secret>, SecretError> {
        let entry = self.entries.get(key)?;
        let Some(head) = entry.as_ref().filter(|it| it.expose().starts_with(MARK)) else {
            return Ok(entry);
        };
        let broken = || unavailable("a long value is there only in part; store it again");
        let mut value = String::new();
        for part in part_keys(key, head.expose()).ok_or_else(broken)? {
            value += self.entries.get(&part)?.ok_or_else(broken)?.expose();
        }
        Ok(Some(value.into()))
    }

    /// The parts are written under a new id before the entry that names them, so a failure leaves
    /// the old value whole.
    fn set(&self, key: &str, value: &str) -> Result<(), SecretError> {
        let old = self.stored_parts(key)?;
        let pieces = pieces(value, self.max_units);
        if pieces.len() == 1 && !value.starts_with(MARK) {
            self.entries.set(key, value)?;
            return self.remove_all(&old);
        }
        let id = uuid::Uuid::new_v4().simple();
        let head = format!("{MARK}{VERSION}/{id}/{}", pieces.len());
        let new = part_keys(key, &head).ok_or_else(|| unavailable("the value is too long"))?;
        let mut parts = new.iter().zip(pieces);
        let written = parts.try_for_each(|(key, piece)| self.entries.set(key, piece));
        match written.and_then(|()| self.entries.set(key, &head)) {
            Ok(()) => self.remove_all(&old),
            Err(error) => self.remove_all(&new).and(Err(error)),
        }
    }

    fn remove(&self, key: &str) -> Result<bool, SecretError> {
        self.remove_all(&self.stored_parts(key)?)?;
        self.entries.remove(key)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::{Arc, Mutex};

    use super::{Secret, SecretError, SecretStore, SplitStore};

    /// Holds eight entries of 1,280 UTF-16 units.
    #[derive(Debug, Clone, Default)]
    struct Small(Arc<Mutex<BTreeMap<String, String>>>);

    impl SecretStore for Small {
        fn get(&self, key: &str) -> Result<Option<Secret>, SecretError> {
            Ok(self.0.lock().unwrap().get(key).cloned().map(Secret::from))
        }

        fn set(&self, key: &str, value: &str) -> Result<(), SecretError> {
            let mut entries = self.0.lock().unwrap();
            if value.encode_utf16().count() > 1280 || entries.len() == 8 {
                return crate::secret::NoStore::new("full").set(key, value);
            }
            entries.insert(key.into(), value.into());
            Ok(())
        }

        fn remove(&self, key: &str) -> Result<bool, SecretError> {
            Ok(self.0.lock().unwrap().remove(key).is_some())
        }
    }

    #[test]
    fn a_value_of_any_length_comes_back_whole_and_leaves_no_parts_behind() {
        let small = Small::default();
        let store = SplitStore::new(small.clone(), 1280);
        let count = || small.0.lock().unwrap().len();
        for (value, entries) in [
            ("x".repeat(1280), 1),
            ("x".repeat(1281), 3),
            (format!("a{}", "🔑".repeat(1300)), 4),
            ("echolot-parts/1/a/2".into(), 2),
            (String::new(), 1),
            ("y".repeat(2000), 3),
        ] {
            store.set("k", &value).unwrap();
            assert_eq!(store.get("k").unwrap().unwrap().expose(), value);
            assert_eq!(count(), entries);
        }

        store.set("k", &"z".repeat(20_000)).unwrap_err();
        assert_eq!(store.get("k").unwrap().unwrap().expose(), "y".repeat(2000));
        assert_eq!(count(), 3);

        small.0.lock().unwrap().pop_last();
        assert!(store.get("k").unwrap_err().to_string().contains("in part"));
        assert!(store.remove("k").unwrap());
        assert_eq!(count(), 0);
    }
}
