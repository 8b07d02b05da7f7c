use std::time::Duration;

use super::Headers;
use super::masked::MaskedBody;
use crate::body::Body;

/// A request as it went out, or as it would.
#[derive(Debug, Clone, Default)]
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
    /// Whether `value` stands in its address, a header or its body, as it is.
    pub fn holds(&self, value: &str) -> bool {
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
    /// The status code.
    pub status: u16,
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
    pub(super) masked_body: MaskedBody,
    /// Whether it is the history's copy: masked, in UTF-8, and perhaps cut.
    pub(crate) from_history: bool,
    /// The limit at which listening ended, for an event stream that was still open.
    pub(crate) stream_cut_at: Option<Duration>,
}

/// How an MCP call ended. The number stands as the response's status, so that a failed call fails
/// a run or a flow as an HTTP error does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum McpStatus {
    /// It has a result.
    Result = 200,
    /// The server answered with a JSON-RPC error.
    ProtocolError = 400,
    /// The result has `isError`.
    ToolError = 422,
}

impl Response {
    /// The answer to an MCP call.
    pub fn mcp(status: McpStatus, json: String) -> Self {
        let headers = Headers::from_iter([("content-type", "application/json")]);
        Self {
            version: "MCP",
            ..Self::new(status as u16, headers, json.into())
        }
    }

    /// How the MCP call ended, if this is the answer to one.
    pub fn mcp_status(&self) -> Option<McpStatus> {
        let all = [
            McpStatus::Result,
            McpStatus::ProtocolError,
            McpStatus::ToolError,
        ];
        all.into_iter()
            .find(|it| *it as u16 == self.status && self.version == "MCP")
    }

    /// An HTTP/1.1 response whose body is read in the charset that `headers` name.
    pub fn new(status: u16, headers: Headers, body: Body) -> Self {
        let body = match headers.charset() {
            Some(label) => body.with_charset(&label),
            None => body,
        };
        Self {
            status,
            version: "HTTP/1.1",
            headers,
            size: body.len(),
            body,
            url: String::new(),
            time: Duration::ZERO,
            masked_body: MaskedBody::default(),
            from_history: false,
            stream_cut_at: None,
        }
    }

    /// The usual phrase for the status, such as `Not Found`; empty where there is none.
    pub fn reason(&self) -> &'static str {
        match self.mcp_status() {
            Some(McpStatus::ProtocolError) => return "JSON-RPC error",
            Some(McpStatus::ToolError) => return "tool error",
            _ => {}
        }
        http::StatusCode::from_u16(self.status)
            .ok()
            .and_then(|status| status.canonical_reason())
            .unwrap_or_default()
    }
}
