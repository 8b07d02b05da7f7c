//! Finding and reopening earlier conversations.

use std::fs;
use std::path::PathBuf;

use echolot_core::home::StateDir;
use echolot_core::workspace::WorkspaceError;
use jiff::Timestamp;
use serde::Serialize;

use super::running::Running;
use super::steps::failed;
use super::turn::Outbox;
use super::{Conversation, share};
use crate::record::shared_file;
use crate::record::store::{self, RecordFile};
use crate::{Agent, Error, Event};

const REOPENED: &str = "This conversation was reopened. Response handles from before are void, \
    and the workspace may have changed.";

/// A conversation that can be reopened.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Saved {
    /// What [`Agent::resume`] takes. For a shared conversation it is its file's name.
    pub id: String,
    /// The start of its first message, or why the file cannot be read.
    pub title: String,
    /// Whether it is in the workspace's `assistant/` folder, and not on this machine alone.
    pub shared: bool,
    /// Whether it began as the replay of another.
    pub replay: bool,
    /// When its file last changed.
    pub updated: Timestamp,
    /// Its file.
    pub file: PathBuf,
}

impl Agent {
    /// A new, empty conversation.
    pub fn conversation(&self) -> Conversation {
        let mut conversation =
            Conversation::with_entries(self.clone(), store::Head::new(), Vec::new());
        conversation
            .record
            .keep_in(self.directory().map(RecordFile::new));
        conversation
    }

    /// Where its conversations are saved, if anywhere.
    pub(super) fn directory(&self) -> Option<StateDir> {
        let state = self
            .session()
            .home()?
            .workspace_state(self.session().workspace());
        Some(state.child(store::DIRECTORY))
    }

    /// The conversations of this workspace, newest first: those on this machine, then the shared.
    pub fn conversations(&self) -> Result<Vec<Saved>, Error> {
        let session = self.session();
        let local = self
            .directory()
            .map_or(Ok(Vec::new()), |it| store::files_in(&it))?
            .into_iter()
            .map(|file| (store::read_head(&file), file, false));
        let shared = shared_file::files(session.workspace())?.into_iter();
        let shared = shared.map(|file| (share::read_head(&file), file, true));
        let mut all: Vec<_> = (local.chain(shared))
            .map(|(head, file, shared)| {
                let modified = fs::metadata(&file).and_then(|file| file.modified()).ok();
                let updated = modified.and_then(|time| Timestamp::try_from(time).ok());
                Saved {
                    id: file
                        .file_stem()
                        .unwrap_or_default()
                        .to_string_lossy()
                        .into(),
                    replay: head.as_ref().is_ok_and(|head| head.replay),
                    title: head.map_or_else(|error| format!("({error})"), |head| head.title),
                    shared,
                    updated: updated.unwrap_or_default(),
                    file,
                }
            })
            .collect();
        all.sort_by(|a, b| (a.shared, &b.updated).cmp(&(b.shared, &a.updated)));
        Ok(all)
    }

    /// The conversation with this id, title or file, or whose id alone starts so. `last` is the
    /// newest that is no replay, so that replaying it twice compares with the same record.
    pub fn find_conversation(&self, name: &str) -> Result<Saved, Error> {
        let all = self.conversations()?;
        let starts_so = |saved: &&Saved| !name.is_empty() && saved.id.starts_with(name);
        let is_file = |saved: &&Saved| {
            let json = std::path::Path::new(name).with_extension("json");
            saved.shared
                && (saved.file.ends_with(&json)
                    || json.canonicalize().is_ok_and(|it| it == saved.file))
        };
        let found = (all.iter().find(|saved| saved.id == name))
            .or_else(|| all.iter().find(|saved| name == "last" && !saved.replay))
            .or_else(|| all.iter().find(is_file))
            .or_else(|| {
                all.iter()
                    .find(|saved| saved.title.to_lowercase() == name.to_lowercase())
            })
            .or_else(|| {
                all.iter()
                    .find(starts_so)
                    .filter(|_| all.iter().filter(starts_so).count() == 1)
            });
        let known = all.iter().flat_map(|saved| [&saved.id, &saved.title]);
        Ok(found
            .cloned()
            .ok_or_else(|| WorkspaceError::not_found("conversation", name, known))?)
    }

    /// Reopens a conversation that [`find_conversation`](Self::find_conversation) finds. A shared
    /// one goes on as a copy on this machine. Either way it grants nothing.
    pub async fn resume(&self, name: &str) -> Result<Conversation, Error> {
        let saved = self.find_conversation(name)?;
        if saved.shared {
            return self.read_shared(&saved.file).await;
        }
        self.session().update_redactor().await?;
        let (head, entries, file) = RecordFile::open(self.directory(), &saved.file)?;
        Ok(Conversation::with_entries(self.clone(), head, entries).reopened(file))
    }

    /// Deletes a conversation from this machine. A shared one is a file of the workspace, and
    /// goes to its trash.
    pub fn delete_conversation(&self, saved: &Saved) -> Result<(), Error> {
        if saved.shared {
            share::trash(self.session().workspace(), &saved.id)?
        } else {
            fs::remove_file(&saved.file).map_err(|error| WorkspaceError::io(&saved.file, error))?
        }
        Ok(())
    }
}

impl Conversation {
    /// Closes a turn that was cut short. The file stays as it is until
    /// the conversation goes on, since another process may still be in that turn.
    pub(super) fn reopened(mut self, file: Option<RecordFile>) -> Self {
        if !matches!(self.transcript().last(), Some(Event::Ended { .. })) {
            let mut running = Running::new(&mut self, Outbox::default());
            running.has_begun = true;
            running.end(Err(failed("the program ended in the middle of this turn")));
        }
        self.record.keep_in(file);
        self.news.push(REOPENED.to_owned());
        self.told_environment = Some(String::new());
        self
    }
}
