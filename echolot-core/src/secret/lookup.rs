//! Finds the value of a secret variable.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use super::dotenv::DotEnv;
use super::error::SecretError;
use super::redactor::Redactor;
use super::store::{MemoryStore, Secret, SecretStore, system_store};
use crate::lock;
use crate::workspace::Workspace;

const PREFIX: &str = "ECHOLOT_SECRET_";

/// How a supplied sign-in to an MCP server begins. No variable can have such a value, or a request
/// could take its tokens to another host.
pub(crate) const SIGN_IN_PREFIX: &str = "echolot-sign-in.";

/// Where a secret variable is declared. Each level has its own stored value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// In `workspace.toml`.
    Workspace,
    /// In the environment with this slug.
    Environment(String),
    /// In the folder with this item path.
    Folder(String),
    /// In the request with this item path.
    Request(String),
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workspace => f.write_str("workspace"),
            Self::Environment(slug) => write!(f, "environment {slug}"),
            Self::Folder(path) => write!(f, "folder {path}"),
            Self::Request(path) => write!(f, "request {path}"),
        }
    }
}

/// What supplied a value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecretSource {
    /// The secrets file.
    File,
    /// The process variable of this name.
    Variable(String),
    /// The store.
    Store,
    /// The workspace's `.env` file.
    DotEnv,
}

/// The process variable that supplies the secret `name`: in every environment
/// (`ECHOLOT_SECRET_CARD_PIN`), or in the one given (`ECHOLOT_SECRET_STAGING__CARD_PIN`).
pub fn variable_for(name: &str, environment: Option<&str>) -> String {
    let shout = |text: &str| {
        text.to_uppercase()
            .replace(|c: char| !c.is_alphanumeric(), "_")
    };
    match environment {
        Some(environment) => format!("{PREFIX}{}__{}", shout(environment), shout(name)),
        None => format!("{PREFIX}{}", shout(name)),
    }
}

/// The values of secret variables: from a secrets file, else from `ECHOLOT_SECRET_…` process
/// variables, else from a [`SecretStore`], else from the workspace's `.env` file.
///
/// The store is asked only for what the first two lack, and once for each value it has. The
/// default has an empty store in memory and reads nothing from the process.
#[derive(Clone, Debug)]
pub struct Secrets {
    file: Arc<HashMap<String, Secret>>,
    variables: Arc<HashMap<String, Secret>>,
    store: Arc<dyn SecretStore>,
    fetched: Arc<Mutex<HashMap<String, Secret>>>,
    dotenv: Option<Arc<DotEnv>>,
    /// The keys that the store lacked and `.env` supplied, so that the store is asked once.
    not_stored: Arc<Mutex<HashSet<String>>>,
}

impl Default for Secrets {
    fn default() -> Self {
        Self::new(Arc::new(MemoryStore::new()))
    }
}

impl Secrets {
    /// Secrets that come from `store` alone.
    pub fn new(store: Arc<dyn SecretStore>) -> Self {
        Self {
            file: Arc::default(),
            variables: Arc::default(),
            store,
            fetched: Arc::default(),
            dotenv: None,
            not_stored: Arc::default(),
        }
    }

