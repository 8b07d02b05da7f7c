//! What the workspace knew when the session began, in the policy's terms.

use std::collections::{BTreeMap, BTreeSet};

use echolot_core::effect::{SecretUse, SendCause, SendEffect};
use echolot_core::secret::{Redactor, SecretId};
use echolot_core::send::{AgentMarks, Endpoint, WorkspaceFact, WorkspaceIndex};
use echolot_policy::{Host, HostPattern, Known};
use serde::Serialize;

use super::trust::Ledger;

/// A host, and what a send to it counts as.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HostEntry {
    /// The host, or a pattern of hosts.
    pub host: HostPattern,
    /// Why it is listed.
    pub standing: HostStatus,
    /// The secrets that the workspace sends there.
    pub secrets: Vec<String>,
}

/// Why a host is known, or is not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HostStatus {
    /// The workspace uses it.
    Used,
    /// A protected environment names it, and no other does.
    Protected,
    /// The user added it.
    Added,
    /// `allowed-hosts` names it.
    Allowed,
    /// `allowed-hosts` names it, in rules that are not trusted.
    Untrusted,
    /// An agent brought it in.
    #[serde(rename = "brought")]
    AddedByAgent,
}

impl std::fmt::Display for HostStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Used => "known: the workspace uses it",
            Self::Protected => "protected: only protected environments name it",
            Self::Added => "known: you added it",
            Self::Allowed => "known: in allowed-hosts",
            Self::Untrusted => "new: in allowed-hosts, but the rules are not trusted",
            Self::AddedByAgent => "new: an agent brought it in",
        })
    }
}

/// A shorter value that a request holds as text is not taken for a credential from elsewhere.
pub(super) const MIN_FOLLOWED: usize = 16;

/// The facts that count, and a way to tell a secret by its value.
pub(super) struct Knowledge {
    facts: BTreeSet<WorkspaceFact>,
    marks: AgentMarks,
    tied: BTreeSet<SecretUse>,
    /// The secrets that share each value that `finder` knows.
    values: BTreeMap<SecretId, Vec<SecretUse>>,
    finder: Redactor,
    /// The credentials that the workspace writes out.
    literals: BTreeSet<String>,
    /// For each host that issues tokens, the hosts that the workspace takes those to.
    issued: BTreeMap<Host, BTreeSet<Host>>,
    plain_captures: BTreeSet<String>,
}

impl Knowledge {
    /// `first` is the ledger as it was at the `start`. A mark that has gone since then counts as
    /// confirmed only if the user said so, and not because its file was deleted.
    pub fn new(start: &WorkspaceIndex, first: &Ledger, ledger: &Ledger) -> Self {
        let mut facts = &start.facts & &first.marks(start).counted(&start.facts);
        let confirmed = ledger.confirmed.iter().skip(first.confirmed.len());
        facts.extend(confirmed.cloned());
        let marks = ledger.marks(start);
        let facts = marks.counted(&facts);

        let (finder, mut values) = (Redactor::new(), BTreeMap::<_, Vec<_>>::new());
        for (secret, value) in start.values.iter().chain(&start.literals) {
            // An agent's declaration counts only where it can make nothing less protected.
            let protected = secret
                .environment
                .clone()
                .map(WorkspaceFact::ProtectedEnvironment);
            if facts.contains(&WorkspaceFact::Secret(secret.clone()))
                || protected.is_some_and(|it| facts.contains(&it))
            {
                // A short one that is written out may be a part of another secret by chance.
                let is_declared = || start.values.iter().any(|(it, _)| it == secret);
                if value.expose().len() >= MIN_FOLLOWED || is_declared() {
                    finder.learn(&secret.name, value.expose());
                }
                let sharing = values.entry(SecretId::of(value.expose())).or_default();
                sharing.push(secret.clone());
            }
        }
        let literals = start.literals.iter().map(|(_, value)| value.expose());
        let mut issued: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        let sources = start.sources.iter();
        for (name, issuer) in sources.filter(|(name, _)| !start.plain_captures.contains(name)) {
            let uses = WorkspaceFact::ties(&facts).filter(|(secret, _)| secret.name == *name);
            for (_, host) in uses {
                let hosts = issued.entry(issuer.clone()).or_default();
                hosts.extend([issuer.clone(), host.clone()]);
            }
        }
        Self {
            tied: WorkspaceFact::ties(&facts)
                .map(|(secret, _)| secret.clone())
                .collect(),
            literals: literals.map(str::to_owned).collect(),
            plain_captures: start.plain_captures.clone(),
            facts,
            marks,
            values,
            finder,
            issued,
        }
    }

