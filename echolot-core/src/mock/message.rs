//! A request as routes see it, and the reply they make.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};

use super::RuleSource;
use crate::body::{Body, BodyError, JsonPath, Match};
use crate::spec::{Schema, essence, form_parts};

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
    pub form: OnceLock<Vec<(String, String)>>,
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
            RuleSource::Body => match self.json_field(name) {
                Ok(found) => Some(found?.text().into()),
                Err(_) => named(self.form(), name),
            },
        }
    }

    pub fn header(&self, name: &str) -> Option<Cow<'_, str>> {
        self.value(RuleSource::Header, name)
    }

    /// The field at a key path. It fails if the body is not JSON.
    pub fn json_field(&self, name: &str) -> Result<Option<Match>, BodyError> {
        let body = self.queryable.get_or_init(|| self.body.clone().into());
        let path = name.starts_with('$').then(|| JsonPath::parse(name).ok());
        body.first(
            &path
                .flatten()
                .unwrap_or_else(|| JsonPath::from_key_path(name)),
        )
    }

    /// Whether its content type is that of a form of either kind.
    pub fn has_form(&self) -> bool {
        let kind = self.header("content-type").unwrap_or_default();
        matches!(&*essence(&kind), FORM | "multipart/form-data")
    }

    /// The fields of a multipart form, or else of the body read as a URL-encoded one.
    fn form(&self) -> &[(String, String)] {
        self.form.get_or_init(|| {
            let kind = self.header("content-type").filter(|_| self.has_form());
            form_fields(kind.as_deref().unwrap_or(FORM), &self.body).unwrap_or_default()
        })
    }

    /// The response that the client asks for.
    pub fn wish(&self) -> Wish {
        let mut wish = Wish::default();
        // One pass is quicker than a look-up for each name.
        for (name, value) in &self.headers {
            let field = match name.as_str() {
                "x-mock-response-code" => &mut wish.status,
                "x-mock-response-name" => &mut wish.name,
                "x-mock-response-id" => &mut wish.id,
                _ => continue,
            };
            *field = Some(String::from_utf8_lossy(value.as_bytes()).trim().to_owned());
        }
        for header in self
            .headers
            .get_all(const { HeaderName::from_static("prefer") })
        {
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

pub(super) const FORM: &str = "application/x-www-form-urlencoded";

/// The fields of a form of either kind. The value of a file is its name.
pub(super) fn form_fields(content_type: &str, body: &[u8]) -> Option<Vec<(String, String)>> {
    if essence(content_type) == FORM {
        return Some(form_urlencoded::parse(body).into_owned().collect());
    }
    let fields = form_parts(content_type, body)
        .ok()?
        .into_iter()
        .map(|part| {
            let text = || String::from_utf8_lossy(part.content).into_owned();
            (part.name, part.file_name.unwrap_or_else(text))
        });
    Some(fields.collect())
}

pub(super) fn named<'a>(pairs: &'a [(String, String)], name: &str) -> Option<Cow<'a, str>> {
    let pair = pairs.iter().find(|(key, _)| key == name);
    pair.map(|(_, value)| value.into())
}

/// A choice of response, by any of its status, name and id.
#[derive(Clone, Default)]
pub(super) struct Wish {
    pub status: Option<String>,
    pub name: Option<String>,
    pub id: Option<String>,
}

impl Wish {
    pub fn status(status: StatusCode) -> Self {
        Self {
            status: Some(status.as_str().to_owned()),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.status.is_none() && self.name.is_none() && self.id.is_none()
    }

    /// Says that `key` has no such response, and which it has.
    pub fn unmet(&self, key: &str, available: impl Iterator<Item = String>) -> String {
        let status = self
            .status
            .iter()
            .map(|status| format!(" with status {status}"));
        let name = self.name.iter().map(|name| format!(" named `{name}`"));
        let id = self.id.iter().map(|id| format!(" with the id `{id}`"));
        let wanted: String = status.chain(name).chain(id).collect();
        let available = available.collect::<Vec<_>>().join(", ");
        format!("{key} has no response{wanted}; it has {available}")
    }
}

pub(super) enum Payload {
    Whole(Bytes),
    Events(BoxStream<'static, Bytes>),
}

/// An answer, and what the log says about it.
pub(super) struct MockReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub payload: Payload,
    pub matched: Option<Arc<str>>,
    pub response: Option<Arc<str>>,
    pub problems: Vec<String>,
    /// The schema of the body, for a mock that remembers.
    pub schema: Option<Schema>,
    /// The wait that this response has of its own.
    pub delay: Duration,
}

impl MockReply {
    pub fn new(status: StatusCode) -> Self {
        Self {
            status,
            headers: HeaderMap::with_capacity(4),
            payload: Payload::Whole(Bytes::new()),
            matched: None,
            response: None,
            problems: Vec::new(),
            schema: None,
            delay: Duration::ZERO,
        }
    }

    /// The mock's own complaint, as JSON.
    pub fn error(status: StatusCode, error: &str, problems: Vec<String>) -> Self {
        Self::complaint(false, status, error, problems)
    }

    /// As [`Self::error`]. A strict mock's has the form of RFC 9457's problem details.
    pub fn complaint(
        is_strict: bool,
        status: StatusCode,
        error: &str,
        mut problems: Vec<String>,
    ) -> Self {
        let (kind, mut body) = if is_strict {
            let details = serde_json::json!({ "status": status.as_u16(), "title": error });
            ("application/problem+json", details)
        } else {
            ("application/json", serde_json::json!({ "error": error }))
        };
        if problems.is_empty() {
            problems.push(error.to_owned());
        } else {
            body["problems"] = problems.clone().into();
        }
        let mut reply = Self::new(status);
        reply
            .headers
            .insert(CONTENT_TYPE, HeaderValue::from_static(kind));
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
