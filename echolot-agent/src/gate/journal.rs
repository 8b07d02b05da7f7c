//! What agents changed, by turn.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;

use echolot_core::home::{Home, StateDir};
use echolot_core::secret::{Redacted, Redactor};
use echolot_core::workspace::{ChangeSet, Workspace, WorkspaceError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lock;
use super::undo::{self, Undone};

/// How many turns are kept for a workspace.
const MOST_TURNS: usize = 100;
/// The largest file whose content is kept past the session.
const MOST_BYTES: usize = 32 << 20;
const HEAD: &str = "turn.json";

/// The changes that agents made to a workspace, kept outside it.
pub struct Journal {
    workspace: Workspace,
    directory: Option<StateDir>,
    session: Mutex<ThisSession>,
}

#[derive(Default)]
struct ThisSession {
    /// The turn that is under way: its id and title.
    marked: Option<(String, String)>,
    /// For each turn, by id: its head, and those of its changes that are not all on disk.
    turns: BTreeMap<String, (JournalTurn, BTreeMap<usize, Vec<Edit>>)>,
}

/// The changes that are undone together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JournalTurn {
    /// Its name in the journal. Later turns have greater ones.
    pub id: String,
    /// The start of the user's message, or the tool's name.
    pub title: String,
    /// When it made its first change.
    pub time: Timestamp,
    /// A line for each change.
    pub changes: Vec<String>,
}

/// A change in the journal: its turn, and its place there.
pub(super) struct Recorded(String, usize);

/// What one change did to one file.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Edit {
    pub path: String,
    pub before: Content,
    pub after: Content,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Content {
    Absent,
    Text(String),
    Hex(String),
    /// It held a secret or was too large, so only its own session had it.
    Withheld,
}

impl Content {
    fn new(bytes: Option<&[u8]>) -> Self {
        match bytes.map(|bytes| (bytes, str::from_utf8(bytes))) {
            None => Self::Absent,
            Some((_, Ok(text))) => Self::Text(text.to_owned()),
            Some((bytes, Err(_))) => Self::Hex(hex::encode(bytes)),
        }
    }

    /// What the file held, if that is known; `Some(None)` if it did not exist.
    pub fn bytes(&self) -> Option<Option<Vec<u8>>> {
        match self {
            Self::Absent => Some(None),
            Self::Text(text) => Some(Some(text.clone().into_bytes())),
            Self::Hex(digits) => hex::decode(digits).ok().map(Some),
            Self::Withheld => None,
        }
    }
}

impl Journal {
    /// The journal that `home` keeps for `workspace`. Without a home it holds one session's changes.
    pub fn new(workspace: &Workspace, home: Option<&Home>) -> Self {
        let directory = home.map(|home| home.workspace_state(workspace).child("journal"));
        Self {
            workspace: workspace.clone(),
            directory,
            session: Mutex::default(),
        }
    }

    /// The turns that can be undone, newest first.
    pub fn turns(&self) -> Result<Vec<JournalTurn>, WorkspaceError> {
        let mut turns = BTreeMap::new();
        for id in self.stored_ids() {
            turns.extend(
                self.stored::<JournalTurn>(&id, HEAD)?
                    .map(|turn| (id, turn)),
            );
        }
        turns.extend(
            lock(&self.session)
                .turns
                .iter()
                .map(|(id, (turn, _))| (id.clone(), turn.clone())),
        );
        Ok(turns.into_values().rev().collect())
    }

    /// Undoes a turn, and takes it out of the journal. Edits that were made since are kept: where
    /// they touch the same lines as the agent's, the file stays as it is and the result says so.
    pub fn undo(&self, id: &str) -> Result<Undone, WorkspaceError> {
        let turns = self.turns()?;
        let turn = turns.iter().find(|turn| turn.id == id);
        let turn = turn
            .ok_or_else(|| WorkspaceError::not_found("turn", id, turns.iter().map(|it| &it.id)))?;
        let mut changes = Vec::new();
        for index in 0..turn.changes.len() {
            let held = lock(&self.session)
                .turns
                .get(id)
                .and_then(|(_, held)| held.get(&index).cloned());
            changes.push(match held {
                Some(edits) => edits,
                None => self
                    .stored(id, &format!("{index}.json"))?
                    .unwrap_or_default(),
            });
        }
        let undone = undo::revert(&self.workspace, turn, &changes)?;
        lock(&self.session).turns.remove(id);
        self.forget(id);
        Ok(undone)
    }

