//! Sends the head of an HTTP/1 request as it was written.
//!
//! hyper writes each header's name in one letter case, and refuses a few characters in an address
//! that other clients send. It has no public way around either, so the head of such a request is
//! corrected between hyper and the socket. Values and framing stay hyper's.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::connect::Socket;
use crate::exchange::Headers;
use crate::lock;

/// A body of up to this size leaves in one write with its head.
const MAX_JOINED_BYTES: usize = 16 << 10;

/// How a head differs from what hyper makes of it.
pub(super) struct Spelling {
    target: Option<String>,
    /// The names of all headers, in their order.
    names: Vec<String>,
}

impl Spelling {
    /// `target` is one that hyper refuses. There is no spelling if hyper's is right.
    pub fn new(target: Option<&str>, headers: &Headers) -> Option<Self> {
        let differs = target.is_some() || headers.iter().any(|(name, _)| !is_title_case(name));
        differs.then(|| Self {
            target: target.map(str::to_owned),
            names: headers.iter().map(|(name, _)| name.to_owned()).collect(),
        })
    }

    /// Corrects the head that `bytes` start with.
    fn apply(mut self, bytes: &mut Vec<u8>) {
        let lines = bytes.split_inclusive_mut(|byte| *byte == b'\n').skip(1);
        for line in lines.take_while(|line| line.len() > 2) {
            let end = memchr::memchr(b':', line).unwrap_or_default();
            let is_it = |name: &String| name.as_bytes().eq_ignore_ascii_case(&line[..end]);
            if let Some(at) = self.names.iter().position(is_it) {
                line[..end].copy_from_slice(self.names.remove(at).as_bytes());
            }
        }
        let mut spaces = memchr::memchr_iter(b' ', bytes);
        if let (Some(target), Some(first), Some(second)) =
            (self.target, spaces.next(), spaces.next())
        {
            bytes.splice(first + 1..second, target.into_bytes());
        }
    }
}

fn is_title_case(name: &str) -> bool {
    let mut starts_word = true;
    name.bytes().all(|byte| {
        let is_right = !byte.is_ascii_alphabetic() || byte.is_ascii_uppercase() == starts_word;
        starts_word = byte == b'-';
        is_right
    })
}

/// The spelling of what is written next on a connection. It is set while the connection is idle.
#[derive(Clone, Default)]
pub(super) struct NextSpelling(Arc<Mutex<Option<Spelling>>>);

impl NextSpelling {
    pub fn set(&self, spelling: Option<Spelling>) {
        *lock(&self.0) = spelling;
    }
}

/// A socket that applies the next spelling.
pub(super) struct Respelt {
    socket: Socket,
    next: NextSpelling,
    /// The corrected bytes that are still to be written, and how many of hyper's they stand for.
    unwritten: Option<(Bytes, usize)>,
}

impl Respelt {
    pub fn new(socket: Socket, next: NextSpelling) -> Self {
        Self {
            socket,
            next,
            unwritten: None,
        }
    }
}

impl AsyncWrite for Respelt {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        if let Some(spelling) = lock(&this.next.0).take() {
            // The first slice holds the whole head.
            let mut bytes = Vec::new();
            for slice in slices {
                if !bytes.is_empty() && bytes.len() + slice.len() > MAX_JOINED_BYTES {
                    break;
                }
                bytes.extend_from_slice(slice);
            }
            let taken = bytes.len();
            spelling.apply(&mut bytes);
            this.unwritten = Some((bytes.into(), taken));
        }
        let Some((bytes, taken)) = &mut this.unwritten else {
            return Pin::new(&mut this.socket).poll_write_vectored(context, slices);
        };
        while !bytes.is_empty() {
            match ready!(Pin::new(&mut this.socket).poll_write(context, bytes))? {
                0 => return Poll::Ready(Ok(0)),
                count => bytes.advance(count),
            }
        }
        let taken = *taken;
        this.unwritten = None;
        Poll::Ready(Ok(taken))
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

impl AsyncRead for Respelt {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Poll::Ready(
            match ready!(Pin::new(&mut self.socket).poll_read(context, buffer)) {
                // Many servers hang up without ending TLS. hyper notices if that cuts a body short.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
                other => other,
            },
        )
    }
}
