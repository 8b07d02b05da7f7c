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
    /// Only the start of the entry's body was kept.
    #[error("only the first 1 MB of the body of h{0} was kept; send the request again")]
    Cut(u64),
    /// A newer release wrote the file.
    #[error("{}: written by a newer release of echolot (format {version}); update echolot", file.display())]
    Newer {
        /// The database.
        file: PathBuf,
        /// Its format.
        version: i64,
    },
    /// The database was damaged and has been set aside. The next call works with a new one.
    #[error("the history was damaged and has been started anew; its earlier sends are in {}, where `sqlite3` may still `.recover` some", file.display())]
    Damaged {
        /// Where the old database is now.
        file: PathBuf,
    },
    /// SQLite failed.
    #[error("{}: {problem}", file.display())]
    Database {
        /// The database.
        file: PathBuf,
        /// What SQLite said.
        problem: String,
    },
    /// Its directory could not be made, or a request's name is unknown.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// A body could not be read, or the text to search for is unusable.
    #[error(transparent)]
    Body(#[from] BodyError),
}
