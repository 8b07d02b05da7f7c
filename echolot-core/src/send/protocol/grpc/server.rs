//! The server of a call, with the metadata that each call to it carries.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use url::Position;

use super::input::Later;
use super::saved_call;
use super::stream::Stream;
use crate::exchange::SentRequest;
use crate::network::{NetworkError, NetworkErrorKind};
use crate::send::SendError;
use crate::send::protocol::http::HttpRequest;
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::send::wire::{ACCEPT, ACCEPT_ENCODING, Clients, Payload, Target};
use crate::template::Escape;
use crate::workspace::{Compression, HttpVersion};

pub(super) struct Server {
    pub request: HttpRequest,
    /// The time after which both sides give a call up.
    pub deadline: Option<Duration>,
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
        headers.iter().try_for_each(check_metadata)?;
        let deadline = saved_call(scope.context)?.deadline_ms.filter(|it| *it > 0);
        Ok(Self {
            request,
            deadline: deadline.map(Duration::from_millis),
        })
    }

    /// What to say if the server knows no such method, and the address has a path.
    pub fn advice_on_path(&self) -> Option<String> {
        let path = self.request.outgoing.url.path().trim_end_matches('/');
        (!path.is_empty()).then(|| format!(
            "the address has the path {path}, which goes before the method; end it at the port, and give the method apart from it as package.Service/Method"
        ))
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

/// A server would only say that some of the metadata is invalid.
fn check_metadata((name, value): (&str, &str)) -> Result<(), SendError> {
    // A value that only an earlier request will give stands as `{{name}}` or as a mask.
    let is_known = !value.contains("{{") && !crate::secret::contains_mask(value);
    let is_base64 = |it: char| it.is_ascii_alphanumeric() || "+/=-_,".contains(it);
    let problem = match name.to_ascii_lowercase().ends_with("-bin") {
        true if is_known && !value.replace(", ", ",").chars().all(is_base64) => {
            "must be Base64, as its name ends in -bin; {{$base64('text')}} makes that of text"
        }
        false if is_known && !value.is_ascii() => {
            "must be ASCII; other text goes in Base64, under a name that ends in -bin"
        }
        _ => return Ok(()),
    };
    Err(SendError::Invalid(format!("the metadata {name} {problem}")))
}
