//! Changes to files, as values that can be shown, approved, applied and undone.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use super::{Protocol, decode_text, trash::Removal};

/// What happens to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileChange {
    /// The file, relative to the workspace and with `/` between its parts.
    pub path: String,
    /// What it holds now; `None` if it does not exist.
    pub before: Option<Vec<u8>>,
    /// What it is to hold; `None` removes it.
    pub after: Option<Vec<u8>>,
}

impl FileChange {
    /// The change of the file at `path` from `before` to `after`.
    pub fn new(path: String, before: Option<Vec<u8>>, after: Option<Vec<u8>>) -> Self {
        Self {
            path,
            before,
            after,
        }
    }

    /// The change as the hunks of a unified diff, or a line about its size if it is not text.
    pub fn diff(&self) -> String {
        let [before, after] = [&self.before, &self.after].map(|b| b.as_deref().unwrap_or_default());
        match (decode_text("", before), decode_text("", after)) {
            (Ok(before), Ok(after)) => similar::TextDiff::configure()
                .timeout(Duration::from_millis(200))
                .diff_lines(&before, &after)
                .unified_diff()
                .context_radius(2)
                .missing_newline_hint(false)
                .to_string(),
            _ => format!("binary, from {} to {} bytes\n", before.len(), after.len()),
        }
    }
}

/// Changes that [`Workspace::apply`](super::Workspace::apply) makes together or not at all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangeSet {
    pub(super) summary: String,
    pub(super) files: Vec<FileChange>,
    /// For each file that was moved or copied, where it came from and what it held there.
    pub(super) origins: BTreeMap<String, (String, Vec<u8>)>,
    pub(super) trashed: Vec<Removal>,
    /// Entries that leave the trash.
    pub(super) restored: Vec<String>,
    /// Directories that go once they are empty.
    pub(super) vacated: Vec<String>,
}

impl ChangeSet {
    /// A change set from whole files, as an undo makes it. Edits come from a [`Draft`](super::Draft).
    pub fn new(summary: impl Into<String>, files: Vec<FileChange>) -> Self {
        Self {
            summary: summary.into(),
            files,
            ..Self::default()
        }
    }

    /// One line that says what it does.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// The files that change.
    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    /// Whether applying it would do nothing.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.vacated.is_empty()
    }

    /// Whether it moves something to the trash. A move or rename does not.
    pub fn is_destructive(&self) -> bool {
        !self.trashed.is_empty()
    }

    /// Whether the file at `path` goes to the trash as part of a whole request or folder.
    pub(crate) fn trashes_with_item(&self, path: &str) -> bool {
        let mut items = self
            .trashed
            .iter()
            .filter(|removal| removal.place.is_some());
        items.any(|removal| removal.files.iter().any(|file| file == path))
    }

    /// The file from which the one at `path` was moved or copied.
    pub fn origin(&self, path: &str) -> Option<&str> {
        self.origins.get(path).map(|(origin, _)| origin.as_str())
    }

    /// The old and the new path of each request that is moved or renamed, not copied.
    pub fn moved_requests(&self) -> Vec<(&str, &str)> {
        fn request(file: &str) -> Option<&str> {
            Some(Protocol::of_file(file.strip_prefix("requests/")?)?.0)
        }
        let removed = self.files.iter().filter(|file| file.after.is_none());
        let removed: HashSet<_> = removed.map(|file| &file.path).collect();
        let moved = self
            .origins
            .iter()
            .filter(|(_, (from, _))| removed.contains(from));
        moved
            .filter_map(|(to, (from, _))| request(from).zip(request(to)))
            .collect()
    }

    /// What `change` is an edit of: the file as it is now, or the one it was moved or copied from.
    pub fn baseline<'a>(&'a self, change: &'a FileChange) -> Option<&'a [u8]> {
        let origin = self.origins.get(&change.path);
        origin
            .map(|(_, bytes)| bytes.as_slice())
            .or(change.before.as_deref())
    }
}
