//! One session's state, and who is acting on it.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, Once};

use crate::effect::{Effect, Gate, Refusal};
use crate::index::WorkspaceIndex;
use crate::lock;
use crate::marks::{self, AgentMarks, DestinationCheck, MarkStore, Redirections};
use crate::resolved::{Inherited, ResolvedRequest};
use crate::secret::{Level, Redactor, Secret, Secrets};
use crate::send::auth::{SignIn, Tokens};
use crate::send::responses::Responses;
use crate::send::variables::SessionValues;
use crate::send::wire::{Clients, Jar};
use crate::send::{
    EngineBuilder, Exchange, NetworkOptions, SendContext, SendError, SendSpec, change,
};
use crate::workspace::{ChangeSet, Environment, ItemPath, Workspace, WorkspaceError};

/// Sends requests and writes changes for one session. Clones share its cookies, captured values,
/// responses and connections.
#[derive(Clone)]
pub struct Engine {
    pub(in crate::send) shared: Arc<EngineState>,
    pub(in crate::send) actor: Arc<Actor>,
}

pub(in crate::send) struct EngineState {
    pub workspace: Workspace,
    pub secrets: Secrets,
    pub redactor: Redactor,
    pub process_variables: HashMap<String, String>,
    pub access: crate::send::access::Access,
    pub options: NetworkOptions,
    /// The slug of the active environment.
    pub environment: Mutex<Option<String>>,
    pub ignores_folder_environments: bool,
    pub clients: Clients,
    pub tokens: Tokens,
    pub sign_in: Option<Arc<dyn SignIn>>,
    #[cfg(feature = "history")]
    pub history: Option<crate::history::History>,
    #[cfg(feature = "mcp")]
    pub mcp: crate::mcp::Pool,
    #[cfg(feature = "mcp")]
    pub commands: Option<Arc<dyn crate::effect::CommandConsent>>,
    pub cookies: Mutex<Jar>,
    pub held: Mutex<SessionValues>,
    pub responses: Mutex<Responses>,
    /// The servers that this session runs.
    pub serving: Arc<Mutex<Vec<echolot_policy::Host>>>,
    #[cfg(feature = "specs")]
    pub specs: crate::spec::Checker,
    pub taught_supplied: Once,
    pub marks: MarkStore,
}

/// What an iteration that runs beside others has for itself.
pub(in crate::send) struct IterationState {
    pub held: Mutex<SessionValues>,
    pub cookies: Mutex<Jar>,
}

#[derive(Clone)]
pub(in crate::send) struct Actor {
    pub origin: String,
    /// Present for an agent.
    pub gate: Option<Arc<dyn Gate>>,
    /// Whether it runs for the user what an agent wrote, and the user has not confirmed.
    pub follows_agent: bool,
    /// An agent's exchanges, as it saw them.
    pub sent: Arc<Mutex<Vec<Arc<Exchange>>>>,
    /// The last flow that ran to its end.
    #[cfg(feature = "scripts")]
    pub flow_run: Arc<Mutex<Option<crate::flow::Record>>>,
    pub apart: Option<Arc<IterationState>>,
}

