//! The marks that a change makes, worked out before it is written.

use std::collections::BTreeSet;

use echolot_policy::Host;

use super::{AgentMarks, conceal, update};
use crate::effect::SecretUse;
use crate::reach::is_code;
use crate::secret::{Level, Secret};
use crate::send::survey::{Contents, flow_slug};
use crate::send::{Engine, Fact, Survey, Trusted};
use crate::workspace::{AGENT_MARKS, ChangeSet, Role, Workspace, WorkspaceError};

/// A workspace before and after an agent's change.
struct Comparison {
    before: Survey,
    after: Survey,
    /// What counted before: the user's own.
    counted: BTreeSet<Fact>,
    /// The hosts of `counted`, and those that were the user's when the session began.
    users_hosts: BTreeSet<Host>,
    trusted: Trusted,
}

impl Engine {
    /// Writes `changes` as an agent's work, with no gate: the marks for what they bring into the
    /// workspace, or take out of it, are written with them. Gives all that was written.
    pub fn apply_marked(&self, changes: &ChangeSet) -> Result<ChangeSet, WorkspaceError> {
        self.write_marked(changes, self.marks_of(changes, Vec::new())?)
    }

    /// Marks what `changes` and these values of secrets are about to bring in. The store of
    /// secrets takes no part in a change set, so the marks are written first.
    pub(crate) fn mark_secrets(
        &self,
        changes: &ChangeSet,
        values: Vec<(Level, String, Secret)>,
    ) -> Result<(), WorkspaceError> {
        if !self.does_agents_work() || values.is_empty() {
            return Ok(());
        }
        let marks = self.marks_of(changes, values)?;
        self.write_marked(&ChangeSet::default(), marks).map(drop)
    }

    fn write_marked(
        &self,
        changes: &ChangeSet,
        new: AgentMarks,
    ) -> Result<ChangeSet, WorkspaceError> {
        let written = self.workspace().apply_with(changes, |draft| {
            if new == AgentMarks::default() {
                return Ok(());
            }
            update(draft, |marks| *marks = std::mem::take(marks).with(new))
        });
        self.forget_unconfirmed();
        written
    }

    /// The secrets that `changes` would send somewhere new, each with that host.
    pub fn redirected_secrets(
        &self,
        changes: &ChangeSet,
    ) -> Result<BTreeSet<(String, Host)>, WorkspaceError> {
        let comparison = self.compare(changes, Vec::new())?;
        let ties = comparison.brought().into_iter();
        let ties = ties.filter_map(|fact| match fact {
            Fact::Tie { secret, host } => Some((secret.name, host)),
            _ => None,
        });
        let plain = &comparison.after.plain_captures;
        Ok(ties.filter(|(name, _)| !plain.contains(name)).collect())
    }

    fn marks_of(
        &self,
        changes: &ChangeSet,
        secrets: Vec<(Level, String, Secret)>,
    ) -> Result<AgentMarks, WorkspaceError> {
        let written = || changes.files().iter().filter(|file| file.after.is_some());
        let is_inert = |path: &str| {
            Role::of(path) == Role::Other && !path.starts_with("requests/") && !is_code(path)
        };
        if secrets.is_empty() && changes.files().iter().all(|file| is_inert(&file.path)) {
            return Ok(AgentMarks::default());
        }
        let comparison = self.compare(changes, secrets)?;
        let mut new = AgentMarks {
            brought: comparison.brought(),
            kept: comparison.removed_safeguards(),
        };
        let flows = written().filter(|file| Role::of(&file.path) == Role::Flow);
        let flows = flows.map(|file| Fact::Flow(flow_slug(&file.path).to_owned()));
        new.brought.extend(flows);
        let Comparison { before, after, .. } = &comparison;
        if (after.facts.iter()).any(|fact| matches!(fact, Fact::Program { .. })) {
            let code = written().filter(|file| is_code(&file.path));
            let code = code.map(|file| Fact::Code(file.path.clone()));
            new.brought.extend(code);
        }
        Ok(new.map_hosts(|host| {
            let is_secret = [before, after]
                .iter()
                .any(|it| it.secret_hosts.contains(host));
            is_secret.then(|| conceal(host))
        }))
    }

