//! What agents did to a workspace that the user has not confirmed, kept in `agent-marks/`.
//!
//! There is one file for each host, so that branches merge in Git without a conflict.

mod change;
mod destination;
mod store;
mod undo;
mod written;

use std::collections::{BTreeMap, BTreeSet};

use echolot_policy::{Fingerprint, Host};
use serde::{Deserialize, Serialize};

pub use self::change::Redirections;
pub(crate) use self::change::{apply_marked, mark_secrets, redirections};
pub(crate) use self::destination::DestinationCheck;
pub(crate) use self::store::MarkStore;
pub use self::store::{TrustStore, Trusted};
pub(crate) use self::written::{Written, place_of, request_at};
use crate::index::{WorkspaceFact, WorkspaceIndex};
use crate::workspace::{
    AGENT_MARKS, ChangeSet, Draft, Workspace, WorkspaceError, parse_toml, slugify,
};

const HEADING: &str = "\
# What an agent did to this workspace, and nobody has confirmed: see `echolot policy trust --dry-run`.
# Commit this file with the change. In a merge, keep the lines of both sides.
echolot = 1
";
/// How the stand-in for a host that is part of a secret ends.
const CONCEALED: &str = ".secret.invalid";

/// The difference that agents have made to what a workspace says about hosts and secrets.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AgentMarks {
    /// What is true only since an agent's change. It does not count.
    #[serde(rename = "brought")]
    pub added_by_agent: BTreeSet<WorkspaceFact>,
    /// Safeguards that an agent's change removed. They still count.
    pub kept: BTreeSet<WorkspaceFact>,
}

impl AgentMarks {
    /// The marks of `workspace`. A file that cannot be read is an error, never an empty list.
    pub fn read(workspace: &Workspace) -> Result<Self, WorkspaceError> {
        let files = read_files(&mut workspace.draft())?;
        Ok(files.into_values().fold(Self::default(), Self::with))
    }

    /// Takes the `confirmed` marks out of `workspace`. This is the user's act.
    pub fn remove(workspace: &Workspace, confirmed: &Self) -> Result<(), WorkspaceError> {
        if Self::read(workspace)? == Self::default() {
            return Ok(());
        }
        confirmed.remove_with(workspace, &ChangeSet::default())
    }

    /// Takes these marks out of `workspace`, in one change with `changes`.
    fn remove_with(
        &self,
        workspace: &Workspace,
        changes: &ChangeSet,
    ) -> Result<(), WorkspaceError> {
        let all = self
            .map_hosts(|host| Some(conceal(host)))
            .with(self.clone());
        let remove = |marks: &mut Self| {
            marks
                .added_by_agent
                .retain(|fact| !all.added_by_agent.contains(fact));
            marks.kept.retain(|fact| !all.kept.contains(fact));
        };
        let written = workspace.apply_with(changes, |draft| update(draft, remove));
        written.map(drop)
    }

    /// These marks and the `others`.
    #[must_use]
    pub fn with(mut self, others: Self) -> Self {
        self.added_by_agent.extend(others.added_by_agent);
        self.kept.extend(others.kept);
        self
    }

    /// The marks with the real names of hosts that are part of a secret, which no file may hold.
    #[must_use]
    pub fn revealed(&self, index: &WorkspaceIndex) -> Self {
        let hosts = index.secret_hosts.iter();
        let real: BTreeMap<_, _> = hosts.map(|host| (conceal(host), host)).collect();
        self.map_hosts(|host| real.get(host).copied().cloned())
    }

    /// What counts, of a workspace of which `facts` are true.
    pub fn counted(&self, facts: &BTreeSet<WorkspaceFact>) -> BTreeSet<WorkspaceFact> {
        let own = facts
            .difference(&self.added_by_agent)
            .filter(|fact| match fact {
                WorkspaceFact::UnprotectedHost(host) => {
                    !self.added_by_agent.contains(&WorkspaceFact::Host {
                        host: host.clone(),
                        protected: false,
                    })
                }
                _ => true,
            });
        own.chain(&self.kept).cloned().collect()
    }

