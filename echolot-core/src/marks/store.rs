//! One session's copy of the marks, and of what the workspace said when the session began.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, TryLockError};
use std::time::SystemTime;

use echolot_policy::{Fingerprint, HostPattern};

use super::AgentMarks;
use crate::effect::SecretUse;
use crate::index::{Contents, RequestGroups, WorkspaceFact, WorkspaceIndex};
use crate::lock;
use crate::secret::{Level, Secret, Secrets};
use crate::workspace::{AGENT_MARKS, ChangeSet, Workspace, WorkspaceError};

/// What the user has decided about a workspace, somewhere outside it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Trusted {
    /// The hosts that they added.
    pub hosts: BTreeSet<HostPattern>,
    /// Marks that are kept there, and not in the workspace.
    pub marks: AgentMarks,
    /// The files and directories outside the workspace that it may read.
    pub paths: BTreeSet<PathBuf>,
    /// The process variables that it may read although they hold credentials.
    pub variables: BTreeSet<String>,
}

/// Keeps the user's decisions about a workspace.
pub trait TrustStore: Debug + Send + Sync {
    /// The decisions as they are now.
    fn trusted(&self) -> Result<Trusted, WorkspaceError>;
}

/// Reads the marks and the index of a workspace for one session.
pub(crate) struct MarkStore {
    pub(super) workspace: Workspace,
    pub(super) secrets: Secrets,
    pub(super) groups: RequestGroups,
    trust: Option<Arc<dyn TrustStore>>,
    /// What counted as the user's at the first indexing. An agent may take that out and put it back.
    pub(super) first_facts: OnceLock<BTreeSet<WorkspaceFact>>,
    /// The code of the scripts that the first indexing found.
    first_scripts: OnceLock<HashSet<Fingerprint>>,
    #[cfg(feature = "scripts")]
    began: SystemTime,
    /// The code that the user has put in since.
    #[cfg(feature = "scripts")]
    accepted_scripts: Mutex<HashSet<Fingerprint>>,
    /// Locked during a [`shared_index`](Self::shared_index), whose result it then has.
    indexing: Mutex<WorkspaceIndex>,
    /// The secret variables that the last indexing found.
    declared: Mutex<Option<Vec<(Level, String)>>>,
    unconfirmed: Mutex<Option<Arc<Unconfirmed>>>,
}

/// The marks as they were last read, so that a send costs one look at their directory.
pub(crate) struct Unconfirmed {
    modified: Option<SystemTime>,
    pub marks: Arc<AgentMarks>,
    pub(super) trusted: Trusted,
    /// Most sends do not need them.
    facts: OnceLock<Facts>,
}

pub(super) struct Facts {
    /// The marks that are true.
    pub added_by_agent: BTreeSet<WorkspaceFact>,
    pub counted: BTreeSet<WorkspaceFact>,
    pub literals: Vec<(SecretUse, Secret)>,
}

impl MarkStore {
    pub fn new(
        workspace: Workspace,
        secrets: Secrets,
        trust: Option<Arc<dyn TrustStore>>,
        groups: RequestGroups,
    ) -> Self {
        Self {
            groups,
            workspace,
            secrets,
            trust,
            first_facts: OnceLock::new(),
            first_scripts: OnceLock::new(),
            #[cfg(feature = "scripts")]
            began: SystemTime::now(),
            #[cfg(feature = "scripts")]
            accepted_scripts: Mutex::default(),
            indexing: Mutex::default(),
            declared: Mutex::default(),
            unconfirmed: Mutex::default(),
        }
    }

    pub fn trusted(&self) -> Result<Trusted, WorkspaceError> {
        (self.trust.as_ref()).map_or_else(|| Ok(Trusted::default()), |store| store.trusted())
    }

    /// The workspace's models. A variable that held a credential before an agent's change still does.
    pub(super) fn contents(&self, changes: &ChangeSet) -> Contents {
        let mut contents = Contents::read(&self.workspace, &self.groups, changes);
        let kept = AgentMarks::read(&self.workspace).unwrap_or_default().kept;
        let names = kept.into_iter().filter_map(|fact| match fact {
            WorkspaceFact::Secret(secret) => Some(secret.name),
            _ => None,
        });
        contents.kept_credentials = names.collect();
        contents
    }

    /// The names and values of the credentials that the user's files hold in the place of one. An
    /// agent must not choose what is masked, so those that it put there are left out.
    pub fn placed_credentials(&self, index: WorkspaceIndex) -> Vec<(String, Secret)> {
        let (marks, mut placed) = (self.marks().unwrap_or_default(), index.placed);
        placed.retain(|(secret, ..)| {
            let fact = WorkspaceFact::Secret(secret.clone());
            !marks.added_by_agent.contains(&fact)
        });
        // A value keeps its first name, and that of a variable says more than that of a key.
        placed.sort_by_key(|(_, name, _)| !index.credential_variables.contains(name));
        placed.into_iter().map(|it| (it.1, it.2)).collect()
    }

