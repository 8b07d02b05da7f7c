//! The tree of folders and requests: listing it, and finding items in it.

use std::{collections::HashMap, path::Path, sync::Arc};

use super::{
    Folder, ItemPath, Protocol, Request, WorkspaceError, WorkspaceReader,
    disk::{self, DirEntry, Disk},
    in_parallel,
    layout::{FOLDER_FILE, REQUESTS},
};
const MAX_LISTED_MATCHES: usize = 10;

/// A folder or request in the tree.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    /// Where it is.
    pub path: ItemPath,
    /// What it is.
    pub kind: ItemKind,
}

/// What an [`Item`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// A folder.
    Folder,
    /// A request of this protocol.
    Request(Protocol),
}

impl Item {
    /// The item of this kind at `path`, whether or not it exists.
    pub fn new(path: ItemPath, kind: ItemKind) -> Self {
        Self { path, kind }
    }

    /// Whether it is a folder.
    pub fn is_folder(&self) -> bool {
        self.kind == ItemKind::Folder
    }

    /// Its TOML file, relative to the workspace.
    pub fn file(&self) -> String {
        match self.kind {
            ItemKind::Folder => self.path.folder_file(),
            ItemKind::Request(protocol) => self.path.request_file(protocol),
        }
    }
}

/// The content of an [`Item`].
#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// A folder's.
    Folder(Arc<Folder>),
    /// A request's.
    Request(Arc<Request>),
}

/// An item with its content, or with the reason that it cannot be read.
pub(crate) type ReadItem = (Item, Result<Content, WorkspaceError>);

impl Content {
    /// The display name.
    pub fn name(&self) -> &str {
        match self {
            Self::Folder(folder) => &folder.name,
            Self::Request(request) => &request.name,
        }
    }
}

/// The items among a directory's entries: those in `order` first, then the rest by slug.
pub(super) fn arrange(folder: &ItemPath, entries: &[DirEntry], order: &[String]) -> Vec<Item> {
    let item = |entry: &DirEntry| {
        let (slug, kind) = if entry.is_dir {
            (entry.name.as_str(), ItemKind::Folder)
        } else {
            let (slug, protocol) = Protocol::of_file(&entry.name)?;
            (slug, ItemKind::Request(protocol))
        };
        let path = folder.join(slug).ok()?;
        Some(Item { path, kind })
    };
    let ranks: HashMap<&str, usize> = order
        .iter()
        .map(String::as_str)
        .zip(0..order.len())
        .rev()
        .collect();
    let rank = |item: &Item| ranks.get(item.path.slug()).copied().unwrap_or(usize::MAX);
    let items = entries.iter().filter_map(item);
    let mut ranked: Vec<_> = items.map(|item| (rank(&item), item)).collect();
    ranked.sort_unstable_by(|(a_rank, a), (b_rank, b)| {
        (a_rank, &a.path, a.is_folder()).cmp(&(b_rank, &b.path, b.is_folder()))
    });
    ranked.into_iter().map(|(_, item)| item).collect()
}

impl WorkspaceReader {
    /// What `folder` holds directly, in order. No request file is parsed, and a broken
    /// `_folder.toml` only loses its order here: loading the folder reports it.
    pub fn children(&self, folder: &ItemPath) -> Result<Vec<Item>, WorkspaceError> {
        Ok(self.list(folder)?.0)
    }

    /// The children, and whether the directory is free of scripts.
    fn list(&self, folder: &ItemPath) -> Result<(Vec<Item>, bool), WorkspaceError> {
        if !self.is_folder(folder) {
            return Err(self.unknown_item("folder", folder.as_str()));
        }
        let mut entries = disk::entries(self.root(), &folder.location())?;
        entries.extend(self.held().entries(folder));
        let settings = self.folder(folder).unwrap_or_default();
        let mut items = arrange(folder, &entries, &settings.order);
        items.dedup_by(|a, b| {
            let clash = a.path == b.path && a.is_folder() == b.is_folder();
            if clash {
                self.note_clash(a.path.clone());
            }
            clash
        });
        let is_script = |entry: &DirEntry| {
            let extension = Path::new(&entry.name).extension();
            extension.is_some_and(|it| it.eq_ignore_ascii_case("js"))
        };
        Ok((items, !entries.iter().any(is_script)))
    }

    /// Everything below `folder`, depth first and in order, which is the order of a run.
    pub fn walk(&self, folder: &ItemPath) -> Result<Vec<Item>, WorkspaceError> {
        let listed = self.list_below(folder)?;
        Ok(listed.into_iter().map(|(item, _)| item).collect())
    }

    fn list_below(&self, folder: &ItemPath) -> Result<Vec<(Item, bool)>, WorkspaceError> {
        let ((children, scriptless), mut items) = (self.list(folder)?, Vec::new());
        for child in children {
            let below = child.is_folder().then(|| self.list_below(&child.path));
            items.push((child, scriptless));
            items.extend(below.transpose()?.into_iter().flatten());
        }
        Ok(items)
    }

