//! What a workspace knew when the session began.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::{Host, HostPattern};

/// The hosts a workspace uses, and where its secrets belong.
#[derive(Debug, Clone, Default)]
pub struct Known {
    open: HashSet<Host>,
    protected: HashSet<Host>,
    added_by_agent: HashSet<Host>,
    added: Vec<HostPattern>,
    ties: BTreeMap<String, BTreeSet<Host>>,
    ties_added_by_agent: BTreeMap<String, BTreeSet<Host>>,
    protected_secrets: BTreeSet<String>,
}

impl Known {
    /// The workspace uses this host outside any protected environment.
    pub fn host(&mut self, host: Host) -> &mut Self {
        self.open.insert(host);
        self
    }

    /// A protected environment uses this host. Unless it is also a plain [`host`](Self::host),
    /// every send to it is protected, from whichever environment.
    pub fn protected_host(&mut self, host: Host) -> &mut Self {
        self.protected.insert(host);
        self
    }

    /// An agent brought this host into the workspace, so it is new though the workspace uses it.
    pub fn added_by_agent(&mut self, host: Host) -> &mut Self {
        self.added_by_agent.insert(host);
        self
    }

    /// The user added these hosts. They are known, whoever brought them in.
    pub fn added_by_user(&mut self, hosts: impl Into<HostPattern>) -> &mut Self {
        self.added.push(hosts.into());
        self
    }

    /// The workspace sends this secret to this host. A secret that is tied to some hosts makes
    /// every other host new; one that is tied to none may go to any known host.
    pub fn tie(&mut self, secret: impl Into<String>, host: Host) -> &mut Self {
        self.ties.entry(secret.into()).or_default().insert(host);
        self
    }

    /// An agent made the workspace send this secret to this host. That ties nothing, and only
    /// tells the user what there is to confirm.
    pub fn tie_added_by_agent(&mut self, secret: impl Into<String>, host: Host) -> &mut Self {
        let hosts = self.ties_added_by_agent.entry(secret.into()).or_default();
        hosts.insert(host);
        self
    }

    /// This secret belongs to a protected environment, so every send that carries it is protected.
    pub fn protected_secret(&mut self, secret: impl Into<String>) -> &mut Self {
        self.protected_secrets.insert(secret.into());
        self
    }

    pub(crate) fn knows(&self, host: &Host) -> bool {
        let used = self.open.contains(host) || self.protected.contains(host);
        (used && !self.was_added_by_agent(host))
            || self.added.iter().any(|added| added.matches(host))
    }

    pub(crate) fn was_added_by_agent(&self, host: &Host) -> bool {
        self.added_by_agent.contains(host)
    }

    pub(crate) fn was_tie_added_by_agent(&self, secret: &str, host: &Host) -> bool {
        let hosts = self.ties_added_by_agent.get(secret);
        hosts.is_some_and(|hosts| hosts.contains(host))
    }

    pub(crate) fn is_protected_host(&self, host: &Host) -> bool {
        self.protected.contains(host) && !self.open.contains(host)
    }

    pub(crate) fn is_protected_secret(&self, secret: &str) -> bool {
        self.protected_secrets.contains(secret)
    }

    pub(crate) fn ties(&self, secret: &str) -> Option<&BTreeSet<Host>> {
        self.ties.get(secret)
    }
}