    pub fn index(&self) -> WorkspaceIndex {
        let contents = self.contents(&ChangeSet::default());
        let index = contents.index(&self.workspace, &self.secrets);
        *lock(&self.declared) = Some(index.declared.clone());
        self.first_scripts.get_or_init(|| {
            let code = contents.scripts().flat_map(|scripts| scripts.code());
            code.map(|code| Fingerprint::of([code])).collect()
        });
        self.first_facts.get_or_init(|| {
            let marks = AgentMarks::read(&self.workspace);
            let counted = marks.map(|marks| marks.revealed(&index).counted(&index.facts));
            counted.unwrap_or_default()
        });
        index
    }

    /// Like [`index`](Self::index), but if another thread is in this function, its result will do.
    pub fn shared_index(&self) -> WorkspaceIndex {
        match self.indexing.try_lock() {
            Ok(mut last) => {
                *last = self.index();
                last.clone()
            }
            Err(TryLockError::WouldBlock) => lock(&self.indexing).clone(),
            Err(TryLockError::Poisoned(_)) => self.index(),
        }
    }

    pub fn declared_secrets(&self) -> Vec<(Level, String)> {
        let last = lock(&self.declared).clone();
        last.unwrap_or_else(|| self.index().declared)
    }

    /// Whether a file is as it was when the session began.
    #[cfg(feature = "scripts")]
    pub fn had_file(&self, file: &std::fs::Metadata) -> bool {
        // Unlike the time of modification, this one cannot be set.
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            let since = std::time::Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH.checked_add(since)
        };
        #[cfg(not(unix))]
        let changed = file.modified().ok();
        changed.is_some_and(|changed| changed < self.began)
    }

    /// Whether the workspace had a script with this code when the session began, or the user has
    /// accepted it since.
    #[cfg(feature = "scripts")]
    pub fn had_script(&self, code: &str) -> bool {
        if self.first_scripts.get().is_none() {
            self.index();
        }
        let code = Fingerprint::of([code]);
        self.first_scripts
            .get()
            .is_some_and(|known| known.contains(&code))
            || lock(&self.accepted_scripts).contains(&code)
    }

    #[cfg(feature = "scripts")]
    pub fn accept_script(&self, code: &str) {
        lock(&self.accepted_scripts).insert(Fingerprint::of([code]));
    }

    pub fn marks(&self) -> Result<Arc<AgentMarks>, WorkspaceError> {
        Ok(self.unconfirmed()?.marks.clone())
    }

    pub fn unconfirmed(&self) -> Result<Arc<Unconfirmed>, WorkspaceError> {
        let directory = self.workspace.root().join(AGENT_MARKS);
        let modified = directory.metadata().and_then(|it| it.modified()).ok();
        let mut last = lock(&self.unconfirmed);
        if let Some(same) = last.as_ref().filter(|it| it.modified == modified) {
            return Ok(same.clone());
        }
        let trusted = self.trusted()?;
        let unconfirmed = Unconfirmed {
            modified,
            marks: Arc::new(AgentMarks::read(&self.workspace)?.with(trusted.marks.clone())),
            trusted,
            facts: OnceLock::new(),
        };
        Ok(last.insert(Arc::new(unconfirmed)).clone())
    }

    /// Makes the next use read the marks and the user's decisions again.
    pub(super) fn forget(&self) {
        lock(&self.unconfirmed).take();
    }

    /// The content of each file of code that an agent wrote. Trust in a program covers them.
    #[cfg(feature = "mcp")]
    pub fn agents_code(&self) -> Result<Vec<Vec<u8>>, WorkspaceError> {
        let marks = AgentMarks::read(&self.workspace)?;
        let files = marks.added_by_agent.iter().filter_map(|fact| match fact {
            WorkspaceFact::Code(path) => std::fs::read(self.workspace.confine(path).ok()?).ok(),
            _ => None,
        });
        Ok(files.collect())
    }
}

/// The variable or dynamic value by which, as `fact` says, an agent can choose a host.
pub(super) fn computed_by(fact: &WorkspaceFact) -> Option<&str> {
    match fact {
        WorkspaceFact::ComputedHost { token, .. } => Some(token),
        WorkspaceFact::DataFile { variable, .. } => Some(variable),
        _ => None,
    }
}

impl Unconfirmed {
    pub(super) fn facts(&self, store: &MarkStore) -> &Facts {
        self.facts.get_or_init(|| {
            let index = store.index();
            let marks = self.marks.revealed(&index);
            Facts {
                added_by_agent: &marks.added_by_agent & &index.facts,
                counted: marks.counted(&index.facts),
                literals: index.literals,
            }
        })
    }

    /// Whether an agent has made a host depend on the variable or dynamic value `name`.
    pub fn computes(&self, name: &str) -> bool {
        let mut marks = self.marks.added_by_agent.iter();
        marks.any(|fact| computed_by(fact) == Some(name))
    }
}
