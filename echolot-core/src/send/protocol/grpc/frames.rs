//! Messages as they travel: each behind its length, and perhaps packed.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BufMut, Bytes};
use futures_util::{FutureExt, StreamExt, stream};
use http::HeaderMap;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame};
use tonic::codec::{CompressionEncoding, DecodeBuf, Decoder, EncodeBody, EncodeBuf, Encoder};
use tonic::{Code, Status, Streaming};

use crate::lock;
use crate::network::client::ResponseStream;
use crate::send::protocol::messages::MAX_MESSAGE_BYTES;
use crate::workspace::Compression;

/// Passes messages on as the bytes that they are.
struct Verbatim;

impl Encoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, to: &mut EncodeBuf<'_>) -> Result<(), Status> {
        to.put(message);
        Ok(())
    }
}

impl Decoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, from: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(from.copy_to_bytes(from.remaining())))
    }
}

fn encoding(name: &str) -> Option<CompressionEncoding> {
    match name {
        "gzip" => Some(CompressionEncoding::Gzip),
        "deflate" => Some(CompressionEncoding::Deflate),
        _ => None,
    }
}

/// The body that carries `messages`.
pub(super) fn framed(messages: Vec<Bytes>, compression: Compression) -> Result<Bytes, String> {
    let (messages, encoding) = (
        stream::iter(messages).map(Ok),
        encoding(compression.as_str()),
    );
    let body = EncodeBody::new_client(Verbatim, messages, encoding, Some(MAX_MESSAGE_BYTES));
    let body = body.collect().now_or_never().and_then(Result::ok);
    body.map(|it| it.to_bytes())
        .ok_or_else(|| "a message to send is larger than the limit of 64 MB".to_owned())
}

/// Why no further message comes.
pub(super) enum Stop {
    /// The body ended between two messages, with these trailers.
    Trailers(HeaderMap),
    Broken(std::io::Error),
    TooLarge,
    Malformed(String),
}

/// The messages in the body of a response.
pub(super) struct Frames {
    messages: Streaming<Bytes>,
    stop: Arc<Mutex<Option<Stop>>>,
}

/// Shows tonic only the data, and keeps how the body ended. Tonic would report a fault that it
/// finds as if the server had sent that status.
struct Data {
    body: ResponseStream,
    stop: Arc<Mutex<Option<Stop>>>,
}

impl Body for Data {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let stop = match ready!(self.body.poll_next_unpin(context)) {
            Some(Ok(data)) => return Poll::Ready(Some(Ok(Frame::data(data)))),
            Some(Err(error)) => Stop::Broken(error),
            None => Stop::Trailers(self.body.take_trailers()),
        };
        lock(&self.stop).get_or_insert(stop);
        Poll::Ready(None)
    }
}

impl Frames {
    /// `packed_with` is the response's `grpc-encoding`.
    pub fn new(body: ResponseStream, packed_with: &str) -> Self {
        let stop = Arc::default();
        let data = Data {
            body,
            stop: Arc::clone(&stop),
        };
        let limit = Some(MAX_MESSAGE_BYTES);
        let messages = Streaming::new_request(Verbatim, data, encoding(packed_with), limit);
        Self { messages, stop }
    }

    /// Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Result<Bytes, Stop> {
        let fault = match self.messages.next().await {
            Some(Ok(message)) => return Ok(message),
            other => other.and_then(Result::err),
        };
        Err(match (fault, lock(&self.stop).take()) {
            (_, Some(broken @ Stop::Broken(_))) => broken,
            (None, stop) => stop.unwrap_or(Stop::Trailers(HeaderMap::new())),
            (Some(_), Some(_)) => Stop::Malformed("it ends in the middle of a message".into()),
            (Some(fault), None) => match fault.code() {
                Code::OutOfRange | Code::ResourceExhausted => Stop::TooLarge,
                _ => Stop::Malformed(fault.message().to_owned()),
            },
        })
    }
}
