//! One call on the wire: its messages as bytes, its metadata and its status.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use percent_encoding::percent_decode_str;
use tokio::time::{Instant, timeout_at};
use url::{Origin, Position};

use super::frames::{Frames, Stop};
use super::input::Later;
use super::server::Start;
use crate::exchange::{GrpcStatus, Headers};
use crate::network::client::{Client, Head, RequestStream, ResponseStream};
use crate::network::{NetworkError, NetworkErrorKind};
use crate::send::wire::Outgoing;

const DETAILS: &str = "grpc-status-details-bin";

/// A call that is under way. Dropping it cancels the call.
pub(super) struct Stream {
    state: State,
    origin: Origin,
    deadline: Option<(Instant, Duration)>,
    /// The server's metadata so far: the headers, and then the trailers.
    pub metadata: Headers,
}

enum State {
    Waiting(BoxFuture<'static, Result<http::Response<ResponseStream>, NetworkError>>),
    Reading(Box<Frames>),
}

/// How a call ended.
pub(super) enum End {
    Status(Outcome),
    /// It has no status from the server. gRPC's own clients would report this one.
    Broken(GrpcStatus, NetworkError),
}

/// A status, with all that the server said about it.
pub(super) struct Outcome {
    pub status: GrpcStatus,
    pub message: String,
    /// A `google.rpc.Status`.
    pub details: Option<Bytes>,
}

impl Outcome {
    pub fn new(status: GrpcStatus, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            details: None,
        }
    }
}

impl Stream {
    pub fn new(client: Client, outgoing: Outgoing, start: Start<'_>) -> Self {
        let (origin, first, later) = (outgoing.url.origin(), start.body, start.later);
        let answer = async move {
            let head = Head {
                method: &outgoing.method,
                target: &outgoing.url[Position::BeforePath..],
                headers: &outgoing.headers,
                adds_host: true,
            };
            let body = || {
                if later.as_ref().is_some_and(Later::has_begun) {
                    let problem = "the server closed the connection as the call began".into();
                    let origin = outgoing.url.origin();
                    return Err(NetworkError::new(
                        &origin,
                        NetworkErrorKind::Closed,
                        problem,
                    ));
                }
                let first = stream::iter(Some(first.clone()).filter(|it| !it.is_empty()));
                let later = stream::iter(later.clone()).flat_map(Later::frames);
                Ok(RequestStream::Pieces(first.map(Ok).chain(later).boxed()))
            };
            client.send(&head, body).await
        };
        // Further than a year ahead, the clock could overflow.
        let deadline = start.deadline.filter(|it| it.as_secs() < 1 << 25);
        Self {
            state: State::Waiting(Box::pin(answer)),
            origin,
            deadline: deadline.map(|it| (Instant::now() + it, it)),
            metadata: Headers::new(),
        }
    }

    /// Whether the server has begun to answer.
    pub fn is_answered(&self) -> bool {
        matches!(self.state, State::Reading(_))
    }

    /// The next message, or the end, after which it must not be called again. Nothing is lost if
    /// the future is dropped.
    pub async fn next(&mut self) -> Result<Bytes, End> {
        let Some((deadline, allowed)) = self.deadline else {
            return self.read().await;
        };
        let is_late = || Instant::now() >= deadline;
        // A timer alone would never get its turn while a server floods.
        let next = if is_late() {
            None
        } else {
            timeout_at(deadline, self.read()).await.ok()
        };
        let next = next.filter(|it| !(matches!(it, Err(End::Broken(..))) && is_late()));
        next.unwrap_or_else(|| {
            let message = format!("the deadline of {} ms passed", allowed.as_millis());
            Err(End::Status(Outcome::new(
                GrpcStatus::DeadlineExceeded,
                message,
            )))
        })
    }

    async fn read(&mut self) -> Result<Bytes, End> {
        loop {
            let answer = match &mut self.state {
                State::Waiting(answer) => answer.await,
                State::Reading(frames) => return frames.next().await.map_err(|it| self.ended(it)),
            };
            let (head, body) = answer.map_err(unanswered)?.into_parts();
            self.keep(&head.headers);
            let packed_with = self.metadata.get("grpc-encoding").unwrap_or_default();
            self.state = State::Reading(Box::new(Frames::new(body, packed_with)));
            let kind = self
                .metadata
                .get("content-type")
                .unwrap_or("no content type");
            let is_grpc = kind.starts_with("application/grpc") && !kind.contains("-web");
            if let Some(outcome) = self.outcome().filter(|it| it.status != GrpcStatus::Ok) {
                return Err(End::Status(outcome));
            } else if head.status != 200 || !is_grpc {
                let code = head.status.as_u16();
                let message = format!(
                    "the answer is not gRPC, but HTTP {code} with {kind}; check the address"
                );
                return Err(End::Status(Outcome::new(status_for_http(code), message)));
            }
        }
    }

    fn keep(&mut self, lines: &HeaderMap) {
        for (name, value) in lines {
            (self.metadata).push(name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        }
    }

    fn outcome(&self) -> Option<Outcome> {
        let last = |name| self.metadata.get_all(name).last();
        let number = last("grpc-status")?.trim().parse().unwrap_or(u8::MAX);
        let message = percent_decode_str(last("grpc-message").unwrap_or_default());
        let details = last(DETAILS).map(|it| it.trim_end_matches('='));
        let details = details.and_then(|it| BASE64_STANDARD_NO_PAD.decode(it).ok());
        Some(Outcome {
            details: details.map(Bytes::from),
            ..Outcome::new(GrpcStatus::from_number(number), message.decode_utf8_lossy())
        })
    }

    fn ended(&mut self, stop: Stop) -> End {
        let (status, problem) = match stop {
            Stop::Trailers(trailers) => {
                self.keep(&trailers);
                if let Some(outcome) = self.outcome() {
                    return End::Status(outcome);
                }
                let problem =
                    "the call ended without a status; a proxy may have dropped the trailers";
                (GrpcStatus::Internal, problem.to_owned())
            }
            Stop::Broken(error) => {
                let mut error = NetworkError::caused_by(&self.origin, &error);
                error.kind = NetworkErrorKind::Closed;
                error.problem = format!("the call broke off before its status: {}", error.problem);
                return End::Broken(GrpcStatus::Unavailable, error);
            }
            Stop::TooLarge => (
                GrpcStatus::ResourceExhausted,
                "a message of the server is larger than the limit of 64 MB".to_owned(),
            ),
            Stop::Malformed(fault) => (
                GrpcStatus::Internal,
                format!("the answer is malformed: {fault}"),
            ),
        };
        End::Broken(
            status,
            NetworkError::new(&self.origin, NetworkErrorKind::Protocol, problem),
        )
    }
}

fn unanswered(mut error: NetworkError) -> End {
    let also = if error.origin.starts_with("http:") {
        "https://"
    } else {
        "a client certificate"
    };
    if matches!(
        error.kind,
        NetworkErrorKind::Other | NetworkErrorKind::Closed
    ) {
        error.problem += &format!(
            "; check that this is the port of a gRPC server, and whether it expects {also}"
        );
    }
    End::Broken(GrpcStatus::Unavailable, error)
}

/// The status that gRPC defines for an answer that is only HTTP.
fn status_for_http(code: u16) -> GrpcStatus {
    match code {
        400 => GrpcStatus::Internal,
        401 => GrpcStatus::Unauthenticated,
        403 => GrpcStatus::PermissionDenied,
        404 => GrpcStatus::Unimplemented,
        429 | 502..=504 => GrpcStatus::Unavailable,
        _ => GrpcStatus::Unknown,
    }
}
