//! Renaming, moving, duplicating and deleting requests and folders.

use super::{
    Draft, Folder, Item, ItemKind, ItemPath, Protocol, Request, WorkspaceError,
    disk::FileReader,
    draft::check_name,
    layout::{FOLDER_FILE, SCRIPT_SUFFIXES},
    path::{MAX_DEPTH, TOO_DEEP},
    slugify,
    trash::Place,
};

/// Where a moved or duplicated item goes. What is left out stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Destination {
    /// The folder, which is made if need be.
    pub folder: Option<ItemPath>,
    /// The display name, from which the slug follows.
    pub name: Option<String>,
    /// The place among the folder's children, from 0. In another folder the default is the end,
    /// and a duplicate follows its original.
    pub position: Option<usize>,
}

impl Draft {
    /// A destination whose `folder` is given by names, as for [`Self::make_folders`], and is made here.
    pub fn destination(
        &mut self,
        folder: Option<&str>,
        name: Option<String>,
        position: Option<usize>,
    ) -> Result<Destination, WorkspaceError> {
        let folder = folder.map(|names| self.make_folders(names)).transpose()?;
        Ok(Destination {
            folder,
            name,
            position,
        })
    }

    /// Gives an item a new name and, with it, a new slug. See [`Self::move_item`].
    pub fn rename(&mut self, item: &Item, name: &str) -> Result<ItemPath, WorkspaceError> {
        let name = Some(name.to_owned());
        self.move_item(
            item,
            &Destination {
                name,
                ..Destination::default()
            },
        )
    }

    /// Moves, renames or reorders an item with all its files, and returns its new path.
    ///
    /// `$response…` and `$request…` values, file bodies and flows that name it, or something in
    /// it, follow. Scripts are never rewritten.
    pub fn move_item(&mut self, item: &Item, to: &Destination) -> Result<ItemPath, WorkspaceError> {
        let (home, name) = (
            self.home_of(item)?,
            to.name.as_deref().map(check_name).transpose()?,
        );
        let folder = self.receiving_folder(item, to, &home)?;
        let slug = item.path.slug();
        let position = self
            .listing(&home)?
            .position(slug)
            .filter(|_| folder == home);
        let keeps_slug = match name {
            Some(name) => slugify(name) == slug || self.name_of(item)? == name,
            None => true,
        };
        let listing = self.listing(&folder)?;
        let path = folder.join(
            &if keeps_slug && (folder == home || !listing.is_taken(slug)) {
                slug.to_owned()
            } else {
                listing.free_slug(name.unwrap_or(slug))
            },
        )?;

        if path == item.path {
            if to.position.is_some() && to.position != position {
                self.listing(&home)?.remove(slug);
                self.listing(&home)?.add(slug, to.position);
            }
            self.settle(item.kind, &path, name)?;
            return Ok(path);
        }
        let files = self.copy_files(item, &path, name)?;
        files.iter().try_for_each(|file| self.put(file, None))?;
        self.vacate(item, &home)?;
        self.listing(&folder)?
            .add(path.slug(), to.position.or(position));
        self.redirect_references(None, item, &path)?;
        Ok(path)
    }

    /// Copies an item with all its files, and returns the copy's path. Without a name it is called
    /// like the original, followed by `copy`. Requests in a copied folder refer to each other's
    /// copies.
    pub fn duplicate(&mut self, item: &Item, to: &Destination) -> Result<ItemPath, WorkspaceError> {
        let home = self.home_of(item)?;
        let folder = self.receiving_folder(item, to, &home)?;
        let name = match &to.name {
            Some(name) => check_name(name)?.to_owned(),
            None if folder == home => format!("{} copy", self.name_of(item)?),
            None => self.name_of(item)?,
        };
        let original = self.listing(&home)?.position(item.path.slug());
        let after = original
            .filter(|_| folder == home)
            .map(|position| position + 1);
        let listing = self.listing(&folder)?;
        let path = folder.join(&listing.free_slug(&name))?;
        listing.add(path.slug(), to.position.or(after));
        self.copy_files(item, &path, Some(&name))?;
        if item.is_folder() {
            self.redirect_references(Some(&path), item, &path)?;
        }
        Ok(path)
    }

    /// Moves an item with all its files to the trash, from where [`Self::restore`] brings it back.
    /// It need not parse.
    pub fn trash(&mut self, item: &Item) -> Result<(), WorkspaceError> {
        let home = self.home_of(item)?;
        let position = self
            .listing(&home)?
            .position(item.path.slug())
            .unwrap_or_default();
        let place = Place {
            path: item.path.clone(),
            position,
        };
        let files = self.files_of(item)?;
        self.trash_files(item.path.to_string(), files, Some(place))?;
        self.vacate(item, &home)
    }

    /// The folder that holds `item`, which must exist.
    fn home_of(&mut self, item: &Item) -> Result<ItemPath, WorkspaceError> {
        let Some(home) = item.path.parent() else {
            let problem = "the root folder cannot be moved, copied or deleted; name an item in it";
            return Err(WorkspaceError::BadEdit(problem.to_owned()));
        };
        if item.is_folder() {
            self.require_folder(&item.path)?;
        } else if self.bytes(&item.file())?.is_none() {
            return Err(self.workspace.unknown_item("request", item.path.as_str()));
        }
        Ok(home)
    }

