//! Finding and keeping an account's key.

use echolot_core::secret::Secret;

use super::{AccountEdit, AccountError, Accounts, ApiAccount, KeyInput, KeySource};

impl Accounts {
    /// Fails if there is no keyring to put a key in, so that nobody types one in vain.
    pub fn check_keyring(&self) -> Result<(), AccountError> {
        self.keyring.get("provider/")?;
        Ok(())
    }

    /// The key to use: the one that `edit` gives, or else the account's.
    pub(super) fn key(
        &self,
        api: &ApiAccount,
        edit: &AccountEdit,
    ) -> Result<Option<Secret>, AccountError> {
        let (key, fix) = match (&edit.key, &api.key) {
            (Some(KeyInput::Value(key)), _) => (Some(key.clone()), "it is empty".into()),
            (_, Some(KeySource::Variable(name))) => {
                (self.variable(name).map(Secret::from), set(name))
            }
            (_, Some(KeySource::Keyring(entry))) => {
                let fix = "it is gone from the keyring: run `echolot provider set --ask-key`";
                (self.keyring.get(entry)?, fix.into())
            }
            (_, None) if api.provider.key_variable().is_none() => return Ok(None),
            (_, None) => (None, "give one with --ask-key or --key-env".into()),
        };
        let provider = api.provider.label();
        let key = key.filter(|key| !key.expose().trim().is_empty());
        key.map(Some).ok_or(AccountError::NoKey { provider, fix })
    }

    /// Puts the key that `edit` gives, if any, into the keyring, and notes in `api` where it is.
    pub(super) fn store_key(
        &self,
        api: &mut ApiAccount,
        edit: &AccountEdit,
    ) -> Result<(), AccountError> {
        if let Some(KeyInput::Value(key)) = &edit.key {
            // One keyring serves every home, so an account's name would not be unique in it.
            let entry = format!("provider/{}/{}", api.provider.name(), uuid::Uuid::new_v4());
            self.keyring.set(&entry, key.expose().trim())?;
            api.key = Some(KeySource::Keyring(entry));
        }
        Ok(())
    }

    pub(super) fn delete_key(&self, key: Option<&KeySource>) -> Result<(), AccountError> {
        if let Some(KeySource::Keyring(entry)) = key {
            self.keyring.remove(entry)?;
        }
        Ok(())
    }
}

/// People pass the key where its variable's name belongs; that must not be stored or shown.
pub(super) fn variable_name(name: &str) -> Result<String, AccountError> {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let has = |class: fn(&char) -> bool| name.chars().any(|c| class(&c));
    let looks_random =
        name.len() >= 30 && has(char::is_ascii_lowercase) && has(char::is_ascii_digit);
    if !is_word || looks_random {
        let problem = "--key-env takes the name of a variable, such as MY_KEY, and not the key";
        return Err(AccountError::Invalid(problem.into()));
    }
    Ok(name.into())
}

fn set(variable: &str) -> String {
    format!("set {variable}, or name another variable with --key-env")
}
