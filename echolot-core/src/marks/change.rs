//! The marks that a change makes, worked out before it is written.

use std::collections::BTreeSet;

use echolot_policy::Host;

use super::store::{MarkStore, Trusted};
use super::written::marks_for;
use super::{AgentMarks, conceal, update};
use crate::effect::SecretUse;
use crate::index::{Contents, WorkspaceFact, WorkspaceIndex, flow_slug};
use crate::reach::is_code;
use crate::secret::{Level, Secret};
use crate::workspace::{ChangeSet, FileChange, Role, WorkspaceError};

/// What a change does that its diff does not show.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Redirections {
    /// The names of the secrets that it sends somewhere new, each with that host.
    pub secrets: BTreeSet<(String, Host)>,
    /// The protected hosts to which it leads from outside the protected environments.
    pub protected_hosts: BTreeSet<Host>,
}

/// A workspace before and after an agent's change.
struct Comparison {
    before: WorkspaceIndex,
    after: WorkspaceIndex,
    /// What counted before: the user's own.
    counted: BTreeSet<WorkspaceFact>,
    /// The hosts of `counted`, and those that were the user's when the session began.
    users_hosts: BTreeSet<Host>,
    trusted: Trusted,
    /// The old and the new path of each request that the change moves.
    moves: Vec<(String, String)>,
}

/// Writes `changes` as an agent's work, with no gate: the marks for what they bring into the
/// workspace, or take out of it, are written with them. Gives all that was written.
pub(crate) fn apply_marked(
    store: &MarkStore,
    changes: &ChangeSet,
) -> Result<ChangeSet, WorkspaceError> {
    write_marked(store, changes, marks_of(store, changes, Vec::new())?)
}

/// Marks what `changes` and these values of secrets are about to bring in. The store of
/// secrets takes no part in a change set, so the marks are written first.
pub(crate) fn mark_secrets(
    store: &MarkStore,
    changes: &ChangeSet,
    values: Vec<(Level, String, Secret)>,
) -> Result<(), WorkspaceError> {
    if values.is_empty() {
        return Ok(());
    }
    let marks = marks_of(store, changes, values)?;
    write_marked(store, &ChangeSet::default(), marks).map(drop)
}

fn write_marked(
    store: &MarkStore,
    changes: &ChangeSet,
    new: AgentMarks,
) -> Result<ChangeSet, WorkspaceError> {
    let written = store.workspace.apply_with(changes, |draft| {
        if new == AgentMarks::default() {
            return Ok(());
        }
        update(draft, |marks| *marks = std::mem::take(marks).with(new))
    });
    store.forget();
    written
}

/// Where `changes` would lead secrets and requests that did not go there before.
pub(crate) fn redirections(
    store: &MarkStore,
    changes: &ChangeSet,
) -> Result<Redirections, WorkspaceError> {
    let comparison = compare(store, store.contents(changes), changes, Vec::new())?;
    let added_by_agent = comparison.added_by_agent();
    let secrets = WorkspaceFact::ties(&added_by_agent)
        .map(|(secret, host)| (secret.name.clone(), host.clone()));
    let hosts = added_by_agent
        .iter()
        .filter_map(WorkspaceFact::unprotected_use);
    Ok(Redirections {
        secrets: secrets.collect(),
        protected_hosts: (hosts.filter(|it| comparison.is_protected(it)).cloned()).collect(),
    })
}

fn marks_of(
    store: &MarkStore,
    changes: &ChangeSet,
    secrets: Vec<(Level, String, Secret)>,
) -> Result<AgentMarks, WorkspaceError> {
    let written = || changes.files().iter().filter(|file| file.after.is_some());
    let is_inert = |path: &str| {
        let is_other = Role::of(path) == Role::Other && !path.starts_with("requests/");
        is_other && !is_code(path) && !is_table(path)
    };
    let contents = store.contents(changes);
    let for_checks = marks_for(&store.workspace, &contents, changes, &*store.marks()?);
    if secrets.is_empty() && changes.files().iter().all(|file| is_inert(&file.path)) {
        return Ok(AgentMarks {
            added_by_agent: for_checks,
            ..AgentMarks::default()
        });
    }
    let comparison = compare(store, contents, changes, secrets)?;
    let mut new = AgentMarks {
        added_by_agent: comparison.added_by_agent(),
        kept: comparison.removed_safeguards(),
    };
    // A move only rewrites the paths in a flow.
    let flows = written().filter(|_| comparison.moves.is_empty());
    let flows = flows.filter(|file| Role::of(&file.path) == Role::Flow);
    let flows = flows.map(|file| WorkspaceFact::Flow(flow_slug(&file.path).to_owned()));
    new.added_by_agent.extend(flows.chain(for_checks));
    let Comparison { before, after, .. } = &comparison;
    for file in written().filter(|file| is_table(&file.path)) {
        let columns = after
            .host_variables
            .iter()
            .filter(|it| has_column(file, it));
        new.added_by_agent
            .extend(columns.map(|variable| WorkspaceFact::DataFile {
                path: file.path.clone(),
                variable: variable.clone(),
            }));
    }
    if (after.facts.iter()).any(|fact| matches!(fact, WorkspaceFact::Program { .. })) {
        let code = written().filter(|file| is_code(&file.path));
        let code = code.map(|file| WorkspaceFact::Code(file.path.clone()));
        new.added_by_agent.extend(code);
    }
    Ok(new.map_hosts(|host| {
        let is_secret = [before, after]
            .iter()
            .any(|it| it.secret_hosts.contains(host));
        is_secret.then(|| conceal(host))
    }))
}

