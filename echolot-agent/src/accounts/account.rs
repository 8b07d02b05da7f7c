//! An account, and a change to one.

use std::fmt;
use std::time::Duration;

use echolot_core::secret::{Secret, find_credentials};
use echolot_providers::{Config, Destination, Effort, Kind, Model};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{AccountError, AccountHeader, CliAgent, HeaderEdit, HeaderValue};

/// A way to reach a model. It displays as `Provider · model`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Account {
    /// What the user calls it; unique whatever the letter case.
    pub name: String,
    /// What answers.
    pub backend: Backend,
    /// The user's word that the model runs on this machine. A loopback address alone does not
    /// show that, since it may be a gateway.
    #[serde(default)]
    pub local: bool,
}

/// What stands behind an account.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Backend {
    /// A provider's HTTP API.
    Api(ApiAccount),
    /// A CLI agent.
    Cli(CliAgent),
}

/// The settings for a provider's HTTP API.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ApiAccount {
    /// The provider.
    pub provider: Kind,
    /// Its address.
    pub base_url: String,
    /// Where the key is.
    pub key: Option<KeySource>,
    /// What goes with every request besides the key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<AccountHeader>,
    /// The model, with what the provider's list said of it.
    pub model: Model,
    /// How hard the model thinks, if not by its default.
    pub effort: Option<Effort>,
    /// The model's window in tokens, if the user has stated it.
    pub window: Option<u64>,
    /// How many seconds the provider may be silent, if not the default.
    pub stall_timeout: Option<u64>,
}

/// Where an account's key is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KeySource {
    /// In the secret store, under this name.
    Keyring(String),
    /// In the process variable of this name.
    Variable(String),
}

/// A key, as the user gives it.
#[derive(Debug, Clone)]
pub enum KeyInput {
    /// The key itself, for the secret store.
    Value(Secret),
    /// The name of a process variable that holds it.
    Variable(String),
}

/// Settings to give an account; `None` leaves one as it is.
#[derive(Debug, Clone, Default)]
pub struct AccountEdit {
    /// The model's name.
    pub model: Option<String>,
    /// The provider's address.
    pub base_url: Option<String>,
    /// The key.
    pub key: Option<KeyInput>,
    /// Headers to set or remove; others stay.
    pub headers: Vec<HeaderEdit>,
    /// How hard to think; `Some(None)` is the model's default.
    pub effort: Option<Option<Effort>>,
    /// The window in tokens; 0 has it found out again.
    pub window: Option<u64>,
    /// The seconds of silence allowed; 0 is the default.
    pub stall_timeout: Option<u64>,
    /// [`Account::local`].
    pub local: Option<bool>,
    /// A CLI agent's program and arguments.
    pub command: Option<Vec<String>>,
}

impl Account {
    /// Its settings, if it is a provider's HTTP API.
    pub fn api(&self) -> Option<&ApiAccount> {
        match &self.backend {
            Backend::Api(api) => Some(api),
            Backend::Cli(_) => None,
        }
    }

    /// Its settings, if it is a CLI agent.
    pub fn cli_agent(&self) -> Option<&CliAgent> {
        match &self.backend {
            Backend::Api(_) => None,
            Backend::Cli(agent) => Some(agent),
        }
    }

    pub(super) fn require_api(&self) -> Result<ApiAccount, AccountError> {
        let problem = || {
            format!(
                "the account `{}` is a CLI agent, which lists no models; name one in its settings",
                self.name
            )
        };
        (self.api().cloned()).ok_or_else(|| AccountError::Invalid(problem()))
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.backend {
            Backend::Api(api) => write!(f, "{} · {}", api.provider.label(), api.model.id),
            Backend::Cli(agent) => agent.identity().fmt(f),
        }
    }
}

impl ApiAccount {
    pub(super) fn new(provider: Kind, base_url: String) -> Self {
        Self {
            provider,
            base_url,
            key: None,
            headers: Vec::new(),
            model: Model::new(""),
            effort: None,
            window: None,
            stall_timeout: None,
        }
    }

    /// Takes over `edit`, except for credentials' values. None follows to another server.
    pub(super) fn apply(&mut self, edit: &AccountEdit) -> Result<(), AccountError> {
        if edit.command.is_some() {
            let problem = "only a CLI agent has a command; leave out `--` and what follows";
            return Err(AccountError::Invalid(problem.into()));
        }
        if let Some(url) = &edit.base_url {
            destination(self.provider, url)?;
            if !find_credentials(url).is_empty() {
                let problem = "the address holds a credential, which would be stored and shown; give it as the key or in a header";
                return Err(AccountError::Invalid(problem.into()));
            }
            if !self.is_at(url) {
                self.key = None;
                self.headers.retain(|header| header.source().is_none());
            }
            self.base_url = url.trim().into();
        }
        if let Some(KeyInput::Variable(name)) = &edit.key {
            self.key = Some(KeySource::Variable(super::keys::variable_name(
                "--key-env",
                name,
            )?));
        }
        self.apply_headers(edit)?;
        let model = edit.model.as_deref().map(str::trim);
        if let Some(model) = model.filter(|model| *model != self.model.id) {
            (self.model, self.window) = (Model::new(model), None);
        }
        let set = |old, new: Option<u64>| new.or(old).filter(|value| *value > 0);
        self.effort = edit.effort.unwrap_or(self.effort);
        self.window = set(self.window, edit.window);
        self.stall_timeout = set(self.stall_timeout, edit.stall_timeout);
        Ok(())
    }

    /// Where the key and the secret headers are.
    pub(super) fn credentials(&self) -> impl Iterator<Item = &KeySource> {
        (self.key.iter()).chain(self.headers.iter().filter_map(AccountHeader::source))
    }

    /// Whether `url` is on this account's server.
    pub(super) fn is_at(&self, url: &str) -> bool {
        let origin = |url: &str| Url::parse(url.trim()).ok().map(|url| url.origin());
        origin(&self.base_url) == origin(url)
    }

    /// Takes over what the provider's list says of the model.
    pub(super) fn adopt(&mut self, listed: &Model) {
        self.model = listed.clone();
        if self.provider == Kind::Compatible {
            // Such a server can be restarted with another window, so it is asked each time.
            self.model.window = None;
        }
    }

    pub(super) fn config(
        &self,
        key: Option<&Secret>,
        secret_headers: &[(String, Secret)],
    ) -> Config {
        let mut model = self.model.clone();
        model.window = self.window.or(model.window);
        let mut config = Config::new(model)
            .base_url(&self.base_url)
            .key(key.map_or("", Secret::expose));
        for header in &self.headers {
            if let HeaderValue::Text(text) = &header.value {
                config = config.header(&header.name, text);
            }
        }
        for (name, value) in secret_headers {
            config = config.secret_header(name, value.expose());
        }
        if let Some(effort) = self.effort {
            config = config.effort(effort);
        }
        if let Some(seconds) = self.stall_timeout {
            config = config.stall_timeout(Duration::from_secs(seconds));
        }
        config
    }
}

/// Where messages to this address would go; an error if it is no usable address.
pub(super) fn destination(provider: Kind, url: &str) -> Result<Destination, AccountError> {
    let provider = provider.provider(Config::new("").base_url(url))?;
    Ok(provider.identity().destination)
}