    fn compare(
        &self,
        changes: &ChangeSet,
        secrets: Vec<(Level, String, Secret)>,
    ) -> Result<Comparison, WorkspaceError> {
        let (workspace, trusted) = (self.workspace(), self.trusted()?);
        let mut contents = Contents::read(workspace);
        let before = contents.survey(self);
        contents.apply(workspace, changes);
        contents.new_secrets = secrets;
        let marks = AgentMarks::read(workspace)?.with(trusted.marks.clone());
        let marks = marks.revealed(&before);
        let counted = marks.counted(&before.facts);
        let first = self.shared.access.first_facts.get().into_iter().flatten();
        let uses = first.filter(|fact| !marks.brought.contains(fact));
        let uses = uses.chain(&counted);
        let uses = uses.filter(|fact| matches!(fact, Fact::Host { .. }));
        let users_hosts = uses.filter_map(Fact::host).cloned().collect();
        let mut comparison = Comparison {
            after: contents.survey(self),
            before,
            counted,
            users_hosts,
            trusted,
        };
        if let Some(first) = self.shared.access.first_facts.get() {
            let restored = first.intersection(&comparison.after.facts).cloned();
            let restored = restored.filter(|fact| !marks.brought.contains(fact));
            comparison.counted.extend(restored);
        }
        Ok(comparison)
    }
}

impl Comparison {
    /// What is newly true, and would widen an agent's reach if it counted.
    fn brought(&self) -> BTreeSet<Fact> {
        let new = self.after.facts.difference(&self.before.facts);
        let new = new.filter(|fact| !self.counted.contains(fact) && self.widens(fact));
        new.cloned().chain(self.aliases()).collect()
    }

    fn widens(&self, fact: &Fact) -> bool {
        match fact {
            Fact::Host { host, .. } => !self.is_users(host),
            Fact::UnprotectedHost(host) => {
                let (host, protected) = (host.clone(), true);
                let protection = Fact::Host { host, protected };
                self.counted.contains(&protection) || self.before.facts.contains(&protection)
            }
            Fact::Tie { secret, host } => !self.is_users(host) || self.redirects(secret, host),
            Fact::TokenEndpoint(_) | Fact::Program { .. } | Fact::ComputedHost { .. } => true,
            Fact::Secret(_)
            | Fact::ProtectedEnvironment(_)
            | Fact::GraphQlEndpoint(_)
            | Fact::Flow(_)
            | Fact::Code(_)
            | Fact::Written(_) => false,
        }
    }

    fn is_users(&self, host: &Host) -> bool {
        host.is_program()
            || self.users_hosts.contains(host)
            || self.trusted.hosts.iter().any(|added| added.matches(host))
    }

    /// Whether `secret` could not go to `host`, a host of the user's, so far.
    fn redirects(&self, secret: &SecretUse, host: &Host) -> bool {
        let namesakes: Vec<_> = ties(&self.counted)
            .filter(|(it, _)| it.name == secret.name)
            .collect();
        if namesakes.is_empty() {
            // One that no request uses may go to any known host, and a token to where it came from.
            let sources = self.after.sources.iter();
            let mut sources = sources.filter(|(name, _)| *name == secret.name).peekable();
            return sources.peek().is_some() && !sources.any(|(_, from)| from == host);
        }
        namesakes.iter().any(|(it, _)| *it == secret) || namesakes.iter().all(|(_, to)| *to != host)
    }

    /// Secrets that newly have the value of another, whose ties or protection they must not loosen.
    fn aliases(&self) -> impl Iterator<Item = Fact> {
        let is_alias = |(secret, value): &&(SecretUse, Secret)| {
            let old = self.before.values.iter();
            let mut sharing = old.filter(|(_, it)| it.expose() == value.expose());
            let is_protected = |other: &SecretUse| {
                let environment = other.environment.clone().map(Fact::ProtectedEnvironment);
                environment.is_some_and(|it| self.counted.contains(&it))
            };
            sharing.clone().all(|(other, _)| other != secret)
                && sharing.any(|(other, _)| other.name != secret.name || is_protected(other))
        };
        let aliases = self.after.values.iter().filter(is_alias);
        aliases.map(|(secret, _)| Fact::Secret(secret.clone()))
    }

