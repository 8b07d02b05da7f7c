//! Scripts that an agent proposes. No agent writes a script: a proposal waits outside the workspace
//! until the user applies it.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use echolot_core::home::StateDir;
use echolot_core::masks::restore;
use echolot_core::secret::{Masking, Redactor, contains_mask};
use echolot_core::send::Engine;
use echolot_core::tool::SessionState;
use echolot_core::workspace::{
    ChangeSet, Content, Item, ItemKind, ItemPath, Scripts, WorkspaceError, WorkspaceReader,
};
use echolot_policy::Fingerprint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lock;

const FILE: &str = "proposals.json";
const MAX_PROPOSALS: usize = 5000;
const MAX_CODE_BYTES: usize = 1 << 20;

/// Which script of a request or folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ScriptKind {
    /// It runs before the request is sent.
    Pre,
    /// It runs on the response.
    Test,
}

impl ScriptKind {
    pub(crate) const ALL: [Self; 2] = [Self::Pre, Self::Test];

    pub(crate) fn of(self, scripts: &Scripts) -> Option<&str> {
        match self {
            Self::Pre => scripts.pre.as_deref(),
            Self::Test => scripts.test.as_deref(),
        }
    }

    fn set(self, scripts: &mut Scripts, code: Option<String>) {
        match self {
            Self::Pre => scripts.pre = code,
            Self::Test => scripts.test = code,
        }
    }
}

impl fmt::Display for ScriptKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pre => "pre",
            Self::Test => "test",
        })
    }
}

/// A script that waits for the user. It displays as its number, its place and its reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// Its number, which no other proposal of the workspace ever has.
    pub id: u64,
    /// The request or folder.
    pub path: String,
    /// Whether that is a folder.
    pub is_folder: bool,
    /// Which of its scripts.
    pub script: ScriptKind,
    /// The whole new script; empty to remove it. A mask stands for a value of the present script.
    pub code: String,
    /// The agent's reason.
    pub why: String,
    /// A digest of the script that it replaces.
    replaces: String,
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            id,
            path,
            script,
            why,
            ..
        } = self;
        let slash = if self.is_folder { "/" } else { "" };
        write!(f, "{id}: the {script} script of {path}{slash}: {why}")
    }
}

/// Why a proposal cannot be made, shown or applied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProposalError {
    /// No proposal has this number.
    #[error("there is no proposal {0}; it may have been applied, dropped or replaced")]
    NotFound(u64),
    /// Its script is no longer the one that the agent saw.
    #[error("the script has changed since proposal {0} was made; drop it and ask for a new one")]
    Outdated(u64),
    /// The code cannot be taken.
    #[error("{0}")]
    Invalid(String),
    /// A file could not be read or written.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    last_id: u64,
    proposals: Vec<Proposal>,
}

/// Where a session keeps proposals: in the home if it has one, and else in memory.
#[derive(Default)]
pub(crate) struct ProposalStore {
    directory: OnceLock<StateDir>,
    in_memory: Mutex<Stored>,
}

impl ProposalStore {
    pub(crate) fn keep_in(&self, directory: StateDir) {
        self.directory.set(directory).ok();
    }

    pub(crate) fn list(&self) -> Result<Vec<Proposal>, WorkspaceError> {
        match self.directory.get() {
            Some(directory) => Ok(directory.read::<Stored>(FILE)?.proposals),
            None => Ok(lock(&self.in_memory).proposals.clone()),
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Stored) -> T) -> Result<T, WorkspaceError> {
        match self.directory.get() {
            Some(directory) => directory.update(FILE, change),
            None => Ok(change(&mut lock(&self.in_memory))),
        }
    }

    /// Keeps `proposals` in place of earlier ones for the same scripts, and gives their numbers.
    #[cfg_attr(not(feature = "scripts"), allow(dead_code))]
    pub(crate) fn add(&self, proposals: Vec<Proposal>) -> Result<Vec<u64>, ProposalError> {
        self.update(|stored| {
            let place = |it: &Proposal| (it.path.clone(), it.is_folder, it.script as u8);
            let places = std::collections::HashSet::<_>::from_iter(proposals.iter().map(place));
            let is_kept = |it: &Proposal| !places.contains(&place(it));
            if stored.proposals.iter().filter(|it| is_kept(it)).count() + proposals.len()
                > MAX_PROPOSALS
            {
                return Err(ProposalError::Invalid(format!(
                    "at most {MAX_PROPOSALS} proposals can wait; the user has to apply or drop some"
                )));
            }
            stored.proposals.retain(is_kept);
            let numbered = proposals.into_iter().map(|proposal| {
                stored.last_id += 1;
                stored.proposals.push(Proposal {
                    id: stored.last_id,
                    ..proposal
                });
                stored.last_id
            });
            Ok(numbered.collect())
        })?
    }
}

