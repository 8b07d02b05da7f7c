//! The children of the folders that a draft touches: their slugs and their order.
//!
//! Orders are kept in memory and saved once, so that adding many items stays linear.

use std::collections::{BTreeMap, HashSet};

use super::{
    Draft, Folder, Item, ItemPath, Request, WorkspaceError,
    disk::{self, DirEntry, FileReader},
    draft::check_name,
    layout::{load, load_folder},
    names::SlugCounter,
    tree::arrange,
};

#[derive(Debug, Default)]
pub(super) struct Listing {
    /// Every child, also those that the file's `order` leaves out.
    order: Vec<String>,
    /// Slugs that any file starts with, in lower case, as some file systems ignore case.
    taken: HashSet<String>,
    counter: SlugCounter,
    changed: bool,
}

impl Listing {
    pub fn is_taken(&self, slug: &str) -> bool {
        self.taken.contains(&slug.to_lowercase())
    }

    pub fn free_slug(&mut self, name: &str) -> String {
        (self.counter).unique_slug(name, |slug| self.taken.contains(slug))
    }

    pub fn position(&self, slug: &str) -> Option<usize> {
        self.order.iter().position(|other| other == slug)
    }

    /// Adds a child at `position`, or at the end.
    pub fn add(&mut self, slug: &str, position: Option<usize>) {
        if self.taken.insert(slug.to_lowercase()) || self.position(slug).is_none() {
            let end = self.order.len();
            self.order
                .insert(position.unwrap_or(end).min(end), slug.to_owned());
            self.changed = true;
        }
    }

    /// Removes a child, and says where it was.
    pub fn remove(&mut self, slug: &str) -> Option<usize> {
        let position = self.position(slug)?;
        self.order.remove(position);
        self.taken.remove(&slug.to_lowercase());
        self.counter = SlugCounter::default();
        self.changed = true;
        Some(position)
    }
}

impl Draft {
    /// Adds a request at the end of `folder`, which is made if need be, under a free slug from
    /// its name.
    pub fn create_request(
        &mut self,
        folder: &ItemPath,
        request: &Request,
    ) -> Result<ItemPath, WorkspaceError> {
        self.ensure_folder(folder)?;
        let path = folder.join(&self.listing(folder)?.free_slug(check_name(&request.name)?))?;
        self.save_request(&path, request)?;
        Ok(path)
    }

    /// Adds a folder at the end of `parent`, which is made if need be, under a free slug from
    /// its name.
    pub fn create_folder(
        &mut self,
        parent: &ItemPath,
        folder: &Folder,
    ) -> Result<ItemPath, WorkspaceError> {
        self.ensure_folder(parent)?;
        let path = parent.join(&self.listing(parent)?.free_slug(check_name(&folder.name)?))?;
        self.save_folder(&path, folder)?;
        Ok(path)
    }

    /// The folder that `names` leads to from the root, such as `orders/admin` or `Orders/Admin
    /// Tools`. Each part is a slug or display name, and those that do not exist are made.
    pub fn make_folders(&mut self, names: &str) -> Result<ItemPath, WorkspaceError> {
        if let Ok(path) = ItemPath::new(names)
            && self.is_folder(&path)
        {
            return Ok(path);
        }
        let mut path = ItemPath::root();
        for name in names
            .split('/')
            .map(str::trim)
            .filter(|name| !name.is_empty())
        {
            if name.starts_with('.') {
                return Err(WorkspaceError::bad_path(
                    names,
                    "no folder's name starts with a dot",
                ));
            }
            let mut folders = self.children(&path)?;
            folders.retain(Item::is_folder);
            let by_slug = |slug: &str| folders.iter().find(|item| item.path.slug() == slug);
            let lower = name.to_lowercase();
            let found = by_slug(name).or_else(|| {
                folders.iter().find(|item| {
                    load_folder(self, &item.path).is_ok_and(|f| f.name.to_lowercase() == lower)
                })
            });
            path = match found.or_else(|| by_slug(&lower.replace(' ', "-"))) {
                Some(item) => item.path.clone(),
                None => self.create_folder(&path, &Folder::new(name))?,
            };
        }
        Ok(path)
    }

    /// What `folder` holds directly, in order, with this draft's edits.
    pub fn children(&mut self, folder: &ItemPath) -> Result<Vec<Item>, WorkspaceError> {
        self.require_folder(folder)?;
        let entries = self.entries(&folder.location())?;
        Ok(arrange(folder, &entries, &self.listing(folder)?.order))
    }