impl Default for Actor {
    fn default() -> Self {
        Self {
            origin: "user".to_owned(),
            gate: None,
            follows_agent: false,
            apart: None,
            sent: Arc::default(),
            #[cfg(feature = "scripts")]
            flow_run: Arc::default(),
        }
    }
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
        let actor = Actor {
            origin: origin.into(),
            gate: Some(gate),
            ..Actor::default()
        };
        Self {
            shared: self.shared.clone(),
            actor: Arc::new(actor),
        }
    }

    /// The same engine, with another name in the history, such as `runner`. An agent keeps its own.
    #[must_use]
    pub fn named(&self, origin: impl Into<String>) -> Self {
        if self.is_agent() {
            return self.clone();
        }
        let actor = Actor {
            origin: origin.into(),
            ..Actor::default()
        };
        Self {
            shared: self.shared.clone(),
            actor: Arc::new(actor),
        }
    }

    /// The same engine, which with `follows_agent` runs what an agent wrote.
    pub(in crate::send) fn following(&self, follows_agent: bool) -> Self {
        let mut engine = self.clone();
        if follows_agent {
            Arc::make_mut(&mut engine.actor).follows_agent = true;
        }
        engine
    }

    /// Whether what it changes is an agent's doing.
    pub(in crate::send) fn does_agents_work(&self) -> bool {
        self.is_agent() || self.actor.follows_agent
    }

    pub(in crate::send) fn held_values(&self) -> &Mutex<SessionValues> {
        self.actor
            .apart
            .as_ref()
            .map_or(&self.shared.held, |it| &it.held)
    }

    pub(in crate::send) fn jar(&self) -> &Mutex<Jar> {
        self.actor
            .apart
            .as_ref()
            .map_or(&self.shared.cookies, |it| &it.cookies)
    }

    /// The record of the last flow that this agent ran to its end.
    #[cfg(feature = "scripts")]
    pub fn flow_run(&self) -> Option<crate::flow::Record> {
        lock(&self.actor.flow_run).clone()
    }

    #[cfg(feature = "scripts")]
    pub(crate) fn note_flow_run(&self, record: &crate::flow::Record) {
        if self.is_agent() {
            *lock(&self.actor.flow_run) = Some(record.clone());
        }
    }

    /// Whether this engine acts for an agent.
    pub fn is_agent(&self) -> bool {
        self.actor.gate.is_some()
    }

    /// Who is acting: `user`, or the name that was given.
    pub fn origin(&self) -> &str {
        &self.actor.origin
    }

    /// The workspace. Write to it through [`apply`](Self::apply), which asks the gate.
    pub fn workspace(&self) -> &Workspace {
        &self.shared.workspace
    }

    /// Where the values of secret variables come from.
    pub fn secrets(&self) -> &Secrets {
        &self.shared.secrets
    }

    /// The redactor, which knows every secret that the session has used or captured.
    pub fn redactor(&self) -> &Redactor {
        &self.shared.redactor
    }

    /// The redactor through which an agent sees responses; `None` for the user.
    pub fn view(&self) -> Option<&Redactor> {
        self.is_agent().then_some(&self.shared.redactor)
    }

    /// The active environment.
    pub fn environment(&self) -> Result<Option<Arc<Environment>>, WorkspaceError> {
        self.environment_or(None)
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

    /// Makes an environment, by slug or name, the active one of the session.
    pub fn use_environment(&self, name: Option<&str>) -> Result<(), WorkspaceError> {
        let environment = name
            .map(|name| self.workspace().environment(name))
            .transpose()?;
        *lock(&self.shared.environment) = environment.map(|environment| environment.slug.clone());
        Ok(())
    }

    /// Sends a request, and runs its captures and checks.
    pub async fn send(&self, spec: SendSpec) -> Result<Arc<Exchange>, SendError> {
        self.load(spec)?.send().await
    }

    /// Reads the files of a request, to send it later just as it is now.
    pub fn load(&self, spec: SendSpec) -> Result<SendContext, SendError> {
        let names_environment = spec.environment.is_some();
        let context = SendContext::load(self.clone(), spec)?;
        if names_environment {
            Ok(context)
        } else {
            context.in_folder_environment()
        }
    }

    /// Writes changes to the workspace, if the gate admits them. An agent's changes must first pass
    /// [`reach::check`](crate::reach::check), which no answer overrides.
    pub async fn apply(&self, changes: ChangeSet) -> Result<(), SendError> {
        change::apply(self, changes).await
    }

    /// Writes `changes` as an agent's work, with no gate: the marks for what they bring into the
    /// workspace, or take out of it, are written with them. Gives all that was written.
    pub fn apply_marked(&self, changes: &ChangeSet) -> Result<ChangeSet, WorkspaceError> {
        marks::apply_marked(&self.shared.marks, changes)
    }

    /// Marks what `changes` and these values of secrets are about to bring in, if that is an agent's work.
    pub(crate) fn mark_secrets(
        &self,
        changes: &ChangeSet,
        values: Vec<(Level, String, Secret)>,
    ) -> Result<(), WorkspaceError> {
        if !self.does_agents_work() {
            return Ok(());
        }
        marks::mark_secrets(&self.shared.marks, changes, values)
    }

    /// Where `changes` would lead secrets and requests that did not go there before.
    pub fn redirections(&self, changes: &ChangeSet) -> Result<Redirections, WorkspaceError> {
        marks::redirections(&self.shared.marks, changes)
    }

    /// What agents did to the workspace, and the user has not confirmed.
    pub fn agent_marks(&self) -> Result<Arc<AgentMarks>, WorkspaceError> {
        self.shared.marks.marks()
    }

    /// Resolves every saved address in every environment. Values that this session captured play
    /// no part, and a file that is broken says nothing.
    pub fn index(&self) -> WorkspaceIndex {
        self.shared.marks.index()
    }

    /// Like [`index`](Self::index), but if another thread is in this function, its result will do.
    /// A session begins with two threads that need one.
    pub fn shared_index(&self) -> WorkspaceIndex {
        self.shared.marks.shared_index()
    }

    /// What applies to the request at `path` in the active environment.
    pub fn inherited(&self, path: &ItemPath) -> Result<Inherited, WorkspaceError> {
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
        Ok(self.following(flows.any(|flow| marks.added_by_agent.contains(&flow))))
    }

    pub(super) fn check_destination(
        &self,
        effect: impl FnOnce() -> Effect,
    ) -> Result<(), WorkspaceError> {
        let check = DestinationCheck {
            store: &self.shared.marks,
            redactor: self.redactor(),
            follows_agent: self.does_agents_work(),
        };
        check.check(effect)
    }

    /// Tells the gate all that is about to happen, so that it asks one question at most.
    pub async fn announce(&self, effects: &[Effect]) -> Result<(), Refusal> {
        match &self.actor.gate {
            Some(gate) => gate.announce(effects).await,
            None => Ok(()),
        }
    }

    /// Asks the gate about an effect that the caller performs itself, right before it does.
    pub async fn admit(&self, effect: &Effect) -> Result<(), Refusal> {
        match &self.actor.gate {
            Some(gate) => gate.admit(effect).await,
            None => Ok(()),
        }
    }

    /// Like [`admit`](Self::admit), and keeps the user's secrets from hosts that an agent chose. It
    /// describes the effect only if there is a gate or a mark.
    pub(in crate::send) async fn admit_with(
        &self,
        effect: impl FnOnce() -> Effect,
    ) -> Result<(), SendError> {
        if self.is_agent() {
            return Ok(self.admit(&effect()).await?);
        }
        Ok(self.check_destination(effect)?)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("origin", &self.actor.origin)
            .finish_non_exhaustive()
    }
}
