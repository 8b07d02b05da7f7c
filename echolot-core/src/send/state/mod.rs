//! What the sends of one session share, and who is acting on it.

#[cfg(feature = "mcp")]
mod mcp_sign_ins;
mod misses;
mod responses;
mod serving;
mod sign_ins;
mod tokens;
mod variables;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Once};

#[cfg(feature = "mcp")]
use self::mcp_sign_ins::McpSignIns;
#[cfg(feature = "mcp")]
pub(crate) use self::mcp_sign_ins::{ClientAuthentication, OAuthClient, ServerSignIn, address_of};
pub(crate) use self::misses::Miss;
use self::responses::Responses;
use self::serving::OwnServers;
pub use self::serving::Serving;
use self::sign_ins::SignIns;
pub(crate) use self::sign_ins::{SignInKey, SignedIn};
pub use self::tokens::SignIn;
pub(crate) use self::tokens::{Token, TokenKey, Tokens};
pub(crate) use self::variables::{Found, SessionValues, Tier, Variables};
use crate::effect::Gate;
use crate::index::RequestGroups;
use crate::lock;
use crate::marks::{MarkStore, TrustStore};
use crate::secret::{Redactor, Secrets};
use crate::send::SendError;
use crate::send::options::NetworkOptions;
use crate::send::outcome::Exchange;
use crate::send::wire::Jar;
use crate::workspace::{Environment, Request, Workspace, WorkspaceError};

/// A session as one actor uses it. An iteration that runs beside others has variables and cookies
/// of its own.
#[derive(Clone)]
pub(crate) struct EngineState {
    pub shared: Arc<Shared>,
    pub actor: Arc<Actor>,
    pub variables: Arc<Variables>,
    pub cookies: Arc<Mutex<Jar>>,
}

/// The variables and cookies of an [`EngineState`] at one time.
pub(crate) struct Snapshot(SessionValues, Jar);

impl Snapshot {
    /// Without the values of what `request` captures, so that those count as set by it even if a
    /// server issues the same one again.
    pub fn without(mut self, request: &Request) -> Self {
        request
            .captures
            .iter()
            .for_each(|it| self.0.forget(&it.variable));
        self
    }
}

/// What the builder of an engine was told. It does not change.
#[derive(Debug, Default)]
pub(crate) struct Config {
    pub network: NetworkOptions,
    pub cache: Option<crate::home::StateDir>,
    pub ignores_folder_environments: bool,
    pub process_variables: HashMap<String, String>,
    /// The process variables that may be read although they hold credentials.
    pub allowed_variables: Vec<String>,
    /// The files and directories outside the workspace that may be read.
    pub allowed_paths: Vec<PathBuf>,
    pub sign_in: Option<Arc<dyn SignIn>>,
    /// Where the renewed tokens of supplied sign-ins go.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    pub renewed_sign_ins: Option<crate::home::StateDir>,
    /// The auth schemes that the embedder added.
    pub schemes: Vec<crate::send::signers::Scheme>,
    #[cfg(feature = "mcp")]
    pub commands: Option<Arc<dyn crate::effect::CommandConsent>>,
    #[cfg(feature = "history")]
    pub history: Option<crate::history::History>,
}

/// The parts of a session that all actors share.
pub(crate) struct Shared {
    pub config: Config,
    pub workspace: Workspace,
    pub secrets: Secrets,
    pub redactor: Redactor,
    pub marks: MarkStore,
    /// The slug of the active environment.
    pub environment: Mutex<Option<String>>,
    pub responses: Mutex<Responses>,
    pub connections: Connections,
    pub tokens: Tokens,
    pub sign_ins: SignIns,
    #[cfg(feature = "mcp")]
    pub mcp_sign_ins: McpSignIns,
    pub servers: OwnServers,
    #[cfg(feature = "specs")]
    pub specs: crate::spec::Checker,
    pub taught: Taught,
    /// The secrets of the workspace that an agent's import declared. It may take those back.
    pub imported_secrets: Mutex<Vec<String>>,
}

/// Which secrets the redactor has been taught.
pub(crate) struct Taught {
    /// Those from outside the secret store.
    pub supplied: Once,
    /// What the workspace and its environments declared, at the last time.
    pub declared: Mutex<Option<Vec<(crate::secret::Level, String)>>>,
}

/// The open connections of a session. Each protocol keeps its own in a type of its own.
#[derive(Default)]
pub(crate) struct Connections(Mutex<http::Extensions>);

impl Connections {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        lock(&self.0).get_or_insert_default::<Arc<T>>().clone()
    }
}

/// Who is acting.
pub(crate) struct Actor {
    /// Their name in the history.
    pub origin: String,
    pub role: Role,
}

