//! Reading and writing single files.

mod durable;

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

pub(super) use self::durable::Unsynced;
pub use self::durable::write_atomic;
pub(crate) use self::durable::write_each_atomic;
use super::WorkspaceError;

/// The most bytes of one file that are held in memory.
pub(super) const MAX_FILE_BYTES: u64 = 256 << 20;

/// How ZIP archives, and the workbooks of older versions of Excel, start.
const PACKED: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// Reads a text file that a user saved: UTF-8, or UTF-16 with a byte order mark, up to 256 MiB.
/// Line endings stay as they are.
pub fn read_text(path: impl AsRef<Path>) -> Result<String, WorkspaceError> {
    let path = path.as_ref();
    let size = path.metadata().map_or(0, |it| it.len());
    let bytes = read_bytes(path, size).map_err(|error| WorkspaceError::io(path, error))?;
    decode_text(path, &bytes)
}

pub(super) fn read_bytes(path: &Path, expected: u64) -> io::Result<Vec<u8>> {
    if expected <= MAX_FILE_BYTES {
        let mut bytes = Vec::with_capacity(expected as usize + 1);
        let mut file = File::open(path)?.take(MAX_FILE_BYTES + 1);
        if file.read_to_end(&mut bytes)? as u64 <= MAX_FILE_BYTES {
            return Ok(bytes);
        }
    }
    let problem = "larger than the limit of 256 MiB";
    Err(io::Error::new(io::ErrorKind::FileTooLarge, problem))
}

/// The text in `bytes`, as [`read_text`] gives it. `file` is named in the error.
pub fn decode_text(file: impl AsRef<Path>, bytes: &[u8]) -> Result<String, WorkspaceError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if PACKED.iter().any(|magic| bytes.starts_with(magic)) {
        let problem = "this is a workbook (such as .xlsx) or a ZIP archive, not text; save the sheet as CSV UTF-8, or unpack the archive";
        return Err(WorkspaceError::invalid(file, problem));
    }
    if !malformed {
        return Ok(text.into_owned());
    }
    Err(WorkspaceError::Invalid {
        file: file.as_ref().to_owned(),
        line: text.find('\u{fffd}').map(|at| line_at(&text, at)),
        problem: "this is not UTF-8 text; save the file as UTF-8".to_owned(),
    })
}

/// The line at which Git has left the markers of a merge conflict.
pub(crate) fn conflict_marker(text: &str) -> Option<usize> {
    memchr::memchr2(b'<', b'>', text.as_bytes())?;
    let start_of = |marker: &str| {
        let mut places = memchr::memmem::find_iter(text.as_bytes(), marker);
        places.find(|at| *at == 0 || text.as_bytes()[at - 1] == b'\n')
    };
    let at = start_of("<<<<<<< ").or_else(|| start_of(">>>>>>> "))?;
    Some(line_at(text, at))
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    let before = text.as_bytes().get(..offset).unwrap_or(text.as_bytes());
    memchr::memchr_iter(b'\n', before).count() + 1
}

/// Fills a new file that is going to replace `target`.
pub(super) fn fill(file: &mut File, bytes: &[u8], target: &Path) -> io::Result<()> {
    if let Ok(old) = fs::metadata(target) {
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes)
}

/// How long a writer waits for another one.
const MAX_LOCK_WAIT: std::time::Duration = std::time::Duration::from_secs(60);

/// Keeps other writers of `directory` out, in any process, until the result is dropped.
pub(crate) fn lock_directory(directory: &Path) -> Result<File, WorkspaceError> {
    #[cfg(unix)]
    let file = File::open(directory);
    #[cfg(not(unix))]
    let file = File::create(directory.join(".echolot-lock"));
    file.and_then(|file| lock_within(&file, MAX_LOCK_WAIT).map(|()| file))
        .map_err(|error| WorkspaceError::io(directory, error))
}

fn lock_within(file: &File, limit: std::time::Duration) -> std::io::Result<()> {
    let start = std::time::Instant::now();
    while let Err(error) = file.try_lock() {
        if let std::fs::TryLockError::Error(error) = error {
            return Err(error);
        }
        if start.elapsed() >= limit {
            let problem = format!(
                "another program has kept it locked for {} s, so nothing was written; end that program and try again",
                limit.as_secs()
            );
            return Err(std::io::Error::new(std::io::ErrorKind::TimedOut, problem));
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    Ok(())
}

#[cfg(all(test, unix))]
#[test]
fn a_lock_that_stays_taken_is_given_up() -> std::io::Result<()> {
    let folder = tempfile::tempdir()?;
    let (first, second) = (File::open(folder.path())?, File::open(folder.path())?);
    let limit = std::time::Duration::from_millis(10);
    lock_within(&first, limit)?;
    let waited = lock_within(&second, limit).map_err(|error| error.kind());
    assert_eq!(waited, Err(std::io::ErrorKind::TimedOut));
    drop(first);
    lock_within(&second, limit)
}
