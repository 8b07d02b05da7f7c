//! Taking a turn's changes back, around the edits that were made since.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use echolot_core::send::AgentMarks;
use echolot_core::workspace::{ChangeSet, FileChange, Workspace, WorkspaceError};
use serde::Serialize;
use similar::TextMerge;

use super::journal::JournalTurn;
use super::journal_content::{Codec, Edit, Unavailable};

pub(super) const FOLDER_FILE: &str = "_folder.toml";

/// What an undo did. `Display` tells the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The turn's title.
    pub title: String,
    /// The files from which the agent's changes are gone.
    pub restored: Vec<String>,
    /// The files that were left as they are, each with the reason.
    pub kept: BTreeMap<String, &'static str>,
    /// Whether the turn stays in the journal for those files, so that undoing it can be tried again.
    pub can_retry: bool,
    /// The files whose later edits a forced undo has moved to the workspace's trash.
    pub trashed: Vec<String>,
    /// The files that a forced undo has restored with masks in place of secrets.
    pub masked: Vec<String>,
    /// The restored files that hold the value of a declared secret again, each with its name.
    pub exposed: Vec<(String, String)>,
}

/// What becomes of a file from which an agent's edit cannot be taken out alone.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnConflict {
    Keep,
    Trash,
}

const EDITED: &str = "it was edited since";
const SECRET_DIFFERS: &str = "it held a secret that now has another value, or none";
const GONE: &str = "no copy of its earlier content is left";
const WITH_OTHER: &str = "it goes with another file that is kept";
const IN_USE: &str = "its folder is still in use";

type Bytes = Option<Vec<u8>>;

/// Undoes what it can of `changes` and their `marks`, and leaves in the changes what it cannot.
pub(super) fn revert(
    codec: &Codec<'_>,
    turn: &JournalTurn,
    changes: &mut [Vec<Edit>],
    marks: &AgentMarks,
    on_conflict: OnConflict,
) -> Result<Undone, WorkspaceError> {
    let workspace = codec.workspace;
    let mut files: BTreeMap<&str, FileChange> = BTreeMap::new();
    for edit in changes.iter().flatten() {
        let now = workspace.draft().read(&edit.path)?;
        files.insert(
            &edit.path,
            FileChange::new(edit.path.clone(), now.clone(), now),
        );
    }
    let (mut kept, mut left) = (BTreeMap::new(), BTreeSet::new());
    let (mut trashed, mut masked) = (BTreeSet::new(), BTreeSet::new());
    for (index, edits) in changes.iter().enumerate().rev() {
        for group in groups(edits).values() {
            let reverted = group.iter().map(|edit| {
                let now = files.get(&*edit.path).and_then(|it| it.after.as_deref());
                let earlier = kept.get(&edit.path).copied();
                match earlier.map_or_else(|| without(codec, edit, now), Err) {
                    Err(EDITED | SECRET_DIFFERS) if on_conflict == OnConflict::Trash => {
                        let before = codec.decode_anyway(&edit.path, &edit.before);
                        if !edit.after.is(now) {
                            trashed.insert(edit.path.clone());
                        }
                        if codec.decode(&edit.path, &edit.before) != before {
                            masked.insert(edit.path.clone());
                        }
                        before.map_err(reason)
                    }
                    reverted => reverted,
                }
            });
            let reverted: Vec<_> = reverted.collect();
            let is_whole = reverted.iter().all(Result::is_ok);
            for (edit, reverted) in group.iter().zip(reverted) {
                match (reverted, files.get_mut(&*edit.path)) {
                    (Ok(content), Some(file)) if is_whole => file.after = content,
                    (reverted, _) => {
                        kept.insert(edit.path.clone(), reverted.err().unwrap_or(WITH_OTHER));
                        left.insert((index, edit.path.clone()));
                    }
                }
            }
        }
    }
    files.retain(|_, file| file.before != file.after);
    spare_inhabited_folders(workspace, &mut files, &mut kept);
    trashed.retain(|path| files.get(&**path).is_some_and(|it| it.before.is_some()));
    for file in files.values().filter(|file| trashed.contains(&file.path)) {
        workspace.copy_to_trash(&file.path, file.before.as_deref().unwrap_or_default())?;
    }

    let mut exposed = Vec::new();
    for file in files.values() {
        let names = codec.secrets_written_by(file).into_iter();
        exposed.extend(names.map(|name| (file.path.clone(), name)));
    }
    let restored = files.keys().map(ToString::to_string).collect();
    let undo = ChangeSet::new(
        format!("Undo: {}", turn.title),
        files.into_values().collect(),
    );
    marks.undo(workspace, &undo, kept.is_empty())?;
    remove_emptied_directories(workspace, &undo);
    for (index, edits) in changes.iter_mut().enumerate() {
        let is_done = |edit: &mut Edit| {
            !left.contains(&(index, edit.path.clone())) && kept.get(&edit.path) != Some(&IN_USE)
        };
        (edits.extract_if(.., is_done)).for_each(|edit| codec.discard(&edit));
    }
    Ok(Undone {
        title: turn.title.clone(),
        restored,
        can_retry: kept
            .values()
            .any(|it| [EDITED, SECRET_DIFFERS].contains(it)),
        kept,
        trashed: trashed.into_iter().collect(),
        masked: masked.into_iter().collect(),
        exposed,
    })
}

