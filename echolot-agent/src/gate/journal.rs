//! What agents changed, by turn.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Mutex;

use echolot_core::home::{Home, StateDir};
use echolot_core::secret::{Redacted, Redactor};
use echolot_core::send::{AgentMarks, Engine};
use echolot_core::workspace::{ChangeSet, Workspace, WorkspaceError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::journal_content::{Codec, Edit};
use super::lock;
use super::undo::{self, OnConflict, Undone};

/// How many turns are kept for one checkout of a workspace.
const MAX_TURNS: usize = 100;
/// The same for all the checkouts that no longer exist.
const MAX_ORPHANED_TURNS: usize = 100;
const HEAD: &str = "turn.json";

/// The changes that agents made to a workspace, kept outside it. Each checkout has its own.
pub struct Journal {
    workspace: Workspace,
    engine: Option<Engine>,
    directory: Option<StateDir>,
    session: Mutex<ThisSession>,
}

#[derive(Default)]
struct ThisSession {
    /// The turn that is under way: its id and title.
    marked: Option<(String, String)>,
    /// Its turns, by id.
    turns: BTreeMap<String, JournalTurn>,
    /// Where there is no directory: the edits of each change, by turn and place.
    edits: BTreeMap<(String, usize), Vec<Edit>>,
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
    /// Version 0.1 did not note it, so its turns belong to every checkout.
    #[serde(default)]
    checkout: Option<Checkout>,
    /// The marks that its changes added to the workspace.
    #[serde(default)]
    marks: AgentMarks,
}

/// The directory in which a turn made its changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Checkout {
    path: String,
    /// It stays the same when the directory is moved.
    created: Option<Timestamp>,
}

impl Checkout {
    fn of(workspace: &Workspace) -> Self {
        let created = fs::metadata(workspace.root()).and_then(|it| it.created());
        Self {
            path: workspace.root().to_string_lossy().into_owned(),
            created: created.ok().and_then(|time| time.try_into().ok()),
        }
    }

    fn exists(&self) -> bool {
        Path::new(&self.path).exists()
    }

    fn is_now(&self, here: &Self) -> bool {
        let has_moved = self.created.is_some() && self.created == here.created && !self.exists();
        self.path == here.path || has_moved
    }
}

impl JournalTurn {
    fn belongs_to(&self, here: &Checkout) -> bool {
        self.checkout.as_ref().is_none_or(|it| it.is_now(here))
    }
}

/// A change in the journal: its turn, and its place there.
pub(super) struct Recorded(String, usize);

impl Journal {
    /// The journal that `home` keeps for `workspace`. Without a home it holds one session's changes.
    ///
    /// It knows no secrets, so it cannot put back a file that held one. [`Journal::of`] can.
    pub fn new(workspace: &Workspace, home: Option<&Home>) -> Self {
        let directory = home.map(|home| home.workspace_state(workspace).child("journal"));
        Self {
            workspace: workspace.clone(),
            engine: None,
            directory,
            session: Mutex::default(),
        }
    }

    /// The journal of the engine's workspace, with the engine's secrets.
    pub fn of(engine: &Engine, home: Option<&Home>) -> Self {
        Self {
            engine: Some(engine.clone()),
            ..Self::new(engine.workspace(), home)
        }
    }

    /// The turns that can be undone, newest first.
    pub fn turns(&self) -> Result<Vec<JournalTurn>, WorkspaceError> {
        if self.directory.is_none() {
            return Ok(lock(&self.session).turns.values().rev().cloned().collect());
        }
        let (here, mut turns) = (Checkout::of(&self.workspace), Vec::new());
        for id in self.stored_ids().iter().rev() {
            turns.extend(self.head(id)?.filter(|turn| turn.belongs_to(&here)));
        }
        Ok(turns)
    }

    /// Undoes a turn. Edits that were made since are kept: where they touch the same lines as the
    /// agent's, the file stays as it is and the result says so. What could not be undone stays in
    /// the journal, to be tried again.
    pub fn undo(&self, id: &str) -> Result<Undone, WorkspaceError> {
        self.revert(id, OnConflict::Keep)
    }

    /// Like [`undo`](Self::undo), but a file with such edits goes to the workspace's trash, and
    /// gets its earlier content back.
    pub fn force_undo(&self, id: &str) -> Result<Undone, WorkspaceError> {
        self.revert(id, OnConflict::Trash)
    }

