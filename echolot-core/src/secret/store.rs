//! Where secret values rest.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use secrecy::{ExposeSecret, SecretString};

use super::error::SecretError;
use crate::lock;

/// How much an entry of the Windows Credential Manager holds.
#[cfg(feature = "keyring")]
const MAX_WINDOWS_UNITS: usize = 1280;

/// A secret value. It is left out of `Debug` output, and wiped when dropped.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    /// The value itself.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<String> for Secret {
    fn from(value: String) -> Self {
        Self(value.into())
    }
}

impl From<&str> for Secret {
    fn from(value: &str) -> Self {
        Self(value.into())
    }
}

/// Keeps values by key.
///
/// A key starts with what it belongs to: `workspace/…` for variables, and by the same pattern
/// `provider/…` for API keys and `oauth/…` for tokens. Calls may block, but not for ever.
pub trait SecretStore: fmt::Debug + Send + Sync {
    /// The value under `key`, if there is one.
    fn get(&self, key: &str) -> Result<Option<Secret>, SecretError>;

    /// Stores `value` under `key`, in place of any other.
    fn set(&self, key: &str, value: &str) -> Result<(), SecretError>;

    /// Deletes the value under `key`, and says whether there was one.
    fn remove(&self, key: &str) -> Result<bool, SecretError>;
}

/// A store that lasts as long as the process. Clones share their values.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    values: Arc<Mutex<HashMap<String, Secret>>>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn values(&self) -> MutexGuard<'_, HashMap<String, Secret>> {
        lock(&self.values)
    }
}

impl SecretStore for MemoryStore {
    fn get(&self, key: &str) -> Result<Option<Secret>, SecretError> {
        Ok(self.values().get(key).cloned())
    }

    fn set(&self, key: &str, value: &str) -> Result<(), SecretError> {
        self.values().insert(key.to_owned(), value.into());
        Ok(())
    }

    fn remove(&self, key: &str) -> Result<bool, SecretError> {
        Ok(self.values().remove(key).is_some())
    }
}

/// Stands where there is no store: every call fails with the reason.
#[derive(Clone, Debug)]
pub struct NoStore {
    reason: String,
}

impl NoStore {
    /// A store that is missing for `reason`.
    pub fn new(reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self { reason }
    }

    fn refuse<T>(&self) -> Result<T, SecretError> {
        let reason = self.reason.clone();
        Err(SecretError::Unavailable { reason })
    }
}

impl SecretStore for NoStore {
    fn get(&self, _key: &str) -> Result<Option<Secret>, SecretError> {
        self.refuse()
    }

    fn set(&self, _key: &str, _value: &str) -> Result<(), SecretError> {
        self.refuse()
    }

    fn remove(&self, _key: &str) -> Result<bool, SecretError> {
        self.refuse()
    }
}

/// The operating system's keyring, unless the process variables, read through `variable`, turn it
/// off: `ECHOLOT_KEYCHAIN=0` does, and so does `CI` unless `ECHOLOT_KEYCHAIN=1`. The keyring is
/// not touched before the first call to the store.
pub fn system_store(variable: impl Fn(&str) -> Option<String>) -> Arc<dyn SecretStore> {
    let switch = |name| {
        let value = variable(name).filter(|value| !value.is_empty())?;
        Some(value != "0" && !value.eq_ignore_ascii_case("false"))
    };
    let reason = match (switch("ECHOLOT_KEYCHAIN"), switch("CI")) {
        (Some(false), _) => "ECHOLOT_KEYCHAIN turns the keyring off",
        (None, Some(true)) => "the keyring is off because CI is set",
        #[cfg(feature = "keyring")]
        _ if cfg!(windows) => {
            return Arc::new(super::SplitStore::new(
                super::Keyring::new(),
                MAX_WINDOWS_UNITS,
            ));
        }
        #[cfg(feature = "keyring")]
        _ => return Arc::new(super::Keyring::new()),
        #[cfg(not(feature = "keyring"))]
        _ => "this build has no keyring support",
    };
    Arc::new(NoStore::new(reason))
}
