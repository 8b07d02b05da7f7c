//! The workspace's directory: paths that stay inside it, and reads that remember what they saw.

use std::{
    ffi::OsString,
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{
    WorkspaceError,
    text::{decode_text, read_bytes},
};

const OUTSIDE: &str = "it leads outside the workspace";

/// Where models are loaded from: the disk, or a draft on top of it.
pub(super) trait FileReader {
    /// The content of the file at a normalized path, if there is one.
    fn bytes(&mut self, path: &str) -> Result<Option<Vec<u8>>, WorkspaceError>;

    fn text(&mut self, path: &str) -> Result<Option<String>, WorkspaceError> {
        let bytes = self.bytes(path)?;
        bytes.map(|bytes| decode_text(path, &bytes)).transpose()
    }

    /// The text of a script, which most requests do not have.
    fn script(&mut self, path: &str) -> Result<Option<String>, WorkspaceError> {
        self.text(path)
    }
}

/// `path` relative to `root`, with `/` between its parts and without `.` or `..`.
pub(super) fn normalize(root: &Path, path: &Path) -> Result<String, WorkspaceError> {
    let refuse = |problem| WorkspaceError::bad_path(&path.to_string_lossy(), problem);
    let mut parts = Vec::new();
    for component in path.strip_prefix(root).unwrap_or(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(parts.pop().ok_or_else(|| refuse(OUTSIDE))?),
            Component::RootDir | Component::Prefix(_) => return Err(refuse(OUTSIDE)),
            Component::Normal(part) => parts.push(
                part.to_str()
                    .filter(|part| !part.contains(|c: char| c.is_control() || c == '\\'))
                    // Windows would drop these endings, and read a colon as a stream's name.
                    .filter(|part| {
                        !(cfg!(windows) && (part.ends_with(['.', ' ']) || part.contains(':')))
                    })
                    .ok_or_else(|| refuse("it holds characters that no file name should have"))?,
            ),
        }
    }
    Ok(parts.join("/"))
}

/// Where a normalized path really leads. Symbolic links must stay inside `root`.
pub(super) fn resolve(root: &Path, path: &str) -> Result<PathBuf, WorkspaceError> {
    let mut real = root.to_owned();
    for part in path.split_terminator('/') {
        real.push(part);
        if real.is_symlink() {
            real = fs::canonicalize(&real)
                .ok()
                .filter(|target| target.starts_with(root))
                .ok_or_else(|| {
                    WorkspaceError::bad_path(path, "a symbolic link leads outside the workspace")
                })?;
        }
    }
    Ok(real)
}

/// Where a normalized path may be written. What a change names is exactly what it touches, so no
/// link is followed.
pub(super) fn writable(root: &Path, path: &str) -> Result<PathBuf, WorkspaceError> {
    let real = resolve(root, path)?;
    let problem = if path.is_empty() {
        "it names no file"
    } else if path.starts_with('.') || path.split('/').any(|p| p.eq_ignore_ascii_case(".git")) {
        "hidden files are not written"
    } else if real != root.join(path) {
        "nothing is written through a symbolic link; name the file that it points to"
    } else {
        return Ok(real);
    };
    Err(WorkspaceError::bad_path(path, problem))
}

pub(super) fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A name in a directory.
#[derive(Debug, Clone)]
pub(super) struct DirEntry {
    pub name: String,
    /// A real directory, not a link to one, so that walks always end.
    pub is_dir: bool,
    pub is_link: bool,
}

/// What the directory at a normalized path holds; nothing if it is missing.
pub(super) fn entries(root: &Path, path: &str) -> Result<Vec<DirEntry>, WorkspaceError> {
    let failed = |error| WorkspaceError::io(path, error);
    let listing = match fs::read_dir(resolve(root, path)?) {
        Err(error) if is_missing(&error) => return Ok(Vec::new()),
        listing => listing.map_err(failed)?,
    };
    let mut entries = Vec::new();
    for entry in listing {
        let entry = entry.map_err(failed)?;
        let kind = entry.file_type().map_err(failed)?;
        // Its backslashes make a name that is not UTF-8 an error wherever it is used.
        let escaped = |name: OsString| name.as_encoded_bytes().escape_ascii().to_string();
        entries.push(DirEntry {
            name: entry.file_name().into_string().unwrap_or_else(escaped),
            is_dir: kind.is_dir(),
            is_link: kind.is_symlink(),
        });
    }
    Ok(entries)
}