    fn revert(&self, id: &str, on_conflict: OnConflict) -> Result<Undone, WorkspaceError> {
        let turns = self.turns()?;
        let turn = turns.iter().find(|turn| turn.id == id);
        let turn = turn
            .ok_or_else(|| WorkspaceError::not_found("turn", id, turns.iter().map(|it| &it.id)))?;
        let changes = (0..turn.changes.len()).map(|index| self.edits(id, index));
        let mut changes = changes.collect::<Result<Vec<_>, _>>()?;
        // A later turn may rest on the same marks.
        let marks = (turns.first() == Some(turn)).then(|| turn.marks.clone());
        let marks = marks.unwrap_or_default();
        let undone = undo::revert(&self.codec(), turn, &mut changes, &marks, on_conflict)?;
        let mut session = lock(&self.session);
        if !undone.can_retry {
            self.forget(&mut session, id);
            return Ok(undone);
        }
        for (index, left) in changes.into_iter().enumerate() {
            self.store(&mut session, turn, index, left)?;
        }
        Ok(undone)
    }

    /// Takes the secrets that the engine has come to know out of the stored turns of all checkouts.
    pub(crate) fn mask_again(&self) -> Result<(), WorkspaceError> {
        let (Some(engine), Some(directory)) = (&self.engine, &self.directory) else {
            return Ok(());
        };
        let own = self.codec();
        for id in self.stored_ids() {
            let Some(mut turn) = self.head(&id)? else {
                continue;
            };
            let other = turn.checkout.as_ref();
            let other = other.filter(|it| Path::new(&it.path) != self.workspace.root());
            let other = other.and_then(|it| Workspace::open(&it.path).ok());
            let other = other.as_ref().map(|it| Codec::new(it, Some(engine)));
            let (codec, directory) = (other.as_ref().unwrap_or(&own), directory.child(&id));
            for index in 0..turn.changes.len() {
                let (mut edits, mut has_changed) = (self.edits(&id, index)?, false);
                for edit in &mut edits {
                    has_changed |= codec.mask_again(edit)?;
                }
                if has_changed {
                    directory.write(&edits_file(index), &edits)?;
                }
            }
            let stored = turn.clone();
            for text in turn.changes.iter_mut().chain([&mut turn.title]) {
                *text = engine.redactor().redact(text).into();
            }
            if turn != stored {
                directory.write(HEAD, &turn)?;
            }
        }
        Ok(())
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

    /// This session's last turn that has not been undone, here or by another process.
    pub(super) fn last_of_session(&self) -> Result<Option<String>, WorkspaceError> {
        let mut ids = self.turns()?.into_iter().map(|turn| turn.id);
        let session = lock(&self.session);
        Ok(ids.find(|id| session.turns.contains_key(id)))
    }

    /// Adds a change to the marked turn, or else to the call's own, whose id is `own`. This comes
    /// before the change is written, so that no kill leaves one that cannot be undone.
    pub(super) fn record(
        &self,
        own: &mut Option<String>,
        tool: &str,
        changes: &ChangeSet,
        redactor: &Redactor,
    ) -> Result<Recorded, WorkspaceError> {
        let (files, codec) = (changes.files().iter(), self.codec());
        let mut edits: Vec<Edit> = match &self.directory {
            Some(directory) => {
                directory.create()?;
                files.map(|it| codec.encode(it)).collect::<Result<_, _>>()?
            }
            None => files.map(Edit::whole).collect(),
        };
        let is_move = !changes.moved_requests().is_empty();
        edits.iter_mut().for_each(|edit| edit.is_move = is_move);
        let mut session = lock(&self.session);
        let own = || (own.get_or_insert_with(new_id).clone(), tool.to_owned());
        let (id, title) = session.marked.clone().unwrap_or_else(own);
        let begun = session.turns.get(&id).cloned();
        let mut turn = begun.unwrap_or_else(|| JournalTurn {
            id: id.clone(),
            title,
            time: Timestamp::now(),
            changes: Vec::new(),
            checkout: Some(Checkout::of(&self.workspace)),
            marks: AgentMarks::default(),
        });
        let index = turn.changes.len();
        turn.changes.push(redactor.redact(changes.summary()).into());
        self.store(&mut session, &turn, index, edits)?;
        session.turns.insert(id.clone(), turn);
        if index == 0 {
            self.forget_oldest(&mut session);
        }
        Ok(Recorded(id, index))
    }

    /// Notes the marks that were written with a change, so that they go when it is undone. If
    /// that fails they stay, which is the safe side.
    pub(super) fn note_marks(&self, Recorded(id, _): &Recorded, marks: AgentMarks) {
        let mut session = lock(&self.session);
        let turn = session.turns.get_mut(id);
        if let Some(turn) = turn.filter(|_| marks != AgentMarks::default()) {
            turn.marks = std::mem::take(&mut turn.marks).with(marks);
            if let Some(directory) = &self.directory {
                directory.child(id).write(HEAD, turn).ok();
            }
        }
    }

    /// Takes out a change that could not be written.
    pub(super) fn retract(&self, Recorded(id, index): Recorded) {
        let (edits, codec) = (self.edits(&id, index), self.codec());
        edits.iter().flatten().for_each(|edit| codec.discard(edit));
        let mut session = lock(&self.session);
        let Some(turn) = session.turns.get_mut(&id) else {
            return;
        };
        if index + 1 == turn.changes.len() {
            turn.changes.pop();
        }
        let turn = turn.clone();
        if turn.changes.is_empty() {
            self.forget(&mut session, &id);
        } else {
            // Undoing a change that was never made does nothing.
            self.store(&mut session, &turn, index, Vec::new()).ok();
        }
    }

    fn codec(&self) -> Codec<'_> {
        Codec::new(&self.workspace, self.engine.as_ref())
    }

