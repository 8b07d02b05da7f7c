//! What waits for the user's trust.

use std::collections::BTreeSet;

use echolot_core::send::{AgentMarks, Engine, WorkspaceFact};
use echolot_core::workspace::WorkspaceError;
use echolot_policy::{AgentRules, Fingerprint, Host};

use super::trust::{Ledger, acceptable};

/// What has no effect until the user trusts it. [`Trust::accept`](super::Trust::accept) takes
/// exactly this, so that what was shown is what is trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Untrusted {
    /// The workspace's rules, unless this version of them is trusted.
    pub rules: Option<AgentRules>,
    pub(super) marks: AgentMarks,
    /// Marks on what is no longer there.
    pub(super) outdated: AgentMarks,
    pub(super) hosts: BTreeSet<Host>,
    /// The names of secrets, each with a host that it could not go to so far.
    ties: BTreeSet<(String, Host)>,
    /// The programs of MCP servers, each with its masked description.
    pub(super) programs: Vec<(Fingerprint, String)>,
    /// The MCP servers whose programs are left out, because an agent had a hand in them. Each has to
    /// be seen and [permitted](super::Trust::permit) by itself.
    pub left_out: BTreeSet<String>,
    /// The protected hosts at which an agent has pointed an unprotected environment. Trust leaves
    /// that as it is: the user changes it back, or deletes the mark.
    pub still_protected: BTreeSet<Host>,
    /// The protected hosts to which an agent's change leads in another way.
    protected: BTreeSet<Host>,
}

impl Untrusted {
    pub(super) fn new(engine: &Engine, ledger: &Ledger) -> Result<Self, WorkspaceError> {
        let (workspace, now) = (engine.workspace(), engine.index());
        let (rules, all) = (&workspace.manifest()?.agents, ledger.marks(&now));
        let (mut marks, counted) = (all.clone(), all.counted(&now.facts));
        marks.added_by_agent = acceptable(&all, &now);
        // A plain variable stays a credential through its mark alone.
        (marks.kept).retain(|it| matches!(it, WorkspaceFact::Secret(_)) || !now.facts.contains(it));
        let protected_in = |facts: &BTreeSet<WorkspaceFact>| -> BTreeSet<Host> {
            let hosts = facts
                .intersection(&now.facts)
                .filter_map(WorkspaceFact::unprotected_use);
            hosts
                .filter(|it| counted.contains(&WorkspaceFact::protected(it)))
                .cloned()
                .collect()
        };
        let hosts_of = |facts: &BTreeSet<WorkspaceFact>| -> BTreeSet<Host> {
            let uses = facts
                .iter()
                .filter(|it| matches!(it, WorkspaceFact::Host { .. }));
            uses.filter_map(WorkspaceFact::host).cloned().collect()
        };
        // Version 0.1.0 marked the ties of plain captures too.
        let ties = WorkspaceFact::ties(&marks.added_by_agent)
            .filter(|(it, _)| !now.plain_captures.contains(&it.name));
        let untrusted = Self {
            rules: (!ledger.trusts(rules)).then(|| rules.clone()),
            hosts: &hosts_of(&marks.added_by_agent) - &hosts_of(&counted),
            ties: (ties.map(|(secret, host)| (secret.name.clone(), host.clone()))).collect(),
            programs: Vec::new(),
            left_out: BTreeSet::new(),
            still_protected: protected_in(&(&all.added_by_agent - &marks.added_by_agent)),
            protected: protected_in(&marks.added_by_agent),
            outdated: all.clone().outdated(workspace, &now),
            marks,
        };
        #[cfg(feature = "mcp")]
        let untrusted = untrusted.with_programs(engine, ledger, &all);
        Ok(untrusted)
    }

    /// Adds the programs of the workspace's MCP servers that are not permitted.
    #[cfg(feature = "mcp")]
    fn with_programs(mut self, engine: &Engine, ledger: &Ledger, marks: &AgentMarks) -> Self {
        let (workspace, redactor) = (engine.workspace(), engine.redactor());
        let slugs = workspace.mcp_server_slugs().unwrap_or_default();
        for server in slugs.iter().flat_map(|slug| workspace.mcp_server(slug)) {
            let slug = &server.slug;
            let is_agents = |fact: &WorkspaceFact| match fact {
                WorkspaceFact::Program { server, .. } => server == slug,
                WorkspaceFact::Code(_) => !self.outdated.added_by_agent.contains(fact),
                _ => false,
            };
            let is_agents = marks.added_by_agent.iter().any(is_agents);
            for command in engine.mcp_commands(&server) {
                if ledger.permits(command.fingerprint()) {
                    continue;
                } else if is_agents {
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
        let hosts = self.hosts.iter();
        let hosts = hosts.map(|host| format!("host: {host}, which an agent brought in"));
        let ties = self.ties.iter();
        let ties = ties.map(|(name, host)| format!("secret: {name} may go to {host}"));
        let others = self.marks.added_by_agent.iter().filter_map(|fact| match fact {
            WorkspaceFact::TokenEndpoint(_) => Some(format!(
                "OAuth: an agent's settings fetch tokens from {}",
                fact.host()?
            )),
            WorkspaceFact::ComputedHost { token, .. } => Some(format!(
                "address: an agent made a host depend on {{{{{token}}}}}"
            )),
            WorkspaceFact::Written(what) => Some(format!(
                "written by an agent: {}",
                what.rsplit_once(": ")
                    .map_or(&**what, |(subject, _)| subject)
            )),
            WorkspaceFact::DataFile { path, variable } => Some(format!(
                "data: {path}, which an agent wrote, may set the host in {{{{{variable}}}}}"
            )),
            WorkspaceFact::Flow(slug) => Some(format!(
                "flow: {slug}, which an agent wrote, may take secrets to any host when you run it"
            )),
            _ => None,
        });
        let programs = (self.programs.iter()).map(|(_, text)| format!("program: {text}"));
        let lifted = self.marks.kept.iter().filter_map(|fact| match fact {
            WorkspaceFact::Host { host, .. } => Some(format!("the protected use of {host}")),
            WorkspaceFact::Tie { secret, host } => {
                Some(format!("the tie of {} to {host}", secret.name))
            }
            WorkspaceFact::Secret(it) => Some(format!("the use of {} as a credential", it.name)),
            WorkspaceFact::ProtectedEnvironment(slug) => {
                Some(format!("the protected environment {slug}"))
            }
            _ => None,
        });
        let lifted = lifted.map(|what| format!("removed by an agent: {what}"));
        let protected = self.protected.iter().map(|host| {
            format!("protected host: an agent's change leads to {host} from outside the protected environments")
        });
        let lines = rules
            .chain(hosts)
            .chain(protected)
            .chain(ties)
            .chain(others);
        super::refusal::distinct(lines.chain(programs).chain(lifted))
    }
}
