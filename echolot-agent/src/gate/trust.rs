//! What the user has trusted for a workspace, and what agents brought into it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use echolot_core::effect::{CommandConsent, CommandEffect};
use echolot_core::home::{Home, StateDir};
use echolot_core::secret::Redactor;
use echolot_core::send::Fact;
use echolot_core::workspace::{Workspace, WorkspaceError};
use echolot_policy::{AgentRules, Fingerprint, Host, HostPattern};
use serde::{Deserialize, Serialize};

use super::lock;

const FILE: &str = "trust.json";

/// The user's decisions about one workspace. They are kept outside it, so that neither an agent
/// nor a commit can make them.
#[derive(Debug, Clone)]
pub struct Trust(Place);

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
    /// What is true of the workspace only since an agent changed it. It does not count.
    pub brought: BTreeSet<Fact>,
    /// Safeguards that an agent's change removed. They still count.
    pub kept: BTreeSet<Fact>,
}

/// What has no effect until the user trusts it. [`Trust::accept`] takes exactly this, so that what
/// was shown is what is trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Untrusted {
    /// The workspace's rules, unless this version of them is trusted.
    pub rules: Option<AgentRules>,
    brought: BTreeSet<Fact>,
    kept: BTreeSet<Fact>,
    hosts: BTreeSet<Host>,
    /// The names of secrets, each with a host that it could not go to so far.
    ties: BTreeSet<(String, Host)>,
    /// The programs of MCP servers, each with its masked description.
    programs: Vec<(Fingerprint, String)>,
    /// The MCP servers whose programs are left out, because an agent had a hand in them. Each has to
    /// be seen and [permitted](Trust::permit) by itself.
    pub left_out: BTreeSet<String>,
}

impl Trust {
    /// The decisions that `home` keeps for `workspace`.
    pub fn open(home: &Home, workspace: &Workspace) -> Self {
        Self(Place::Disk(home.workspace_state(workspace)))
    }

    /// Decisions that last as long as this value and its clones.
    pub fn in_memory() -> Self {
        Self(Place::Memory(Arc::default()))
    }

    /// Permits this exact content: a command, a version of a flow, a script.
    pub fn permit(&self, content: Fingerprint) -> Result<(), WorkspaceError> {
        self.update(|ledger| _ = ledger.permitted.insert(content.to_string()))
    }

    /// Whether the user has permitted this content.
    pub fn permits(&self, content: Fingerprint) -> Result<bool, WorkspaceError> {
        Ok(self.read()?.permits(content))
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
            ledger.brought.retain(|it| !untrusted.brought.contains(it));
            ledger.kept.retain(|it| !untrusted.kept.contains(it));
        })
    }

    pub(super) fn read(&self) -> Result<Ledger, WorkspaceError> {
        match &self.0 {
            Place::Disk(state) => state.read(FILE),
            Place::Memory(ledger) => Ok(lock(ledger).clone()),
        }
    }

    pub(super) fn update<T>(
        &self,
        change: impl FnOnce(&mut Ledger) -> T,
    ) -> Result<T, WorkspaceError> {
        match &self.0 {
            Place::Disk(state) => state.update(FILE, change),
            Place::Memory(ledger) => Ok(change(&mut lock(ledger))),
        }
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

    /// What counts, of a workspace of which `facts` are true.
    pub fn counted(&self, facts: &BTreeSet<Fact>) -> BTreeSet<Fact> {
        let own = facts.difference(&self.brought);
        own.chain(&self.kept).cloned().collect()
    }

    /// Notes an agent's change. What was true at the `start` of its session is never its doing.
    pub fn note(
        &mut self,
        start: &BTreeSet<Fact>,
        before: &BTreeSet<Fact>,
        after: &BTreeSet<Fact>,
    ) {
        let is_new = |fact: &&Fact| !start.contains(fact) && !self.kept.contains(fact);
        let brought: Vec<_> = after.difference(before).filter(is_new).cloned().collect();
        self.brought.extend(brought);

        let left = self.counted(after);
        let was_safeguard = |fact: &&Fact| match fact {
            Fact::Host { protected, .. } => *protected,
            // A secret without any tie may go to every known host.
            Fact::Tie { secret, .. } => !left
                .iter()
                .any(|it| matches!(it, Fact::Tie { secret: tied, .. } if tied == secret)),
            Fact::Secret(_) | Fact::Program { .. } => false,
            Fact::ProtectedEnvironment(_) => true,
        };
        let removed = before
            .difference(after)
            .filter(|fact| !self.brought.contains(fact));
        self.kept.extend(removed.filter(was_safeguard).cloned());
        self.kept.retain(|fact| !after.contains(fact));
    }

    /// What agents brought that the user can accept. That leaves out whatever would make a
    /// protected host or secret an ordinary one: adding a host must not do that on the side.
    pub fn acceptable(&self, facts: &BTreeSet<Fact>) -> BTreeSet<Fact> {
        let counted = self.counted(facts);
        let is_acceptable = |fact: &&Fact| match fact {
            Fact::Host {
                host,
                protected: false,
            } => !counted.contains(&Fact::Host {
                host: host.clone(),
                protected: true,
            }),
            Fact::Secret(_) | Fact::Program { .. } => false,
            _ => true,
        };
        facts
            .intersection(&self.brought)
            .filter(is_acceptable)
            .cloned()
            .collect()
    }

    pub fn untrusted(&self, rules: &AgentRules, facts: &BTreeSet<Fact>) -> Untrusted {
        let brought = self.acceptable(facts);
        let hosts_of = |facts: &BTreeSet<Fact>| -> BTreeSet<Host> {
            let uses = facts
                .iter()
                .filter(|fact| matches!(fact, Fact::Host { .. }));
            uses.filter_map(Fact::host).cloned().collect()
        };
        let ties_of = |facts: &BTreeSet<Fact>| -> BTreeSet<(String, Host)> {
            let ties = super::knowledge::ties(facts);
            ties.map(|(secret, host)| (secret.name.clone(), host.clone()))
                .collect()
        };
        let counted = self.counted(facts);
        Untrusted {
            ties: &ties_of(&brought) - &ties_of(&counted),
            rules: (!self.trusts(rules)).then(|| rules.clone()),
            hosts: &hosts_of(&brought) - &hosts_of(&counted),
            kept: self.kept.clone(),
            programs: Vec::new(),
            left_out: BTreeSet::new(),
            brought,
        }
    }
}