    fn store(
        &self,
        session: &mut ThisSession,
        turn: &JournalTurn,
        index: usize,
        edits: Vec<Edit>,
    ) -> Result<(), WorkspaceError> {
        let Some(directory) = self.directory.as_ref().map(|it| it.child(&turn.id)) else {
            session.edits.insert((turn.id.clone(), index), edits);
            return Ok(());
        };
        directory.write(&edits_file(index), &edits)?;
        directory.write(HEAD, turn)
    }

    fn head(&self, id: &str) -> Result<Option<JournalTurn>, WorkspaceError> {
        (self.directory.as_ref()).map_or(Ok(None), |it| it.child(id).get(HEAD))
    }

    fn edits(&self, id: &str, index: usize) -> Result<Vec<Edit>, WorkspaceError> {
        if let Some(directory) = &self.directory {
            return directory.child(id).read(&edits_file(index));
        }
        let session = lock(&self.session);
        let edits = session.edits.get(&(id.to_owned(), index));
        Ok(edits.cloned().unwrap_or_default())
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

    fn forget_oldest(&self, session: &mut ThisSession) {
        let surplus = session.turns.keys().rev().skip(MAX_TURNS).cloned();
        let (mut surplus, ids): (Vec<_>, _) = (surplus.collect(), self.stored_ids());
        if ids.len() > MAX_TURNS {
            let here = Checkout::of(&self.workspace);
            let turns = ids.iter().rev().filter_map(|id| self.head(id).ok()?);
            let (own, mut others): (Vec<_>, Vec<_>) = turns.partition(|it| it.belongs_to(&here));
            others.retain(|turn| !turn.checkout.as_ref().is_some_and(Checkout::exists));
            let orphaned = others.into_iter().skip(MAX_ORPHANED_TURNS);
            let oldest = own.into_iter().skip(MAX_TURNS).chain(orphaned);
            let codec = self.codec();
            for turn in oldest {
                let edits = (0..turn.changes.len()).flat_map(|index| self.edits(&turn.id, index));
                edits.flatten().for_each(|edit| codec.discard(&edit));
                surplus.push(turn.id);
            }
        }
        surplus.iter().for_each(|id| self.forget(session, id));
    }

    fn forget(&self, session: &mut ThisSession, id: &str) {
        session.turns.remove(id);
        session.edits.retain(|(turn, _), _| turn != id);
        if let Some(directory) = &self.directory {
            fs::remove_dir_all(directory.child(id).path()).ok();
        }
    }
}

fn edits_file(index: usize) -> String {
    format!("{index}.json")
}

fn new_id() -> String {
    let random = uuid::Uuid::new_v4().as_fields().1;
    format!(
        "{}-{random:04x}",
        Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f")
    )
}
