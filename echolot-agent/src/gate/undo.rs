//! Taking a turn's changes back, around the edits that were made since.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use echolot_core::workspace::{ChangeSet, FileChange, Workspace, WorkspaceError};
use serde::Serialize;
use similar::TextMerge;

use super::journal::{Edit, JournalTurn};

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
}

type Bytes = Option<Vec<u8>>;

pub(super) fn revert(
    workspace: &Workspace,
    turn: &JournalTurn,
    changes: &[Vec<Edit>],
) -> Result<Undone, WorkspaceError> {
    let mut files: BTreeMap<&str, FileChange> = BTreeMap::new();
    for edit in changes.iter().flatten() {
        let now = workspace.draft().read(&edit.path)?;
        files.insert(
            &edit.path,
            FileChange {
                path: edit.path.clone(),
                before: now.clone(),
                after: now,
            },
        );
    }
    let mut kept = BTreeMap::new();
    for edits in changes.iter().rev() {
        for group in groups(edits).values() {
            let reverted = group.iter().map(|edit| match kept.get(&edit.path) {
                Some(reason) => Err(*reason),
                None => without(
                    edit,
                    files
                        .get(&*edit.path)
                        .and_then(|file| file.after.as_deref()),
                ),
            });
            match reverted.collect::<Result<Vec<_>, _>>() {
                Ok(contents) => {
                    for (edit, content) in group.iter().zip(contents) {
                        files
                            .entry(&edit.path)
                            .and_modify(|file| file.after = content);
                    }
                }
                Err(reason) => kept.extend(group.iter().map(|edit| (edit.path.clone(), reason))),
            }
        }
    }
    files.retain(|_, file| file.before != file.after);
    spare_inhabited_folders(workspace, &mut files, &mut kept);

    let restored = files.keys().map(ToString::to_string).collect();
    let undo = ChangeSet::new(
        format!("Undo: {}", turn.title),
        files.into_values().collect(),
    );
    workspace.apply(&undo)?;
    remove_emptied_directories(workspace, &undo);
    Ok(Undone {
        title: turn.title.clone(),
        restored,
        kept,
    })
}

/// A request and its body or scripts are undone together or not at all.
fn groups(edits: &[Edit]) -> BTreeMap<&str, Vec<&Edit>> {
    let mut groups: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    for edit in edits {
        let name = edit.path.rfind('/').map_or(0, |slash| slash + 1);
        let stem = edit.path[name..]
            .find('.')
            .filter(|_| edit.path.starts_with("requests/"));
        groups
            .entry(stem.map_or(&edit.path, |dot| &edit.path[..name + dot]))
            .or_default()
            .push(edit);
    }
    groups
}

/// What a file that holds `now` would hold without the edit.
fn without(edit: &Edit, now: Option<&[u8]>) -> Result<Bytes, &'static str> {
    let withheld = "it held a secret or was too large for the journal";
    let (before, after) = edit
        .before
        .bytes()
        .zip(edit.after.bytes())
        .ok_or(withheld)?;
    if now == after.as_deref() || now == before.as_deref() {
        return Ok(before);
    }
    let merged = match [after.as_deref(), now, before.as_deref()].map(|it| str::from_utf8(it?).ok())
    {
        [Some(after), Some(now), Some(before)] => merge(&edit.path, after, now, before),
        _ => None,
    };
    merged.map(Some).ok_or("it was edited since")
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
            kept.insert((*path).to_owned(), "its folder is still in use");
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
        match self.restored.is_empty() {
            true => write!(f, "Nothing of \"{}\" was undone.", self.title)?,
            false => write!(f, "Undid \"{}\".", self.title)?,
        }
        self.restored
            .iter()
            .try_for_each(|path| write!(f, "\n  undone  {path}"))?;
        self.kept
            .iter()
            .try_for_each(|(path, reason)| write!(f, "\n  kept    {path}: {reason}"))
    }
}
