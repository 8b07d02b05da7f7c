//! An open workspace, which loads what it is asked for.

use std::{
    collections::{HashMap, HashSet},
    fmt, fs,
    hash::Hash,
    ops::Deref,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use super::{
    Environment, Folder, HeldRequests, ItemPath, Manifest, McpServer, Protocol, Request,
    WorkspaceError,
    disk::{self, Disk, Evidence, FileReader},
    layout::{self, ENVIRONMENTS, MANIFEST, MCP_SERVERS, REQUESTS},
    merge_toml,
    request_file::load_request,
    text::lock_directory,
    write_atomic,
};
use crate::hint::Hint;
use crate::lock;

/// A directory with a `workspace.toml`.
///
/// Files are parsed when they are first asked for, and again once they change on disk. Clones are
/// cheap and share what was parsed. To change files, see [`edit`](Self::edit) and
/// [`draft`](WorkspaceReader::draft).
#[derive(Clone, Debug)]
pub struct Workspace(WorkspaceReader);

/// The part of a [`Workspace`] that reads its files and drafts changes, and cannot write. A tool
/// gets this one. A `&Workspace` can be passed wherever it is asked for.
#[derive(Clone)]
pub struct WorkspaceReader(Arc<WorkspaceState>);

impl Deref for Workspace {
    type Target = WorkspaceReader;

    fn deref(&self) -> &WorkspaceReader {
        &self.0
    }
}

#[derive(Default)]
struct WorkspaceState {
    root: PathBuf,
    manifest: Cache<(), Manifest>,
    environments: Cache<String, Environment>,
    mcp_servers: Cache<String, McpServer>,
    folders: Cache<ItemPath, Folder>,
    requests: Cache<ItemPath, Request>,
    held: HeldRequests,
    /// Paths for which a listing saw request files of several kinds.
    clashes: Mutex<HashSet<ItemPath>>,
    id: std::sync::OnceLock<String>,
}

impl fmt::Debug for WorkspaceReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.root.fmt(f)
    }
}

impl Workspace {
    /// Whether `directory` has a `workspace.toml`.
    pub fn is_at(directory: &Path) -> bool {
        directory.join(MANIFEST).is_file()
    }

    /// Opens the workspace in `directory`. Only `workspace.toml` is parsed.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self, WorkspaceError> {
        Self::open_with(directory.as_ref(), HeldRequests::default())
    }

    /// Opens a workspace that also has requests without files, and so is not to be changed.
    pub(crate) fn open_with(directory: &Path, held: HeldRequests) -> Result<Self, WorkspaceError> {
        if !Self::is_at(directory) {
            return Err(WorkspaceError::NoWorkspace(directory.to_owned()));
        }
        let root = fs::canonicalize(directory).map_err(|e| WorkspaceError::io(directory, e))?;
        let workspace = Self(WorkspaceReader(Arc::new(WorkspaceState {
            root,
            held,
            ..WorkspaceState::default()
        })));
        workspace.finish_interrupted()?;
        let id = match workspace.manifest()?.id.as_str() {
            "" => digest(workspace.root().as_os_str().as_encoded_bytes()),
            id => id.to_owned(),
        };
        workspace.0.0.id.get_or_init(|| id);
        Ok(workspace)
    }

    /// Stands in where there is no workspace, to send a request that has no file. It has no
    /// variables, and its paths are relative to the current directory.
    pub fn none() -> Self {
        Self(WorkspaceReader(Arc::default()))
    }

    /// Makes a workspace in `directory`, which may exist and hold other files.
    pub fn init(directory: impl AsRef<Path>, name: &str) -> Result<Self, WorkspaceError> {
        let directory = directory.as_ref();
        let failed = |error| WorkspaceError::io(directory, error);
        fs::create_dir_all(directory.join(REQUESTS)).map_err(failed)?;
        let lock = lock_directory(directory)?;
        if Self::is_at(directory) {
            return Err(WorkspaceError::Exists {
                what: "the workspace",
                name: directory.display().to_string(),
            });
        }
        let attributes = directory.join(".gitattributes");
        if !attributes.exists() {
            let text =
                "# Bodies are sent byte for byte, so line endings must stay.\nrequests/** -text\n";
            write_atomic(attributes, text)?;
        }
        ignore_dotenv(directory)?;
        let manifest = Manifest {
            id: uuid::Uuid::new_v4().to_string().to_uppercase(),
            name: name.to_owned(),
            ..Manifest::default()
        };
        write_atomic(
            directory.join(MANIFEST),
            merge_toml(MANIFEST, None, &manifest)?,
        )?;
        drop(lock);
        Self::open(directory)
    }

    /// Opens the workspace that someone at `place` means: that directory, else the single
    /// `*.echolot` in it, else the nearest one above it. `place` may also be a file.
    pub fn find(place: impl AsRef<Path>) -> Result<Self, WorkspaceError> {
        let place = place.as_ref();
        let missing = || WorkspaceError::NoWorkspace(place.to_owned());
        let start = fs::canonicalize(place).map_err(|_| missing())?;
        if Self::is_at(&start) {
            return Self::open(start);
        }
        let inside = fs::read_dir(&start).into_iter().flatten().flatten();
        let mut inside: Vec<_> = inside
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|e| e == "echolot") && Self::is_at(path))
            .collect();
        inside.sort();
        match inside.as_slice() {
            [] => Self::open(
                start
                    .ancestors()
                    .find(|up| Self::is_at(up))
                    .ok_or_else(missing)?,
            ),
            [only] => Self::open(only),
            several => {
                let names = several.iter().filter_map(|path| path.file_name()?.to_str());
                let names = names.collect::<Vec<_>>().join(", ");
                let problem = format!(
                    "holds several workspaces ({names}); name one{}",
                    Hint::ChooseWorkspace
                );
                Err(WorkspaceError::invalid(place, problem))
            }
        }
    }
}