pub(crate) enum Role {
    User,
    /// The user, who runs something that an agent wrote and they have not confirmed.
    UserFollowingAgent,
    Agent {
        gate: Arc<dyn Gate>,
        /// Its exchanges, as it saw them.
        sent: Mutex<Vec<Arc<Exchange>>>,
        /// The last result of each type that its work had, such as the record of a flow.
        results: Mutex<http::Extensions>,
    },
}

impl EngineState {
    /// A new session, in which the user acts.
    pub fn new(
        config: Config,
        workspace: Workspace,
        secrets: Secrets,
        redactor: Redactor,
        trust: Option<Arc<dyn TrustStore>>,
    ) -> Self {
        let variables =
            Variables::new(workspace.clone(), secrets.clone(), SessionValues::default());
        let shared = Shared {
            marks: MarkStore::new(
                workspace.clone(),
                secrets.clone(),
                trust,
                RequestGroups::new(config.cache.clone()),
            ),
            tokens: Tokens::new(workspace.clone(), secrets.clone(), redactor.clone()),
            #[cfg(feature = "mcp")]
            mcp_sign_ins: McpSignIns::new(
                workspace.clone(),
                secrets.clone(),
                redactor.clone(),
                config.renewed_sign_ins.clone(),
            ),
            config,
            workspace,
            secrets,
            redactor,
            environment: Mutex::default(),
            responses: Mutex::default(),
            connections: Connections::default(),
            sign_ins: SignIns::default(),
            servers: OwnServers::default(),
            #[cfg(feature = "specs")]
            specs: Default::default(),
            imported_secrets: Mutex::default(),
            taught: Taught {
                supplied: Once::new(),
                declared: Mutex::default(),
            },
        };
        let (origin, role) = ("user".to_owned(), Role::User);
        Self {
            shared: Arc::new(shared),
            actor: Arc::new(Actor { origin, role }),
            variables: Arc::new(variables),
            cookies: Arc::default(),
        }
    }

    /// The same session, with another actor.
    pub fn acting(&self, origin: String, role: Role) -> Self {
        Self {
            actor: Arc::new(Actor { origin, role }),
            ..self.clone()
        }
    }

    /// The same actor, who with `follows_agent` runs what an agent wrote.
    pub fn following(&self, follows_agent: bool) -> Self {
        match self.actor.role {
            Role::User if follows_agent => {
                self.acting(self.actor.origin.clone(), Role::UserFollowingAgent)
            }
            _ => self.clone(),
        }
    }

    /// The same actor, on a copy of the session's variables and cookies.
    pub fn isolated(&self) -> Self {
        let (workspace, secrets) = (self.workspace().clone(), self.secrets().clone());
        let values = self.variables.session().clone();
        Self {
            variables: Arc::new(Variables::new(workspace, secrets, values)),
            cookies: Arc::new(Mutex::new(lock(&self.cookies).clone())),
            ..self.clone()
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        let values = self.variables.session().clone();
        Snapshot(values, lock(&self.cookies).clone())
    }

    pub fn put_back(&self, Snapshot(values, cookies): Snapshot) {
        *self.variables.session() = values;
        *lock(&self.cookies) = cookies;
    }

    /// Takes the variables and cookies that were set between two snapshots of an isolated copy.
    pub fn take_over(&self, before: &Snapshot, after: &Snapshot) {
        (self.variables.session()).take_over(&before.0, &after.0, self.redactor());
        lock(&self.cookies).take_over(&before.1, &after.1);
    }

    pub fn is_agent(&self) -> bool {
        matches!(self.actor.role, Role::Agent { .. })
    }

    /// Whether what it changes is an agent's doing.
    pub fn does_agents_work(&self) -> bool {
        !matches!(self.actor.role, Role::User)
    }

    /// The redactor through which the actor sees responses; `None` for the user.
    pub fn view(&self) -> Option<&Redactor> {
        self.is_agent().then_some(self.redactor())
    }

    /// A real exchange as the actor may see it.
    pub fn present(&self, exchange: Arc<Exchange>) -> Result<Arc<Exchange>, SendError> {
        match self.view() {
            Some(redactor) => Ok(Arc::new(exchange.masked(redactor)?)),
            None => Ok(exchange),
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.shared.workspace
    }

    pub fn secrets(&self) -> &Secrets {
        &self.shared.secrets
    }

    pub fn redactor(&self) -> &Redactor {
        &self.shared.redactor
    }

    pub fn config(&self) -> &Config {
        &self.shared.config
    }

    /// The environment with this slug or name, or else the active one.
    pub fn environment_or(
        &self,
        name: Option<&str>,
    ) -> Result<Option<Arc<Environment>>, WorkspaceError> {
        let name = name
            .map(str::to_owned)
            .or_else(|| lock(&self.shared.environment).clone());
        name.map(|name| self.workspace().environment(&name))
            .transpose()
    }
}