    /// Secrets as the command line has them: this process's variables, and the keyring unless
    /// they turn it off.
    pub fn from_process() -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::new(system_store(|name| std::env::var(name).ok())).with_variables(variables)
    }

    /// Takes the `ECHOLOT_SECRET_…` ones among these process variables. An empty one counts as
    /// unset, because that is how CI systems pass a secret they do not have.
    #[must_use]
    pub fn with_variables(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .filter(|(name, value)| name.starts_with(PREFIX) && !value.is_empty());
        Arc::make_mut(&mut self.variables).extend(variables.map(|(n, v)| (n, Secret::from(v))));
        self
    }

    /// Gives the secret variable `name` this value in every environment, as its
    /// `ECHOLOT_SECRET_…` process variable would.
    #[must_use]
    pub fn with_value(self, name: &str, value: impl Into<String>) -> Self {
        self.with_variables([(variable_for(name, None), value)])
    }

    /// Takes the `NAME=value` lines of a secrets file. `NAME` is a variable's name or its
    /// `ECHOLOT_SECRET_…` form.
    pub fn with_file(mut self, path: impl AsRef<Path>) -> Result<Self, SecretError> {
        let path = path.as_ref();
        let text = crate::workspace::read_text(path)
            .map_err(|error| SecretError::Unreadable(error.to_string()))?;
        Arc::make_mut(&mut self.file).extend(super::file::parse(path, &text)?);
        Ok(self)
    }

    /// Takes what nothing else supplies from the `.env` file of `workspace`, whose lines are those
    /// of a [secrets file](Self::with_file).
    #[must_use]
    pub fn with_dotenv(mut self, workspace: &Workspace) -> Self {
        self.dotenv = (!workspace.is_none()).then(|| Arc::new(DotEnv::new(workspace)));
        self
    }

    /// Whether the workspace's `.env` file has a value for `name`.
    pub fn dotenv_has(&self, name: &str, environment: Option<&str>) -> bool {
        matches!(self.in_dotenv(name, environment), Ok(Some(_)))
    }

    /// The sign-in to an MCP server that the file, a process variable or `.env` has under `name`.
    #[cfg(feature = "mcp")]
    pub(crate) fn supplied_sign_in(&self, name: &str, environment: Option<&str>) -> Option<Secret> {
        let supplied = self
            .outside_value(name, environment)
            .map(|(value, _)| value);
        supplied.or_else(|| self.dotenv_line(name, environment).ok()?)
    }

    /// Why `.env` supplies nothing, if it cannot be understood.
    #[cfg(feature = "mcp")]
    pub(crate) fn dotenv_problem(&self) -> Option<SecretError> {
        self.dotenv.as_ref()?.values().err()
    }

    fn in_dotenv(
        &self,
        name: &str,
        environment: Option<&str>,
    ) -> Result<Option<Secret>, SecretError> {
        Ok(self
            .dotenv_line(name, environment)?
            .filter(|it| !is_sign_in(it)))
    }

    fn dotenv_line(
        &self,
        name: &str,
        environment: Option<&str>,
    ) -> Result<Option<Secret>, SecretError> {
        let Some(values) = self.dotenv.as_ref().map(|it| it.values()).transpose()? else {
            return Ok(None);
        };
        // Such files usually spell names in capitals.
        let capitals = variable_for(name, None).split_off(PREFIX.len());
        Ok(line_for(&values, name, environment)
            .or(values.get(&capitals))
            .cloned())
    }

    /// The same file and process variables, in front of another store.
    #[must_use]
    pub fn with_store(self, store: Arc<dyn SecretStore>) -> Self {
        let fetched = Arc::default();
        Self {
            store,
            fetched,
            not_stored: Arc::default(),
            ..self
        }
    }

    /// The store, which also keeps provider keys and OAuth tokens.
    pub(crate) fn store(&self) -> &Arc<dyn SecretStore> {
        &self.store
    }

    /// Teaches `redactor` every value of the secrets file and the process variables, whichever
    /// environment it is meant for. The store is not touched. Values that `redactor` has already
    /// learnt keep their names.
    pub fn teach(&self, redactor: &Redactor) {
        for (name, value) in self.file.iter().chain(self.variables.iter()) {
            redactor.learn(name.strip_prefix(PREFIX).unwrap_or(name), value.expose());
        }
        // A `.env` file also holds settings such as `DEBUG=true`. Those count once they are declared.
        for values in self.dotenv.iter().flat_map(|it| it.values()) {
            for (name, value) in values.iter() {
                if name.starts_with(PREFIX) || super::is_credential(name, value.expose()) {
                    redactor.learn(name.strip_prefix(PREFIX).unwrap_or(name), value.expose());
                }
            }
        }
    }

    /// The value that the file or a process variable supplies, without touching the store.
    /// `environment` is the slug of the active environment.
    pub fn supplied(
        &self,
        name: &str,
        environment: Option<&str>,
    ) -> Option<(Secret, SecretSource)> {
        (self.outside_value(name, environment)).filter(|(value, _)| !is_sign_in(value))
    }

    fn outside_value(
        &self,
        name: &str,
        environment: Option<&str>,
    ) -> Option<(Secret, SecretSource)> {
        let specific = environment.map(|slug| variable_for(name, Some(slug)));
        let general = variable_for(name, None);
        if let Some(value) = line_for(&self.file, name, environment) {
            return Some((value.clone(), SecretSource::File));
        }
        specific.into_iter().chain([general]).find_map(|variable| {
            let value = self.variables.get(&variable)?.clone();
            Some((value, SecretSource::Variable(variable)))
        })
    }

    /// The value of the secret `name`, declared at `level` of the workspace with the id
    /// `workspace`, and where it came from. `environment` is the slug of the active environment.
    ///
    /// A secret without a value is [`SecretError::Missing`], which names the variable to export.
    pub fn find(
        &self,
        workspace: &str,
        level: &Level,
        name: &str,
        environment: Option<&str>,
    ) -> Result<(Secret, SecretSource), SecretError> {
        let environment = level.environment().or(environment);
        if let Some(found) = self.supplied(name, environment) {
            return Ok(found);
        }
        let key = key(workspace, level, name);
        let is_absent = lock(&self.not_stored).contains(&key);
        let keyring = match (!is_absent).then(|| self.stored(&key)) {
            Some(Ok(Some(value))) => return Ok((value, SecretSource::Store)),
            Some(Err(error)) => Some(error.into_reason()),
            Some(Ok(None)) | None => None,
        };
        if let Some(value) = self.in_dotenv(name, environment)? {
            lock(&self.not_stored).insert(key);
            return Ok((value, SecretSource::DotEnv));
        }
        Err(SecretError::Missing {
            name: name.to_owned(),
            variable: variable_for(name, None),
            keyring,
        })
    }

    /// The value alone; see [`find`](Self::find).
    pub fn get(
        &self,
        workspace: &str,
        level: &Level,
        name: &str,
        environment: Option<&str>,
    ) -> Result<Secret, SecretError> {
        Ok(self.find(workspace, level, name, environment)?.0)
    }

    /// Stores a value. Where the store cannot take it, the error names the variable to export.
    pub fn set(
        &self,
        workspace: &str,
        level: &Level,
        name: &str,
        value: &str,
    ) -> Result<(), SecretError> {
        let key = key(workspace, level, name);
        self.store
            .set(&key, value)
            .map_err(|error| not_stored(level, name, error))?;
        lock(&self.not_stored).remove(&key);
        self.fetched().insert(key, value.into());
        Ok(())
    }

    /// Fails as [`set`](Self::set) would if the store cannot be reached.
    pub fn check_store(
        &self,
        workspace: &str,
        level: &Level,
        name: &str,
    ) -> Result<(), SecretError> {
        let probe = self.store.get(&key(workspace, level, name));
        probe
            .map(drop)
            .map_err(|error| not_stored(level, name, error))
    }

    /// Deletes a stored value, and says whether there was one.
    pub fn remove(&self, workspace: &str, level: &Level, name: &str) -> Result<bool, SecretError> {
        let key = key(workspace, level, name);
        self.fetched().remove(&key);
        self.store.remove(&key)
    }

    /// Gives `to` the value stored for `from`, if there is one, as a folder or request that is
    /// moved or duplicated needs.
    pub fn copy(
        &self,
        workspace: &str,
        from: &Level,
        to: &Level,
        name: &str,
    ) -> Result<(), SecretError> {
        match self.stored(&key(workspace, from, name))? {
            Some(value) => self.set(workspace, to, name, value.expose()),
            None => Ok(()),
        }
    }

    /// Has the store asked again, since another process may have replaced its values.
    pub(crate) fn forget_fetched(&self) {
        self.fetched().clear();
        lock(&self.not_stored).clear();
        self.dotenv.iter().for_each(|file| file.forget());
    }

    fn stored(&self, key: &str) -> Result<Option<Secret>, SecretError> {
        if let Some(value) = self.fetched().get(key) {
            return Ok(Some(value.clone()));
        }
        let value = self.store.get(key)?;
        if let Some(value) = &value {
            self.fetched().insert(key.to_owned(), value.clone());
        }
        Ok(value)
    }

    fn fetched(&self) -> MutexGuard<'_, HashMap<String, Secret>> {
        lock(&self.fetched)
    }
}