    pub fn known(&self, ledger: &Ledger) -> Known {
        let mut known = Known::default();
        for host in self.used() {
            match self.standing(host) {
                HostStatus::Protected => known.protected_host(host.clone()),
                _ => known.host(host.clone()),
            };
        }
        for (secret, host) in WorkspaceFact::ties(&self.facts) {
            known.tie(label(secret), host.clone());
        }
        for (secret, host) in WorkspaceFact::ties(&self.marks.added_by_agent) {
            known.tie_added_by_agent(label(secret), host.clone());
        }
        for sharing in self.values.values() {
            for (_, host) in
                WorkspaceFact::ties(&self.facts).filter(|(secret, _)| sharing.contains(secret))
            {
                known.tie(value_label(sharing), host.clone());
            }
            if sharing
                .iter()
                .all(|secret| self.protects(secret.environment.as_deref()))
            {
                known.protected_secret(value_label(sharing));
            }
        }
        for (issuer, hosts) in &self.issued {
            for host in hosts {
                known.tie(issued_label(issuer), host.clone());
            }
        }
        for host in self.added_by_agent(self.marks.added_by_agent.iter()) {
            known.added_by_agent(host.clone());
        }
        for hosts in &ledger.hosts {
            known.added_by_user(hosts.clone());
        }
        known
    }

    /// Whether this environment was protected when the session began.
    pub fn protects(&self, environment: Option<&str>) -> bool {
        environment.is_some_and(|slug| {
            self.facts
                .contains(&WorkspaceFact::ProtectedEnvironment(slug.to_owned()))
        })
    }

    /// Whether a POST only reads, because of where it goes: it is a query to a GraphQL endpoint of
    /// the workspace, or fetches a token from where the user's own OAuth settings do.
    pub fn reads_only(&self, send: &SendEffect) -> bool {
        let fact = match send.cause {
            _ if send.sent.method != "POST" => return false,
            SendCause::Token => WorkspaceFact::TokenEndpoint,
            _ => WorkspaceFact::GraphQlEndpoint,
        };
        let is_known = |endpoint| self.facts.contains(&fact(endpoint));
        send.safe_at_known_endpoint && Endpoint::of(&send.sent.url).is_some_and(is_known)
    }

    /// Whether `value` was stored or written out before the session began.
    pub fn had(&self, value: &str) -> bool {
        self.values.contains_key(&SecretId::of(value))
    }

    /// The labels by which `secret` is tied to hosts. Without ties of its own, it has those of its
    /// `aliases`, which hold the same value, and of the other tokens from its `issuers`.
    pub fn labels(
        &self,
        secret: &SecretUse,
        aliases: &[SecretUse],
        issuers: &BTreeSet<Host>,
    ) -> Vec<String> {
        let tied = |secret: &SecretUse| {
            let general = SecretUse::new(secret.name.clone(), None);
            let mut forms = [secret, &general].into_iter();
            forms.find(|it| self.tied.contains(it)).map(label)
        };
        let mut labels = vec![label(secret)];
        let own = tied(secret);
        // An agent can give a plain capture any tie.
        if own.is_none() || self.plain_captures.contains(&secret.name) {
            labels.extend(aliases.iter().filter_map(tied));
            labels.extend(issuers.iter().map(issued_label));
        }
        labels.extend(own);
        labels
    }

