//! The files of saved conversations: a line of JSON that heads it, then a line for each entry.
//!
//! Entries are only appended, so a kill costs at most the line that was being written.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use echolot_core::home::StateDir;
use echolot_core::workspace::{WorkspaceError, write_atomic};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::masked::Masked;

const VERSION: i64 = 1;
pub(crate) const DIRECTORY: &str = "conversations";
const SUFFIX: &str = "jsonl";

/// What opens a saved or shared conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Head {
    echolot: i64,
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) created: Timestamp,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) replay: bool,
}

impl Head {
    pub(crate) fn new() -> Self {
        let id = hex::encode(&uuid::Uuid::new_v4().as_bytes()[..5]);
        Self {
            echolot: VERSION,
            id,
            title: String::new(),
            created: Timestamp::now(),
            replay: false,
        }
    }
}

/// Reads JSON that carries our format's version, and refuses a newer one.
pub(crate) fn parse_versioned<T: DeserializeOwned>(
    file: &Path,
    json: &[u8],
) -> Result<T, WorkspaceError> {
    #[derive(Deserialize)]
    struct Version {
        echolot: i64,
    }
    let unreadable = |error| {
        WorkspaceError::invalid(
            file,
            format!("not a conversation that echolot can read: {error}"),
        )
    };
    match serde_json::from_slice(json).map_err(unreadable)? {
        Version { echolot: version } if version > VERSION => Err(WorkspaceError::Newer {
            file: file.into(),
            version,
        }),
        _ => serde_json::from_slice(json).map_err(unreadable),
    }
}

pub(crate) fn files_in(directory: &StateDir) -> Result<Vec<PathBuf>, WorkspaceError> {
    if !directory.path().exists() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(directory.path())
        .map_err(|error| WorkspaceError::io(directory.path(), error))?;
    let paths = entries.flatten().map(|entry| entry.path());
    Ok(paths
        .filter(|path| path.extension().is_some_and(|suffix| suffix == SUFFIX))
        .collect())
}

pub(crate) fn read_head(file: &Path) -> Result<Head, WorkspaceError> {
    let mut line = Vec::new();
    let read = File::open(file).and_then(|file| BufReader::new(file).read_until(b'\n', &mut line));
    read.map_err(|error| WorkspaceError::io(file, error))?;
    parse_versioned(file, &line)
}

/// Where one conversation is saved.
#[derive(Debug, Clone)]
pub(crate) struct RecordFile {
    directory: StateDir,
    /// The file and its length, as we last saw it.
    seen: Option<(PathBuf, u64)>,
    /// How many events it held then.
    events: usize,
    /// Whether the file holds the whole record, so that it can be added to.
    is_current: bool,
}

impl RecordFile {
    pub(crate) fn new(directory: StateDir) -> Self {
        Self {
            directory,
            seen: None,
            events: 0,
            is_current: false,
        }
    }

    /// Reads a conversation. Its file is written anew when it is first added to.
    pub(crate) fn open(
        directory: Option<StateDir>,
        path: &Path,
    ) -> Result<(Head, Vec<Entry>, Option<Self>), WorkspaceError> {
        let bytes = fs::read(path).map_err(|error| WorkspaceError::io(path, error))?;
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let head = parse_versioned(path, lines.next().unwrap_or_default())?;
        let whole_lines = lines.filter(|line| line.ends_with(b"\n")).zip(2..);
        let entries = whole_lines.map(|(line, number): (_, usize)| {
            serde_json::from_slice(line).map_err(|_| {
                WorkspaceError::invalid(
                    path,
                    format!("line {number} is damaged; delete it and those after it"),
                )
            })
        });
        let seen = Some((path.to_owned(), bytes.len() as u64));
        let file = directory.map(Self::new).map(|file| Self {
            seen,
            events: count_events(&bytes),
            ..file
        });
        Ok((head, entries.collect::<Result<_, _>>()?, file))
    }

    /// Adds lines, or gives `false` if the file has to be [replaced](Self::replace) instead.
    pub(crate) fn append<'a>(
        &mut self,
        entries: impl Iterator<Item = &'a Masked<Entry>>,
    ) -> Result<bool, WorkspaceError> {
        let Some((path, length)) = self.seen.as_mut().filter(|_| self.is_current) else {
            return Ok(false);
        };
        let mut lines = Vec::new();
        entries.for_each(|entry| push_line(&mut lines, &**entry));
        let _lock = (!lines.is_empty())
            .then(|| self.directory.lock())
            .transpose()?;
        let append = || {
            let mut file = OpenOptions::new().append(true).open(&*path)?;
            let is_ours = file.metadata()?.len() == *length;
            is_ours
                .then(|| file.write_all(&lines))
                .transpose()
                .map(|_| is_ours)
        };
        let appended = if lines.is_empty() { Ok(true) } else { append() };
        match appended {
            Ok(true) => {
                *length += lines.len() as u64;
                self.events += count_events(&lines);
            }
            Ok(false) => return Ok(false),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(WorkspaceError::io(path, error)),
        }
        Ok(true)
    }

    /// Writes the whole record. If another process went on with the same conversation, that one
    /// keeps the file, and this one gets a new id.
    pub(crate) fn replace(
        &mut self,
        head: &mut Head,
        entries: Masked<Vec<Entry>>,
    ) -> Result<(), WorkspaceError> {
        let _lock = self.directory.lock()?;
        // A file from which a secret was cleaned has another length, and the same events.
        let events = self.events;
        let was_changed = |(path, length): &(PathBuf, u64)| {
            fs::metadata(path).is_ok_and(|file| file.len() != *length)
                && !fs::read(path).is_ok_and(|lines| count_events(&lines) == events)
        };
        if self.seen.take_if(|seen| was_changed(seen)).is_some() {
            head.id = Head::new().id;
        }
        let path = match self.seen.take() {
            Some((path, _)) => path,
            None => self
                .directory
                .create()?
                .join(&head.id)
                .with_extension(SUFFIX),
        };
        let mut lines = Vec::new();
        push_line(&mut lines, head);
        entries
            .iter()
            .for_each(|entry| push_line(&mut lines, entry));
        if path.exists() {
            write_atomic(&path, &lines)?
        } else {
            create_private(&path, &lines).map_err(|error| WorkspaceError::io(&path, error))?
        }
        self.events = count_events(&lines);
        (self.seen, self.is_current) = (Some((path, lines.len() as u64)), true);
        Ok(())
    }
}

/// Makes a file appear with all its content. It replaces nothing, so it does not wait for the disk.
fn create_private(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let staged = path.with_file_name(".new");
    options.write(true).create(true).truncate(true);
    options.open(&staged)?.write_all(content)?;
    fs::rename(staged, path)
}

/// How many of these lines are events. That number grows only when a conversation goes on.
fn count_events(lines: &[u8]) -> usize {
    let lines = lines.split(|byte| *byte == b'\n');
    lines.filter(|line| line.starts_with(b"{\"event\"")).count()
}

pub(crate) fn push_line(lines: &mut Vec<u8>, value: &impl Serialize) {
    // Neither plain data nor a vector can make this fail.
    let _ = serde_json::to_writer(&mut *lines, value);
    lines.push(b'\n');
}
