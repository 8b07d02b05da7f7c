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
}

impl Response {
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
        }
    }

    /// The usual phrase for the status, such as `Not Found`; empty where there is none.
    pub fn reason(&self) -> &'static str {
        http::StatusCode::from_u16(self.status)
            .ok()
            .and_then(|status| status.canonical_reason())
            .unwrap_or_default()
    }
}
