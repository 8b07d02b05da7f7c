//! Values that are longer than a keyring's entries.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use echolot_core::secret::{Secret, SecretError, SecretStore, SplitStore};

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
            return echolot_core::secret::NoStore::new("full").set(key, value);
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