    fn map_hosts(&self, other: impl Fn(&Host) -> Option<Host>) -> Self {
        let mapped =
            |facts: &BTreeSet<WorkspaceFact>| facts.iter().map(|it| it.map_host(&other)).collect();
        Self {
            added_by_agent: mapped(&self.added_by_agent),
            kept: mapped(&self.kept),
        }
    }

    /// The text of a file, with a line for each mark.
    fn text(&self, file: &str) -> Result<String, WorkspaceError> {
        let mut text = HEADING.to_owned();
        for (key, facts) in [("brought", &self.added_by_agent), ("kept", &self.kept)] {
            text += &format!("{key} = [\n");
            for fact in facts {
                let value = toml::Value::try_from(fact);
                let value = value.map_err(|it| WorkspaceError::invalid(file, it.to_string()))?;
                text += &format!("  {value},\n");
            }
            text += "]\n";
        }
        Ok(text)
    }
}

fn conceal(host: &Host) -> Host {
    let digest = Fingerprint::of([host.to_string()]);
    Host::new(&format!("{digest:.16}{CONCEALED}"), 0)
}

fn read_files(draft: &mut Draft) -> Result<BTreeMap<String, AgentMarks>, WorkspaceError> {
    let mut files = BTreeMap::new();
    if draft.workspace().is_none() {
        return Ok(files);
    }
    for slug in draft.workspace().slugs(AGENT_MARKS, ".toml")? {
        let file = format!("{AGENT_MARKS}/{slug}.toml");
        let marks = parse_toml(&file, &draft.read_text(&file)?.unwrap_or_default())?;
        files.insert(file, marks);
    }
    Ok(files)
}

/// Changes the marks, and writes only the files that differ.
fn update(draft: &mut Draft, change: impl FnOnce(&mut AgentMarks)) -> Result<(), WorkspaceError> {
    let old = read_files(draft)?;
    let mut all = (old.values().cloned()).fold(AgentMarks::default(), AgentMarks::with);
    change(&mut all);
    let mut new: BTreeMap<String, AgentMarks> = BTreeMap::new();
    for fact in all.added_by_agent {
        new.entry(file_of(&fact))
            .or_default()
            .added_by_agent
            .insert(fact);
    }
    for fact in all.kept {
        new.entry(file_of(&fact)).or_default().kept.insert(fact);
    }
    for file in old.keys().filter(|file| !new.contains_key(*file)) {
        draft.remove(file)?;
    }
    for (file, marks) in new.iter().filter(|(file, it)| old.get(*file) != Some(it)) {
        draft.write_text(file, &marks.text(file)?)?;
    }
    Ok(())
}

/// The file that holds the mark on `fact`.
fn file_of(fact: &WorkspaceFact) -> String {
    let subject = match fact {
        WorkspaceFact::Secret(secret) => format!("secret {}", secret.name),
        WorkspaceFact::ProtectedEnvironment(slug) => format!("environment {slug}"),
        WorkspaceFact::Program { server, .. } => format!("program {server}"),
        WorkspaceFact::ComputedHost { token, .. } => format!("address {token}"),
        WorkspaceFact::Flow(slug) => format!("flow {slug}"),
        WorkspaceFact::Code(path) => format!("code {path}"),
        WorkspaceFact::DataFile { path, .. } => format!("data {path}"),
        WorkspaceFact::Written(what) => {
            what.rsplit_once(": ").map_or(&**what, |it| it.0).to_owned()
        }
        _ => fact.host().map(Host::to_string).unwrap_or_default(),
    };
    format!("{AGENT_MARKS}/{}.toml", slugify(&subject))
}

fn is_concealed(host: &Host) -> bool {
    host.name().ends_with(CONCEALED)
}
