//! What the workspace knew when the session began, in the policy's terms.

use std::collections::{BTreeMap, BTreeSet};

use echolot_core::effect::{SecretUse, SendEffect};
use echolot_core::secret::{MASK, Redactor};
use echolot_core::send::{Fact, Survey};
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
    pub standing: Standing,
    /// The secrets that the workspace sends there.
    pub secrets: Vec<String>,
}

/// Why a host is known, or is not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Standing {
    /// The workspace uses it.
    Used,
    /// Only protected environments use it.
    Protected,
    /// The user added it.
    Added,
    /// `allowed-hosts` names it.
    Allowed,
    /// `allowed-hosts` names it, in rules that are not trusted.
    Untrusted,
    /// An agent brought it in.
    Brought,
}

impl std::fmt::Display for Standing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Used => "known: the workspace uses it",
            Self::Protected => "protected: only protected environments use it",
            Self::Added => "known: you added it",
            Self::Allowed => "known: in allowed-hosts",
            Self::Untrusted => "new: in allowed-hosts, but the rules are not trusted",
            Self::Brought => "new: an agent brought it in",
        })
    }
}

/// The facts that count, and a way to tell a declared secret under another name.
#[derive(Default)]
pub(super) struct Knowledge {
    facts: BTreeSet<Fact>,
    tied: BTreeSet<SecretUse>,
    /// The secrets that share each value. `finder` masks a value with its index here.
    values: Vec<Vec<SecretUse>>,
    finder: Redactor,
}

impl Knowledge {
    pub fn new(start: &Survey, ledger: &Ledger) -> Self {
        let facts = ledger.counted(&start.facts);
        let mut sharing: BTreeMap<&str, Vec<SecretUse>> = BTreeMap::new();
        for (secret, value) in &start.values {
            // An agent's declaration counts only where it can make nothing less protected.
            let protected = secret.environment.clone().map(Fact::ProtectedEnvironment);
            if facts.contains(&Fact::Secret(secret.clone()))
                || protected.is_some_and(|it| facts.contains(&it))
            {
                sharing
                    .entry(value.expose())
                    .or_default()
                    .push(secret.clone());
            }
        }
        let finder = Redactor::new();
        for (index, value) in sharing.keys().enumerate() {
            finder.learn(&index.to_string(), value);
        }
        Self {
            tied: ties(&facts).map(|(secret, _)| secret.clone()).collect(),
            values: sharing.into_values().collect(),
            facts,
            finder,
        }
    }

    pub fn known(&self, ledger: &Ledger) -> Known {
        let mut known = Known::default();
        for fact in &self.facts {
            match fact {
                Fact::Host {
                    host,
                    protected: false,
                } => known.host(host.clone()),
                Fact::Host {
                    host,
                    protected: true,
                } => known.protected_host(host.clone()),
                Fact::Tie { secret, host } => known.tie(label(secret), host.clone()),
                Fact::Secret(_) | Fact::ProtectedEnvironment(_) | Fact::Program { .. } => continue,
            };
        }
        for sharing in &self.values {
            for (_, host) in ties(&self.facts).filter(|(secret, _)| sharing.contains(secret)) {
                known.tie(value_label(sharing), host.clone());
            }
            if sharing
                .iter()
                .all(|secret| self.protects(secret.environment.as_deref()))
            {
                known.protected_secret(value_label(sharing));
            }
        }
        for host in self.brought(ledger.brought.iter()) {
            known.brought_by_agent(host.clone());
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
                .contains(&Fact::ProtectedEnvironment(slug.to_owned()))
        })
    }

    /// The names under which the policy knows the secrets of a send. A secret that the user did
    /// not declare, such as a captured one, is also each declared secret whose value it holds.
    pub fn labels(&self, send: &SendEffect) -> BTreeSet<String> {
        let mut labels = BTreeSet::new();
        for secret in &send.secrets {
            labels.insert(label(secret));
            let general = SecretUse {
                environment: None,
                ..secret.clone()
            };
            if !self.tied.contains(secret) && self.tied.contains(&general) {
                labels.insert(label(&general));
            }
        }
        let carried = |name: &str| send.secrets.iter().any(|secret| secret.name == name);
        for (_, value) in send.values.iter().filter(|(name, _)| carried(name)) {
            let masked = self.finder.redact(&value.text);
            let indices = masked.split(MASK).skip(1).filter_map(|rest| {
                rest.strip_prefix('(')?
                    .split_once(')')?
                    .0
                    .parse::<usize>()
                    .ok()
            });
            let found = indices.filter_map(|index| self.values.get(index));
            let foreign =
                found.filter(|sharing| !send.secrets.iter().any(|it| sharing.contains(it)));
            labels.extend(foreign.map(|sharing| value_label(sharing)));
        }
        labels
    }

    /// The hosts of the workspace and of the ledger. `now` is what is true of the workspace now.
    pub fn hosts(&self, ledger: &Ledger, now: &BTreeSet<Fact>) -> Vec<HostEntry> {
        let used: BTreeSet<&Host> = self
            .facts
            .iter()
            .filter(|it| matches!(it, Fact::Host { .. }))
            .filter_map(Fact::host)
            .collect();
        let used = used.into_iter().map(|host| {
            let secrets = ties(&self.facts).filter(|(_, to)| *to == host);
            let standing = if self.uses(host, false) {
                Standing::Used
            } else {
                Standing::Protected
            };
            let secrets = super::refusal::distinct(secrets.map(|(secret, _)| secret.name.clone()));
            HostEntry {
                secrets,
                ..HostEntry::new(host.clone().into(), standing)
            }
        });
        let added = ledger
            .hosts
            .iter()
            .map(|hosts| HostEntry::new(hosts.clone(), Standing::Added));
        let brought = self.brought(ledger.brought.intersection(now)).into_iter();
        let brought = brought.filter(|host| !ledger.hosts.iter().any(|added| added.matches(host)));
        let brought = brought.map(|host| HostEntry::new(host.clone().into(), Standing::Brought));
        used.chain(added).chain(brought).collect()
    }

    /// The hosts that only these facts name.
    fn brought<'a>(&self, facts: impl Iterator<Item = &'a Fact>) -> BTreeSet<&'a Host> {
        let hosts = facts.filter_map(Fact::host).filter(|it| !it.is_program());
        hosts
            .filter(|host| !self.uses(host, false) && !self.uses(host, true))
            .collect()
    }

    fn uses(&self, host: &Host, protected: bool) -> bool {
        self.facts.contains(&Fact::Host {
            host: host.clone(),
            protected,
        })
    }
}

impl HostEntry {
    pub(super) fn new(host: HostPattern, standing: Standing) -> Self {
        Self {
            host,
            standing,
            secrets: Vec::new(),
        }
    }
}

pub(super) fn ties(facts: &BTreeSet<Fact>) -> impl Iterator<Item = (&SecretUse, &Host)> {
    facts.iter().filter_map(|fact| match fact {
        Fact::Tie { secret, host } => Some((secret, host)),
        _ => None,
    })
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
