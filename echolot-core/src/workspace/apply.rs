//! Writes a change set: all of it or none, even if the process is killed halfway.
//!
//! New content is staged in a hidden directory, then a plan is written there, then files are
//! renamed into place. Whoever next finds that directory finishes the plan or, if there is none
//! yet, throws the staged files away.

use std::{
    borrow::Cow,
    fs::{self, File},
    io,
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{
    ChangeSet, Draft, FileChange, Workspace, WorkspaceError,
    disk::{self, Disk, FileReader},
    layout::{AGENT_MARKS, load},
    merge_toml,
    store::digest,
    text::{Unsynced, fill, lock_directory},
    write_atomic,
};

const PENDING: &str = ".echolot-pending";
const PLAN: &str = ".echolot-pending/plan.toml";

#[derive(Serialize, Deserialize)]
struct Plan {
    /// Directories that go once they are empty, each before those inside it.
    #[serde(default)]
    vacated: Vec<String>,
    steps: Vec<Step>,
}

/// One file. Its new content is staged under the step's index.
#[derive(Serialize, Deserialize)]
struct Step {
    path: String,
    /// The digest of what is replaced, so that a later edit is not.
    before: Option<String>,
    remove: bool,
}

impl Workspace {
    /// Makes the changes, or none of them.
    ///
    /// Writers in other processes wait. If a file no longer holds what the change set expects,
    /// the result is [`WorkspaceError::Stale`]. Only the order of a folder is merged.
    pub fn apply(&self, changes: &ChangeSet) -> Result<(), WorkspaceError> {
        let _lock = self.lock()?;
        self.apply_locked(changes)
    }

    /// Applies `changes` together with `more` edits to other files, which are drafted while other
    /// writers wait. Gives all that was written.
    pub(crate) fn apply_with(
        &self,
        changes: &ChangeSet,
        more: impl FnOnce(&mut Draft) -> Result<(), WorkspaceError>,
    ) -> Result<ChangeSet, WorkspaceError> {
        let _lock = self.lock()?;
        let (mut draft, mut all) = (self.draft(), changes.clone());
        more(&mut draft)?;
        // They come first, so that nobody reads the changes without them.
        all.files.splice(..0, draft.finish("")?.files);
        self.apply_locked(&all)?;
        Ok(all)
    }

    /// Drafts and applies a change while other writers wait, so that it cannot go stale.
    /// `edit` must not apply changes itself.
    pub fn edit<T>(
        &self,
        summary: impl Into<String>,
        edit: impl FnOnce(&mut Draft) -> Result<T, WorkspaceError>,
    ) -> Result<T, WorkspaceError> {
        let edited = self.edit_and_tell(summary, edit);
        edited.map(|(result, _)| result)
    }

    /// Like [`edit`](Self::edit), and also gives what changed.
    pub fn edit_and_tell<T>(
        &self,
        summary: impl Into<String>,
        edit: impl FnOnce(&mut Draft) -> Result<T, WorkspaceError>,
    ) -> Result<(T, ChangeSet), WorkspaceError> {
        let _lock = self.lock()?;
        let mut draft = self.draft();
        let result = edit(&mut draft)?;
        let changes = draft.finish(summary)?;
        self.apply_locked(&changes)?;
        Ok((result, changes))
    }

    pub(super) fn finish_interrupted(&self) -> Result<(), WorkspaceError> {
        if self.root().join(PENDING).exists() {
            self.lock()?;
        }
        Ok(())
    }

    fn lock(&self) -> Result<File, WorkspaceError> {
        let lock = lock_directory(self.root())?;
        let pending = self.root().join(PENDING);
        if let Ok(found) = pending.symlink_metadata() {
            if found.is_dir() {
                self.resume()?;
            }
            fs::remove_dir_all(pending).map_err(|error| WorkspaceError::io(PENDING, error))?;
        }
        Ok(lock)
    }

    fn resume(&self) -> Result<(), WorkspaceError> {
        let root = self.root();
        let Some(plan) = load::<Plan>(&mut Disk::new(root), PLAN)? else {
            return Ok(());
        };
        for (index, step) in plan.steps.iter().enumerate() {
            let path = self.checked(&step.path)?;
            let staged = root
                .join(PENDING)
                .join(index.to_string())
                .symlink_metadata();
            let waiting = step.remove || staged.is_ok_and(|file| file.is_file());
            if waiting && Disk::new(root).bytes(path)?.as_deref().map(digest) == step.before {
                perform(root, index, step).map_err(|error| WorkspaceError::io(path, error))?;
            }
        }
        for step in plan.steps.iter().filter(|step| step.remove) {
            prune_above(root, &step.path);
        }
        for directory in plan.vacated.iter().rev() {
            prune(root, Path::new(self.checked(directory)?));
        }
        Ok(())
    }

    fn checked<'a>(&self, path: &'a str) -> Result<&'a str, WorkspaceError> {
        if self.relative(path)? != path {
            let problem = "a change names its files relative to the workspace, without `.` or `..`";
            return Err(WorkspaceError::bad_path(path, problem));
        }
        disk::writable(self.root(), path).map(|_| path)
    }

    fn apply_locked(&self, changes: &ChangeSet) -> Result<(), WorkspaceError> {
        let root = self.root();
        let mut files = Cow::Borrowed(&changes.files[..]);
        for (index, change) in changes.files.iter().enumerate() {
            let now = Disk::new(root).bytes(self.checked(&change.path)?)?;
            if now != change.before {
                let merged = now.as_deref().and_then(|now| change.merged_order(now));
                let merged = merged.ok_or_else(|| WorkspaceError::Stale(change.path.clone()))?;
                let file = &mut files.to_mut()[index];
                (file.before, file.after) = (now, Some(merged));
            }
        }
        let filed = self.fill_trash(changes)?;
        if !changes.is_empty() {
            let written = write_files(root, &files, &changes.vacated);
            discard(&root.join(PENDING));
            if written.is_err() {
                self.drop_from_trash(&filed);
            }
            written?;
        }
        self.drop_from_trash(&changes.restored);
        Ok(())
    }
}