fn compare(
    store: &MarkStore,
    mut contents: Contents,
    changes: &ChangeSet,
    secrets: Vec<(Level, String, Secret)>,
) -> Result<Comparison, WorkspaceError> {
    let (workspace, trusted) = (&store.workspace, store.trusted()?);

    let before = contents.index(workspace, &store.secrets);
    contents.apply(workspace, changes);
    contents.new_secrets = secrets;
    let marks = AgentMarks::read(workspace)?.with(trusted.marks.clone());
    let marks = marks.revealed(&before);
    let counted = marks.counted(&before.facts);
    let first = store.first_facts.get().into_iter().flatten();
    let uses = first.filter(|fact| !marks.added_by_agent.contains(fact));
    let uses = uses.chain(&counted);
    let uses = uses.filter(|fact| matches!(fact, WorkspaceFact::Host { .. }));
    let users_hosts = uses.filter_map(WorkspaceFact::host).cloned().collect();
    let mut comparison = Comparison {
        after: contents.index(workspace, &store.secrets),
        before,
        counted,
        users_hosts,
        trusted,
        moves: (changes.moved_requests().into_iter())
            .map(|(from, to)| (from.to_owned(), to.to_owned()))
            .collect(),
    };
    let moved = comparison
        .counted
        .iter()
        .filter_map(|it| comparison.moved(it));
    let moved: Vec<_> = moved.collect();
    comparison.counted.extend(moved);
    if let Some(first) = store.first_facts.get() {
        let restored = first.intersection(&comparison.after.facts).cloned();
        let restored = restored.filter(|fact| !marks.added_by_agent.contains(fact));
        comparison.counted.extend(restored);
    }
    Ok(comparison)
}

impl Comparison {
    /// What `fact` becomes if it names a request that is moved.
    fn moved(&self, fact: &WorkspaceFact) -> Option<WorkspaceFact> {
        let mut fact = fact.clone();
        let mut moves = self.moves.iter();
        match &mut fact {
            WorkspaceFact::Tie { secret, .. } => {
                let (_, to) =
                    moves.find(|(from, _)| secret.name == SecretUse::response_name(from))?;
                secret.name = SecretUse::response_name(to);
            }
            WorkspaceFact::ComputedHost { token, .. } => {
                let named = token.split(['\'', '"']).nth(1)?;
                let (from, to) = moves.find(|(from, _)| from == named)?;
                let at = token.find(['\'', '"'])? + 1;
                token.replace_range(at..at + from.len(), to);
            }
            _ => return None,
        }
        Some(fact)
    }

    /// What is newly true, and would widen an agent's reach if it counted.
    fn added_by_agent(&self) -> BTreeSet<WorkspaceFact> {
        let new = self.after.facts.difference(&self.before.facts);
        let new = new.filter(|fact| !self.counted.contains(fact) && self.widens(fact));
        // The ties of a plain capture were never marked, so they are new once it is a secret.
        let promoted = &self.before.plain_captures - &self.after.plain_captures;
        let promoted = self.after.facts.iter().filter(|fact| {
            fact.tie().is_some_and(|(secret, host)| {
                let source = (secret.name.clone(), host.clone());
                promoted.contains(&secret.name) && !self.after.sources.contains(&source)
            })
        });
        new.chain(promoted).cloned().chain(self.aliases()).collect()
    }

    fn widens(&self, fact: &WorkspaceFact) -> bool {
        match fact {
            WorkspaceFact::Host { host, protected } => {
                !self.is_users(host) || !protected && self.is_protected(host)
            }
            WorkspaceFact::UnprotectedHost(host) => self.is_protected(host),
            WorkspaceFact::Tie { secret, .. }
                if self.after.plain_captures.contains(&secret.name) =>
            {
                false
            }
            WorkspaceFact::Tie { secret, host } => {
                !self.is_users(host) || self.redirects(secret, host)
            }
            WorkspaceFact::TokenEndpoint(_)
            | WorkspaceFact::Program { .. }
            | WorkspaceFact::ComputedHost { .. } => true,
            // An agent must not choose what is masked.
            WorkspaceFact::Secret(secret) => self.after.placed.iter().any(|(it, ..)| it == secret),
            WorkspaceFact::ProtectedEnvironment(_)
            | WorkspaceFact::GraphQlEndpoint(_)
            | WorkspaceFact::Flow(_)
            | WorkspaceFact::Code(_)
            | WorkspaceFact::DataFile { .. }
            | WorkspaceFact::Written(_) => false,
        }
    }

