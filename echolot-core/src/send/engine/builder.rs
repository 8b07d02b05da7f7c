//! Setting up an engine.

use std::sync::Arc;

use super::Engine;
#[cfg(feature = "history")]
use crate::history::History;
use crate::marks::TrustStore;
use crate::secret::{Redactor, Secrets};
use crate::send::SendError;
use crate::send::options::NetworkOptions;
use crate::send::signers::{Scheme, Signer};
use crate::send::state::{Config, EngineState, SignIn};
use crate::workspace::Workspace;

/// Makes an [`Engine`]. By default it has the workspace's default environment, no secrets but those
/// of its `.env` file and no process variables, and keeps nothing on disk.
#[derive(Debug)]
#[must_use]
pub struct EngineBuilder {
    workspace: Workspace,
    config: Config,
    environment: Option<String>,
    secrets: Secrets,
    redactor: Redactor,
    trust: Option<Arc<dyn TrustStore>>,
}

impl EngineBuilder {
    pub(crate) fn new(workspace: Workspace) -> Self {
        Self {
            workspace,
            config: Config::default(),
            environment: None,
            secrets: Secrets::default(),
            redactor: Redactor::new(),
            trust: None,
        }
    }

    /// The active environment, by slug or name.
    pub fn environment(mut self, environment: impl Into<String>) -> Self {
        self.environment = Some(environment.into());
        self
    }

    /// Sends in the active environment also the requests whose folder has an
    /// [environment of its own](crate::workspace::Folder::environment), as `--env` does.
    pub fn ignore_folder_environments(mut self, ignore: bool) -> Self {
        self.config.ignores_folder_environments = ignore;
        self
    }

    /// Where the values of secret variables come from.
    pub fn secrets(mut self, secrets: Secrets) -> Self {
        self.secrets = secrets;
        self
    }

    /// The redactor that learns every secret the engine meets.
    pub fn redactor(mut self, redactor: Redactor) -> Self {
        self.redactor = redactor;
        self
    }

    /// What `{{$env(name)}}` reads. Agents never see these.
    pub fn process_variables(
        mut self,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        self.config.process_variables = variables.into_iter().collect();
        self
    }

    /// Lets `{{$env(name)}}` read this process variable although it holds a credential.
    pub fn allow_process_variable(mut self, name: impl Into<String>) -> Self {
        self.config.allowed_variables.push(name.into());
        self
    }

    /// Lets the workspace read a file outside its directory, or all below a directory that is not
    /// hidden. An agent's requests stay inside all the same.
    pub fn file_root(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.config.allowed_paths.push(path.into());
        self
    }

    /// Where the user's lasting decisions are: the hosts that they added, and what the workspace
    /// may read outside itself.
    pub fn trust(mut self, store: impl TrustStore + 'static) -> Self {
        self.trust = Some(Arc::new(store));
        self
    }

    /// Where the engine notes which requests are alike, so that later processes need not read every
    /// file to learn the workspace's hosts and secrets. Nothing of the files' content is kept.
    pub fn cache(mut self, directory: crate::home::StateDir) -> Self {
        self.config.cache = Some(directory);
        self
    }

    /// Who brings a person to an OAuth sign-in page. Without it, a request that needs a new sign-in
    /// fails.
    pub fn sign_in(mut self, sign_in: impl SignIn + 'static) -> Self {
        self.config.sign_in = Some(Arc::new(sign_in));
        self
    }

    /// Where the renewed tokens of a sign-in go that was supplied as a secret, for want of a secret
    /// store. They are encrypted with that secret. Without this they last for the session.
    pub fn renewed_sign_ins(mut self, home: &crate::home::Home) -> Self {
        self.config.renewed_sign_ins = Some(home.state().child("sign-ins"));
        self
    }

    /// Adds an auth scheme, or replaces the built-in one of its type.
    pub fn signer<S: Signer>(mut self) -> Self {
        self.config.schemes.push(Scheme::of::<S>());
        self
    }

    /// Time limits, the proxy and certificates.
    pub fn network(mut self, options: NetworkOptions) -> Self {
        self.config.network = options;
        self
    }

    /// Who says whether the program of an MCP server may be started for the user. Without this,
    /// none is. For an agent the gate decides.
    #[cfg(feature = "mcp")]
    pub fn commands(mut self, consent: impl crate::effect::CommandConsent + 'static) -> Self {
        self.config.commands = Some(Arc::new(consent));
        self
    }

    /// Where every send is recorded.
    #[cfg(feature = "history")]
    pub fn history(mut self, history: History) -> Self {
        self.config.history = Some(history);
        self
    }

    /// The engine, acting as the user. It fails if the environment does not exist.
    pub fn build(self) -> Result<Engine, SendError> {
        let Self {
            workspace,
            config,
            environment,
            secrets,
            redactor,
            trust,
        } = self;
        let secrets = secrets.with_dotenv(&workspace);
        let environment = match environment {
            None => workspace.default_environment()?,
            chosen => chosen,
        };
        let state = EngineState::new(config, workspace, secrets, redactor, trust);
        let engine = Engine { state };
        engine.use_environment(environment.as_deref())?;
        Ok(engine)
    }
}
