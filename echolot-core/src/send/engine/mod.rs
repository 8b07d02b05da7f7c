//! The public front of a session. Each method hands its work to a stage or to a part of the state.

mod builder;
#[cfg(feature = "mcp")]
mod mcp;
mod pasted;
mod session;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};

use echolot_policy::Host;

pub use self::builder::EngineBuilder;
#[cfg(feature = "mcp")]
pub use self::mcp::McpSignIn;
use crate::effect::{Effect, Gate, Refusal};
use crate::exchange::{DownloadError, Response};
#[cfg(feature = "history")]
use crate::history::{Entry, Filter, History, HistoryError, Record};
use crate::index::WorkspaceIndex;
use crate::lock;
use crate::marks::{self, AgentMarks, Redirections};
use crate::resolved::{Inherited, ResolvedRequest};
use crate::secret::{Level, Masking, Redactor, Secret, Secrets};
use crate::send::loaded::LoadedRequest;
use crate::send::outcome::{Captured, Exchange};
use crate::send::protocol::PROTOCOLS;
use crate::send::resolve::{SendContext, SendSpec};
use crate::send::state::{EngineState, Role, Serving, Snapshot};
use crate::send::{SendError, change, learn, permit, store};
use crate::template::Value;
use crate::workspace::{ChangeSet, Environment, ItemPath, Workspace, WorkspaceError};

/// Sends requests and writes changes for one session. Clones share its cookies, captured values,
/// responses and connections.
#[derive(Clone)]
pub struct Engine {
    pub(super) state: EngineState,
}

impl Engine {
    /// Starts setting up an engine for `workspace`.
    pub fn builder(workspace: Workspace) -> EngineBuilder {
        EngineBuilder::new(workspace)
    }

    /// The same session, acting for an agent: `gate` admits every effect, responses are masked,
    /// and files outside the workspace and process variables are out of reach. `origin` names the
    /// agent in the history.
    #[must_use]
    pub fn for_agent(&self, origin: impl Into<String>, gate: Arc<dyn Gate>) -> Self {
        let role = Role::Agent {
            gate,
            sent: Mutex::default(),
            results: Mutex::default(),
        };
        Self {
            state: self.state.acting(origin.into(), role),
        }
    }

    /// The same engine, with another name in the history, such as `runner`. An agent keeps its own.
    #[must_use]
    pub(crate) fn named(&self, origin: impl Into<String>) -> Self {
        let state = match self.state.actor.role {
            Role::Agent { .. } => self.state.clone(),
            _ => self.state.acting(origin.into(), Role::User),
        };
        Self { state }
    }

    /// Whether this engine acts for an agent.
    pub(crate) fn is_agent(&self) -> bool {
        self.state.is_agent()
    }

    /// Who is acting: `user`, or the name that was given.
    pub(crate) fn origin(&self) -> &str {
        &self.state.actor.origin
    }

    /// The workspace. Write to it through [`apply`](Self::apply), which asks the gate.
    pub fn workspace(&self) -> &Workspace {
        &self.state.shared.workspace
    }

    /// Where the values of secret variables come from.
    pub fn secrets(&self) -> &Secrets {
        &self.state.shared.secrets
    }

    /// The redactor, which knows every secret that the session has used or captured.
    pub fn redactor(&self) -> &Redactor {
        &self.state.shared.redactor
    }

    /// The redactor through which an agent sees responses; `None` for the user.
    pub(crate) fn view(&self) -> Option<&Redactor> {
        self.state.view()
    }

    /// The active environment.
    pub fn environment(&self) -> Result<Option<Arc<Environment>>, WorkspaceError> {
        self.environment_or(None)
    }

    /// Makes an environment, by slug or name, the active one of the session.
    pub fn use_environment(&self, name: Option<&str>) -> Result<(), WorkspaceError> {
        let environment = name
            .map(|name| self.workspace().environment(name))
            .transpose()?;
        *lock(&self.state.shared.environment) =
            environment.map(|environment| environment.slug.clone());
        Ok(())
    }

