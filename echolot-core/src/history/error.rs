use std::path::PathBuf;

use crate::body::BodyError;
use crate::workspace::WorkspaceError;

/// Why the history could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HistoryError {
    /// There is no such entry.
    #[error(
        "the history has no entry h{0}; it may have been deleted, or have made room for newer ones"
    )]
    NotFound(u64),
    /// The text is not the id of an entry.
    #[error("`{0}` is not a history entry; their ids look like h12")]
    BadId(String),
    /// The entry is a send that failed.
    #[error("h{id} got no response: {error}")]
    NoResponse {
        /// The entry.
        id: u64,
        /// Why the send failed.
        error: String,
    },
    /// A newer release wrote the file.
    #[error("{}: written by a newer release of echolot (format {version}); update echolot", file.display())]
    Newer {
        /// The database.
        file: PathBuf,
        /// Its format.
        version: i64,
    },
    /// SQLite failed.
    #[error("{}: {problem}", file.display())]
    Database {
        /// The database.
        file: PathBuf,
        /// What SQLite said.
        problem: String,
    },
    /// Its directory could not be made.
    #[error(transparent)]
    Directory(#[from] WorkspaceError),
    /// A body could not be read, or the text to search for is unusable.
    #[error(transparent)]
    Body(#[from] BodyError),
}
