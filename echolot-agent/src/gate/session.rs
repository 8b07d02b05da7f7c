//! One session's rules, answers and limits.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use echolot_core::effect::Refusal;
use echolot_core::home::Home;
use echolot_core::send::{Engine, WorkspaceIndex};
use echolot_core::workspace::{ChangeSet, WorkspaceError, read_text};
use echolot_policy::{AgentRules, HostPattern, Policy, Preset, Reason};

use super::judge::Judge;
use super::queue::Queue;
use super::{Approver, CallGate, HostEntry, HostStatus, Journal, Trust, Undone, Untrusted, lock};

/// How a session decides. The default is the standard preset with nobody to ask, and it touches
/// nothing outside the workspace.
#[derive(Clone)]
pub struct GateOptions {
    /// The rules that hold where nothing else is said.
    pub preset: Preset,
    /// The user's own rules, as from a policy file.
    pub rules: AgentRules,
    /// Trusts the workspace's rules as they are when the session begins, for this session.
    pub trust_workspace_rules: bool,
    /// Lets ordinary changes and unsafe sends run. It is meant for the built-in assistant.
    pub ask_less: bool,
    /// Who is asked. Without one, whatever would ask is refused.
    pub approver: Option<Arc<dyn Approver>>,
    /// Where trust and the journal are kept. Without one they end with the session.
    pub home: Option<Home>,
    /// How long a question stays open: five minutes.
    pub answer_time: Duration,
}

impl Default for GateOptions {
    fn default() -> Self {
        Self {
            preset: Preset::default(),
            rules: AgentRules::default(),
            trust_workspace_rules: false,
            ask_less: false,
            approver: None,
            home: None,
            answer_time: Duration::from_secs(5 * 60),
        }
    }
}

/// Reads a policy file: the keys of `[agents]`, with or without that heading.
pub fn read_policy_file(path: impl AsRef<Path>) -> Result<AgentRules, WorkspaceError> {
    let path = path.as_ref();
    read_text(path)?.parse().map_err(|error| match error {
        echolot_policy::Error::File { line, problem } => WorkspaceError::Invalid {
            file: path.to_owned(),
            line: Some(line),
            problem,
        },
        other => WorkspaceError::invalid(path, other.to_string()),
    })
}

/// The gate of one session. Clones share its session answers, limits and queue of questions.
#[derive(Clone)]
pub struct SessionGate(pub(super) Arc<GateState>);

pub(super) struct GateState {
    pub engine: Engine,
    pub options: GateOptions,
    pub trust: Trust,
    pub journal: Journal,
    pub queue: Queue,
    pub judge: Mutex<Judge>,
    start: OnceLock<WorkspaceIndex>,
}

impl SessionGate {
    /// Begins a session. What the workspace knows is read on another thread, which the first send
    /// or change waits for.
    pub fn new(engine: &Engine, options: GateOptions) -> Self {
        let home = options.home.as_ref();
        let gate = Self(Arc::new(GateState {
            trust: home.map_or_else(
                || Trust::unstored(engine.workspace()),
                |home| Trust::open(home, engine.workspace()),
            ),
            journal: Journal::of(engine, home),
            queue: Queue::default(),
            judge: Mutex::new(Judge::new(engine, &options)),
            start: OnceLock::new(),
            engine: engine.clone(),
            options,
        }));
        let indexer = gate.clone();
        // Without a thread, the first effect does the work.
        std::thread::Builder::new()
            .spawn(move || _ = indexer.start())
            .ok();
        gate
    }

    /// The gate for one call of `tool`, with its arguments as JSON text.
    pub fn for_call(&self, tool: &str, arguments: &str) -> Arc<CallGate> {
        Arc::new(CallGate::new(self.clone(), tool, arguments))
    }

    /// Refuses if the rules turn agents off, or cannot be read.
    pub fn check_enabled(&self) -> Result<(), Refusal> {
        match self.policy().map_err(unreadable)?.disabled_by() {
            Some(source) => Err(Refusal::Rule {
                reason: Reason::Disabled(source).to_string(),
            }),
            None => Ok(()),
        }
    }

