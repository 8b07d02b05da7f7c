//! The list of accounts, and changes to it.

use std::fmt;
use std::sync::Arc;

use echolot_core::hint::Hint;
use echolot_core::home::Home;
use echolot_core::secret::{SecretStore, system_store};
use echolot_providers::{Destination, Kind, Model, Provider};
use serde::{Deserialize, Serialize};

use super::account::destination;
use super::{
    Account, AccountEdit, AccountError, AccountHeader, ApiAccount, Backend, CliAgent, CliKind,
};

const FILE: &str = "accounts.json";

type Variables = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// The user's accounts, of which one is active.
///
/// Where a method takes a `name`, an account's number in the list (from 1) does too, and so does
/// the name of a provider that has just one account.
#[derive(Clone)]
pub struct Accounts {
    pub(super) home: Home,
    pub(super) keyring: Arc<dyn SecretStore>,
    variables: Variables,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    active: Option<String>,
    accounts: Vec<Account>,
}

impl Accounts {
    /// The accounts in `home`, with the system's keyring and this process's variables.
    pub fn open(home: &Home) -> Self {
        let variables = |name: &str| std::env::var(name).ok();
        Self::new(home, system_store(variables), variables)
    }

    /// The accounts in `home`, with keys in `keyring` and process variables read by `variables`.
    pub fn new(
        home: &Home,
        keyring: Arc<dyn SecretStore>,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            home: home.clone(),
            keyring,
            variables: Arc::new(variables),
        }
    }

    /// Every account, oldest first.
    pub fn list(&self) -> Result<Vec<Account>, AccountError> {
        Ok(self.read()?.accounts)
    }

    /// The account that is used unless another is named.
    pub fn active(&self) -> Result<Option<Account>, AccountError> {
        let Stored { active, accounts } = self.read()?;
        Ok((accounts.into_iter()).find(|account| Some(&account.name) == active.as_ref()))
    }

    /// The account with this name, or the active one.
    pub fn get(&self, name: Option<&str>) -> Result<Account, AccountError> {
        let Some(name) = name else {
            return self.active()?.ok_or(AccountError::NoAccount);
        };
        let mut stored = self.read()?;
        let place = stored.place(name)?;
        Ok(stored.accounts.swap_remove(place))
    }

    /// Makes an account the active one.
    pub fn activate(&self, name: &str) -> Result<Account, AccountError> {
        self.update(|stored| {
            let account = stored.accounts[stored.place(name)?].clone();
            stored.active = Some(account.name.clone());
            Ok(account)
        })
    }

    /// Adds an account and makes it the active one. Unless `edit` names a model, the provider's
    /// list is loaded, which also tries the key, and the [recommended](Model::recommended) model is taken.
    pub async fn add(
        &self,
        name: Option<&str>,
        provider: Kind,
        edit: &AccountEdit,
    ) -> Result<Account, AccountError> {
        self.read()?.check_name(name)?;
        let mut api = ApiAccount::new(provider, self.default_base_url(provider));
        api.apply(edit)?;
        let local = edit.local.unwrap_or(false);
        self.check(&api, edit, local)?;
        if api.model.id.is_empty() {
            let models = self.list_models(&api, edit).await?;
            let provider = provider.label();
            api.adopt(Model::recommended(&models).ok_or(AccountError::NoModel { provider })?);
        }
        let stem = match destination(provider, &api.base_url)? {
            _ if provider != Kind::Compatible => provider.name().into(),
            Destination::Local => "localhost".into(),
            Destination::Remote(host) => host,
        };
        self.with_stored_credentials(api, edit, |api| {
            self.push(name, &stem, Backend::Api(api), local)
        })
    }

    /// Adds a CLI agent and makes it the active account. Nothing is started.
    pub fn add_cli_agent(
        &self,
        name: Option<&str>,
        kind: CliKind,
        edit: &AccountEdit,
    ) -> Result<Account, AccountError> {
        let agent = CliAgent::preset(kind).edited(edit)?;
        self.push(name, kind.name(), Backend::Cli(agent), false)
    }

    fn push(
        &self,
        name: Option<&str>,
        stem: &str,
        backend: Backend,
        local: bool,
    ) -> Result<Account, AccountError> {
        self.update(|stored| {
            stored.check_name(name)?;
            let account = Account {
                name: name.map_or_else(|| stored.free_name(stem), Into::into),
                backend,
                local,
            };
            stored.active = Some(account.name.clone());
            stored.accounts.push(account.clone());
            Ok(account)
        })
    }

    /// Changes an account, or the active one. A key never follows an account to another server,
    /// so such a move needs the key again.
    pub fn edit(&self, name: Option<&str>, edit: &AccountEdit) -> Result<Account, AccountError> {
        let mut account = self.get(name)?;
        if let Backend::Cli(agent) = account.backend {
            account.backend = Backend::Cli(agent.edited(edit)?);
            return self.replace(&account).map(|()| account);
        }
        let before = account.require_api()?;
        let mut api = before.clone();
        api.apply(edit)?;
        if before.key.is_some() && api.key.is_none() && edit.key.is_none() {
            let problem = format!(
                "a key does not follow an account to another server; give it again{}, or add a new account",
                Hint::GiveKey
            );
            return Err(AccountError::Invalid(problem));
        }
        let is_lost = |header: &&AccountHeader| {
            !api.headers.contains(header) && !edit.changes_header(&header.name)
        };
        if let Some(AccountHeader { name, .. }) = before.headers.iter().find(is_lost) {
            return Err(AccountError::Invalid(format!(
                "the header {name} is a credential, and does not follow an account to another \
                 server; give it again, or remove it{}",
                Hint::RemoveHeader(name)
            )));
        }
        if api.model.id.is_empty() {
            let provider = api.provider.label();
            return Err(AccountError::NoModel { provider });
        }
        account.local = edit.local.unwrap_or(account.local);
        check_local(&api, account.local)?;
        if edit.key.is_some() || !edit.headers.is_empty() {
            self.check(&api, edit, account.local)?;
        }
        self.with_stored_credentials(api, edit, |api| {
            account.backend = Backend::Api(api);
            self.replace(&account)
        })?;
        if let Err(error) = self.delete_credentials(&before, account.api()) {
            // Moving to a variable is the way out when the keyring is gone, so it has to work.
            tracing::warn!("the old key stays in the keyring: {error}");
        }
        Ok(account)
    }

    /// Loads the models of an account, or of the active one, and notes what the list says of the
    /// model in use.
    pub async fn models(&self, name: Option<&str>) -> Result<Vec<Model>, AccountError> {
        let account = self.get(name)?;
        let models = (self.list_models(&account.require_api()?, &AccountEdit::default())).await?;
        let mut account = self.get(Some(&account.name))?;
        let mut api = account.require_api()?;
        if let Some(listed) = models.iter().find(|listed| listed.id == api.model.id) {
            api.adopt(listed);
            account.backend = Backend::Api(api);
            self.replace(&account)?;
        }
        Ok(models)
    }

    /// Deletes an account and its key; if the key cannot be deleted, the account stays. When the
    /// active account goes, the oldest one left becomes active.
    pub fn remove(&self, name: &str) -> Result<Account, AccountError> {
        let account = self.get(Some(name))?;
        if let Some(api) = account.api() {
            self.delete_credentials(api, None)?;
        }
        self.update(|stored| {
            stored.accounts.retain(|other| other.name != account.name);
            if stored.active.as_ref() == Some(&account.name) {
                stored.active = stored.accounts.first().map(|first| first.name.clone());
            }
            Ok(account)
        })
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        (self.variables)(name).filter(|value| !value.trim().is_empty())
    }

    pub(super) async fn list_models(
        &self,
        api: &ApiAccount,
        edit: &AccountEdit,
    ) -> Result<Vec<Model>, AccountError> {
        let provider = self.provider(api, edit)?;
        Ok(provider.models().await?)
    }

    fn provider(
        &self,
        api: &ApiAccount,
        edit: &AccountEdit,
    ) -> Result<Arc<dyn Provider>, AccountError> {
        let (key, headers) = (self.key(api, edit)?, self.secret_headers(api, edit)?);
        Ok(api.provider.provider(api.config(key.as_ref(), &headers))?)
    }

    /// Whether the settings could be used, short of asking the provider.
    fn check(&self, api: &ApiAccount, edit: &AccountEdit, local: bool) -> Result<(), AccountError> {
        self.provider(api, edit)?;
        check_local(api, local)
    }

    fn replace(&self, account: &Account) -> Result<(), AccountError> {
        self.update(|stored| {
            let place = stored.place(&account.name)?;
            stored.accounts[place] = account.clone();
            Ok(())
        })
    }

    fn read(&self) -> Result<Stored, AccountError> {
        Ok(self.home.state().read(FILE)?)
    }

    fn update<R>(
        &self,
        change: impl FnOnce(&mut Stored) -> Result<R, AccountError>,
    ) -> Result<R, AccountError> {
        self.home.state().update(FILE, change)?
    }
}

