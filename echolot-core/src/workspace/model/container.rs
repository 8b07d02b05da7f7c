//! Environments and folders.

use serde::{Deserialize, Serialize};

use super::{Auth, Variable, fields::is_default};

/// The content of `environments/<slug>.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Environment {
    /// The file's name without `.toml`. It stays when the environment is renamed.
    #[serde(skip)]
    pub slug: String,
    /// The display name.
    pub name: String,
    /// Whether an agent must ask before every send.
    #[serde(skip_serializing_if = "is_default")]
    pub protected: bool,
    /// Its variables.
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Vec<Variable>,
}

/// The content of a `_folder.toml`, with the folder's scripts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Folder {
    /// The display name; empty for the root.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// The slugs of its children. Those that are missing here follow, sorted by slug.
    #[serde(skip_serializing_if = "is_default")]
    pub order: Vec<String>,
    /// Markdown.
    #[serde(skip_serializing_if = "is_default")]
    pub docs: String,
    /// The spec that it follows, such as `specs/library.yaml`.
    #[serde(skip_serializing_if = "is_default")]
    pub spec: Option<String>,
    /// Where that spec came from.
    #[serde(skip_serializing_if = "is_default")]
    pub spec_url: Option<String>,
    /// The environment in which everything below is sent in place of the active one, by slug or
    /// name; empty for none at all. One that a caller names for a send or a run comes first.
    #[serde(skip_serializing_if = "is_default")]
    pub environment: Option<String>,
    /// Whether its requests are offered to agents as tools.
    #[serde(skip_serializing_if = "is_default")]
    pub agent_tools: bool,
    /// Whether an environment overrides its variables, as it does the workspace's.
    #[serde(skip_serializing_if = "is_default")]
    pub environment_wins: bool,
    /// The directory from which `require` in the scripts below loads files and packages, if that is
    /// not the workspace's.
    #[serde(skip_serializing_if = "is_default")]
    pub modules: Option<String>,
    /// Labels by which a run selects everything below.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// Whether a run sends everything below last, also after a failure or an interruption.
    #[serde(skip_serializing_if = "is_default")]
    pub teardown: bool,
    /// Variables for everything below.
    #[serde(skip_serializing_if = "is_default")]
    pub variables: Vec<Variable>,
    /// Auth for everything below.
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Auth,
    /// `_folder.pre.js` and `_folder.test.js`. Those of the root are the workspace's.
    #[serde(skip)]
    pub scripts: Scripts,
}

impl Environment {
    /// An environment with this display name, and no variables.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}

impl Folder {
    /// An empty folder.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }
}

/// The JavaScript beside a request or folder.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scripts {
    /// Runs before the request is sent.
    pub pre: Option<String>,
    /// Runs on the response.
    pub test: Option<String>,
}

impl Scripts {
    /// Whether there is no code to run.
    pub fn is_empty(&self) -> bool {
        self.code().all(|code| code.trim().is_empty())
    }

    /// The scripts that are there.
    pub(crate) fn code(&self) -> impl Iterator<Item = &str> {
        self.pre.iter().chain(&self.test).map(String::as_str)
    }

    /// The variables that the code sets by a name in quotes, as far as reading it can tell.
    pub(crate) fn assigned_names(&self) -> impl Iterator<Item = &str> {
        let calls = [
            ".set(",
            "setEnvironmentVariable(",
            "setGlobalVariable(",
            "setVar(",
            "setVarFrom(",
            "setEnvVar(",
            "setGlobalEnvVar(",
            "setCollectionVar(",
        ];
        let arguments = self
            .code()
            .flat_map(move |code| calls.into_iter().flat_map(|call| code.split(call).skip(1)));
        let quotes = ['"', '\'', '`'];
        arguments
            .filter_map(move |rest| rest.trim_start().strip_prefix(quotes)?.split(quotes).next())
    }
}
