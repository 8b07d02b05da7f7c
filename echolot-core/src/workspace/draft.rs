//! Edits that are collected before anything is written.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    ChangeSet, Environment, FileChange, Folder, ItemPath, Manifest, McpServer, Protocol, Request,
    Scripts, WorkspaceError, WorkspaceReader, decode_text,
    disk::{self, Disk, FileReader},
    layout::{self, ENVIRONMENTS, MANIFEST, MCP_SERVERS, SCRIPT_SUFFIXES, slug_file},
    listing::Listing,
    merge_toml,
    request_file::{RequestFile, load_request},
    text::MAX_FILE_BYTES,
    unique_slug,
};

/// Edits on top of a workspace's files. Nothing is written until its [`ChangeSet`] is applied.
///
/// Read what you are going to change through the draft. It sees its own edits, and remembers each
/// file as it first found it, so that someone else's edit in between is never overwritten.
#[derive(Debug)]
pub struct Draft {
    pub(super) workspace: WorkspaceReader,
    /// Each file that was looked at, as it was found.
    found: HashMap<String, Option<Vec<u8>>>,
    pub(super) edited: BTreeMap<String, Option<Vec<u8>>>,
    pub(super) listings: BTreeMap<ItemPath, Listing>,
    /// All but the files.
    pub(super) changes: ChangeSet,
}

impl WorkspaceReader {
    /// Starts a change.
    pub fn draft(&self) -> Draft {
        Draft {
            workspace: self.clone(),
            found: HashMap::new(),
            edited: BTreeMap::new(),
            listings: BTreeMap::new(),
            changes: ChangeSet::default(),
        }
    }

    /// A draft through which the workspace reads as `changes` would leave it.
    pub(crate) fn draft_after(&self, changes: &ChangeSet) -> Draft {
        let files = changes.files.iter();
        Draft {
            edited: files
                .map(|it| (it.path.clone(), it.after.clone()))
                .collect(),
            ..self.draft()
        }
    }
}

impl FileReader for Draft {
    fn bytes(&mut self, path: &str) -> Result<Option<Vec<u8>>, WorkspaceError> {
        if let Some(bytes) = self.edited.get(path).or_else(|| self.found.get(path)) {
            return Ok(bytes.clone());
        }
        let bytes = Disk::new(self.workspace.root()).bytes(path)?;
        self.found.insert(path.to_owned(), bytes.clone());
        Ok(bytes)
    }
}

impl Draft {
    /// The workspace that is being changed, without this draft's edits.
    pub fn workspace(&self) -> &WorkspaceReader {
        &self.workspace
    }

    /// The edits as a value. Files that end up as they were are left out.
    pub fn finish(mut self, summary: impl Into<String>) -> Result<ChangeSet, WorkspaceError> {
        self.save_orders()?;
        let files = self.edited.into_iter().map(|(path, after)| FileChange {
            before: self.found.remove(&path).flatten(),
            path,
            after,
        });
        Ok(ChangeSet {
            summary: summary.into(),
            files: files.filter(|file| file.before != file.after).collect(),
            ..self.changes
        })
    }