    /// The labels of the user's secrets whose values a send carries under another name, or as text.
    pub fn value_labels(&self, send: &SendEffect) -> Vec<String> {
        let carried = |name: &str| send.secrets.iter().any(|secret| secret.name == name);
        let values = send.values.iter().filter(|(name, _)| carried(name));
        let held = values.flat_map(|(_, value)| match &*value.text {
            text if self.had(text) => vec![SecretId::of(text)],
            text => self.finder.secrets_in(text),
        });
        let written = self.literals.iter().filter(|value| send.spells_out(value));
        let found = held.chain(written.map(|value| SecretId::of(value)));
        let found = found.filter_map(|id| self.values.get(&id));
        let foreign = found.filter(|sharing| !send.secrets.iter().any(|it| sharing.contains(it)));
        foreign.map(|sharing| value_label(sharing)).collect()
    }

    /// The hosts of the workspace and of the ledger. `now` is what is true of the workspace now.
    pub fn hosts(&self, ledger: &Ledger, now: &BTreeSet<WorkspaceFact>) -> Vec<HostEntry> {
        let used = self.used().into_iter().map(|host| {
            let secrets = WorkspaceFact::ties(&self.facts).filter(|(_, to)| *to == host);
            let names = secrets.map(|(secret, _)| secret.name.clone());
            let names = names.filter(|name| !self.plain_captures.contains(name));
            HostEntry {
                secrets: super::refusal::distinct(names),
                ..HostEntry::new(host.clone().into(), self.standing(host))
            }
        });
        let added = ledger
            .hosts
            .iter()
            .map(|hosts| HostEntry::new(hosts.clone(), HostStatus::Added));
        let added_by_agent = self
            .added_by_agent(self.marks.added_by_agent.intersection(now))
            .into_iter();
        let added_by_agent =
            added_by_agent.filter(|host| !ledger.hosts.iter().any(|added| added.matches(host)));
        let added_by_agent = added_by_agent
            .map(|host| HostEntry::new(host.clone().into(), HostStatus::AddedByAgent));
        used.chain(added).chain(added_by_agent).collect()
    }

    fn used(&self) -> BTreeSet<&Host> {
        hosts_in(self.facts.iter())
    }

    /// The hosts that only these facts name.
    fn added_by_agent<'a>(
        &'a self,
        facts: impl Iterator<Item = &'a WorkspaceFact>,
    ) -> BTreeSet<&'a Host> {
        &hosts_in(facts) - &self.used()
    }

    fn standing(&self, host: &Host) -> HostStatus {
        let unprotected = WorkspaceFact::UnprotectedHost(host.clone());
        if self.facts.contains(&WorkspaceFact::protected(host))
            && !self.facts.contains(&unprotected)
        {
            HostStatus::Protected
        } else {
            HostStatus::Used
        }
    }
}

fn hosts_in<'a>(facts: impl Iterator<Item = &'a WorkspaceFact>) -> BTreeSet<&'a Host> {
    let uses = facts.filter(|fact| matches!(fact, WorkspaceFact::Host { .. }));
    uses.filter_map(WorkspaceFact::host).collect()
}

impl HostEntry {
    pub(super) fn new(host: HostPattern, standing: HostStatus) -> Self {
        Self {
            host,
            standing,
            secrets: Vec::new(),
        }
    }
}

fn issued_label(issuer: &Host) -> String {
    format!("that {issuer} issued")
}

pub(super) fn label(secret: &SecretUse) -> String {
    match &secret.environment {
        Some(environment) => format!("{} (of {environment})", secret.name),
        None => secret.name.clone(),
    }
}

fn value_label(sharing: &[SecretUse]) -> String {
    let labels: Vec<_> = sharing.iter().map(label).collect();
    labels.join(" = ")
}
