//! The server of a call, with the metadata that each call to it carries.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use url::Position;

use super::stream::{Later, Stream};
use crate::effect::{SendCause, SendEffect};
use crate::exchange::SentRequest;
use crate::network::{NetworkError, NetworkErrorKind, address};
use crate::send::SendError;
use crate::send::protocol::http::HttpRequest;
use crate::send::protocol::send_effect;
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::wire::{ACCEPT, ACCEPT_ENCODING, Clients, Payload, Target};
use crate::template::Escape;
use crate::workspace::{Compression, HttpVersion};

pub(super) struct Server {
    pub request: HttpRequest,
}

/// What differs between the calls to one server.
#[derive(Default)]
pub(super) struct Start<'a> {
    /// `package.Service/Method`.
    pub method: &'a str,
    /// The first messages, in their frames.
    pub body: Bytes,
    /// Those that follow, if the stream stays open for any.
    pub later: Option<Later>,
    pub compression: Compression,
    pub deadline: Option<Duration>,
}

impl Server {
    /// Whatever else goes out is filled in first, so that its secrets are counted.
    pub fn render(scope: &RequestScope<'_>, filler: &mut Filler<'_>) -> Result<Self, SendError> {
        let address = filler.escaped("url", &scope.context.resolved.request.url, Escape::Url)?;
        let mut request = HttpRequest::head(scope, filler, &address)?;
        let headers = &mut request.outgoing.headers;
        headers.retain(|name, value| match &*name.to_ascii_lowercase() {
            "content-type" => value.starts_with("application/grpc"),
            "te" | "host" | "grpc-encoding" | "grpc-accept-encoding" => false,
            _ => ![ACCEPT, ACCEPT_ENCODING].contains(&(name, value)),
        });
        if !headers.contains("content-type") {
            headers.push("content-type", "application/grpc");
        }
        headers.push("te", "trailers");
        headers.push("grpc-accept-encoding", "gzip,deflate");
        Ok(Self { request })
    }

    /// The address, to which a call adds its method.
    pub fn address(&self) -> &str {
        self.request.outgoing.url[..Position::AfterPath].trim_end_matches('/')
    }

    /// A call as it is shown. Its method has the name, since an answer that allows a method for a
    /// session must not allow all that the server has.
    pub fn sent(&self, method: &str, message: &str) -> SentRequest {
        SentRequest {
            method: format!("gRPC {method}"),
            url: self.address().to_owned(),
            headers: self.request.outgoing.headers.clone(),
            body: message.to_owned().into(),
        }
    }

    pub fn effect(
        &self,
        context: &SendContext,
        cause: SendCause,
        sent: SentRequest,
        safe: bool,
    ) -> SendEffect {
        let request = &self.request;
        let (host, inputs) = (address::host(&request.outgoing.url), request.inputs.clone());
        send_effect(context, cause, sent, host, safe && request.safe, inputs)
    }

    /// A call that goes out once its answer is waited for.
    pub fn call(&self, start: Start<'_>, context: &SendContext) -> Result<Stream, SendError> {
        let mut outgoing = self.request.outgoing.clone();
        let path = format!(
            "{}/{}",
            outgoing.url.path().trim_end_matches('/'),
            start.method
        );
        outgoing.url.set_path(&path);
        (outgoing.method, outgoing.target) = (Method::POST, Target::default());
        outgoing.payload = Payload::bytes(start.body.clone());
        if start.compression != Compression::None {
            (outgoing.headers).push("grpc-encoding", start.compression.as_str());
        }
        if let Some(deadline) = start.deadline {
            outgoing.headers.remove("grpc-timeout");
            outgoing
                .headers
                .push("grpc-timeout", timeout_text(deadline));
        }
        self.request.auth.sign(&mut outgoing)?;
        let mut route = self.request.network.route(&outgoing.url, true, context)?;
        route.version = HttpVersion::Http2;
        let clients = context.engine.shared.connections.get::<Clients>();
        Ok(Stream::new(clients.client(route)?, outgoing, start))
    }

    pub fn error(&self, kind: NetworkErrorKind, problem: String) -> SendError {
        NetworkError::new(&self.request.outgoing.url.origin(), kind, problem).into()
    }

    pub fn timed_out(&self) -> SendError {
        SendError::TimedOut {
            origin: self.request.outgoing.url.origin().ascii_serialization(),
            limit: self.request.timeout,
        }
    }

    /// Lets the next send fetch another OAuth token.
    pub fn note_refusal(&self) {
        self.request.auth.grant().inspect(|grant| grant.discard());
    }
}

/// The header takes eight digits at most.
fn timeout_text(deadline: Duration) -> String {
    match deadline.as_millis() {
        millis @ ..100_000_000 => format!("{millis}m"),
        _ => format!("{}S", deadline.as_secs().min(99_999_999)),
    }
}
