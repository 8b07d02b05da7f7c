//! A request as routes see it, and the reply they make.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};

use super::RuleSource;
use crate::body::{Body, JsonPath};

/// A request that has arrived in full.
#[derive(Default)]
pub(super) struct Asked {
    pub method: Method,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The path's parameters, once a route is found.
    pub parameters: Vec<(String, String)>,
    pub queryable: OnceLock<Body>,
}

impl Asked {
    /// The parameter, header or body field `name`; for a body without a name, all of it.
    pub fn value(&self, source: RuleSource, name: &str) -> Option<Cow<'_, str>> {
        match source {
            RuleSource::Path => named(&self.parameters, name),
            RuleSource::Query => named(&self.query, name),
            RuleSource::Header => Some(String::from_utf8_lossy(self.headers.get(name)?.as_bytes())),
            RuleSource::Body if self.body.is_empty() => None,
            RuleSource::Body if name.is_empty() => Some(String::from_utf8_lossy(&self.body)),
            RuleSource::Body => self.field(name).map(Cow::Owned),
        }
    }

    pub fn header(&self, name: &str) -> Option<Cow<'_, str>> {
        self.value(RuleSource::Header, name)
    }

    /// A field of a JSON body or, failing that, of a form.
    fn field(&self, name: &str) -> Option<String> {
        let body = self.queryable.get_or_init(|| self.body.clone().into());
        match body.first(&JsonPath::from_key_path(name)) {
            Ok(found) => Some(found?.text()),
            Err(_) => form_urlencoded::parse(&self.body)
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.into_owned()),
        }
    }

    /// The response that the client asks for.
    pub fn wish(&self) -> Wish {
        let own = |name| self.header(name).map(|value| value.trim().to_owned());
        let mut wish = Wish {
            status: own("x-mock-response-code"),
            name: own("x-mock-response-name"),
        };
        for header in self.headers.get_all("prefer") {
            let header = String::from_utf8_lossy(header.as_bytes());
            for (key, value) in header
                .split([',', ';'])
                .filter_map(|part| part.split_once('='))
            {
                let value = Some(value.trim().trim_matches('"').to_owned());
                match key.trim().to_ascii_lowercase().as_str() {
                    "code" => wish.status = value,
                    "example" => wish.name = value,
                    _ => {}
                }
            }
        }
        wish
    }
}

fn named<'a>(pairs: &'a [(String, String)], name: &str) -> Option<Cow<'a, str>> {
    let pair = pairs.iter().find(|(key, _)| key == name);
    pair.map(|(_, value)| value.into())
}

/// A choice of response, by status, by name or by both.
#[derive(Clone, Default)]
pub(super) struct Wish {
    pub status: Option<String>,
    pub name: Option<String>,
}

impl Wish {
    pub fn is_empty(&self) -> bool {
        self.status.is_none() && self.name.is_none()
    }

    /// Says that `key` has no such response, and which it has.
    pub fn unmet(&self, key: &str, available: impl Iterator<Item = String>) -> String {
        let status = self
            .status
            .iter()
            .map(|status| format!(" with status {status}"));
        let name = self.name.iter().map(|name| format!(" named `{name}`"));
        let wanted: String = status.chain(name).collect();
        let available = available.collect::<Vec<_>>().join(", ");
        format!("{key} has no response{wanted}; it has {available}")
    }
}

pub(super) enum Payload {
    Whole(Bytes),
    Events(BoxStream<'static, Bytes>),
}

/// An answer, and what the log says about it.
pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub payload: Payload,
    pub matched: Option<Arc<str>>,
    pub response: Option<Arc<str>>,
    pub problems: Vec<String>,
}

impl Reply {
    pub fn new(status: StatusCode) -> Self {
        Self {
            status,
            headers: HeaderMap::with_capacity(4),
            payload: Payload::Whole(Bytes::new()),
            matched: None,
            response: None,
            problems: Vec::new(),
        }
    }

    /// The mock's own complaint, as JSON.
    pub fn error(status: StatusCode, error: &str, mut problems: Vec<String>) -> Self {
        let mut body = serde_json::json!({ "error": error });
        if problems.is_empty() {
            problems.push(error.to_owned());
        } else {
            body["problems"] = problems.clone().into();
        }
        let mut reply = Self::new(status);
        reply
            .headers
            .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        reply.payload = Payload::Whole(body.to_string().into());
        reply.problems = problems;
        reply
    }

    /// Adds a header, unless it would corrupt the message.
    pub fn add_header(&mut self, name: &str, value: &str) {
        let framing = ["content-length", "transfer-encoding"];
        match (
            HeaderName::try_from(name),
            HeaderValue::from_bytes(value.as_bytes()),
        ) {
            (Ok(name), _) if framing.contains(&name.as_str()) => {}
            (Ok(name), Ok(value)) if self.headers.len() < 1000 => {
                self.headers.append(name, value);
            }
            _ => self.problems.push(format!(
                "the header `{name}` is not valid, and was left out"
            )),
        }
    }
}

/// The status of a final response.
pub(super) fn final_status(code: u16) -> Option<StatusCode> {
    StatusCode::from_u16(code)
        .ok()
        .filter(|status| !status.is_informational())
}
