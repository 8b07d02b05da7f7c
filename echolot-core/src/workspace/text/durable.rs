//! Getting many files onto the disk.
//!
//! Waiting for the disk takes milliseconds, whether for one file or for a hundred. So files are
//! written first, and then waited for together, which lets the file system commit them as one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::fill;
use crate::workspace::WorkspaceError;

/// How many files stay open until they are waited for. A process on macOS may start with 256.
const MAX_OPEN: usize = 128;

/// How many threads wait. They use no processor.
const MAX_WAITING: usize = 16;

/// Files that were written, and may not be on the disk yet.
#[derive(Default)]
pub(in crate::workspace) struct Unsynced(Vec<(File, PathBuf)>);

impl Unsynced {
    /// An error about `file` names `shown`.
    pub fn add(&mut self, file: File, shown: impl Into<PathBuf>) -> Result<(), WorkspaceError> {
        self.0.push((file, shown.into()));
        if self.0.len() < MAX_OPEN {
            return Ok(());
        }
        self.sync()
    }

    /// Returns when all of them are on the disk.
    pub fn sync(&mut self) -> Result<(), WorkspaceError> {
        let files = std::mem::take(&mut self.0);
        let sync = |share: &[(File, PathBuf)]| {
            (share.iter()).try_for_each(|(file, shown)| {
                (file.sync_data()).map_err(|error| WorkspaceError::io(shown, error))
            })
        };
        let mut shares = files.chunks(files.len().div_ceil(MAX_WAITING).max(1));
        let own = shares.next().unwrap_or_default();
        std::thread::scope(|scope| {
            let start = |share| {
                let thread = std::thread::Builder::new().spawn_scoped(scope, move || sync(share));
                (share, thread)
            };
            let threads: Vec<_> = shares.map(start).collect();
            sync(own)?;
            threads.into_iter().try_for_each(|(share, thread)| {
                let result = thread.ok().and_then(|thread| thread.join().ok());
                result.unwrap_or_else(|| sync(share))
            })
        })
    }
}

/// Replaces or creates a file, so that it holds the old bytes or the new ones whenever the process
/// dies. Missing directories are made, and an existing file keeps its permissions.
pub fn write_atomic(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<(), WorkspaceError> {
    write_each_atomic(&[(path, bytes)])
}

/// As [`write_atomic`] for each of `files`, but far quicker.
pub(crate) fn write_each_atomic(
    files: &[(impl AsRef<Path>, impl AsRef<[u8]>)],
) -> Result<(), WorkspaceError> {
    for batch in files.chunks(MAX_OPEN) {
        let (mut unsynced, mut staged) = (Unsynced::default(), Vec::new());
        for (path, bytes) in batch {
            let path = path.as_ref();
            let stage = || {
                let directory = path.parent().unwrap_or(Path::new("."));
                fs::create_dir_all(directory)?;
                let mut temporary = tempfile::Builder::new()
                    .prefix(".echolot-")
                    .make_in(directory, |path| File::create_new(path))?;
                fill(temporary.as_file_mut(), bytes.as_ref(), path)?;
                Ok(temporary.into_parts())
            };
            let (file, temporary) = stage().map_err(|error| WorkspaceError::io(path, error))?;
            staged.push((temporary, path));
            unsynced.add(file, path)?;
        }
        unsynced.sync()?;
        for (temporary, path) in staged {
            (temporary.persist(path)).map_err(|error| WorkspaceError::io(path, error.into()))?;
        }
    }
    Ok(())
}