    /// Sends a request, and runs its captures and checks.
    pub async fn send(&self, spec: SendSpec) -> Result<Arc<Exchange>, SendError> {
        self.load(spec)?.send().await
    }

    /// Reads the files of a request, to send it later just as it is now.
    pub fn load(&self, spec: SendSpec) -> Result<LoadedRequest, SendError> {
        let context = SendContext::resolve(&self.state, spec)?;
        Ok(LoadedRequest { context })
    }

    /// Writes changes to the workspace, if the gate admits them. An agent's changes must first pass
    /// [`reach::check`](crate::reach::check), which no answer overrides.
    pub async fn apply(&self, changes: ChangeSet) -> Result<(), SendError> {
        change::apply(&self.state, changes).await
    }

    /// Writes `changes` as an agent's work, with no gate: the marks for what they bring into the
    /// workspace, or take out of it, are written with them. Gives all that was written.
    pub fn apply_marked(&self, changes: &ChangeSet) -> Result<ChangeSet, WorkspaceError> {
        marks::apply_marked(&self.state.shared.marks, changes)
    }

    /// Marks what `changes` and these values of secrets are about to bring in, if that is an agent's work.
    #[cfg_attr(not(feature = "specs"), allow(dead_code))]
    pub(crate) fn mark_secrets(
        &self,
        changes: &ChangeSet,
        values: Vec<(Level, String, Secret)>,
    ) -> Result<(), WorkspaceError> {
        change::mark_secrets(&self.state, changes, values)
    }

    /// Where `changes` would lead secrets and requests that did not go there before.
    pub fn redirections(&self, changes: &ChangeSet) -> Result<Redirections, WorkspaceError> {
        marks::redirections(&self.state.shared.marks, changes)
    }

    /// What agents did to the workspace, and the user has not confirmed.
    pub fn agent_marks(&self) -> Result<Arc<AgentMarks>, WorkspaceError> {
        self.state.shared.marks.marks()
    }

    /// Resolves every saved address in every environment. Values that this session captured play
    /// no part, and a file that is broken says nothing.
    pub fn index(&self) -> WorkspaceIndex {
        self.state.shared.marks.index()
    }

    /// Like [`index`](Self::index), but if another thread is in this function, its result will do.
    /// A session begins with two threads that need one.
    pub fn shared_index(&self) -> WorkspaceIndex {
        self.state.shared.marks.shared_index()
    }

    /// Every secret variable by level and name, as they were when the engine last read them all.
    pub fn declared_secrets(&self) -> Vec<(Level, String)> {
        self.state.shared.marks.declared_secrets()
    }

    /// What applies to the request at `path` in the active environment.
    pub(crate) fn inherited(&self, path: &ItemPath) -> Result<Inherited, WorkspaceError> {
        Ok(ResolvedRequest::saved(self.workspace(), path, self.environment()?)?.inherited())
    }

    /// The engine for a run of these flows. If an agent wrote one, what the run stores is marked,
    /// and secrets go only to hosts that are known.
    #[cfg(feature = "scripts")]
    pub(crate) fn for_flows<'a>(
        &self,
        slugs: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, WorkspaceError> {
        let mut flows = slugs
            .into_iter()
            .map(|slug| crate::index::WorkspaceFact::Flow(slug.to_owned()));
        let marks = self.agent_marks()?;
        let follows_agent = flows.any(|flow| marks.added_by_agent.contains(&flow));
        Ok(Self {
            state: self.state.following(follows_agent),
        })
    }

    /// Tells the gate all that is about to happen, so that it asks one question at most.
    pub(crate) async fn announce(&self, effects: &[Effect]) -> Result<(), Refusal> {
        permit::announce(&self.state, effects).await
    }

    /// Asks the gate about an effect that the caller performs itself, right before it does.
    pub(crate) async fn admit(&self, effect: &Effect) -> Result<(), Refusal> {
        permit::admit(&self.state, effect).await
    }