fn write_files(
    root: &Path,
    files: &[FileChange],
    vacated: &[String],
) -> Result<(), WorkspaceError> {
    // Removals come last, so that a moved file is never in neither place.
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by_key(|change| change.after.is_none());
    // Only content that replaces other content has to be on the disk before that goes.
    let durable = files.iter().any(|change| change.before.is_some());
    let removes = files.iter().any(|change| change.after.is_none());

    fs::create_dir(root.join(PENDING)).map_err(|error| WorkspaceError::io(root, error))?;
    let (mut steps, mut unsynced) = (Vec::new(), Unsynced::default());
    for (index, change) in files.iter().enumerate() {
        let stage = |bytes: &[u8]| {
            let mut file = File::create_new(root.join(PENDING).join(index.to_string()))?;
            fill(&mut file, bytes, &root.join(&change.path)).map(|()| file)
        };
        let staged = change.after.as_deref().map(stage).transpose();
        if let Some(file) = staged.map_err(|error| WorkspaceError::io(&change.path, error))?
            && durable
            && (removes || change.before.is_some())
        {
            unsynced.add(file, &change.path)?;
        }
        steps.push(Step {
            path: change.path.clone(),
            before: change.before.as_deref().map(digest),
            remove: change.after.is_none(),
        });
    }
    unsynced.sync()?;
    let plan = Plan {
        vacated: vacated.to_vec(),
        steps,
    };
    if files.len() > 1 || !vacated.is_empty() {
        write_atomic(root.join(PLAN), merge_toml(PLAN, None, &plan)?)?;
    }
    for (index, step) in plan.steps.iter().enumerate() {
        if let Err(error) = perform(root, index, step) {
            discard(&root.join(PENDING));
            files[..index]
                .iter()
                .rev()
                .for_each(|done| roll_back(root, done));
            return Err(WorkspaceError::io(&step.path, error));
        }
    }
    for directory in vacated.iter().rev() {
        prune(root, Path::new(directory));
    }
    Ok(())
}

fn perform(root: &Path, index: usize, step: &Step) -> io::Result<()> {
    if step.remove {
        return remove(root, &step.path);
    }
    let target = root.join(&step.path);
    fs::create_dir_all(target.parent().unwrap_or(root))?;
    fs::rename(root.join(PENDING).join(index.to_string()), target)
}

fn remove(root: &Path, path: &str) -> io::Result<()> {
    match fs::remove_file(root.join(path)) {
        Err(error) if !disk::is_missing(&error) => return Err(error),
        _ => prune_above(root, path),
    }
    Ok(())
}

fn prune_above(root: &Path, file: &str) {
    prune(root, Path::new(file).parent().unwrap_or(Path::new("")));
}

/// Removes `directory` and those above it while they are empty. At the workspace's top, only the
/// directory of marks goes.
fn prune(root: &Path, directory: &Path) {
    for directory in directory.ancestors() {
        let stays = || fs::remove_dir(root.join(directory)).is_err_and(|it| !disk::is_missing(&it));
        let is_top = directory.components().count() < 2 && directory != Path::new(AGENT_MARKS);
        if is_top || stays() {
            break;
        }
    }
}

fn roll_back(root: &Path, change: &FileChange) {
    let restored = match &change.before {
        Some(bytes) => write_atomic(root.join(&change.path), bytes),
        None => remove(root, &change.path).map_err(|e| WorkspaceError::io(&change.path, e)),
    };
    if let Err(error) = restored {
        tracing::error!(%error, "a failed change could not be taken back");
    }
}

/// Removes a directory of our own. If that fails, it is only clutter.
pub(super) fn discard(directory: &Path) {
    if let Err(error) = fs::remove_dir_all(directory)
        && !disk::is_missing(&error)
    {
        tracing::warn!(%error, directory = %directory.display(), "cannot clean up");
    }
}