impl WorkspaceReader {
    /// Whether this is [`Workspace::none`].
    pub fn is_none(&self) -> bool {
        self.root().as_os_str().is_empty()
    }

    /// The directory: absolute, and without symbolic links.
    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// What secrets and local state are keyed by: the `id` that `workspace.toml` had when it was
    /// opened or, without one, a digest of the directory's path.
    pub fn id(&self) -> &str {
        self.0.id.get().map_or("", String::as_str)
    }

    /// The content of `workspace.toml`.
    pub fn manifest(&self) -> Result<Arc<Manifest>, WorkspaceError> {
        if self.is_none() {
            return Ok(Arc::default());
        }
        let load = |disk: &mut Disk<'_>| layout::load(disk, MANIFEST);
        let manifest = self.0.manifest.get(self.disk(), &(), load)?;
        manifest.ok_or_else(|| WorkspaceError::NoWorkspace(self.root().to_owned()))
    }

    /// The slugs of all environments, sorted. No file is parsed.
    pub fn environment_slugs(&self) -> Result<Vec<String>, WorkspaceError> {
        self.slugs(ENVIRONMENTS, ".toml")
    }

    /// All environments, sorted by slug. One that is broken is an error.
    pub fn environments(&self) -> Result<Vec<Arc<Environment>>, WorkspaceError> {
        let slugs = self.environment_slugs()?;
        let load = |slug: &String| self.environment_file(slug).transpose();
        slugs.iter().filter_map(load).collect()
    }

    /// The environment with this slug or, in any letter case, this display name.
    pub fn environment(&self, slug_or_name: &str) -> Result<Arc<Environment>, WorkspaceError> {
        let load = |slug: &str| self.environment_file(slug);
        self.by_slug_or_name("environment", ENVIRONMENTS, slug_or_name, load, |e| &e.name)
    }

    /// The slug of the environment that `workspace.toml` names for those who have chosen none.
    pub fn default_environment(&self) -> Result<Option<String>, WorkspaceError> {
        let Some(name) = &self.manifest()?.default_environment else {
            return Ok(None);
        };
        match self.environment(name) {
            Ok(environment) => Ok(Some(environment.slug.clone())),
            Err(error @ WorkspaceError::NotFound { .. }) => Err(WorkspaceError::invalid(
                MANIFEST,
                format!("`default-environment`: {error}"),
            )),
            Err(error) => Err(error),
        }
    }

    fn environment_file(&self, slug: &str) -> Result<Option<Arc<Environment>>, WorkspaceError> {
        let load = |disk: &mut Disk<'_>| layout::load_environment(disk, slug);
        self.0.environments.get(self.disk(), &slug.to_owned(), load)
    }

    /// The slugs of all MCP servers, sorted. No file is parsed.
    pub fn mcp_server_slugs(&self) -> Result<Vec<String>, WorkspaceError> {
        self.slugs(MCP_SERVERS, ".toml")
    }