    fn receiving_folder(
        &mut self,
        item: &Item,
        to: &Destination,
        home: &ItemPath,
    ) -> Result<ItemPath, WorkspaceError> {
        let folder = to.folder.as_ref().unwrap_or(home);
        if item.is_folder() && folder.starts_with(&item.path) {
            let problem = format!(
                "the folder `{}` cannot go into itself; choose another",
                item.path
            );
            return Err(WorkspaceError::BadEdit(problem));
        }
        self.ensure_folder(folder)?;
        Ok(folder.clone())
    }

    fn name_of(&mut self, item: &Item) -> Result<String, WorkspaceError> {
        Ok(match item.kind {
            ItemKind::Folder => self.folder(&item.path)?.name,
            ItemKind::Request(_) => self.request(&item.path)?.name,
        })
    }

    /// The files that belong to `item`. The names of all of them start with its location.
    fn files_of(&mut self, item: &Item) -> Result<Vec<String>, WorkspaceError> {
        self.save_orders()?;
        let location = item.path.location();
        if item.is_folder() {
            return self.files_below(&location);
        }
        let entries = self.entries(&item.path.parent().unwrap_or_default().location())?;
        let siblings = entries.iter().filter(|entry| !entry.is_dir);
        let suffixes = siblings.filter_map(|entry| entry.name.strip_prefix(item.path.slug()));
        let owned = suffixes.filter(|suffix| {
            let is_body = suffix.starts_with(".body.") && Protocol::of_file(suffix).is_none();
            is_body || *suffix == ".graphql" || SCRIPT_SUFFIXES.contains(suffix)
        });
        Ok(owned
            .map(|suffix| format!("{location}{suffix}"))
            .chain([item.file()])
            .collect())
    }

    /// Copies the files of `item` to `path`, and returns the originals.
    fn copy_files(
        &mut self,
        item: &Item,
        path: &ItemPath,
        name: Option<&str>,
    ) -> Result<Vec<String>, WorkspaceError> {
        let request = (!item.is_folder())
            .then(|| self.request(&item.path))
            .transpose()?;
        let (from, to) = (item.path.location(), path.location());
        let files = self.files_of(item)?;
        for file in &files {
            self.transfer(file, &format!("{to}{}", &file[from.len()..]))?;
        }
        match request {
            Some(mut request) => {
                request.name = name.map_or(request.name, str::to_owned);
                self.write_request(path, &request, Some(request.kind.protocol()))?;
            }
            None => {
                // Only files are copied, so a folder that has none needs its own to exist.
                for directory in self.directories(&from)? {
                    let file = format!("{to}{}/{FOLDER_FILE}", &directory[from.len()..]);
                    if (directory == from || self.entries(&directory)?.is_empty())
                        && self.bytes(&file)?.is_none()
                    {
                        let slug = directory.rsplit('/').next().unwrap_or_default();
                        self.save_toml(file, &Folder::new(slug))?;
                    }
                }
                self.settle(item.kind, path, name)?;
            }
        }
        Ok(files)
    }

    /// Gives the item at `path` its display name.
    fn settle(
        &mut self,
        kind: ItemKind,
        path: &ItemPath,
        name: Option<&str>,
    ) -> Result<(), WorkspaceError> {
        let Some(name) = name.map(str::to_owned) else {
            return Ok(());
        };
        if kind == ItemKind::Folder {
            let folder = Folder {
                name,
                ..self.folder(path)?
            };
            self.save_folder(path, &folder)
        } else {
            let request = Request {
                name,
                ..self.request(path)?
            };
            self.save_request(path, &request)
        }
    }

    /// Takes an item whose files are gone out of the tree.
    fn vacate(&mut self, item: &Item, home: &ItemPath) -> Result<(), WorkspaceError> {
        if item.is_folder() {
            let directories = self.directories(&item.path.location())?;
            self.changes.vacated.extend(directories);
            self.listings
                .retain(|folder, _| !folder.starts_with(&item.path));
        }
        // A folder and a request may share a slug, and then one place in the order.
        let shared = match item.kind {
            ItemKind::Folder => self.protocol(&item.path)?.is_some(),
            ItemKind::Request(_) => {
                self.is_folder(&item.path) || self.protocol(&item.path)?.is_some()
            }
        };
        if !shared {
            self.listing(home)?.remove(item.path.slug());
        }
        Ok(())
    }

    /// `directory` and those below it, each before its children.
    fn directories(&self, directory: &str) -> Result<Vec<String>, WorkspaceError> {
        let mut all = vec![directory.to_owned()];
        for entry in self.entries(directory)?.iter().filter(|entry| entry.is_dir) {
            all.extend(self.directories(&format!("{directory}/{}", entry.name))?);
        }
        Ok(all)
    }

    pub(super) fn files_below(&self, directory: &str) -> Result<Vec<String>, WorkspaceError> {
        if directory.split('/').count() > MAX_DEPTH + 1 {
            return Err(WorkspaceError::invalid(directory, TOO_DEEP));
        }
        let mut all = Vec::new();
        for entry in self.entries(directory)? {
            let path = format!("{directory}/{}", entry.name);
            if entry.is_dir {
                all.extend(self.files_below(&path)?)
            } else {
                all.push(path)
            }
        }
        Ok(all)
    }
}
