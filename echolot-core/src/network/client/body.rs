//! Bodies while they travel.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use http::HeaderMap;
use hyper::body::{Body, Frame, Incoming, SizeHint};

use super::Lease;

/// The body of a request.
pub(crate) enum RequestStream {
    Whole(Bytes),
    /// The request's headers say how it ends.
    Pieces(BoxStream<'static, io::Result<Bytes>>),
}

impl Body for RequestStream {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match self.get_mut() {
            Self::Whole(bytes) if bytes.is_empty() => Poll::Ready(None),
            Self::Whole(bytes) => Poll::Ready(Some(Ok(Frame::data(std::mem::take(bytes))))),
            Self::Pieces(pieces) => pieces.poll_next_unpin(context).map_ok(Frame::data),
        }
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Self::Pieces(_) => SizeHint::default(),
        }
    }
}

/// The body of a response, as its pieces arrive.
pub(crate) struct ResponseStream {
    body: Incoming,
    lease: Option<Lease>,
    trailers: Option<Box<HeaderMap>>,
}

impl ResponseStream {
    pub(super) fn new(body: Incoming, lease: Option<Lease>) -> Self {
        Self {
            body,
            lease,
            trailers: None,
        }
    }

    /// The lines that came after the body, once that has ended.
    #[cfg(feature = "grpc")]
    pub fn take_trailers(&mut self) -> HeaderMap {
        *self.trailers.take().unwrap_or_default()
    }
}

impl Stream for ResponseStream {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Some(frame) = ready!(Pin::new(&mut self.body).poll_frame(context)) {
            match frame.map_err(io::Error::other)?.into_data() {
                Ok(bytes) => return Poll::Ready(Some(Ok(bytes))),
                Err(other) => self.trailers = other.into_trailers().ok().map(Box::new),
            }
        }
        Poll::Ready(None)
    }
}

impl Drop for ResponseStream {
    fn drop(&mut self) {
        if let Some(lease) = self.lease.take() {
            lease.end();
        }
    }
}