/// A request and its body or scripts are undone together or not at all. So is all of a move, which
/// has the request under two names and changes what refers to it.
fn groups(edits: &[Edit]) -> BTreeMap<&str, Vec<&Edit>> {
    let mut groups: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    for edit in edits {
        let name = edit.path.rfind('/').map_or(0, |slash| slash + 1);
        let stem = edit.path[name..]
            .find('.')
            .filter(|_| edit.path.starts_with("requests/"));
        let request = stem.map_or(&*edit.path, |dot| &edit.path[..name + dot]);
        groups
            .entry(if edit.is_move { "" } else { request })
            .or_default()
            .push(edit);
    }
    groups
}

/// What a file that holds `now` would hold without the edit.
fn without(codec: &Codec<'_>, edit: &Edit, now: Option<&[u8]>) -> Result<Bytes, &'static str> {
    if edit.before.is(now) {
        return Ok(now.map(<[u8]>::to_vec));
    }
    let before = codec.decode(&edit.path, &edit.before).map_err(reason)?;
    if edit.after.is(now) || now == before.as_deref() {
        return Ok(before);
    }
    let after = codec.decode(&edit.path, &edit.after).map_err(|_| EDITED)?;
    if let Some(merged) = now.and_then(|now| without_order(edit, &before, &after, now)) {
        return Ok(Some(merged));
    }
    let merged = match [after.as_deref(), now, before.as_deref()].map(|it| str::from_utf8(it?).ok())
    {
        [Some(after), Some(now), Some(before)] => merge(&edit.path, after, now, before),
        _ => None,
    };
    merged.map(Some).ok_or(EDITED)
}

fn reason(cause: Unavailable) -> &'static str {
    match cause {
        Unavailable::SecretDiffers => SECRET_DIFFERS,
        Unavailable::Gone => GONE,
    }
}

/// A folder's file to whose order others have added since, without what the edit did to that order.
fn without_order(edit: &Edit, before: &Bytes, after: &Bytes, now: &[u8]) -> Bytes {
    let change = |before: &Bytes, after: &Bytes| {
        FileChange::new(edit.path.clone(), before.clone(), after.clone())
    };
    match before {
        Some(_) => change(after, before).merged_order(now),
        // The edit created the file, which now has to stay for the others.
        None => change(before, after)
            .merged_order(now)
            .map(|_| now.to_vec()),
    }
}

/// `now` with the lines that differ between `after` and `before` put back, if that is safe.
fn merge(path: &str, after: &str, now: &str, before: &str) -> Option<Vec<u8>> {
    let merge = TextMerge::from_lines(after, now, before);
    let mut merged = Vec::new();
    merge
        .to_writer(&mut merged)
        .ok()
        .filter(|()| !merge.is_conflicted())?;
    let text = str::from_utf8(&merged).ok()?;
    let parses = |text: &str| match path.rsplit('.').next() {
        Some("toml") => text.parse::<toml::Table>().is_ok(),
        Some("json") => serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(),
        _ => true,
    };
    (parses(text) || !parses(now)).then_some(merged)
}

/// A folder that the agent made keeps its name, variables and auth while something is left in it.
fn spare_inhabited_folders(
    workspace: &Workspace,
    files: &mut BTreeMap<&str, FileChange>,
    kept: &mut BTreeMap<String, &'static str>,
) {
    let removed = files.iter().filter(|(_, file)| file.after.is_none());
    let removed: BTreeSet<&str> = removed.map(|(path, _)| *path).collect();
    for path in &removed {
        let folder = path
            .strip_suffix(FOLDER_FILE)
            .and_then(|it| it.strip_prefix("requests/"))
            .filter(|_| files.get(path).is_some_and(holds_more_than_an_order));
        let items = folder.and_then(|folder| workspace.walk(&folder.parse().ok()?).ok());
        if items.is_some_and(|items| items.iter().any(|item| !removed.contains(&*item.file()))) {
            files.remove(path);
            kept.insert((*path).to_owned(), IN_USE);
        }
    }
}

fn holds_more_than_an_order(file: &FileChange) -> bool {
    let table = toml::from_slice::<toml::Table>(file.before.as_deref().unwrap_or_default());
    let says_nothing = |(key, value): (&String, &toml::Value)| match &**key {
        "name" => value.as_str() == file.path.rsplit('/').nth(1),
        key => key == "echolot" || key == "order",
    };
    !table.is_ok_and(|table| table.iter().all(says_nothing))
}

fn remove_emptied_directories(workspace: &Workspace, undo: &ChangeSet) {
    for file in undo
        .files()
        .iter()
        .rev()
        .filter(|file| file.after.is_none())
    {
        let directories = std::path::Path::new(&file.path).ancestors().skip(1);
        let directories =
            directories.take_while(|it| !matches!(it.to_str(), Some("" | "requests")));
        // Only an empty directory can be removed this way.
        directories
            .map(|it| std::fs::remove_dir(workspace.root().join(it)))
            .find(Result::is_err);
    }
}

impl fmt::Display for Undone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.restored.is_empty() {
            write!(f, "Nothing of \"{}\" was undone.", self.title)?
        } else {
            write!(f, "Undid \"{}\".", self.title)?
        }
        self.restored
            .iter()
            .try_for_each(|path| write!(f, "\n  undone  {path}"))?;
        for path in &self.trashed {
            write!(f, "\n  Your version of {path} is in the trash.")?;
        }
        for (path, name) in &self.exposed {
            write!(
                f,
                "\n  {path} holds the value of the secret {name} again; take it out before you commit."
            )?;
        }
        for path in &self.masked {
            write!(f, "\n  {path} has masks where it had secrets.")?;
        }
        self.kept
            .iter()
            .try_for_each(|(path, reason)| write!(f, "\n  kept    {path}: {reason}"))
    }
}
