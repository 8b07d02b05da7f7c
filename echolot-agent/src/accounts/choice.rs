//! From a name and some overrides to a provider.

use std::sync::Arc;

use echolot_core::secret::Secret;
use echolot_core::workspace::{parse_toml, read_text};
use echolot_providers::{Catalog, Identity, Kind, Model, Provider};

use super::{
    Account, AccountEdit, AccountError, Accounts, ApiAccount, Backend, CliAgent, CliKind, KeySource,
};

/// What answers a conversation.
#[derive(Clone)]
#[non_exhaustive]
pub enum ChatBackend {
    /// A model, whose loop of tool calls echolot runs.
    Model(Arc<dyn Provider>),
    /// A program with a model and a loop of its own.
    Cli(CliAgent),
}

impl ChatBackend {
    /// Who answers, and where messages go.
    pub fn identity(&self) -> Identity {
        match self {
            Self::Model(provider) => provider.identity(),
            Self::Cli(agent) => agent.identity(),
        }
    }

    /// The provider, unless this is a CLI agent.
    pub fn provider(&self) -> Option<Arc<dyn Provider>> {
        match self {
            Self::Model(provider) => Some(provider.clone()),
            Self::Cli(_) => None,
        }
    }
}

/// The backend for a session, with its credentials.
#[derive(Clone)]
#[non_exhaustive]
pub struct Chosen {
    /// What answers.
    pub backend: ChatBackend,
    /// Its key. Teach it to the session's redactor, so that no tool result can show it.
    pub key: Option<Secret>,
    /// The values of its headers that are credentials, which need the same care.
    pub secret_headers: Vec<Secret>,
}

impl Chosen {
    pub(crate) fn of(provider: impl Provider + 'static) -> Self {
        Self {
            backend: ChatBackend::Model(Arc::new(provider)),
            key: None,
            secret_headers: Vec::new(),
        }
    }
}

impl From<CliAgent> for Chosen {
    fn from(agent: CliAgent) -> Self {
        Self {
            backend: ChatBackend::Cli(agent),
            key: None,
            secret_headers: Vec::new(),
        }
    }
}

impl Accounts {
    /// The provider that `name` stands for, with `overrides` applied for this once. Nothing is
    /// stored, and nothing is sent.
    ///
    /// Without a name it is the active account: a key that merely lies in the environment selects
    /// nothing. A provider's name takes its key from the conventional variable; a key or model that
    /// is still missing comes from that provider's account at the same server, if there is one.
    /// Any other name is an account's, or else a CLI agent's preset.
    pub fn choose(
        &self,
        name: Option<&str>,
        overrides: &AccountEdit,
    ) -> Result<Chosen, AccountError> {
        let kind = name.and_then(|name| name.parse::<Kind>().ok());
        let mut api = match kind {
            Some(kind) => self.for_provider(kind, overrides)?,
            None => match self.backend(name)? {
                Backend::Api(api) => api,
                Backend::Cli(agent) => return Ok(agent.edited(overrides)?.into()),
            },
        };
        api.apply(overrides)?;
        let conventional = api.provider.key_variable();
        if let Some(variable) = conventional
            && overrides.key.is_none()
            && !api.has_key_header(overrides)
            && (api.key.is_none() || kind.is_some() && self.variable(variable).is_some())
        {
            api.key = Some(KeySource::Variable(variable.into()));
        }
        if api.model.id.is_empty() {
            let provider = api.provider.label();
            let default = api.provider.default_model();
            api.model = Model::new(default.ok_or(AccountError::NoModel { provider })?);
        }

        let own = self.own_catalog()?;
        let (provider, model) = (api.provider.name(), api.model.id.clone());
        api.window = api.window.or(own.window(provider, &model));
        let key = self.key(&api, overrides)?;
        let headers = self.secret_headers(&api, overrides)?;
        let mut config = api.config(key.as_ref(), &headers);
        if let Some(price) = own.price(provider, &model) {
            config = config.price(price.clone());
        }
        let provider = api.provider.provider(config)?;
        Ok(Chosen {
            backend: ChatBackend::Model(provider),
            key,
            secret_headers: headers.into_iter().map(|(_, value)| value).collect(),
        })
    }

    fn backend(&self, name: Option<&str>) -> Result<Backend, AccountError> {
        match (self.get(name), name.and_then(CliKind::named)) {
            (Err(AccountError::Unknown { .. }), Some(kind)) => {
                Ok(Backend::Cli(CliAgent::preset(kind)))
            }
            (account, _) => Ok(account.map_err(with_providers)?.backend),
        }
    }

    fn for_provider(
        &self,
        kind: Kind,
        overrides: &AccountEdit,
    ) -> Result<ApiAccount, AccountError> {
        let url = (overrides.base_url.clone()).unwrap_or_else(|| self.default_base_url(kind));
        let accounts: Vec<Account> = self.active()?.into_iter().chain(self.list()?).collect();
        let mut apis = accounts.iter().filter_map(Account::api);
        let same = apis.find(|api| api.provider == kind && api.is_at(&url));
        Ok(same.cloned().unwrap_or_else(|| ApiAccount::new(kind, url)))
    }

    /// The user's prices and windows, which beat the built-in ones.
    fn own_catalog(&self) -> Result<Catalog, AccountError> {
        let file = self.home.settings_file().with_file_name("prices.toml");
        if !file.exists() {
            return Ok(Catalog::default());
        }
        Ok(parse_toml(&file, &read_text(&file)?)?)
    }
}

fn with_providers(mut error: AccountError) -> AccountError {
    if let AccountError::Unknown { known, .. } = &mut error {
        known.retain(|name| name.parse::<Kind>().is_err());
        known.extend(Kind::ALL.map(|kind| kind.name().into()));
    }
    error
}