    /// The MCP server with this slug or, in any letter case, this display name.
    pub fn mcp_server(&self, slug_or_name: &str) -> Result<Arc<McpServer>, WorkspaceError> {
        let load = |slug: &str| {
            let load = |disk: &mut Disk<'_>| layout::load_mcp_server(disk, slug);
            self.0.mcp_servers.get(self.disk(), &slug.to_owned(), load)
        };
        self.by_slug_or_name("MCP server", MCP_SERVERS, slug_or_name, load, |s| &s.name)
    }

    fn by_slug_or_name<T>(
        &self,
        what: &'static str,
        directory: &str,
        wanted: &str,
        load: impl Fn(&str) -> Result<Option<Arc<T>>, WorkspaceError>,
        name: impl Fn(&T) -> &String,
    ) -> Result<Arc<T>, WorkspaceError> {
        // Where the file system ignores case, only a listing tells a slug's true spelling.
        if wanted == super::slugify(wanted)
            && let Some(found) = load(wanted)?
        {
            return Ok(found);
        }
        let slugs = self.slugs(directory, ".toml")?;
        let slug = pick(what, wanted, &slugs, |slug| {
            Some(name(load(slug).ok()??.as_ref()).clone())
        })?;
        load(slug)?.ok_or_else(|| WorkspaceError::not_found(what, wanted, &slugs))
    }

    /// The folder at `path`, with its scripts. The root always exists.
    pub fn folder(&self, path: &ItemPath) -> Result<Arc<Folder>, WorkspaceError> {
        let load = |disk: &mut Disk<'_>| layout::load_folder(disk, path).map(Some);
        let folder = if self.is_folder(path) {
            self.0.folders.get(self.disk(), path, load)?
        } else {
            None
        };
        folder.ok_or_else(|| self.unknown_item("folder", path.as_str()))
    }

    /// Whether there is a folder at `path`.
    pub fn is_folder(&self, path: &ItemPath) -> bool {
        path.is_root() || self.root().join(path.location()).is_dir()
    }

    /// The request at `path`, with its body and scripts.
    pub fn request(&self, path: &ItemPath) -> Result<Arc<Request>, WorkspaceError> {
        self.request_from(self.disk(), path)
    }

    fn disk(&self) -> Disk<'_> {
        Disk::new(self.root())
    }

    pub(super) fn request_from(
        &self,
        disk: Disk<'_>,
        path: &ItemPath,
    ) -> Result<Arc<Request>, WorkspaceError> {
        Ok(self.request_with_evidence(disk, path)?.0)
    }

    pub(super) fn request_with_evidence(
        &self,
        disk: Disk<'_>,
        path: &ItemPath,
    ) -> Result<Loaded<Request>, WorkspaceError> {
        if let Some(request) = self.held().get(path) {
            return Ok((request.clone(), Arc::default()));
        }
        if lock(&self.0.clashes).contains(path) {
            self.protocol(path)?;
        }
        let load = |disk: &mut Disk<'_>| {
            let mut kinds = Protocol::ALL.iter();
            let found = kinds.find_map(|kind| load_request(disk, path, *kind).transpose());
            found.transpose()
        };
        let request = self.0.requests.get_loaded(disk, path, load)?;
        request.ok_or_else(|| self.unknown_item("request", path.as_str()))
    }

    /// The protocol of the request at `path`, if there is one. No file is parsed.
    pub fn protocol(&self, path: &ItemPath) -> Result<Option<Protocol>, WorkspaceError> {
        if let Some(request) = self.held().get(path) {
            return Ok(Some(request.kind.protocol()));
        }
        let file = |kind: &Protocol| path.request_file(*kind);
        let exists = |kind: &&Protocol| self.root().join(file(kind)).symlink_metadata().is_ok();
        let mut kinds = Protocol::ALL.iter().filter(exists);
        match (kinds.next(), kinds.next()) {
            (Some(first), Some(second)) => {
                let problem = format!("{} has the same slug; rename one of them", file(second));
                Err(WorkspaceError::invalid(file(first), problem))
            }
            (only, _) => Ok(only.copied()),
        }
    }

    pub(super) fn held(&self) -> &HeldRequests {
        &self.0.held
    }

    pub(super) fn note_clash(&self, path: ItemPath) {
        lock(&self.0.clashes).insert(path);
    }

    /// Where `path` really is. It may be relative to the workspace, or absolute, and need not
    /// exist; a path that leads outside, through `..` or a symbolic link, is an error.
    pub fn confine(&self, path: impl AsRef<Path>) -> Result<PathBuf, WorkspaceError> {
        disk::resolve(self.root(), &self.relative(path)?)
    }

    /// `path` as changes name it: relative to the workspace, with `/`, without `.` or `..`.
    pub fn relative(&self, path: impl AsRef<Path>) -> Result<String, WorkspaceError> {
        disk::normalize(self.root(), path.as_ref())
    }

    /// The text of a file inside the workspace, if it exists.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<Option<String>, WorkspaceError> {
        self.disk().text(&self.relative(path)?)
    }

    /// The names, without `suffix` and sorted, of the visible files in `directory` that end with it.
    pub fn slugs(&self, directory: &str, suffix: &str) -> Result<Vec<String>, WorkspaceError> {
        let entries = disk::entries(self.root(), &self.relative(directory)?)?;
        let mut slugs: Vec<_> = entries
            .iter()
            .filter(|entry| !entry.is_dir && !entry.name.starts_with('.'))
            .filter_map(|entry| entry.name.strip_suffix(suffix).map(str::to_owned))
            .collect();
        slugs.sort();
        Ok(slugs)
    }
}