    pub(super) fn is_folder(&self, path: &ItemPath) -> bool {
        match self.edited.get(&path.folder_file()) {
            Some(edit) => edit.is_some() || path.is_root(),
            None => {
                self.workspace.is_folder(path) && !self.changes.vacated.contains(&path.location())
            }
        }
    }

    pub(super) fn require_folder(&self, path: &ItemPath) -> Result<(), WorkspaceError> {
        if self.is_folder(path) {
            return Ok(());
        }
        Err(self.workspace.unknown_item("folder", path.as_str()))
    }

    pub(super) fn ensure_folder(&mut self, path: &ItemPath) -> Result<(), WorkspaceError> {
        if let (false, Some(parent)) = (self.is_folder(path), path.parent()) {
            self.ensure_folder(&parent)?;
            self.listing(&parent)?.add(path.slug(), None);
            self.save_toml(path.folder_file(), &Folder::new(path.slug()))?;
        }
        Ok(())
    }

    /// What a directory holds, with this draft's edits.
    pub(super) fn entries(&self, directory: &str) -> Result<Vec<DirEntry>, WorkspaceError> {
        let prefix = format!("{directory}/");
        let mut names = BTreeMap::new();
        for entry in disk::entries(self.workspace.root(), directory)? {
            let path = format!("{prefix}{}", entry.name);
            let removed = self.edited.get(&path).is_some_and(Option::is_none);
            if !(removed || entry.is_dir && self.changes.vacated.contains(&path)) {
                names.insert(entry.name.clone(), entry);
            }
        }
        let below = self.edited.range(prefix.clone()..);
        let below = below.map_while(|(path, bytes)| Some((path.strip_prefix(&prefix)?, bytes)));
        for (rest, _) in below.filter(|(_, bytes)| bytes.is_some()) {
            let (name, is_dir) = rest
                .split_once('/')
                .map_or((rest, false), |(name, _)| (name, true));
            names.insert(
                name.to_owned(),
                DirEntry {
                    name: name.to_owned(),
                    is_dir,
                    is_link: false,
                },
            );
        }
        Ok(names.into_values().collect())
    }

    pub(super) fn listing(&mut self, folder: &ItemPath) -> Result<&mut Listing, WorkspaceError> {
        if !self.listings.contains_key(folder) {
            let stated: Folder = load(self, &folder.folder_file())?.unwrap_or_default();
            self.reorder(folder, &stated.order)?;
        }
        Ok(self.listings.entry(folder.clone()).or_default())
    }

    /// Takes over an order that the folder's file states.
    pub(super) fn reorder(
        &mut self,
        folder: &ItemPath,
        stated: &[String],
    ) -> Result<(), WorkspaceError> {
        let entries = self.entries(&folder.location())?;
        let items = arrange(folder, &entries, stated);
        let mut order: Vec<_> = items
            .iter()
            .map(|item| item.path.slug().to_owned())
            .collect();
        order.dedup();
        let stems = entries
            .iter()
            .filter_map(|entry| entry.name.split('.').next());
        let taken = stems.chain(order.iter().map(String::as_str));
        let taken = taken.map(str::to_lowercase).collect();
        self.listings.insert(
            folder.clone(),
            Listing {
                order,
                taken,
                ..Listing::default()
            },
        );
        Ok(())
    }

    pub(super) fn save_order(&mut self, folder: &ItemPath) -> Result<(), WorkspaceError> {
        let Some(listing) = self
            .listings
            .get_mut(folder)
            .filter(|listing| listing.changed)
        else {
            return Ok(());
        };
        listing.changed = false;
        let order = listing.order.clone();
        let file = folder.folder_file();
        if folder.is_root() && order.is_empty() && self.bytes(&file)?.is_none() {
            return Ok(());
        }
        let old = load(self, &file)?.unwrap_or_else(|| Folder::new(folder.slug()));
        self.save_toml(file, &Folder { order, ..old })
    }

    pub(super) fn save_orders(&mut self) -> Result<(), WorkspaceError> {
        let folders: Vec<_> = self.listings.keys().cloned().collect();
        folders
            .iter()
            .try_for_each(|folder| self.save_order(folder))
    }
}

#[cfg(feature = "specs")]
impl Draft {
    /// The path that the next item called `name` in `folder` will get.
    pub(crate) fn next_path(
        &mut self,
        folder: &ItemPath,
        name: &str,
    ) -> Result<ItemPath, WorkspaceError> {
        self.ensure_folder(folder)?;
        folder.join(&self.listing(folder)?.free_slug(check_name(name)?))
    }
}