    /// The content of any file in the workspace, if it exists.
    pub fn read(&mut self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>, WorkspaceError> {
        self.bytes(&self.workspace.relative(path)?)
    }

    /// The text of any file in the workspace, if it exists.
    pub fn read_text(&mut self, path: impl AsRef<Path>) -> Result<Option<String>, WorkspaceError> {
        self.text(&self.workspace.relative(path)?)
    }

    /// Creates or replaces a file of up to 256 MiB that is not hidden.
    pub fn write(
        &mut self,
        path: impl AsRef<Path>,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<(), WorkspaceError> {
        self.put(&self.workspace.relative(path)?, Some(bytes.into()))
    }

    /// Creates or replaces a text file. One that holds this text already keeps its bytes.
    pub fn write_text(&mut self, path: impl AsRef<Path>, text: &str) -> Result<(), WorkspaceError> {
        const BOM: &[u8] = "\u{feff}".as_bytes();
        let path = self.workspace.relative(path)?;
        let old = self.bytes(&path)?;
        let old = old.as_deref();
        if old.is_some_and(|old| decode_text(&path, old).is_ok_and(|old| old == text)) {
            return Ok(());
        }
        let marked =
            old.is_some_and(|old| old.starts_with(BOM)) || text.as_bytes().starts_with(BOM);
        self.put(
            &path,
            Some([if marked { BOM } else { b"" }, text.as_bytes()].concat()),
        )
    }

    /// Removes a file of our own, which has no place in the trash.
    pub(crate) fn remove(&mut self, path: &str) -> Result<(), WorkspaceError> {
        self.put(path, None)
    }

    /// Saves a model as TOML, as [`merge_toml`] does.
    pub(crate) fn save_toml<T: Serialize + DeserializeOwned>(
        &mut self,
        path: impl AsRef<Path>,
        model: &T,
    ) -> Result<(), WorkspaceError> {
        let path = self.workspace.relative(path)?;
        let text = merge_toml(&path, self.text(&path)?.as_deref(), model)?;
        self.write_text(path, &text)
    }

    /// A slug from `name` for which `<directory>/<slug><suffix>` does not exist.
    pub(crate) fn free_slug(&mut self, directory: &str, name: &str, suffix: &str) -> String {
        let root = self.workspace.root();
        unique_slug(name, |slug| {
            let file = format!("{directory}/{slug}{suffix}");
            self.edited.contains_key(&file) || root.join(file).symlink_metadata().is_ok()
        })
    }

    pub(super) fn put(&mut self, path: &str, bytes: Option<Vec<u8>>) -> Result<(), WorkspaceError> {
        disk::writable(self.workspace.root(), path)?;
        if bytes
            .as_ref()
            .is_some_and(|b| b.len() as u64 > MAX_FILE_BYTES)
        {
            return Err(WorkspaceError::invalid(
                path,
                "would exceed the limit of 256 MiB",
            ));
        }
        self.bytes(path)?;
        self.edited.insert(path.to_owned(), bytes);
        Ok(())
    }

    /// The content of `workspace.toml`.
    pub fn manifest(&mut self) -> Result<Manifest, WorkspaceError> {
        let manifest = layout::load(self, MANIFEST)?;
        manifest.ok_or_else(|| WorkspaceError::NoWorkspace(self.workspace.root().to_owned()))
    }

    /// Saves `workspace.toml`.
    pub fn save_manifest(&mut self, manifest: &Manifest) -> Result<(), WorkspaceError> {
        self.save_toml(MANIFEST, manifest)
    }

    /// The environment with this slug or display name.
    pub fn environment(&mut self, slug_or_name: &str) -> Result<Environment, WorkspaceError> {
        let slug = match slug_file(ENVIRONMENTS, slug_or_name) {
            Ok(file) if self.edited.contains_key(&file) => slug_or_name.to_owned(),
            _ => self.workspace.environment(slug_or_name)?.slug.clone(),
        };
        let found = layout::load_environment(self, &slug)?;
        found.ok_or_else(|| WorkspaceError::not_found("environment", slug_or_name, [""; 0]))
    }

    /// Saves an environment and returns its slug. One whose slug is empty is new, and gets a free
    /// slug from its name.
    pub fn save_environment(
        &mut self,
        environment: &Environment,
    ) -> Result<String, WorkspaceError> {
        self.save_named(
            ENVIRONMENTS,
            &environment.slug,
            &environment.name,
            environment,
        )
    }

    /// Adds an environment whose name no other has, and returns its slug.
    pub fn create_environment(
        &mut self,
        environment: &Environment,
    ) -> Result<String, WorkspaceError> {
        let name = check_name(&environment.name)?;
        match self.environment(name) {
            Err(WorkspaceError::NotFound { .. }) => {
                self.save_named(ENVIRONMENTS, "", name, environment)
            }
            Err(error) => Err(error),
            Ok(_) => Err(WorkspaceError::Exists {
                what: "the environment",
                name: name.to_owned(),
            }),
        }
    }

    /// Moves the environment with this slug or display name to the trash, and returns its file.
    pub fn trash_environment(&mut self, slug_or_name: &str) -> Result<String, WorkspaceError> {
        let file = slug_file(ENVIRONMENTS, &self.environment(slug_or_name)?.slug)?;
        self.trash_file(&file).map(|()| file)
    }

    /// The MCP server with this slug, unless it is missing or broken.
    pub(crate) fn mcp_server(&mut self, slug: &str) -> Option<McpServer> {
        layout::load_mcp_server(self, slug).ok()?
    }

    /// Saves an MCP server as [`Self::save_environment`] saves an environment.
    pub fn save_mcp_server(&mut self, server: &McpServer) -> Result<String, WorkspaceError> {
        self.save_named(MCP_SERVERS, &server.slug, &server.name, server)
    }

    pub(crate) fn save_named<T: Serialize + DeserializeOwned>(
        &mut self,
        directory: &str,
        slug: &str,
        name: &str,
        model: &T,
    ) -> Result<String, WorkspaceError> {
        let slug = match slug {
            "" => self.free_slug(directory, check_name(name)?, ".toml"),
            slug => slug.to_owned(),
        };
        self.save_toml(slug_file(directory, &slug)?, model)?;
        Ok(slug)
    }

    /// The folder at `path`.
    pub fn folder(&mut self, path: &ItemPath) -> Result<Folder, WorkspaceError> {
        self.require_folder(path)?;
        self.save_order(path)?;
        layout::load_folder(self, path)
    }

    /// Saves the folder at `path` and its scripts, making it and those above it if need be.
    pub fn save_folder(&mut self, path: &ItemPath, folder: &Folder) -> Result<(), WorkspaceError> {
        self.ensure_folder(path)?;
        if layout::load_folder(self, path)? == *folder {
            return Ok(());
        }
        self.save_toml(path.folder_file(), folder)?;
        self.reorder(path, &folder.order)?;
        self.save_scripts(&path.folder_stem(), &folder.scripts)
    }

    /// The request at `path`.
    pub fn request(&mut self, path: &ItemPath) -> Result<Request, WorkspaceError> {
        let found = match self.protocol(path)? {
            Some(protocol) => load_request(self, path, protocol)?,
            None => None,
        };
        found.ok_or_else(|| self.workspace.unknown_item("request", path.as_str()))
    }

    /// The request at `path`, unless it is missing or broken.
    pub(crate) fn request_after(&mut self, path: &ItemPath) -> Option<Request> {
        let protocol = self.protocol(path).ok()??;
        load_request(self, path, protocol).ok()?
    }

    pub(super) fn protocol(&mut self, path: &ItemPath) -> Result<Option<Protocol>, WorkspaceError> {
        let on_disk = self.workspace.protocol(path)?;
        Ok(Protocol::ALL.iter().copied().find(|protocol| {
            let edit = self.edited.get(&path.request_file(*protocol));
            edit.map_or(on_disk == Some(*protocol), Option::is_some)
        }))
    }

    /// Saves the request at `path` with its body and scripts. A new one goes to the end of its
    /// folder, which is made if need be. A changed name does not change the path: see
    /// [`Self::rename`].
    pub fn save_request(
        &mut self,
        path: &ItemPath,
        request: &Request,
    ) -> Result<(), WorkspaceError> {
        let Some(parent) = path.parent() else {
            return Err(WorkspaceError::bad_path("", "a request needs a slug"));
        };
        let old = self.protocol(path)?;
        match old {
            Some(old) if load_request(self, path, old).ok().flatten().as_ref() == Some(request) => {
                return Ok(());
            }
            Some(_) => {}
            None => {
                self.ensure_folder(&parent)?;
                self.listing(&parent)?.add(path.slug(), None);
            }
        }
        self.write_request(path, request, old)?;
        self.save_scripts(&path.location(), &request.scripts)
    }

    /// Writes the TOML file and the text that it points to, over a request of protocol `old`.
    pub(super) fn write_request(
        &mut self,
        path: &ItemPath,
        request: &Request,
        old: Option<Protocol>,
    ) -> Result<(), WorkspaceError> {
        let name = path.request_file(request.kind.protocol());
        let old_name = old.map_or_else(|| name.clone(), |old| path.request_file(old));
        let old_file = layout::load::<RequestFile>(self, &old_name)?;
        let old_text = old_file
            .as_ref()
            .map(|file| file.text_file(path))
            .transpose()?
            .flatten();
        if old_name != name {
            self.transfer(&old_name, &name)?;
            self.put(&old_name, None)?;
        }
        let (file, text) = RequestFile::new(request, path.slug(), old_file);
        let text_file = file.text_file(path)?;
        let own = format!("{}.", path.location());
        if let Some(old) =
            old_text.filter(|old| old.starts_with(&own) && Some(old) != text_file.as_ref())
        {
            self.put(&old, None)?;
        }
        if let (Some(file), Some(text)) = (text_file, text) {
            self.write_text(file, text)?;
        }
        self.save_toml(name, &file)
    }

    /// Copies a file, and notes where the copy came from.
    pub(super) fn transfer(&mut self, from: &str, to: &str) -> Result<(), WorkspaceError> {
        let bytes = self.bytes(from)?;
        let found = self.found.get(from).cloned().flatten();
        let origin = self.changes.origins.get(from).cloned();
        if let Some(origin) = origin.or(found.map(|bytes| (from.to_owned(), bytes))) {
            self.changes.origins.insert(to.to_owned(), origin);
        }
        self.put(to, bytes)
    }

    fn save_scripts(&mut self, stem: &str, scripts: &Scripts) -> Result<(), WorkspaceError> {
        for (suffix, code) in SCRIPT_SUFFIXES.iter().zip([&scripts.pre, &scripts.test]) {
            let file = format!("{stem}{suffix}");
            match code {
                Some(code) => self.write_text(file, code)?,
                None if self.bytes(&file)?.is_some() => self.trash_file(&file)?,
                None => {}
            }
        }
        Ok(())
    }
}

/// A display name without the space around it.
pub(super) fn check_name(name: &str) -> Result<&str, WorkspaceError> {
    match name.trim() {
        "" => Err(WorkspaceError::BadEdit(
            "the name is empty; give one".to_owned(),
        )),
        name => Ok(name),
    }
}
