//! Headers that an account sends to its provider. A credential among them is kept like a key.

use echolot_core::hint::Hint;
use echolot_core::secret::{Redactor, Secret};
use serde::{Deserialize, Serialize};

use super::{AccountEdit, AccountError, Accounts, ApiAccount, KeyInput, KeySource};

/// Headers in which some provider or gateway takes the key itself.
const KEY_HEADERS: [&str; 4] = ["api-key", "authorization", "x-api-key", "x-goog-api-key"];

/// A header that goes with every request of an account.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AccountHeader {
    /// Its name, in lower case.
    pub name: String,
    /// Its value, or where that is.
    pub value: HeaderValue,
}

/// The value of an [`AccountHeader`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HeaderValue {
    /// No credential, and so stored with the account.
    Text(String),
    /// A credential.
    Secret(KeySource),
}

/// A change to one of an account's headers.
#[derive(Debug, Clone)]
pub struct HeaderEdit {
    name: String,
    change: Change,
}

#[derive(Debug, Clone)]
enum Change {
    Text(String),
    Secret(KeyInput),
    Remove,
}

impl HeaderEdit {
    /// Reads `Name: value`; `Name:` removes the header. A value that is a credential, going by
    /// name and value, is treated as by [`HeaderEdit::secret`].
    pub fn parse(line: &str) -> Result<Self, AccountError> {
        let problem = || AccountError::Invalid("write a header as 'Name: value'".into());
        let (name, value) = line.split_once(':').ok_or_else(problem)?;
        let (name, value) = (name.trim(), value.trim());
        let change = if value.is_empty() {
            Change::Remove
        } else if is_key_header(name)
            || Redactor::new().redact_header(name, value).as_str() != value
        {
            Change::Secret(KeyInput::Value(value.into()))
        } else {
            Change::Text(value.into())
        };
        Ok(Self::new(name, change))
    }

    /// A header whose value is kept in the keyring, or read from a variable on each use.
    pub fn secret(name: &str, value: KeyInput) -> Self {
        Self::new(name, Change::Secret(value))
    }

    /// Whether this header carries the provider's key, so that the account needs no other.
    pub fn is_key(&self) -> bool {
        is_key_header(&self.name) && !matches!(self.change, Change::Remove)
    }

    fn new(name: &str, change: Change) -> Self {
        let name = name.trim().to_ascii_lowercase();
        Self { name, change }
    }
}

fn is_key_header(name: &str) -> bool {
    KEY_HEADERS.iter().any(|it| it.eq_ignore_ascii_case(name))
}

impl AccountHeader {
    pub(super) fn source(&self) -> Option<&KeySource> {
        match &self.value {
            HeaderValue::Text(_) => None,
            HeaderValue::Secret(source) => Some(source),
        }
    }
}

impl AccountEdit {
    /// The last word on each header.
    fn header_edits(&self) -> impl Iterator<Item = &HeaderEdit> {
        let edits = self.headers.iter().enumerate();
        let is_last =
            |at: usize, name: &str| self.headers[at + 1..].iter().all(|it| it.name != name);
        edits.filter_map(move |(at, edit)| is_last(at, &edit.name).then_some(edit))
    }

    /// The credentials that were given by value, each with its header's name.
    fn header_secrets(&self) -> impl Iterator<Item = (&String, &Secret)> {
        self.header_edits().filter_map(|edit| match &edit.change {
            Change::Secret(KeyInput::Value(value)) => Some((&edit.name, value)),
            _ => None,
        })
    }

    pub(super) fn changes_header(&self, name: &str) -> bool {
        self.headers.iter().any(|edit| edit.name == name)
    }
}

impl ApiAccount {
    /// Takes over the headers of `edit`, except for credentials that were given by value.
    pub(super) fn apply_headers(&mut self, edit: &AccountEdit) -> Result<(), AccountError> {
        self.headers.retain(|it| !edit.changes_header(&it.name));
        for HeaderEdit { name, change } in edit.header_edits() {
            let value = match change {
                Change::Text(text) => HeaderValue::Text(text.clone()),
                Change::Secret(KeyInput::Variable(variable)) => {
                    let variable = super::keys::variable_name("--provider-header-env", variable)?;
                    HeaderValue::Secret(KeySource::Variable(variable))
                }
                Change::Secret(KeyInput::Value(_)) | Change::Remove => continue,
            };
            let name = name.clone();
            self.headers.push(AccountHeader { name, value });
        }
        Ok(())
    }

    pub(super) fn has_key_header(&self, edit: &AccountEdit) -> bool {
        self.headers.iter().any(|it| is_key_header(&it.name))
            || edit.header_edits().any(HeaderEdit::is_key)
    }
}

impl Accounts {
    /// The names and values of the headers that are credentials.
    pub(super) fn secret_headers(
        &self,
        api: &ApiAccount,
        edit: &AccountEdit,
    ) -> Result<Vec<(String, Secret)>, AccountError> {
        let mut found = Vec::new();
        for header in &api.headers {
            let (value, fix) = match header.source() {
                None => continue,
                Some(KeySource::Variable(name)) => {
                    (self.variable(name).map(Secret::from), format!("set {name}"))
                }
                Some(KeySource::Keyring(entry)) => {
                    let fix = format!(
                        "it is gone from the keyring, so give it again{}",
                        Hint::GiveHeader
                    );
                    (self.keyring.get(entry)?, fix)
                }
            };
            found.push(require_value(&header.name, value, &fix)?);
        }
        for (name, value) in edit.header_secrets() {
            found.push(require_value(name, Some(value.clone()), "give one")?);
        }
        Ok(found)
    }

    /// Puts the credentials that `edit` gives into the keyring, and notes in `api` where they are.
    pub(super) fn store_headers(
        &self,
        api: &mut ApiAccount,
        edit: &AccountEdit,
    ) -> Result<(), AccountError> {
        for (name, value) in edit.header_secrets() {
            let source = self.store_secret(api, value).map_err(|error| {
                AccountError::Invalid(format!(
                    "the header {name} is a credential, which is kept only in the keyring, and \
                     {error}; keep it in a variable{}",
                    Hint::NameHeaderVariable(name)
                ))
            })?;
            api.headers.push(AccountHeader {
                name: name.clone(),
                value: HeaderValue::Secret(source),
            });
        }
        Ok(())
    }
}

fn require_value(
    name: &str,
    value: Option<Secret>,
    fix: &str,
) -> Result<(String, Secret), AccountError> {
    let value = value.filter(|value| !value.expose().trim().is_empty());
    let problem = || AccountError::Invalid(format!("the header {name} has no value; {fix}"));
    Ok((name.into(), value.ok_or_else(problem)?))
}