impl Level {
    /// The slug, if this is an environment.
    pub fn environment(&self) -> Option<&str> {
        match self {
            Self::Environment(slug) => Some(slug),
            _ => None,
        }
    }
}

/// The value among a file's `lines` for the secret `name`: the one for this environment first.
fn line_for<'a>(
    lines: &'a HashMap<String, Secret>,
    name: &str,
    environment: Option<&str>,
) -> Option<&'a Secret> {
    if lines.is_empty() {
        return None;
    }
    let specific = environment.and_then(|slug| lines.get(&variable_for(name, Some(slug))));
    (specific.or_else(|| lines.get(name))).or_else(|| lines.get(&variable_for(name, None)))
}

fn is_sign_in(value: &Secret) -> bool {
    value.expose().trim_start().starts_with(SIGN_IN_PREFIX)
}

fn not_stored(level: &Level, name: &str, error: SecretError) -> SecretError {
    SecretError::NotStored {
        name: name.to_owned(),
        variable: variable_for(name, level.environment()),
        reason: error.into_reason(),
    }
}

/// The key in the store. Its parts are escaped, so that no two secrets can share one.
fn key(workspace: &str, level: &Level, name: &str) -> String {
    let escape = |part: &str| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
    let level = match level {
        Level::Workspace => String::new(),
        Level::Environment(slug) => format!("environment/{}/", escape(slug)),
        Level::Folder(path) => format!("folder/{}/", escape(path)),
        Level::Request(path) => format!("request/{}/", escape(path)),
    };
    let workspace = escape(&workspace.to_ascii_lowercase());
    format!("workspace/v1/{workspace}/{level}{}", escape(name))
}