    /// Tells the gate the `effects` of `requests`. Where only a server can say which of them change
    /// things, it is asked next, and then the gate is told again.
    pub(crate) async fn announce_jobs(
        &self,
        requests: &[LoadedRequest],
        effects: impl Fn() -> Vec<Effect>,
    ) -> Result<(), SendError> {
        self.announce(&effects()).await?;
        let contexts: Vec<_> = requests.iter().map(|it| &it.context).collect();
        for protocol in PROTOCOLS {
            if protocol.discover(&contexts).await? {
                self.announce(&effects()).await?;
            }
        }
        Ok(())
    }

    /// The environment with this slug or name, or else the active one.
    pub fn environment_or(
        &self,
        name: Option<&str>,
    ) -> Result<Option<Arc<Environment>>, WorkspaceError> {
        self.state.environment_or(name)
    }

    /// Notes whether an agent chose the value that the session holds for a variable.
    #[cfg(feature = "scripts")]
    pub(crate) fn note_author(&self, captured: &Captured, is_agents: bool) {
        self.state
            .variables
            .session()
            .note_author(captured, is_agents);
    }

    /// The value of a variable of the workspace, or of an environment (`None` is the active one),
    /// as it is written or held. A secret comes back real, and is masked from now on.
    pub fn variable(
        &self,
        environment: Option<&str>,
        name: &str,
    ) -> Result<Option<Value>, SendError> {
        let resolved = ResolvedRequest::unsaved(
            self.workspace().manifest()?,
            Arc::default(),
            self.environment_or(environment)?,
        );
        let value = self
            .state
            .variables
            .find(&resolved, name, None)?
            .map(|it| it.value);
        if let Some(secret) = value.as_ref().filter(|value| value.is_secret()) {
            self.redactor().learn(name, &secret.text);
        }
        Ok(value)
    }

    /// Holds a value for the rest of the session, as a capture does. Nothing is stored.
    pub fn hold(&self, captured: Captured) {
        self.state
            .variables
            .session()
            .set(captured, self.redactor());
    }

    /// Sets a global variable for the rest of the session, as a script's `pm.globals.set` does. It
    /// is weaker than all others.
    #[cfg(feature = "scripts")]
    pub fn set_global(&self, name: &str, value: &str) {
        use crate::send::state::{Found, Tier};
        let is_secret = crate::secret::is_credential(name, value);
        let value = if is_secret {
            Value::secret(value)
        } else {
            Value::plain(value)
        };
        (self.state.variables.session()).assign(
            Tier::Globals,
            None,
            name,
            Some(Found::new((value, None))),
        );
    }

    /// What the last `sign-in` of this session captured. [Storing](Self::store) its secrets spares
    /// the next session a sign-in.
    pub fn sign_in_captures(&self) -> Vec<Captured> {
        lock(&self.state.shared.sign_ins.captures).clone()
    }

    /// The values that the session holds, sorted by name.
    pub fn held(&self) -> Vec<Captured> {
        self.state.variables.session().captured()
    }

    /// The exchange with a handle such as `r1`; masked for an agent.
    pub fn exchange(&self, handle: &str) -> Result<Arc<Exchange>, SendError> {
        let exchange = lock(&self.state.shared.responses).get(handle)?;
        self.state.present(exchange)
    }

    /// The latest exchange of a saved request in this session and the active environment.
    pub fn latest(&self, path: &ItemPath) -> Result<Option<Arc<Exchange>>, SendError> {
        let key = (
            lock(&self.state.shared.environment).clone(),
            path.clone(),
            None,
        );
        let latest = lock(&self.state.shared.responses).latest(&key);
        latest
            .map(|exchange| self.state.present(exchange))
            .transpose()
    }