    pub(super) fn begin_turn(&self, title: &Redacted) {
        let title = title
            .lines()
            .next()
            .unwrap_or_default()
            .chars()
            .take(80)
            .collect();
        lock(&self.session).marked = Some((new_id(), title));
    }

    pub(super) fn last_of_session(&self) -> Option<String> {
        lock(&self.session).turns.keys().next_back().cloned()
    }

    /// Adds a change to the marked turn, or else to the call's own, whose id is `own`. This comes
    /// before the change is written, so that no kill leaves one that cannot be undone.
    pub(super) fn record(
        &self,
        own: &mut Option<String>,
        tool: &str,
        changes: &ChangeSet,
        redactor: &Redactor,
    ) -> Recorded {
        let mut session = lock(&self.session);
        let own = || (own.get_or_insert_with(new_id).clone(), tool.to_owned());
        let (id, title) = session.marked.clone().unwrap_or_else(own);
        let (turn, held) = session.turns.entry(id.clone()).or_insert_with(|| {
            (
                JournalTurn {
                    id,
                    title,
                    time: Timestamp::now(),
                    changes: Vec::new(),
                },
                BTreeMap::new(),
            )
        });
        let index = turn.changes.len();
        let recorded = Recorded(turn.id.clone(), index);
        turn.changes
            .push(redactor.redact(changes.summary()).into_string());

        let edits = |content: &mut dyn FnMut(Option<&[u8]>) -> Content| -> Vec<Edit> {
            let files = changes.files().iter();
            files
                .map(|file| Edit {
                    path: file.path.clone(),
                    before: content(file.before.as_deref()),
                    after: content(file.after.as_deref()),
                })
                .collect()
        };
        let mut complete = true;
        let storable = edits(&mut |bytes| {
            let is_private = |bytes: &[u8]| {
                bytes.len() > MOST_BYTES || redactor.holds_secret(&String::from_utf8_lossy(bytes))
            };
            if bytes.is_some_and(is_private) {
                complete = false;
                return Content::Withheld;
            }
            Content::new(bytes)
        });
        if !(self.store(turn, index, &storable) && complete) {
            held.insert(index, edits(&mut Content::new));
        }
        if session.turns.len() > MOST_TURNS {
            session.turns.pop_first();
        }
        recorded
    }

    /// Takes out a change that could not be written.
    pub(super) fn retract(&self, Recorded(id, index): Recorded) {
        let mut session = lock(&self.session);
        let Some((turn, held)) = session.turns.get_mut(&id) else {
            return;
        };
        held.remove(&index);
        if index + 1 == turn.changes.len() {
            turn.changes.pop();
        }
        if turn.changes.is_empty() {
            session.turns.remove(&id);
            self.forget(&id);
        } else {
            self.store(turn, index, &[]);
        }
    }

    fn store(&self, turn: &JournalTurn, index: usize, edits: &[Edit]) -> bool {
        let Some(directory) = self.directory.as_ref().map(|it| it.child(&turn.id)) else {
            return false;
        };
        let stored = directory
            .write(&format!("{index}.json"), &edits)
            .and_then(|()| directory.write(HEAD, turn));
        if index == 0 {
            self.stored_ids()
                .iter()
                .rev()
                .skip(MOST_TURNS)
                .for_each(|id| self.forget(id));
        }
        stored
            .inspect_err(|error| tracing::warn!("only this session can undo this change: {error}"))
            .is_ok()
    }

    fn stored<T: serde::de::DeserializeOwned>(
        &self,
        id: &str,
        name: &str,
    ) -> Result<Option<T>, WorkspaceError> {
        self.directory
            .as_ref()
            .map_or(Ok(None), |directory| directory.child(id).get(name))
    }

    /// Oldest first.
    fn stored_ids(&self) -> Vec<String> {
        let entries = self
            .directory
            .iter()
            .flat_map(|it| fs::read_dir(it.path()))
            .flatten()
            .flatten();
        let directories = entries.filter(|entry| entry.path().is_dir());
        let mut ids: Vec<_> = directories
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        ids.sort();
        ids
    }

    fn forget(&self, id: &str) {
        if let Some(directory) = &self.directory {
            fs::remove_dir_all(directory.child(id).path()).ok();
        }
    }
}

fn new_id() -> String {
    let random = uuid::Uuid::new_v4().as_fields().1;
    format!(
        "{}-{random:04x}",
        Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f")
    )
}
