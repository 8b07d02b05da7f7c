//! Finding and keeping an account's key.

use echolot_core::hint::Hint;
use echolot_core::secret::{Secret, SecretError};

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
                let fix = format!(
                    "it is gone from the keyring, so give it again{}",
                    Hint::GiveKey
                );
                (self.keyring.get(entry)?, fix)
            }
            (_, None) if api.provider.key_variable().is_none() || api.has_key_header(edit) => {
                return Ok(None);
            }
            (_, None) => (None, format!("give one{}", Hint::GiveKey)),
        };
        let provider = api.provider.label();
        let key = key.filter(|key| !key.expose().trim().is_empty());
        key.map(Some).ok_or(AccountError::NoKey { provider, fix })
    }

    /// Puts the credentials that `edit` gives into the keyring, notes in `api` where they are, and
    /// has `save` keep the account. If any of that fails, they are taken out again.
    pub(super) fn with_stored_credentials<R>(
        &self,
        mut api: ApiAccount,
        edit: &AccountEdit,
        save: impl FnOnce(ApiAccount) -> Result<R, AccountError>,
    ) -> Result<R, AccountError> {
        let before = api.clone();
        if let Some(KeyInput::Value(key)) = &edit.key {
            api.key = Some(self.store_secret(&api, key)?);
        }
        let saved = (self.store_headers(&mut api, edit)).and_then(|()| save(api.clone()));
        saved.or_else(|error| self.delete_credentials(&api, Some(&before)).and(Err(error)))
    }

    pub(super) fn store_secret(
        &self,
        api: &ApiAccount,
        value: &Secret,
    ) -> Result<KeySource, SecretError> {
        // One keyring serves every home, so an account's name would not be unique in it.
        let entry = format!("provider/{}/{}", api.provider.name(), uuid::Uuid::new_v4());
        self.keyring.set(&entry, value.expose().trim())?;
        Ok(KeySource::Keyring(entry))
    }

    /// Deletes from the keyring what `api` has there and `kept` does not use.
    pub(super) fn delete_credentials(
        &self,
        api: &ApiAccount,
        kept: Option<&ApiAccount>,
    ) -> Result<(), AccountError> {
        let kept: Vec<_> = kept.into_iter().flat_map(ApiAccount::credentials).collect();
        for source in api.credentials().filter(|source| !kept.contains(source)) {
            if let KeySource::Keyring(entry) = source {
                self.keyring.remove(entry)?;
            }
        }
        Ok(())
    }
}

/// People pass the key where its variable's name belongs; that must not be stored or shown.
pub(super) fn variable_name(flag: &str, name: &str) -> Result<String, AccountError> {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let has = |class: fn(&char) -> bool| name.chars().any(|c| class(&c));
    let looks_random =
        name.len() >= 30 && has(char::is_ascii_lowercase) && has(char::is_ascii_digit);
    if !is_word || looks_random {
        let problem =
            format!("{flag} takes the name of a variable, such as MY_KEY, and not the key");
        return Err(AccountError::Invalid(problem));
    }
    Ok(name.into())
}

fn set(variable: &str) -> String {
    format!(
        "set {variable}, or name another variable{}",
        Hint::NameKeyVariable
    )
}
