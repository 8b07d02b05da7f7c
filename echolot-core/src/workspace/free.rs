//! Files of any kind that an agent or a flow names: exports, notes, reports.

use std::path::PathBuf;

use super::layout::{MANIFEST, OWNED_NAMES};
use super::{Draft, WorkspaceError, WorkspaceReader};

/// Why a normalized path names no free file.
enum Reserved {
    Hidden,
    Owned,
}

impl Reserved {
    fn of(relative: &str) -> Option<Self> {
        // Many file systems ignore case, and some fold `ſ` and the like to plain letters too.
        let folded = relative.to_uppercase().to_lowercase();
        let top = folded.split('/').next().unwrap_or_default();
        if folded.split('/').any(|part| part.starts_with('.')) {
            Some(Self::Hidden)
        } else {
            let is_owned =
                OWNED_NAMES.contains(&top) || folded.split('/').any(|part| part == MANIFEST);
            is_owned.then_some(Self::Owned)
        }
    }
}

impl Draft {
    /// Like [`write`](Self::write), but never to a hidden path or one that the format owns.
    /// Returns the path as changes name it.
    pub fn write_free(
        &mut self,
        path: &str,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<String, WorkspaceError> {
        let relative = self.workspace().relative(path)?;
        let problem = match Reserved::of(&relative) {
            Some(Reserved::Hidden) => "hidden files are not written",
            Some(Reserved::Owned) => {
                "it belongs to the workspace's own files; choose a place such as exports/"
            }
            None => return self.write(&relative, bytes).map(|()| relative),
        };
        Err(WorkspaceError::bad_path(path, problem))
    }
}

impl WorkspaceReader {
    /// Where `path` really is, if an agent may read it as a plain file or directory: it is not
    /// hidden, not owned by the format, not a certificate or its key, and no link to one of those.
    pub fn free_path(&self, path: &str) -> Result<PathBuf, WorkspaceError> {
        let real = self.confine(path)?;
        let real = real.canonicalize().unwrap_or(real);
        let problem =
            match Reserved::of(&self.relative(path)?).or(Reserved::of(&self.relative(&real)?)) {
                Some(Reserved::Hidden) => "hidden files are not read",
                Some(Reserved::Owned) => {
                    "it belongs to the workspace's own files, each kind of which has its own tool"
                }
                None if self.certificate_files(&*self.manifest()?).contains(&real) => {
                    "certificates and their keys are not read"
                }
                None => return Ok(real),
            };
        Err(WorkspaceError::bad_path(path, problem))
    }

    /// Where the files inside the workspace really are that its certificate rules name.
    pub(crate) fn certificate_files(&self, manifest: &super::Manifest) -> Vec<PathBuf> {
        let rules = manifest.certificates.iter();
        let paths = rules.flat_map(|rule| {
            [&rule.certificate, &rule.key]
                .into_iter()
                .chain(&rule.trust)
        });
        let inside = paths.filter_map(|path| self.confine(path).ok());
        inside
            .map(|path| path.canonicalize().unwrap_or(path))
            .collect()
    }
}
