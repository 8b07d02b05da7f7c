//! Private directories of versioned JSON files.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::workspace::{WorkspaceError, lock_directory, write_atomic};

const VERSION: i64 = 1;

/// A directory of local state that only the user can read.
///
/// Its files are JSON: `{"version": 1, "data": …}`. File names come from the program, never from
/// a model or a workspace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateDir(PathBuf);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: i64,
    data: T,
}

#[derive(Deserialize)]
struct Version {
    version: i64,
}

impl StateDir {
    pub(super) fn new(path: PathBuf) -> Self {
        Self(path)
    }

    /// Where it is. It may not exist yet.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A directory inside this one.
    pub fn child(&self, name: &str) -> Self {
        Self(self.0.join(name))
    }

    /// Makes the directory if need be, and returns where it is.
    pub fn create(&self) -> Result<&Path, WorkspaceError> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(&self.0);
        made.map_err(|error| WorkspaceError::io(&self.0, error))?;
        Ok(&self.0)
    }

    /// The content of the file `name`, if it exists.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, WorkspaceError> {
        let file = self.0.join(name);
        let bytes = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| WorkspaceError::io(&file, error))?,
        };
        let damaged = |error: serde_json::Error| {
            WorkspaceError::invalid(&file, format!("damaged ({error}); repair or delete it"))
        };
        let Version { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if version > VERSION {
            return Err(WorkspaceError::Newer { file, version });
        }
        let stored: Versioned<T> = serde_json::from_slice(&bytes).map_err(damaged)?;
        Ok(Some(stored.data))
    }

    /// The content of the file `name`, or the default if it does not exist.
    pub fn read<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, WorkspaceError> {
        self.get(name).map(Option::unwrap_or_default)
    }

    /// Replaces the file `name` atomically.
    pub fn write<T: Serialize>(&self, name: &str, data: &T) -> Result<(), WorkspaceError> {
        let file = self.create()?.join(name);
        let json = serde_json::to_vec_pretty(&Versioned {
            version: VERSION,
            data,
        });
        let json = json.map_err(|error| WorkspaceError::invalid(&file, error.to_string()))?;
        write_atomic(&file, json)?;
        #[cfg(unix)]
        fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o600))
            .map_err(|error| WorkspaceError::io(&file, error))?;
        Ok(())
    }

    /// Makes others that lock this directory wait, in any process, until the result is dropped.
    pub fn lock(&self) -> Result<fs::File, WorkspaceError> {
        lock_directory(self.create()?)
    }

    /// Reads, changes and writes the file `name`, while updates in other processes wait.
    pub fn update<T: Serialize + DeserializeOwned + Default, R>(
        &self,
        name: &str,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R, WorkspaceError> {
        let _lock = self.lock()?;
        let mut data = self.read(name)?;
        let result = change(&mut data);
        self.write(name, &data)?;
        Ok(result)
    }
}
