use std::time::Duration;

use super::masked::MaskedBody;
use super::{Direction, Ending, Headers, McpStatus, Message, Messages, Status};
use crate::body::{Body, BodyError};

/// A request as it went out, or as it would.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SentRequest {
    /// The method, such as `GET`.
    pub method: String,
    /// The full address.
    pub url: String,
    /// The headers.
    pub headers: Headers,
    /// The body; for one that is streamed from files, a description of it.
    pub body: Body,
}

impl SentRequest {
    /// A request with these parts.
    pub fn new(method: String, url: String, headers: Headers, body: Body) -> Self {
        Self {
            method,
            url,
            headers,
            body,
        }
    }

    /// Whether `value` stands in its address, a header or its body, as it is.
    pub(crate) fn holds(&self, value: &str) -> bool {
        self.url.contains(value) || holds(&self.headers, &self.body, value)
    }
}

/// Whether `value` stands in a header or in a body that is in memory.
pub(crate) fn holds(headers: &Headers, body: &Body, value: &str) -> bool {
    headers.iter().any(|(_, text)| text.contains(value))
        || memchr::memmem::find(body.in_memory().unwrap_or_default(), value.as_bytes()).is_some()
}

/// A complete response. Make one with [`Response::new`], then set the other fields.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Response {
    /// How it ended.
    pub status: Status,
    /// The protocol, such as `HTTP/1.1`.
    pub version: &'static str,
    /// The headers.
    pub headers: Headers,
    /// The body, decompressed.
    pub body: Body,
    /// The length of the body as received. A masked view keeps it.
    pub size: u64,
    /// The address that answered, after redirects.
    pub url: String,
    /// From connecting to the last byte.
    pub time: Duration,
    /// How a connection for messages ended. The body is then the log of its
    /// [`messages`](Self::messages), or what a server answered that refused it.
    pub ending: Option<Ending>,
    pub(super) masked_body: MaskedBody,
    /// Whether it is the history's copy: masked, in UTF-8, and perhaps cut.
    pub(crate) from_history: bool,
    /// Whether the body is a stream of server-sent events or JSON lines.
    pub(crate) has_lines: bool,
    /// Whether the body is a stream that was not read to its end.
    pub(crate) is_cut_off: bool,
    /// The limit at which listening ended, for an event stream that was still open.
    pub(crate) stream_cut_at: Option<Duration>,
}

impl Response {
    /// The answer to an MCP call.
    pub(crate) fn mcp(status: McpStatus, json: String) -> Self {
        let headers = Headers::from_iter([("content-type", "application/json")]);
        Self {
            version: "MCP",
            status: Status::Mcp(status),
            ..Self::new(0, headers, json.into())
        }
    }

    /// An HTTP/1.1 response whose body is read in the charset that `headers` name.
    pub fn new(status: u16, headers: Headers, body: Body) -> Self {
        let body = in_charset_of(&headers, body);
        Self {
            status: Status::Http(status),
            version: "HTTP/1.1",
            headers,
            size: body.len(),
            body,
            url: String::new(),
            time: Duration::ZERO,
            ending: None,
            masked_body: MaskedBody::default(),
            from_history: false,
            has_lines: false,
            is_cut_off: false,
            stream_cut_at: None,
        }
    }

    pub(crate) fn set_body(&mut self, body: Body) {
        self.size = body.len();
        self.body = in_charset_of(&self.headers, body);
    }

    /// Whether its messages, if it has any, are the events or lines of an HTTP body.
    pub(crate) fn is_plain_http(&self) -> bool {
        matches!(self.status, Status::Http(_))
            && !self.has_messages()
            && self.ending.as_ref().is_none_or(|it| it.close().is_none())
    }

    /// The same head, with a log of messages as its body.
    pub(crate) fn with_log(self, log: Body, ending: Ending) -> Self {
        Self {
            size: log.len(),
            body: log,
            ending: Some(ending),
            masked_body: MaskedBody::default(),
            ..self
        }
    }

    /// Whether the body is a log that has messages in it.
    pub fn has_messages(&self) -> bool {
        (self.ending.as_ref()).is_some_and(|it| it.sent + it.received > 0)
    }

    /// The messages that went either way, in order. They are read from the body, which is a JSON
    /// array of objects with `direction`, `ms`, perhaps `event` and `details`, and one of `json`,
    /// `text` and `base64`.
    pub fn messages(&self) -> Messages {
        if self.has_messages() {
            Messages::of(&self.body)
        } else {
            Messages::of(&Body::default())
        }
    }

    /// The messages that were received on an event or topic, each with its index in the log.
    pub(crate) fn received(
        &self,
        on: &str,
    ) -> impl Iterator<Item = Result<(usize, Message), BodyError>> {
        let all = self.messages().enumerate();
        all.filter_map(move |(index, message)| match message {
            Ok(it) if it.direction == Direction::Sent || !it.is_on(on) => None,
            message => Some(message.map(|it| (index, it))),
        })
    }

    /// The usual phrase for the status, such as `Not Found`; empty where there is none.
    pub fn reason(&self) -> &'static str {
        self.status.reason()
    }
}

fn in_charset_of(headers: &Headers, body: Body) -> Body {
    match headers.charset() {
        Some(label) => body.with_charset(&label),
        None => body,
    }
}