    /// The policy as it stands, with the workspace's rules and the user's trust read anew.
    pub fn policy(&self) -> Result<Policy, WorkspaceError> {
        let (ledger, manifest) = (self.0.trust.read()?, self.0.engine.workspace().manifest()?);
        let mut judge = lock(&self.0.judge);
        judge.set_ledger(ledger);
        Ok(judge.policy(&manifest).clone())
    }

    /// Whether *ask less* is on.
    pub fn asks_less(&self) -> bool {
        lock(&self.0.judge).ask_less
    }

    /// Turns *ask less* on or off for this session.
    pub fn set_ask_less(&self, on: bool) {
        lock(&self.0.judge).set_ask_less(on);
    }

    /// The user's lasting decisions about this workspace.
    pub fn trust(&self) -> &Trust {
        &self.0.trust
    }

    /// What waits for the user's trust: show its lines, then pass it to [`Trust::accept`].
    pub fn untrusted(&self) -> Result<Untrusted, WorkspaceError> {
        Untrusted::new(&self.0.engine, &self.0.trust.read()?)
    }

    /// Makes hosts known, in this session and in later ones. This is the user's act.
    pub fn add_host(&self, hosts: HostPattern) -> Result<(), WorkspaceError> {
        self.0.trust.add_host(hosts, &self.0.engine.index())
    }

    /// The hosts that this session knows, and those that wait for the user.
    pub fn hosts(&self) -> Result<Vec<HostEntry>, WorkspaceError> {
        let standing = if self.policy()?.is_trusted() {
            HostStatus::Allowed
        } else {
            HostStatus::Untrusted
        };
        let (start, now) = (self.start(), self.0.engine.index());
        let mut entries = lock(&self.0.judge).hosts(start, &now.facts);
        let manifest = self.0.engine.workspace().manifest()?;
        for (rules, standing) in [
            (&self.0.options.rules, HostStatus::Allowed),
            (&manifest.agents, standing),
        ] {
            let hosts = rules.allowed_hosts.iter().cloned();
            entries.extend(hosts.map(|hosts| HostEntry::new(hosts, standing)));
        }
        entries.sort_by_key(|entry| entry.standing);
        Ok(entries)
    }

    /// Writes, at the user's word, what an agent made. Hosts that only this brings into the
    /// workspace stay new.
    pub(crate) fn keep_agents_work(&self, changes: &ChangeSet) -> Result<(), WorkspaceError> {
        self.start();
        self.0.engine.apply_marked(changes).map(drop)
    }

    /// What agents changed.
    pub fn journal(&self) -> &Journal {
        &self.0.journal
    }

    /// Marks the start of a turn: the changes from here to the next mark are undone together.
    /// Before the first mark, each call is a turn of its own.
    pub fn begin_turn(&self, title: &str) {
        self.0
            .journal
            .begin_turn(&self.0.engine.redactor().redact(title));
    }

    /// Undoes this session's last turn that changed something, if there is one.
    pub fn undo(&self) -> Result<Option<Undone>, WorkspaceError> {
        let last = self.0.journal.last_of_session()?;
        last.map(|id| self.0.journal.undo(&id)).transpose()
    }

    /// Like [`undo`](Self::undo), with [`Journal::force_undo`].
    pub fn force_undo(&self) -> Result<Option<Undone>, WorkspaceError> {
        let last = self.0.journal.last_of_session()?;
        last.map(|id| self.0.journal.force_undo(&id)).transpose()
    }

    /// What the workspace knew when the session began.
    pub(super) fn start(&self) -> &WorkspaceIndex {
        self.0.start.get_or_init(|| self.0.engine.shared_index())
    }

    /// Like [`start`](Self::start), without holding up other tasks.
    pub(super) async fn started(&self) -> &WorkspaceIndex {
        if self.0.start.get().is_none() {
            let gate = self.clone();
            crate::blocking(move || _ = gate.start()).await;
        }
        self.start()
    }
}

impl fmt::Debug for SessionGate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionGate")
            .field("preset", &self.0.options.preset)
            .finish_non_exhaustive()
    }
}

/// Rules that cannot be read allow nothing.
pub(super) fn unreadable(error: WorkspaceError) -> Refusal {
    Refusal::Rule {
        reason: format!("nothing runs while the rules cannot be read: {error}"),
    }
}
