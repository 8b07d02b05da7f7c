//! What the user has trusted for a workspace, and what agents brought into it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use echolot_core::effect::{CommandConsent, CommandEffect};
use echolot_core::home::{Home, StateDir};
use echolot_core::secret::Redactor;
use echolot_core::send::{AgentMarks, TrustStore, Trusted, WorkspaceFact, WorkspaceIndex};
use echolot_core::workspace::{Workspace, WorkspaceError};
use echolot_policy::{AgentRules, Fingerprint, Host, HostPattern};
use serde::{Deserialize, Serialize};

use super::{Untrusted, lock};

const FILE: &str = "trust.json";

/// The user's decisions about one workspace. They are kept outside it, so that neither an agent
/// nor a commit can make them.
#[derive(Debug, Clone)]
pub struct Trust {
    place: Place,
    workspace: Workspace,
}

#[derive(Debug, Clone)]
enum Place {
    Disk(StateDir),
    Memory(Arc<Mutex<Ledger>>),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    /// The version of the workspace's rules that the user trusts.
    rules: Option<String>,
    pub hosts: BTreeSet<HostPattern>,
    permitted: BTreeSet<String>,
    /// [`AgentMarks::added_by_agent`]. Only version 0.1.0 stored these here; reading adds the workspace's.
    #[serde(rename = "brought")]
    added_by_agent: BTreeSet<WorkspaceFact>,
    /// [`AgentMarks::kept`], likewise.
    kept: BTreeSet<WorkspaceFact>,
    /// The marks that the user confirmed, oldest first, so that running sessions learn of them.
    pub confirmed: Vec<WorkspaceFact>,
    /// By directory, since another workspace can state this one's id.
    allowed: BTreeMap<String, BTreeSet<Allowance>>,
}

/// Something outside a workspace that its requests may read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Allowance {
    /// A file, or a directory with all below it that is not hidden.
    File(PathBuf),
    /// A process variable that holds a credential.
    Env(String),
}

impl Allowance {
    /// The file or directory that `path` really leads to, if it exists.
    pub fn file(path: &Path) -> Result<Self, WorkspaceError> {
        let real = path.canonicalize().or_else(|_| std::path::absolute(path));
        real.map(Self::File)
            .map_err(|error| WorkspaceError::io(path, error))
    }
}

impl std::fmt::Display for Allowance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => write!(f, "file {}", path.display()),
            Self::Env(name) => write!(f, "env {name}"),
        }
    }
}

impl Trust {
    /// The decisions that `home` keeps for `workspace`.
    pub fn open(home: &Home, workspace: &Workspace) -> Self {
        Self {
            place: Place::Disk(home.workspace_state(workspace)),
            workspace: workspace.clone(),
        }
    }

    pub(super) fn unstored(workspace: &Workspace) -> Self {
        Self {
            place: Place::Memory(Arc::default()),
            workspace: workspace.clone(),
        }
    }

    /// Permits this exact content: a command, a version of a flow, a script.
    pub fn permit(&self, content: Fingerprint) -> Result<(), WorkspaceError> {
        self.update(|ledger| _ = ledger.permitted.insert(content.to_string()))
    }

    /// Whether the user has permitted this content.
    pub fn permits(&self, content: Fingerprint) -> Result<bool, WorkspaceError> {
        Ok(self.stored()?.permits(content))
    }

    /// Takes back the permission for this content.
    pub fn revoke(&self, content: Fingerprint) -> Result<(), WorkspaceError> {
        self.update(|ledger| _ = ledger.permitted.remove(&content.to_string()))
    }

    /// Whether a flow is a tool for agents: it has an `[mcp]` table and no errors, and the user has
    /// permitted its version.
    #[cfg(feature = "scripts")]
    pub fn offers(&self, plan: &echolot_core::flow::Plan) -> Result<bool, WorkspaceError> {
        Ok(plan.flow().mcp.is_some() && plan.runnable().is_ok() && self.permits(plan.version())?)
    }

    /// Takes back the adding of hosts, and says whether they had been added.
    pub fn remove_host(&self, hosts: &HostPattern) -> Result<bool, WorkspaceError> {
        self.update(|ledger| ledger.hosts.remove(hosts))
    }

    /// Lets the workspace, in this directory, read something outside itself.
    pub fn allow(&self, allowance: Allowance) -> Result<(), WorkspaceError> {
        let directory = self.directory();
        self.update(|ledger| {
            _ = ledger
                .allowed
                .entry(directory)
                .or_default()
                .insert(allowance)
        })
    }

    /// Takes back what [`allow`](Self::allow) gave, and says whether it had.
    pub fn disallow(&self, allowance: &Allowance) -> Result<bool, WorkspaceError> {
        self.update(|ledger| {
            let allowed = ledger.allowed.get_mut(&self.directory());
            allowed.is_some_and(|allowed| allowed.remove(allowance))
        })
    }

    /// What the workspace may read outside itself.
    pub fn allowed(&self) -> Result<BTreeSet<Allowance>, WorkspaceError> {
        let allowed = self.stored()?.allowed.remove(&self.directory());
        Ok(allowed.unwrap_or_default())
    }

    /// Says that the user has seen the program of this MCP server as an agent left it.
    pub fn confirm_program(&self, slug: &str) -> Result<(), WorkspaceError> {
        let mut marks = AgentMarks::default();
        marks.added_by_agent = self.read()?.added_by_agent;
        (marks.added_by_agent)
            .retain(|it| matches!(it, WorkspaceFact::Program { server, .. } if server == slug));
        self.confirm(&marks)
    }