impl fmt::Debug for Accounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("Accounts");
        debug.field("home", &self.home).finish_non_exhaustive()
    }
}

fn check_local(api: &ApiAccount, local: bool) -> Result<(), AccountError> {
    match destination(api.provider, &api.base_url)? {
        Destination::Remote(host) if local => Err(AccountError::Invalid(format!(
            "{host} is not this machine, so the account cannot be marked local"
        ))),
        _ => Ok(()),
    }
}

impl Stored {
    fn named(&self, name: &str) -> Option<usize> {
        (self.accounts.iter()).position(|account| account.name.eq_ignore_ascii_case(name))
    }

    fn place(&self, name: &str) -> Result<usize, AccountError> {
        let places = 0..self.accounts.len();
        let numbered = places.clone().find(|place| (place + 1).to_string() == name);
        let provider = |place: &usize| match &self.accounts[*place].backend {
            Backend::Api(api) => api.provider.name(),
            Backend::Cli(agent) => agent.kind.name(),
        };
        let of_provider: Vec<_> = places.filter(|place| provider(place) == name).collect();
        let only = of_provider.first().filter(|_| of_provider.len() == 1);
        let found = self.named(name).or(numbered).or(only.copied());
        found.ok_or_else(|| AccountError::Unknown {
            name: name.into(),
            known: self.accounts.iter().map(|a| a.name.clone()).collect(),
        })
    }

    fn check_name(&self, name: Option<&str>) -> Result<(), AccountError> {
        let Some(name) = name else {
            return Ok(());
        };
        let is_word = name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let problem = if !is_word {
            "an account's name starts with a letter and holds letters, digits, `-`, `_` and `.`"
                .into()
        } else if self.named(name).is_some() {
            format!("there is an account `{name}` already; choose another name")
        } else {
            return Ok(());
        };
        Err(AccountError::Invalid(problem))
    }

    fn free_name(&self, stem: &str) -> String {
        let numbered = (2..).map(|number| format!("{stem}-{number}"));
        let mut names = std::iter::once(stem.to_owned()).chain(numbered);
        (names.find(|name| self.named(name).is_none())).unwrap_or_default()
    }
}
