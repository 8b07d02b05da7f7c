//! Where a body's bytes live.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use encoding_rs::Encoding;

use super::BodyError;

/// A body up to this size stays in memory, and a spool file is written in pieces of this size.
const MAX_BYTES_IN_MEMORY: usize = 1 << 20;

/// The bytes of a request or response. Cloning is cheap and shares them.
#[derive(Clone, Default)]
pub struct Body {
    pub(super) shared: Arc<BodyData>,
}

#[derive(Default)]
pub(super) struct BodyData {
    store: Store,
    pub(super) charset: Option<&'static Encoding>,
    pub(super) transcoded: OnceLock<Body>,
}

#[derive(Clone)]
enum Store {
    Memory(Bytes),
    Spool { file: Arc<File>, len: u64 },
}

impl Default for Store {
    fn default() -> Self {
        Self::Memory(Bytes::new())
    }
}

impl Body {
    /// The most that [`bytes`](Self::bytes) and [`text`](Self::text) bring into memory.
    pub const MAX_LOADED_BYTES: u64 = 50 << 20;

    fn new(store: Store, charset: Option<&'static Encoding>) -> Self {
        Self {
            shared: Arc::new(BodyData {
                store,
                charset,
                transcoded: OnceLock::new(),
            }),
        }
    }

    /// Copies all that `reader` gives into a new body.
    pub fn from_reader(mut reader: impl Read) -> io::Result<Self> {
        let mut writer = BodyWriter::new();
        io::copy(&mut reader, &mut writer)?;
        writer.finish()
    }

    pub(super) fn with_encoding(&self, charset: &'static Encoding) -> Self {
        Self::new(self.shared.store.clone(), Some(charset))
    }

    /// Whether both are clones of one body.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    /// The length in bytes.
    pub fn len(&self) -> u64 {
        match &self.shared.store {
            Store::Memory(bytes) => bytes.len() as u64,
            Store::Spool { len, .. } => *len,
        }
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes, if they are held in memory.
    pub fn in_memory(&self) -> Option<&[u8]> {
        match &self.shared.store {
            Store::Memory(bytes) => Some(bytes),
            Store::Spool { .. } => None,
        }
    }

    /// Reads the bytes from the start. Readers are independent of each other.
    pub fn reader(&self) -> BodyReader {
        self.range_reader(0..self.len())
    }

    pub(crate) fn range_reader(&self, range: Range<u64>) -> BodyReader {
        BodyReader {
            body: self.clone(),
            rest: range.start..range.end.min(self.len()),
        }
    }

    /// All bytes, up to [`MAX_LOADED_BYTES`](Self::MAX_LOADED_BYTES).
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>, BodyError> {
        if self.len() > Self::MAX_LOADED_BYTES {
            return Err(BodyError::TooLarge {
                what: "the body",
                limit: Self::MAX_LOADED_BYTES,
            });
        }
        Ok(self.range(0..self.len())?)
    }

    /// The bytes in `range`, as far as the body reaches.
    pub fn range(&self, range: Range<u64>) -> io::Result<Cow<'_, [u8]>> {
        let end = range.end.min(self.len());
        let start = range.start.min(end);
        if let Some(bytes) = self.in_memory() {
            return Ok(Cow::Borrowed(&bytes[start as usize..end as usize]));
        }
        let mut bytes = vec![0; usize::try_from(end - start).map_err(io::Error::other)?];
        self.read_exact_at(&mut bytes, start)?;
        Ok(Cow::Owned(bytes))
    }

    /// Fills `buffer` from `offset`. The caller stays within the body.
    pub(super) fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match &self.shared.store {
            Store::Memory(bytes) => (&bytes[offset as usize..]).read_exact(buffer),
            Store::Spool { file, .. } => read_file_at(file, buffer, offset),
        }
    }
}

#[cfg(unix)]
fn read_file_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_file_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        let at = offset + done as u64;
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], at)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}

/// Shows the size only: a body may hold secrets.
impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Body({} bytes)", self.len())
    }
}

impl From<Bytes> for Body {
    fn from(bytes: Bytes) -> Self {
        Self::new(Store::Memory(bytes), None)
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}

impl From<String> for Body {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<&str> for Body {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Reads a [`Body`]. Reads of a spooled body are system calls, so use a large buffer.
#[derive(Debug)]
pub struct BodyReader {
    body: Body,
    rest: Range<u64>,
}

impl Read for BodyReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.rest.end.saturating_sub(self.rest.start);
        let count = left.min(buffer.len() as u64) as usize;
        if count > 0 {
            self.body
                .read_exact_at(&mut buffer[..count], self.rest.start)?;
            self.rest.start += count as u64;
        }
        Ok(count)
    }
}

/// Collects a [`Body`], moving it to a temporary file once it passes 1 MB.
///
/// The file has no name, only this process can read it, and it is gone with the last clone of the
/// body or with the process.
#[derive(Default)]
pub(crate) struct BodyWriter {
    pending: Vec<u8>,
    spool: Option<File>,
    len: u64,
}

impl BodyWriter {
    /// An empty writer. It allocates nothing until it is written to.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of bytes written so far.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether nothing was written yet.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The finished body.
    pub fn finish(self) -> io::Result<Body> {
        let Some(mut file) = self.spool else {
            return Ok(self.pending.into());
        };
        file.write_all(&self.pending).map_err(in_spool)?;
        let store = Store::Spool {
            file: Arc::new(file),
            len: self.len,
        };
        Ok(Body::new(store, None))
    }
}

/// Says where the file was to be, as it has no name.
fn in_spool(error: io::Error) -> io::Error {
    let problem = format!(
        "a body over 1 MB cannot be kept in the temporary directory {}: {error}; make room there, or name another in TMPDIR",
        std::env::temp_dir().display()
    );
    io::Error::new(error.kind(), problem)
}

impl Write for BodyWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Once spooling, large pieces go straight to the file and only small ones are gathered.
        let direct = self.spool.is_some() && bytes.len() >= MAX_BYTES_IN_MEMORY / 32;
        if direct || self.pending.len() + bytes.len() > MAX_BYTES_IN_MEMORY {
            let file = match &mut self.spool {
                Some(file) => file,
                None => self.spool.insert(tempfile::tempfile().map_err(in_spool)?),
            };
            file.write_all(&self.pending).map_err(in_spool)?;
            self.pending.clear();
            file.write_all(bytes).map_err(in_spool)?;
        } else {
            self.pending.extend_from_slice(bytes);
        }
        self.len += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl fmt::Debug for BodyWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BodyWriter({} bytes)", self.len)
    }
}