    /// As [`latest`](Self::latest), or else the newest in the history, which is masked and has no handle.
    pub fn last_exchange(&self, path: &ItemPath) -> Result<Option<Arc<Exchange>>, SendError> {
        let latest = self.latest(path)?;
        #[cfg(feature = "history")]
        if latest.is_none() {
            return Ok(self.last_recorded(path)?.map(Arc::new));
        }
        Ok(latest)
    }

    /// Gives a handle to an exchange from elsewhere, such as the history. No `$response…` value
    /// ever reads it, so it may be masked.
    pub(crate) fn adopt(&self, exchange: Exchange) -> Result<Arc<Exchange>, SendError> {
        let exchange = lock(&self.state.shared.responses).add(exchange, false, None);
        self.state.present(exchange)
    }

    /// The exchanges that this agent made, in order and masked. Empty for the user.
    pub fn sent(&self) -> Vec<Arc<Exchange>> {
        match &self.state.actor.role {
            Role::Agent { sent, .. } => lock(sent).clone(),
            _ => Vec::new(),
        }
    }

    /// The real response of an exchange, to be saved in a file. It must not reach a model.
    pub(crate) fn unmasked(&self, handle: &str) -> Result<Response, SendError> {
        Ok(lock(&self.state.shared.responses)
            .get(handle)?
            .response
            .clone())
    }

    /// The body of an exchange byte for byte, for a file. One that holds anything which is masked
    /// for an agent is refused.
    pub(crate) fn download(&self, exchange: &Exchange) -> Result<Vec<u8>, DownloadError> {
        if exchange.response.from_history {
            return exchange.response.download(self.redactor(), Masking::ALL);
        }
        let real = self
            .unmasked(&exchange.handle)
            .map_err(|_| DownloadError::Altered)?;
        real.download(self.redactor(), Masking::ALL)
    }

    /// Teaches the redactor every secret that the workspace declares, at any level and in any
    /// environment, and all that were supplied from outside. Later calls do the work again only if
    /// the workspace or an environment has come to declare others.
    pub async fn learn_secrets(&self) {
        learn::learn_secrets(&self.state).await;
    }

    /// Like [`learn_secrets`](Self::learn_secrets), but a later call reads the workspace and the
    /// store anew, for the secrets that the user has added or replaced meanwhile.
    pub async fn refresh_secrets(&self) {
        learn::refresh_secrets(&self.state).await;
    }

    /// Makes each credential in `text` that no variable holds a secret variable of this session, and
    /// gives their names, such as `pasted_token`. From then on it is masked, and `{{pasted_token}}`
    /// sends it. A name for which `is_taken` holds is not given to a new value.
    pub fn hold_pasted(&self, text: &str, is_taken: impl Fn(&str) -> bool) -> Vec<String> {
        pasted::hold(self, text, is_taken)
    }

    /// Gives what the session had before.
    pub(crate) fn drop_cookies_and_captures(&self) -> Snapshot {
        let earlier = self.state.snapshot();
        *lock(&self.state.cookies) = Default::default();
        for held in self.held() {
            self.forget(&held.variable);
        }
        earlier
    }

    pub(crate) fn put_back(&self, earlier: Snapshot) {
        self.state.put_back(earlier);
    }

    /// Notes that an agent's import declared this secret of the workspace.
    pub(crate) fn note_imported_secret(&self, name: &str) {
        lock(&self.state.shared.imported_secrets).push(name.to_owned());
    }

    pub(crate) fn forget(&self, name: &str) {
        let mut session = self.state.variables.session();
        session.forget(name);
        (session.signed_in.values_mut()).for_each(|it| it.may_be_lost = true);
    }

    pub(crate) fn lend_pasted(&self, pasted: &str, name: &str, environment: Option<&str>) -> bool {
        pasted::lend(self, pasted, name, environment)
    }