    fn removed_safeguards(&self) -> BTreeSet<Fact> {
        let (before, after) = (&self.before.facts, &self.after.facts);
        let left = self.counted.intersection(after).cloned().collect();
        let still_tied: BTreeSet<_> = ties(&left).map(|(secret, _)| secret).collect();
        let brought = self.brought();
        let is_safeguard = |fact: &&Fact| match fact {
            Fact::Host { protected, .. } => *protected,
            Fact::ProtectedEnvironment(_) => true,
            // A secret without any tie may go to every known host.
            Fact::Tie { secret, host } => {
                let declared = Fact::Secret(secret.clone());
                let is_gone = before.contains(&declared) && !after.contains(&declared);
                let is_plain = self.before.plain_captures.contains(&secret.name);
                let follows = |(it, to): (&SecretUse, &Host)| {
                    it.name == secret.name && it.environment.is_none() && to == host
                };
                let is_redirected = ties(&brought).any(|(it, _)| it == secret);
                let is_covered = !is_redirected && ties(&left).any(follows);
                !(still_tied.contains(secret) || is_gone || is_plain || is_covered)
            }
            _ => false,
        };
        let removed = before.difference(after);
        let removed = removed.filter(|fact| self.counted.contains(fact));
        removed.filter(is_safeguard).cloned().collect()
    }
}

pub(super) fn ties(facts: &BTreeSet<Fact>) -> impl Iterator<Item = (&SecretUse, &Host)> {
    facts.iter().filter_map(Fact::tie)
}

impl AgentMarks {
    /// The marks that were added when `changes` were written.
    pub fn added_by(changes: &ChangeSet) -> Self {
        let parse = |bytes: &Option<Vec<u8>>| -> Self {
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            crate::workspace::parse_toml("", &text).unwrap_or_default()
        };
        let files = changes.files().iter();
        let files = files.filter(|file| file.path.split('/').next() == Some(AGENT_MARKS));
        let added = files.map(|file| {
            let (before, after) = (parse(&file.before), parse(&file.after));
            Self {
                brought: &after.brought - &before.brought,
                kept: &after.kept - &before.kept,
            }
        });
        added.fold(Self::default(), Self::with)
    }

    /// Those of these marks that are about something which is no longer so.
    #[must_use]
    pub fn outdated(mut self, workspace: &Workspace, survey: &Survey) -> Self {
        let facts = &survey.facts;
        self.brought.retain(|fact| match fact {
            Fact::Code(path) => !workspace.root().join(path).exists(),
            Fact::Program { server, .. } => workspace.mcp_server(server).is_err(),
            Fact::Written(_) => false,
            // This process may only lack the secret.
            _ if fact.host().is_some_and(super::is_concealed) => false,
            _ => !facts.contains(fact),
        });
        self.kept.retain(|fact| facts.contains(fact));
        self
    }

    /// Takes these marks, whose changes were undone, out of `workspace`. One on a host stays while
    /// the workspace still leads there, as when the user has copied the agent's request.
    pub fn withdraw(self, workspace: &Workspace) -> Result<(), WorkspaceError> {
        if self == Self::default() {
            return Ok(());
        }
        let engine = Engine::builder(workspace.clone()).build();
        let engine = engine.map_err(|error| WorkspaceError::BadEdit(error.to_string()))?;
        let mut withdrawn = self.clone().outdated(workspace, &engine.survey());
        let is_on_file = |fact: &Fact| {
            use Fact::{Code, Flow, Program, Written};
            matches!(fact, Code(_) | Flow(_) | Program { .. } | Written(_))
        };
        withdrawn
            .brought
            .extend(self.brought.into_iter().filter(is_on_file));
        Self::remove(workspace, &withdrawn)
    }
}
