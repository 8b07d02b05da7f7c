//! A request's body: bytes, and files that are streamed when it is sent.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};

use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::body::Body;
use crate::network::client::RequestStream;
use crate::send::SendError;

/// A body that can be sent more than once.
#[derive(Debug, Clone, Default)]
pub(crate) struct Payload {
    pieces: Vec<Piece>,
}

#[derive(Debug, Clone)]
enum Piece {
    Bytes(Bytes),
    File(PathBuf, Stamp),
}

/// A file's length and time of change, when the request was prepared.
type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: io::Result<fs::Metadata>) -> io::Result<Stamp> {
    match metadata? {
        metadata if metadata.is_file() => Ok((metadata.len(), metadata.modified().ok())),
        _ => Err(io::Error::other("not a regular file")),
    }
}

impl Payload {
    pub fn text(text: String) -> Self {
        Self::bytes(text.into())
    }

    pub fn bytes(bytes: Bytes) -> Self {
        let pieces = vec![Piece::Bytes(bytes)];
        Self { pieces }
    }

    pub fn push_text(&mut self, text: String) {
        self.pieces.push(Piece::Bytes(text.into()));
    }

    pub fn push_file(&mut self, path: &Path) -> Result<(), SendError> {
        let stamp = stamp(fs::metadata(path)).map_err(|error| SendError::file(path, error))?;
        self.pieces.push(Piece::File(path.to_owned(), stamp));
        Ok(())
    }

    /// Whether there is no body at all, which differs from an empty one.
    pub fn is_absent(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn has_file(&self) -> bool {
        self.files().next().is_some()
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, &Stamp)> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::File(path, stamp) => Some((path.as_path(), stamp)),
            Piece::Bytes(_) => None,
        })
    }

    pub fn len(&self) -> u64 {
        let lengths = self.pieces.iter().map(|piece| match piece {
            Piece::Bytes(bytes) => bytes.len() as u64,
            Piece::File(_, (len, _)) => *len,
        });
        lengths.sum()
    }

    /// The body, with each file's name and size in place of its content.
    pub fn preview(&self) -> Body {
        if let [Piece::Bytes(bytes)] = &self.pieces[..] {
            return bytes.clone().into();
        }
        let pieces = self.pieces.iter().map(|piece| match piece {
            Piece::Bytes(bytes) => bytes.clone(),
            Piece::File(path, (len, _)) => format!("<file {}, {len} bytes>", path.display()).into(),
        });
        pieces.collect::<Vec<Bytes>>().concat().into()
    }

    /// Shows `take` the body piece by piece.
    pub fn read(&self, take: &mut dyn FnMut(&[u8])) -> io::Result<()> {
        for piece in &self.pieces {
            match piece {
                Piece::Bytes(bytes) => take(bytes),
                Piece::File(path, prepared) => {
                    let unreadable = |error| io::Error::other(SendError::file(path, error));
                    let mut file = reopen(path, prepared).map_err(unreadable)?;
                    let mut buffer = vec![0; 64 << 10];
                    while let read @ 1.. =
                        io::Read::read(&mut file, &mut buffer).map_err(unreadable)?
                    {
                        take(&buffer[..read]);
                    }
                }
            }
        }
        Ok(())
    }

    /// Opens the files, which must be as they were when the request was prepared.
    pub(super) fn open(&self) -> Result<RequestStream, SendError> {
        let pieces = match &self.pieces[..] {
            [] => return Ok(RequestStream::Whole(Bytes::new())),
            [Piece::Bytes(bytes)] => return Ok(RequestStream::Whole(bytes.clone())),
            pieces => pieces.iter().map(|piece| match piece {
                Piece::Bytes(bytes) => Ok(stream::iter([Ok(bytes.clone())]).boxed()),
                Piece::File(path, prepared) => {
                    let file =
                        reopen(path, prepared).map_err(|error| SendError::file(path, error))?;
                    let file = tokio::fs::File::from_std(file).take(prepared.0);
                    Ok(ReaderStream::with_capacity(file, 256 << 10).boxed())
                }
            }),
        };
        let pieces = pieces.collect::<Result<Vec<_>, SendError>>()?;
        Ok(RequestStream::Pieces(
            stream::iter(pieces).flatten().boxed(),
        ))
    }
}

fn reopen(path: &Path, prepared: &Stamp) -> io::Result<fs::File> {
    let file = fs::File::open(path)?;
    if stamp(file.metadata())? != *prepared {
        return Err(io::Error::other(
            "it changed after the request was prepared; send again",
        ));
    }
    Ok(file)
}