    /// The newest exchanges of a saved request in this session and the active environment, up to
    /// `most` and the oldest first.
    #[cfg(feature = "scripts")]
    pub(crate) fn recent(
        &self,
        path: &ItemPath,
        most: usize,
    ) -> Result<Vec<Arc<Exchange>>, SendError> {
        let environment = lock(&self.state.shared.environment).clone();
        let newest = lock(&self.state.shared.responses).newest(path, &environment, most);
        newest
            .into_iter()
            .rev()
            .map(|it| self.state.present(it))
            .collect()
    }

    /// Stores a value for later sessions: in its file or, a secret, in the secret store.
    pub async fn store(&self, captured: &Captured) -> Result<(), SendError> {
        store::store(&self.state, captured).await
    }

    /// Where sends are recorded, if anywhere.
    #[cfg(feature = "history")]
    pub fn history(&self) -> Option<&History> {
        self.state.config().history.as_ref()
    }

    /// Gives a handle to a send from the history. It is masked, and its body may be cut.
    #[cfg(feature = "history")]
    pub(crate) fn reopen(&self, record: Record) -> Result<Arc<Exchange>, SendError> {
        self.adopt(exchange_of(record)?)
    }

    /// A send from the history as an exchange whose handle is its id, such as `h12`.
    #[cfg(feature = "history")]
    pub(crate) fn recall(&self, record: Record) -> Result<Exchange, SendError> {
        let handle = format!("h{}", record.entry.id);
        Ok(Exchange {
            handle,
            ..exchange_of(record)?
        })
    }

    /// The send with this id, such as `h12`, without a handle.
    #[cfg(feature = "history")]
    pub(crate) fn recorded(&self, id: &str) -> Result<Exchange, SendError> {
        let history = self
            .history()
            .ok_or_else(|| SendError::Invalid("this session keeps no history".to_owned()))?;
        exchange_of(
            history
                .get(Entry::parse_id(id).map_err(invalid)?, self.view())
                .map_err(invalid)?,
        )
    }

    /// The newest send of a saved request, unless it got no response.
    #[cfg(feature = "history")]
    fn last_recorded(&self, path: &ItemPath) -> Result<Option<Exchange>, SendError> {
        let Some(history) = self.history() else {
            return Ok(None);
        };
        let filter = Filter {
            path: Some(path.to_string()),
            limit: 1,
            ..Filter::default()
        };
        let newest = history.list(&filter, self.view()).map_err(invalid)?.pop();
        newest
            .filter(|entry| entry.status.is_some())
            .map(|entry| self.recorded(&entry.id.to_string()))
            .transpose()
    }

    /// The hosts whose responses in this session hold `value`, and which therefore know it.
    pub fn issuers_of(&self, value: &str) -> BTreeSet<Host> {
        lock(&self.state.shared.responses).issuers_of(value)
    }

    /// Says that this session runs a server at `host`, such as a mock, which makes it a known host.
    #[must_use = "the host is known only while this value lives"]
    pub fn serving(&self, host: Host) -> Serving {
        self.state.shared.servers.add(host)
    }

    /// Whether this session runs a server at `host`. `localhost` means `127.0.0.1` here.
    pub fn is_serving(&self, host: &Host) -> bool {
        self.state.shared.servers.contains(host)
    }

    /// Ends the sessions with HTTP servers, and stops the programs. Programs also stop when the
    /// engine is dropped.
    pub async fn close_mcp(&self) {
        for protocol in PROTOCOLS {
            protocol.close(&self.state).await;
        }
    }
}

#[cfg(feature = "history")]
fn invalid(error: HistoryError) -> SendError {
    SendError::Invalid(error.to_string())
}

#[cfg(feature = "history")]
fn exchange_of(record: Record) -> Result<Exchange, SendError> {
    let mut response = record.response().map_err(invalid)?.clone();
    response.from_history = true;
    let mut exchange = Exchange::new(record.sent, response);
    exchange.path = record.entry.path.and_then(|path| ItemPath::new(&path).ok());
    exchange.environment = record.entry.environment;
    exchange.checks = record.checks;
    Ok(exchange)
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("origin", &self.state.actor.origin)
            .finish_non_exhaustive()
    }
}