/// Everything below the directory at a normalized path, named relative to the workspace.
pub(super) fn entries_below(root: &Path, path: &str) -> Result<Vec<DirEntry>, WorkspaceError> {
    let (mut all, mut waiting) = (Vec::new(), vec![path.to_owned()]);
    while let Some(directory) = waiting.pop() {
        for mut entry in entries(root, &directory)? {
            entry.name = format!("{directory}/{}", entry.name);
            if entry.is_dir {
                waiting.push(entry.name.clone());
            }
            all.push(entry);
        }
    }
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

/// Adds the symbolic links below `directory` to `links`.
pub(super) fn links_below(directory: &Path, links: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => links.push(entry.path()),
            Ok(kind) if kind.is_dir() => links_below(&entry.path(), links),
            _ => {}
        }
    }
}

/// What tells one state of a file from the next without reading it.
#[derive(Debug, Clone, Copy, PartialEq, Hash)]
pub(super) struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            length: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// File times tick coarsely, so a file that was just written can change again unnoticed.
    fn is_settled(&self) -> bool {
        self.modified.is_some_and(|time| {
            let since_epoch = time
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default();
            let tick = if since_epoch.subsec_nanos() == 0 {
                2000
            } else {
                20
            };
            time.elapsed()
                .is_ok_and(|age| age > Duration::from_millis(tick))
        })
    }
}

/// The files, present or absent, that a model was made from.
#[derive(Debug, Default)]
pub(super) struct Evidence {
    files: Vec<(PathBuf, Option<Stamp>)>,
    absent_scripts: Vec<PathBuf>,
    unsettled: bool,
}

impl Evidence {
    /// The files that were present, unless one could change again unnoticed.
    pub fn settled_files(&self) -> Option<impl Iterator<Item = (&PathBuf, &Stamp)>> {
        let present = self
            .files
            .iter()
            .filter_map(|(path, stamp)| Some((path, stamp.as_ref()?)));
        (!self.unsettled).then_some(present)
    }
}

/// Reads files of the workspace for one model.
pub(super) struct Disk<'a> {
    root: &'a Path,
    /// The last directory that was found to lie inside the workspace.
    confined: String,
    /// Whether a listing has just shown that there are no scripts to look for.
    scriptless: bool,
    pub evidence: Evidence,
}

impl<'a> Disk<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            confined: String::new(),
            scriptless: false,
            evidence: Evidence::default(),
        }
    }

    /// For a request in a directory that was just listed, which spares most system calls.
    pub fn in_listed(root: &'a Path, directory: String, scriptless: bool) -> Self {
        Self {
            confined: directory,
            scriptless,
            ..Self::new(root)
        }
    }

    /// Whether loading again would give the model that `evidence` is of.
    pub fn confirms(&self, evidence: &Evidence) -> bool {
        let stamp = |path| fs::metadata(path).ok().as_ref().map(Stamp::of);
        let (files, scripts) = (&evidence.files, &evidence.absent_scripts);
        !evidence.unsettled
            && files.iter().all(|(path, seen)| stamp(path) == *seen)
            && (self.scriptless || scripts.iter().all(|path| stamp(path).is_none()))
    }
}

impl FileReader for Disk<'_> {
    fn script(&mut self, path: &str) -> Result<Option<String>, WorkspaceError> {
        if !self.scriptless {
            match self.text(path)? {
                None => self.evidence.files.pop(),
                text => return Ok(text),
            };
        }
        self.evidence.absent_scripts.push(self.root.join(path));
        Ok(None)
    }

    fn bytes(&mut self, path: &str) -> Result<Option<Vec<u8>>, WorkspaceError> {
        let failed = |error| WorkspaceError::io(path, error);
        let directory = path.rsplit_once('/').map_or("", |(directory, _)| directory);
        if directory != self.confined {
            resolve(self.root, directory)?;
            directory.clone_into(&mut self.confined);
        }
        let file = self.root.join(path);
        let metadata = match fs::symlink_metadata(&file) {
            Err(error) if is_missing(&error) => {
                self.evidence.files.push((file, None));
                return Ok(None);
            }
            Ok(link) if link.is_symlink() => fs::metadata(resolve(self.root, path)?),
            other => other,
        };
        let metadata = metadata.map_err(failed)?;
        if !metadata.is_file() {
            return Err(WorkspaceError::bad_path(path, "it is not a plain file"));
        }
        let stamp = Stamp::of(&metadata);
        self.evidence.unsettled |= !stamp.is_settled();
        let bytes = read_bytes(&file, metadata.len()).map_err(failed)?;
        self.evidence.files.push((file, Some(stamp)));
        Ok(Some(bytes))
    }
}