impl Proposal {
    /// A proposal without a number, for the script as `workspace` has it now.
    #[cfg_attr(not(feature = "scripts"), allow(dead_code))]
    pub(crate) fn new(
        workspace: &WorkspaceReader,
        item: &Item,
        script: ScriptKind,
        code: &str,
        why: &str,
        redactor: &Redactor,
    ) -> Result<Self, ProposalError> {
        if code.len() > MAX_CODE_BYTES {
            let most = MAX_CODE_BYTES >> 20;
            return Err(ProposalError::Invalid(format!(
                "the code is larger than {most} MB"
            )));
        }
        let content = workspace.content(item)?;
        let present = script.of(scripts_of(&content)).unwrap_or_default();
        let why = Vec::from_iter(why.split_whitespace()).join(" ");
        let proposal = Self {
            id: 0,
            path: item.path.to_string(),
            is_folder: item.kind == ItemKind::Folder,
            script,
            code: redactor.redact(code).into(),
            why: crate::text::clip(&redactor.redact(&why), 300).into(),
            replaces: Fingerprint::of([present]).to_string(),
        };
        if proposal
            .code_over(present, redactor)?
            .unwrap_or_default()
            .trim()
            == present.trim()
        {
            return Err(ProposalError::Invalid(
                "the script is like that already".into(),
            ));
        }
        Ok(proposal)
    }

    /// The script that replaces `present`, with the values under its masks.
    fn code_over(
        &self,
        present: &str,
        redactor: &Redactor,
    ) -> Result<Option<String>, ProposalError> {
        if Fingerprint::of([present]).to_string() != self.replaces {
            return Err(ProposalError::Outdated(self.id));
        }
        let view = |text: &str| redactor.redact_with(text, Masking::ALL).into_string();
        let code = restore(present, &self.code, view)
            .map_err(|error| ProposalError::Invalid(error.to_string()))?;
        if contains_mask(&code) {
            return Err(ProposalError::Invalid(
                "the code holds a secret or its mask; read it with pm.variables.get(name)".into(),
            ));
        }
        let newline = if code.ends_with('\n') { "" } else { "\n" };
        Ok((!code.trim().is_empty()).then(|| code + newline))
    }
}

pub(crate) fn scripts_of(content: &Content) -> &Scripts {
    match content {
        Content::Folder(folder) => &folder.scripts,
        Content::Request(request) => &request.scripts,
    }
}

/// The proposals of a session's workspace, for the user. No tool reaches these methods.
#[derive(Debug, Clone, Copy)]
pub struct Proposals<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) state: &'a SessionState,
}

impl Proposals<'_> {
    fn store(self) -> Arc<ProposalStore> {
        self.state.get()
    }

    /// All that wait, oldest first.
    pub fn list(self) -> Result<Vec<Proposal>, ProposalError> {
        Ok(self.store().list()?)
    }

    /// The one with this number.
    pub fn get(self, id: u64) -> Result<Proposal, ProposalError> {
        let found = self.list()?.into_iter().find(|it| it.id == id);
        found.ok_or(ProposalError::NotFound(id))
    }

    /// What applying it would change, as a unified diff in which secrets are masked.
    pub fn diff(self, proposal: &Proposal) -> Result<String, ProposalError> {
        let (changes, _) = self.changes(std::slice::from_ref(proposal))?;
        let diff = String::from_iter(changes.files().iter().map(|file| file.diff()));
        Ok(self.engine.redactor().redact(&diff).into())
    }

    /// Writes the scripts of all of `proposals`, or of none. Show the user their diffs first: from
    /// now on the scripts run with the user's rights, in this session too.
    pub fn apply(self, proposals: &[Proposal]) -> Result<(), ProposalError> {
        #[cfg_attr(not(feature = "scripts"), allow(unused_variables))]
        let (changes, scripts) = self.changes(proposals)?;
        self.engine.workspace().apply(&changes)?;
        #[cfg(feature = "scripts")]
        scripts
            .iter()
            .for_each(|code| self.engine.accept_script(code));
        self.discard(proposals)
    }

    /// Forgets `proposals`.
    pub fn discard(self, proposals: &[Proposal]) -> Result<(), ProposalError> {
        let ids = std::collections::HashSet::<_>::from_iter(proposals.iter().map(|it| it.id));
        Ok((self.store()).update(|stored| stored.proposals.retain(|it| !ids.contains(&it.id)))?)
    }

    /// The change, and the code of the scripts that it writes.
    fn changes(self, proposals: &[Proposal]) -> Result<(ChangeSet, Vec<String>), ProposalError> {
        let (mut draft, mut written) = (self.engine.workspace().draft(), Vec::new());
        for proposal in proposals {
            let mut edit = |scripts: &mut Scripts| {
                let present = proposal.script.of(scripts).unwrap_or_default();
                let code = proposal.code_over(present, self.engine.redactor())?;
                written.extend(code.clone());
                proposal.script.set(scripts, code);
                Ok::<_, ProposalError>(())
            };
            let path: ItemPath = proposal.path.parse()?;
            if proposal.is_folder {
                let mut folder = draft.folder(&path)?;
                edit(&mut folder.scripts)?;
                draft.save_folder(&path, &folder)?;
            } else {
                let mut request = draft.request(&path)?;
                edit(&mut request.scripts)?;
                draft.save_request(&path, &request)?;
            }
        }
        Ok((draft.finish("Apply proposed scripts")?, written))
    }
}
