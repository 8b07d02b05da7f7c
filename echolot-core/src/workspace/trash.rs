//! The workspace's trash: `.trash/<id>/` holds `entry.toml` and the deleted files.

use std::fs;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    ChangeSet, Draft, ItemPath, Workspace, WorkspaceError, WorkspaceReader,
    apply::discard,
    disk::{self, Disk, FileReader},
    layout::load,
    merge_toml, unique_slug, write_atomic, write_each_atomic,
};

const TRASH: &str = ".trash";

/// Something that was deleted, and can be restored.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trashed {
    /// Its name in the trash.
    pub id: String,
    /// An item's path, or a file's.
    pub name: String,
    /// When it was deleted.
    pub deleted: Timestamp,
    /// Its files, relative to the workspace.
    pub files: Vec<String>,
    place: Option<Place>,
}

/// Files that go to the trash together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Removal {
    pub name: String,
    pub files: Vec<String>,
    pub place: Option<Place>,
}

/// Where an item stood in its folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Place {
    pub path: ItemPath,
    pub position: usize,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    deleted: Timestamp,
    #[serde(flatten)]
    removal: Removal,
}

impl WorkspaceReader {
    /// What is in the trash, newest first.
    pub fn trash(&self) -> Result<Vec<Trashed>, WorkspaceError> {
        let mut all = Vec::new();
        for directory in disk::entries(self.root(), TRASH)? {
            let file = format!("{TRASH}/{}/entry.toml", directory.name);
            if let Some(Entry { deleted, removal }) = load(&mut Disk::new(self.root()), &file)? {
                let Removal { name, files, place } = removal;
                all.push(Trashed {
                    id: directory.name,
                    name,
                    deleted,
                    files,
                    place,
                });
            }
        }
        all.sort_by_key(|entry| std::cmp::Reverse(entry.deleted));
        Ok(all)
    }

    /// The file at `path` of the entry `id`.
    pub fn read_from_trash(&self, id: &str, path: &str) -> Result<Vec<u8>, WorkspaceError> {
        let kept = self.relative(format!("{TRASH}/{id}/files/{path}"))?;
        let bytes = Disk::new(self.root()).bytes(&kept)?;
        bytes.ok_or_else(|| WorkspaceError::invalid(&kept, "missing from the trash"))
    }
}

impl Workspace {
    /// Copies what `changes` delete into the trash, and returns the new ids.
    pub(super) fn fill_trash(&self, changes: &ChangeSet) -> Result<Vec<String>, WorkspaceError> {
        let mut ids = Vec::new();
        for removal in &changes.trashed {
            let content = |path: &str| {
                let found = changes.files.binary_search_by(|it| (*it.path).cmp(path));
                changes.files[found.ok()?].before.as_deref()
            };
            ids.push(self.add_to_trash(removal.clone(), content)?);
        }
        Ok(ids)
    }

    /// Keeps `content` in the trash as an earlier version of the file at `path`, and gives its id.
    pub fn copy_to_trash(&self, path: &str, content: &[u8]) -> Result<String, WorkspaceError> {
        let path = self.relative(path)?;
        let removal = Removal {
            name: path.clone(),
            files: vec![path],
            place: None,
        };
        self.add_to_trash(removal, |_| Some(content))
    }

    /// Deletes the entry `id` for good, if there is one.
    pub fn remove_from_trash(&self, id: &str) {
        let entries = disk::entries(self.root(), TRASH).unwrap_or_default();
        if entries.iter().any(|entry| entry.name == id) {
            self.drop_from_trash(&[id.to_owned()]);
        }
    }

    fn add_to_trash<'a>(
        &self,
        mut removal: Removal,
        content: impl Fn(&str) -> Option<&'a [u8]>,
    ) -> Result<String, WorkspaceError> {
        let trash = self.confine(TRASH)?;
        if !trash.join(".gitignore").exists() {
            write_atomic(trash.join(".gitignore"), "*\n")?;
        }
        let id = unique_slug(&removal.name, |id| {
            trash.join(id).symlink_metadata().is_ok()
        });
        let directory = trash.join(&id);
        fs::create_dir(&directory).map_err(|error| WorkspaceError::io(&directory, error))?;
        let mut copies = Vec::new();
        for path in std::mem::take(&mut removal.files) {
            if let Some(bytes) = content(&path) {
                copies.push((directory.join("files").join(&path), bytes));
                removal.files.push(path);
            }
        }
        write_each_atomic(&copies)?;
        let entry = Entry {
            deleted: Timestamp::now(),
            removal,
        };
        let file = directory.join("entry.toml");
        write_atomic(&file, merge_toml(&file, None, &entry)?)?;
        Ok(id)
    }

    pub(super) fn drop_from_trash(&self, ids: &[String]) {
        for id in ids {
            if let Ok(trash) = self.confine(TRASH) {
                discard(&trash.join(id));
            }
        }
    }
}

impl Draft {
    /// Moves a file that is no part of a request or folder to the trash, such as an environment,
    /// a spec or a flow.
    pub fn trash_file(&mut self, path: &str) -> Result<(), WorkspaceError> {
        let path = self.workspace.relative(path)?;
        if self.bytes(&path)?.is_none() {
            return Err(WorkspaceError::not_found("file", &path, [""; 0]));
        }
        self.trash_files(path.clone(), vec![path], None)
    }

    pub(super) fn trash_files(
        &mut self,
        name: String,
        files: Vec<String>,
        place: Option<Place>,
    ) -> Result<(), WorkspaceError> {
        files.iter().try_for_each(|file| self.put(file, None))?;
        self.changes.trashed.push(Removal { name, files, place });
        Ok(())
    }

    /// Puts back the entry of the trash with this id, or the newest with this name. An item
    /// returns to its old place in its folder's order. Nothing is overwritten.
    pub fn restore(&mut self, id_or_name: &str) -> Result<Trashed, WorkspaceError> {
        let trash = self.workspace.trash()?;
        let named = trash.iter().find(|entry| entry.name == id_or_name);
        let Some(entry) = named.or_else(|| trash.iter().find(|entry| entry.id == id_or_name))
        else {
            let names = trash.iter().map(|entry| &entry.name);
            return Err(WorkspaceError::not_found("deleted item", id_or_name, names));
        };
        let taken = |name: &str| {
            let problem =
                format!("cannot restore `{name}`: it exists; rename or delete that first");
            WorkspaceError::BadEdit(problem)
        };
        if let Some(Place { path, position }) = &entry.place {
            let parent = path.parent().unwrap_or_default();
            self.ensure_folder(&parent)?;
            if self.listing(&parent)?.is_taken(path.slug()) {
                return Err(taken(path.as_str()));
            }
            self.listing(&parent)?.add(path.slug(), Some(*position));
        }
        for file in &entry.files {
            let file = self.workspace.relative(file)?;
            if self.bytes(&file)?.is_some() {
                return Err(taken(&file));
            }
            let bytes = self.workspace.read_from_trash(&entry.id, &file)?;
            self.put(&file, Some(bytes))?;
        }
        self.changes.restored.push(entry.id.clone());
        Ok(entry.clone())
    }
}