/// Keeps the secrets in `.env` out of Git. What `.gitignore` already says stays.
fn ignore_dotenv(directory: &Path) -> Result<(), WorkspaceError> {
    let file = directory.join(".gitignore");
    let mut bytes = match fs::read(&file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| WorkspaceError::io(&file, error))?,
    };
    let covers = |line: &str| matches!(line.trim(), ".env" | "/.env" | ".env*" | "*.env");
    if String::from_utf8_lossy(&bytes).lines().any(covers) {
        return Ok(());
    }
    if !bytes.is_empty() && !bytes.ends_with(b"\n") {
        bytes.push(b'\n');
    }
    bytes.extend(b"# The values of secrets.\n.env\n");
    write_atomic(file, bytes)
}

/// The one of `slugs` that `wanted` is, or whose slug or display name it is in any letter case.
pub(crate) fn pick<'a>(
    what: &'static str,
    wanted: &str,
    slugs: &'a [String],
    display_name: impl Fn(&str) -> Option<String>,
) -> Result<&'a str, WorkspaceError> {
    /// So many are named even if none comes close.
    const FEW: usize = 8;
    if let Some(slug) = slugs.iter().find(|slug| *slug == wanted) {
        return Ok(slug);
    }
    let lower = wanted.trim().to_lowercase();
    let is_wanted = |name: &str| name.trim().to_lowercase() == lower;
    let matches: Vec<_> = slugs
        .iter()
        .filter(|slug| is_wanted(slug) || display_name(slug).is_some_and(|name| is_wanted(&name)))
        .collect();
    match matches.as_slice() {
        [] => {
            let mut near = super::near_matches(wanted, slugs);
            if near.is_empty() && slugs.len() <= FEW {
                near = slugs.to_vec();
            }
            Err(WorkspaceError::NotFound {
                what,
                name: wanted.to_owned(),
                near,
            })
        }
        [only] => Ok(only),
        _ => Err(WorkspaceError::Ambiguous {
            what,
            name: wanted.to_owned(),
            matches: matches.into_iter().cloned().collect(),
        }),
    }
}

/// 128 bits of SHA-256, in hexadecimal.
pub(crate) fn digest(bytes: &[u8]) -> String {
    use sha2::Digest;
    hex::encode(&sha2::Sha256::digest(bytes)[..16])
}

/// Models, each with the state of the files that it came from.
struct Cache<K, T>(Mutex<HashMap<K, Loaded<T>>>);
type Loaded<T> = (Arc<T>, Arc<Evidence>);

impl<K, T> Default for Cache<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, T> Cache<K, T> {
    fn get(
        &self,
        disk: Disk<'_>,
        key: &K,
        load: impl FnOnce(&mut Disk<'_>) -> Result<Option<T>, WorkspaceError>,
    ) -> Result<Option<Arc<T>>, WorkspaceError> {
        Ok(self.get_loaded(disk, key, load)?.map(|(model, _)| model))
    }

    fn get_loaded(
        &self,
        mut disk: Disk<'_>,
        key: &K,
        load: impl FnOnce(&mut Disk<'_>) -> Result<Option<T>, WorkspaceError>,
    ) -> Result<Option<Loaded<T>>, WorkspaceError> {
        let cached = lock(&self.0).get(key).cloned();
        if cached
            .as_ref()
            .is_some_and(|(_, evidence)| disk.confirms(evidence))
        {
            return Ok(cached);
        }
        let loaded = load(&mut disk)?.map(|model| (Arc::new(model), Arc::new(disk.evidence)));
        Ok(loaded.inspect(|it| _ = lock(&self.0).insert(key.clone(), it.clone())))
    }
}