impl Untrusted {
    /// Adds the programs of the workspace's MCP servers that are not permitted.
    #[cfg(feature = "mcp")]
    pub(super) fn with_programs(
        mut self,
        engine: &echolot_core::send::Engine,
        ledger: &Ledger,
    ) -> Self {
        let (workspace, redactor) = (engine.workspace(), engine.redactor());
        let slugs = workspace.mcp_server_slugs().unwrap_or_default();
        for server in slugs.iter().flat_map(|slug| workspace.mcp_server(slug)) {
            let slug = &server.slug;
            let is_this = |it: &Fact| matches!(it, Fact::Program { server, .. } if server == slug);
            for command in engine.mcp_commands(&server) {
                if ledger.permits(command.fingerprint()) {
                    continue;
                } else if ledger.brought.iter().any(is_this) {
                    self.left_out.insert(slug.clone());
                    continue;
                }
                let text = format!(
                    "{slug} starts {} {}",
                    command.line(),
                    command.surroundings()
                );
                let text = redactor.redact(&text).replace('\n', ", ");
                self.programs.push((command.fingerprint(), text));
            }
        }
        self
    }

    /// One line for each thing that trusting would let agents do. With none, trust changes nothing.
    pub fn lines(&self) -> Vec<String> {
        let rules = self.rules.iter().filter(|rules| rules.loosens());
        let rules = rules
            .flat_map(AgentRules::lines)
            .map(|line| format!("rule: {line}"));
        let hosts = self
            .hosts
            .iter()
            .map(|host| format!("host: {host}, which an agent brought in"));
        let ties = self
            .ties
            .iter()
            .map(|(name, host)| format!("secret: {name} may go to {host}"));
        let lifted = self.kept.iter().filter_map(|fact| match fact {
            Fact::Host { host, .. } => {
                Some(format!("removed by an agent: the protected use of {host}"))
            }
            Fact::Tie { secret, host } => Some(format!(
                "removed by an agent: the tie of {} to {host}",
                secret.name
            )),
            Fact::ProtectedEnvironment(slug) => Some(format!(
                "removed by an agent: the protected environment {slug}"
            )),
            Fact::Secret(_) | Fact::Program { .. } => None,
        });
        let programs = (self.programs.iter()).map(|(_, text)| format!("program: {text}"));
        super::refusal::distinct(rules.chain(hosts).chain(ties).chain(programs).chain(lifted))
    }
}