    pub(super) fn add_host(
        &self,
        hosts: HostPattern,
        now: &WorkspaceIndex,
    ) -> Result<(), WorkspaceError> {
        let mut marks = AgentMarks::default();
        marks.added_by_agent = acceptable(&self.read()?.marks(now), now);
        (marks.added_by_agent).retain(|fact| fact.host().is_some_and(|host| hosts.matches(host)));
        self.update(|ledger| _ = ledger.hosts.insert(hosts))?;
        self.confirm(&marks)
    }

    /// Trusts what [`SessionGate::untrusted`](super::SessionGate::untrusted) found.
    pub fn accept(&self, untrusted: &Untrusted) -> Result<(), WorkspaceError> {
        self.update(|ledger| {
            if let Some(rules) = &untrusted.rules {
                ledger.rules = Some(rules.version().to_string());
            }
            let programs = untrusted.programs.iter().map(|(it, _)| it.to_string());
            ledger.permitted.extend(programs);
            let hosts = untrusted.hosts.iter().cloned();
            ledger.hosts.extend(hosts.map(HostPattern::from));
        })?;
        self.confirm(&untrusted.marks)?;
        AgentMarks::remove(&self.workspace, &untrusted.outdated)
    }

    fn confirm(&self, marks: &AgentMarks) -> Result<(), WorkspaceError> {
        self.update(|ledger| {
            ledger
                .added_by_agent
                .retain(|it| !marks.added_by_agent.contains(it));
            ledger.kept.retain(|it| !marks.kept.contains(it));
            let of_hosts = marks.added_by_agent.iter().filter(|it| it.host().is_some());
            ledger.confirmed.extend(of_hosts.cloned());
        })?;
        AgentMarks::remove(&self.workspace, marks)
    }

    fn directory(&self) -> String {
        self.workspace.root().to_string_lossy().into_owned()
    }

    /// The decisions, with the marks that the workspace holds.
    pub(super) fn read(&self) -> Result<Ledger, WorkspaceError> {
        let (mut ledger, marks) = (self.stored()?, AgentMarks::read(&self.workspace)?);
        ledger.added_by_agent.extend(marks.added_by_agent);
        ledger.kept.extend(marks.kept);
        Ok(ledger)
    }

    fn stored(&self) -> Result<Ledger, WorkspaceError> {
        match &self.place {
            Place::Disk(state) => state.read(FILE),
            Place::Memory(ledger) => Ok(lock(ledger).clone()),
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> Result<T, WorkspaceError> {
        match &self.place {
            Place::Disk(state) => state.update(FILE, change),
            Place::Memory(ledger) => Ok(change(&mut lock(ledger))),
        }
    }
}

impl TrustStore for Trust {
    fn trusted(&self) -> Result<Trusted, WorkspaceError> {
        let (mut ledger, mut trusted) = (self.stored()?, Trusted::default());
        for allowance in ledger.allowed.remove(&self.directory()).unwrap_or_default() {
            match allowance {
                Allowance::File(path) => trusted.paths.insert(path),
                Allowance::Env(name) => trusted.variables.insert(name),
            };
        }
        trusted.hosts = ledger.hosts;
        (trusted.marks.added_by_agent, trusted.marks.kept) = (ledger.added_by_agent, ledger.kept);
        Ok(trusted)
    }
}

/// A program may start if the user has permitted it. Nobody is asked.
#[async_trait::async_trait]
impl CommandConsent for Trust {
    async fn permit(&self, command: &CommandEffect, _: &Redactor) -> bool {
        self.permits(command.fingerprint()).unwrap_or(false)
    }
}

impl Ledger {
    pub fn trusts(&self, rules: &AgentRules) -> bool {
        self.rules == Some(rules.version().to_string())
    }

    pub fn permits(&self, content: Fingerprint) -> bool {
        self.permitted.contains(&content.to_string())
    }

    /// The marks, in the terms of `index`.
    pub fn marks(&self, index: &WorkspaceIndex) -> AgentMarks {
        let mut marks = AgentMarks::default();
        (marks.added_by_agent, marks.kept) = (self.added_by_agent.clone(), self.kept.clone());
        marks.revealed(index)
    }
}

/// What agents brought that the user can accept. That leaves out programs, and whatever would make
/// a protected host or secret an ordinary one: adding a host must not do that on the side.
pub(super) fn acceptable(marks: &AgentMarks, now: &WorkspaceIndex) -> BTreeSet<WorkspaceFact> {
    let counted = marks.counted(&now.facts);
    let unprotects = |host: &Host| {
        let named = WorkspaceFact::UnprotectedHost(host.clone());
        let is_agents = now.facts.contains(&named) && !counted.contains(&named);
        is_agents
            && (marks.added_by_agent.contains(&named)
                || counted.contains(&WorkspaceFact::protected(host)))
    };
    let is_acceptable = |fact: &&WorkspaceFact| match fact {
        WorkspaceFact::Secret(_) | WorkspaceFact::Program { .. } => false,
        WorkspaceFact::Host {
            protected: true, ..
        } => true,
        _ => !fact.host().is_some_and(unprotects),
    };
    let is_true = |fact: &&WorkspaceFact| {
        matches!(
            fact,
            WorkspaceFact::Written(_) | WorkspaceFact::DataFile { .. }
        ) || now.facts.contains(fact)
    };
    let true_now = marks.added_by_agent.iter().filter(is_true);
    true_now.filter(is_acceptable).cloned().collect()
}