    /// Everything below `folder` with its content, in the order of a [`walk`](Self::walk).
    pub fn read_all(&self, folder: &ItemPath) -> Result<Vec<ReadItem>, WorkspaceError> {
        let listed = self.list_below(folder)?;
        let contents = in_parallel(&listed, |(item, scriptless)| match item.path.parent() {
            Some(parent) if !item.is_folder() => {
                let disk = Disk::in_listed(self.root(), parent.location(), *scriptless);
                self.request_from(disk, &item.path).map(Content::Request)
            }
            _ => self.content(item),
        });
        let items = listed.into_iter().map(|(item, _)| item);
        Ok(items.zip(contents).collect())
    }

    /// The content of `item`.
    pub fn content(&self, item: &Item) -> Result<Content, WorkspaceError> {
        match item.kind {
            ItemKind::Folder => self.folder(&item.path).map(Content::Folder),
            ItemKind::Request(_) => self.request(&item.path).map(Content::Request),
        }
    }

    /// The content of each of `items`, parsed on all cores.
    pub fn contents(&self, items: &[Item]) -> Vec<Result<Content, WorkspaceError>> {
        in_parallel(items, |item| self.content(item))
    }

    /// The request at each of `paths`, parsed on all cores.
    pub fn requests(&self, paths: &[ItemPath]) -> Vec<Result<Arc<Request>, WorkspaceError>> {
        in_parallel(paths, |path| self.request(path))
    }

    /// The request or folder with this path, this file, or this display name in any letter case.
    pub fn locate(&self, name: &str) -> Result<Item, WorkspaceError> {
        self.locate_among("request or folder", name, |_| true)
    }

    /// As [`Self::locate`], among requests.
    pub fn locate_request(&self, name: &str) -> Result<ItemPath, WorkspaceError> {
        Ok(self
            .locate_among("request", name, |item| !item.is_folder())?
            .path)
    }

    /// As [`Self::locate`], among folders. Empty text and `/` are the root.
    pub fn locate_folder(&self, name: &str) -> Result<ItemPath, WorkspaceError> {
        Ok(self.locate_among("folder", name, Item::is_folder)?.path)
    }

    fn locate_among(
        &self,
        what: &'static str,
        name: &str,
        fits: impl Fn(&Item) -> bool,
    ) -> Result<Item, WorkspaceError> {
        for path in self.spellings(name) {
            let request = self.protocol(&path)?.map(ItemKind::Request);
            let folder = self.is_folder(&path).then_some(ItemKind::Folder);
            let kinds = request.into_iter().chain(folder);
            let mut items = kinds.map(|kind| Item {
                path: path.clone(),
                kind,
            });
            if let Some(item) = items.find(&fits) {
                return Ok(item);
            }
        }
        let mut all = self.read_all(&ItemPath::root())?;
        all.retain(|(item, _)| fits(item));
        let items = || all.iter().map(|(item, _)| item);
        let wanted = name.trim().to_lowercase();
        let as_path: Vec<_> = wanted.split('/').map(super::slugify).collect();
        let as_path = as_path.join("/");
        let is_named = |content: &Content| content.name().trim().to_lowercase() == wanted;
        let named = all.iter().filter(|(_, it)| it.as_ref().is_ok_and(is_named));
        let mut matches: Vec<_> = named.map(|(item, _)| item).collect();
        if matches.is_empty() {
            // Display names joined like a path, a bare slug, or the name in a file that is broken.
            let fits = |item: &&Item| item.path.as_str() == as_path || item.path.slug() == as_path;
            matches.extend(items().filter(fits).filter(|_| !name.contains("..")));
        }
        let paths =
            |items: Vec<&Item>| -> Vec<_> { items.iter().map(|i| i.path.to_string()).collect() };
        match matches.as_slice() {
            [only] => Ok((*only).clone()),
            [] => Err(WorkspaceError::not_found(
                what,
                name,
                paths(items().collect()),
            )),
            _ => Err(WorkspaceError::Ambiguous {
                what,
                name: name.to_owned(),
                matches: paths(matches.into_iter().take(MAX_LISTED_MATCHES).collect()),
            }),
        }
    }

    /// The item paths that `name` may spell: itself, or the place of a file or directory.
    fn spellings(&self, name: &str) -> impl Iterator<Item = ItemPath> + use<> {
        let of_file = self.relative(Path::new(name)).ok().and_then(|file| {
            let file = file.strip_suffix(FOLDER_FILE).unwrap_or(&file);
            let path = Protocol::of_file(file).map_or(file, |(path, _)| path);
            let below = path
                .strip_prefix(REQUESTS)
                .filter(|p| p.is_empty() || p.starts_with('/'));
            ItemPath::new(below.unwrap_or(path)).ok()
        });
        ItemPath::new(name).ok().into_iter().chain(of_file)
    }

    pub(super) fn unknown_item(&self, what: &'static str, name: &str) -> WorkspaceError {
        let entries = disk::entries_below(self.root(), REQUESTS).unwrap_or_default();
        let known = entries.iter().filter_map(|entry| {
            let path = entry.name.strip_prefix(REQUESTS)?.strip_prefix('/')?;
            match what {
                "folder" => entry.is_dir.then_some(path),
                _ => Protocol::of_file(path).map(|(path, _)| path),
            }
        });
        WorkspaceError::not_found(what, name, known)
    }
}
