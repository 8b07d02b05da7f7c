//! The folder that holds a spec's files, and that its `$ref`s cannot leave.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{MAX_FILE_BYTES, SpecError};
use crate::workspace::{WorkspaceError, WorkspaceReader, read_text};

/// Where a workspace keeps its specs.
pub(super) const SPECS: &str = "specs/";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// How deep below `specs/` a listing looks.
const MAX_DEPTH: usize = 16;

/// Tells whether a file has changed: its length and the time of its last change.
pub(super) type Stamp = Option<(u64, SystemTime)>;

#[derive(Debug, Clone)]
pub(super) struct Folder {
    root: PathBuf,
    /// What stands before a file's name when it is shown.
    pub prefix: String,
}

impl Folder {
    pub fn of_workspace(workspace: &WorkspaceReader) -> Result<Self, SpecError> {
        Ok(Self {
            root: workspace.confine(SPECS.trim_end_matches('/'))?,
            prefix: SPECS.to_owned(),
        })
    }

    /// The folder for a file that the user names, and the file's name in it: the `specs/` of the
    /// workspace that holds the file, or else the file's own directory.
    pub fn of_file(path: &Path) -> (Self, String) {
        let is_specs =
            |dir: &&Path| dir.ends_with(SPECS) && dir.with_file_name("workspace.toml").is_file();
        let root = path
            .ancestors()
            .skip(1)
            .find(is_specs)
            .or(path.parent())
            .unwrap_or(Path::new(""));
        let name = path
            .strip_prefix(root)
            .unwrap_or(path)
            .iter()
            .map(|part| part.to_string_lossy())
            .collect::<Vec<_>>()
            .join("/");
        let prefix = root.join("").display().to_string();
        (
            Self {
                root: Path::new(".").join(root),
                prefix,
            },
            name,
        )
    }

    pub fn is_specs_of(&self, workspace: &WorkspaceReader) -> bool {
        self.root
            .canonicalize()
            .is_ok_and(|root| Self::of_workspace(workspace).is_ok_and(|specs| specs.root == root))
    }

    pub fn stamp(&self, name: &str) -> Stamp {
        let metadata = fs::metadata(self.root.join(name)).ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    }

    /// Reads a file that lies inside, even when links are followed.
    pub fn read(&self, name: &str) -> Result<String, SpecError> {
        let shown = format!("{}{name}", self.prefix);
        let real = |path: &Path| {
            path.canonicalize()
                .map_err(|error| WorkspaceError::io(&shown, error))
        };
        if !real(&self.root.join(name))?.starts_with(real(&self.root)?) {
            return Err(WorkspaceError::BadPath {
                path: shown,
                problem: "it is a link that leads out of the spec's folder",
            }
            .into());
        }
        self.read_named(name)
    }

    /// Reads the file that the user named, wherever it really lies.
    pub fn read_named(&self, name: &str) -> Result<String, SpecError> {
        let path = self.root.join(name);
        if self
            .stamp(name)
            .is_some_and(|(length, _)| length > MAX_FILE_BYTES)
        {
            let problem = format!(
                "larger than {} MB; split it into files that `$ref` joins",
                MAX_FILE_BYTES >> 20
            );
            return Err(SpecError::Unsupported {
                file: format!("{}{name}", self.prefix),
                problem,
            });
        }
        Ok(read_text(path.strip_prefix(".").unwrap_or(&path))?)
    }

    /// The YAML and JSON files inside, sorted.
    pub fn list(&self) -> Vec<String> {
        let (mut names, mut waiting) = (Vec::new(), vec![String::new()]);
        while let Some(dir) = waiting.pop() {
            for entry in fs::read_dir(self.root.join(&dir))
                .into_iter()
                .flatten()
                .flatten()
            {
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.starts_with('.') {
                    continue;
                }
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    waiting.extend(
                        (dir.matches('/').count() < MAX_DEPTH).then(|| format!("{dir}{name}/")),
                    );
                } else if stem(&name).is_some() {
                    names.push(format!("{dir}{name}"));
                }
            }
        }
        names.sort();
        names
    }

    /// The file that `wanted` names: with or without `specs/` and its extension, in any letter case.
    pub fn locate(&self, wanted: &str) -> Result<String, SpecError> {
        let bare = bare_name(wanted);
        let names = self.list();
        if names.iter().any(|name| name == bare) {
            return Ok(bare.to_owned());
        }
        let shown = |name: &String| format!("{}{name}", self.prefix);
        let slug = crate::workspace::slugify(bare);
        let alike = |name: &&String| {
            name.eq_ignore_ascii_case(bare)
                || stem(name).is_some_and(|stem| stem.eq_ignore_ascii_case(bare) || stem == slug)
        };
        match names.iter().filter(alike).collect::<Vec<_>>()[..] {
            [one] => Ok(one.clone()),
            [] => {
                let near = crate::workspace::near_matches(bare, &names);
                let near = if near.is_empty() { &names } else { &near }
                    .iter()
                    .take(10)
                    .map(shown)
                    .collect();
                Err(WorkspaceError::NotFound {
                    what: "spec",
                    name: wanted.to_owned(),
                    near,
                }
                .into())
            }
            ref several => Err(WorkspaceError::Ambiguous {
                what: "spec",
                name: wanted.to_owned(),
                matches: several.iter().copied().map(shown).collect(),
            }
            .into()),
        }
    }
}

/// A name without a leading `specs/`.
pub(super) fn bare_name(name: &str) -> &str {
    let name = name.trim().trim_start_matches("./");
    name.strip_prefix(SPECS).unwrap_or(name)
}

/// A name without its extension, if that is one of a spec.
pub(super) fn stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    EXTENSIONS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(extension))
        .then_some(stem)
}