    /// Whether `host` was protected before the change, be it an agent's or the user's.
    fn is_protected(&self, host: &Host) -> bool {
        let is_named = [&self.counted, &self.before.facts]
            .iter()
            .any(|facts| facts.contains(&WorkspaceFact::protected(host)));
        is_named
            && !self
                .counted
                .contains(&WorkspaceFact::UnprotectedHost(host.clone()))
    }

    fn is_users(&self, host: &Host) -> bool {
        host.is_program()
            || self.users_hosts.contains(host)
            || self.trusted.hosts.iter().any(|added| added.matches(host))
    }

    /// Whether `secret` could not go to `host`, a host of the user's, so far.
    fn redirects(&self, secret: &SecretUse, host: &Host) -> bool {
        let namesakes: Vec<_> = WorkspaceFact::ties(&self.counted)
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
    fn aliases(&self) -> impl Iterator<Item = WorkspaceFact> {
        let is_alias = |(secret, value): &&(SecretUse, Secret)| {
            let old = self.before.values.iter();
            let mut sharing = old.filter(|(_, it)| it.expose() == value.expose());
            let is_protected = |other: &SecretUse| {
                let environment = other
                    .environment
                    .clone()
                    .map(WorkspaceFact::ProtectedEnvironment);
                environment.is_some_and(|it| self.counted.contains(&it))
            };
            sharing.clone().all(|(other, _)| other != secret)
                && sharing.any(|(other, _)| other.name != secret.name || is_protected(other))
        };
        let aliases = self.after.values.iter().filter(is_alias);
        aliases.map(|(secret, _)| WorkspaceFact::Secret(secret.clone()))
    }

    fn removed_safeguards(&self) -> BTreeSet<WorkspaceFact> {
        let (before, after) = (&self.before.facts, &self.after.facts);
        let left = self.counted.intersection(after).cloned().collect();
        let still_tied: BTreeSet<_> = WorkspaceFact::ties(&left)
            .map(|(secret, _)| secret)
            .collect();
        let added_by_agent = self.added_by_agent();
        // Only the place that named this plain variable showed it to be a credential.
        let is_uncovered = |secret: &SecretUse| {
            self.before.literals.iter().any(|(it, _)| it == secret)
                && self.before.credential_variables.contains(&secret.name)
                && !self.after.credential_variables.contains(&secret.name)
        };
        let is_safeguard = |fact: &&WorkspaceFact| match fact {
            WorkspaceFact::Host { protected, .. } => *protected,
            WorkspaceFact::ProtectedEnvironment(_) => true,
            WorkspaceFact::Secret(secret) => is_uncovered(secret),
            // A secret without any tie may go to every known host.
            WorkspaceFact::Tie { secret, host } => {
                let declared = WorkspaceFact::Secret(secret.clone());
                let is_gone = before.contains(&declared)
                    && !after.contains(&declared)
                    && !is_uncovered(secret);
                let is_plain = self.before.plain_captures.contains(&secret.name);
                let follows = |(it, to): (&SecretUse, &Host)| {
                    it.name == secret.name && it.environment.is_none() && to == host
                };
                let is_redirected =
                    WorkspaceFact::ties(&added_by_agent).any(|(it, _)| it == secret);
                let is_covered = !is_redirected && WorkspaceFact::ties(&left).any(follows);
                !(still_tied.contains(secret) || is_gone || is_plain || is_covered)
            }
            _ => false,
        };
        let removed = before.difference(after);
        let removed = removed.filter(|it| self.counted.contains(it) && self.moved(it).is_none());
        removed.filter(is_safeguard).cloned().collect()
    }
}

/// Whether the file at `path` could be the data file of a run.
fn is_table(path: &str) -> bool {
    let ending = path.rsplit('.').next().unwrap_or_default();
    let mut endings = ["csv", "tsv", "json", "jsonl", "ndjson"].into_iter();
    Role::of(path) == Role::Other
        && !path.starts_with("specs/")
        && endings.any(|it| ending.eq_ignore_ascii_case(it))
}

fn has_column(file: &FileChange, name: &str) -> bool {
    let text = String::from_utf8_lossy(file.after.as_deref().unwrap_or_default());
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if text.starts_with(['[', '{']) {
        return text.contains(&format!("\"{name}\""));
    }
    let mut heading = text
        .lines()
        .take(1)
        .flat_map(|it| it.split([',', ';', '\t', '|']));
    heading.any(|column| column.trim_matches([' ', '"']) == name)
}
