//! The parts of an operation.

use serde_json::Value;

use super::media::{Example, Media, plain_text};
use crate::spec::files::Handle;
use crate::spec::{Sampler, Schema};

/// One method on one path, with every `$ref` followed and inherited parts filled in.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Operation {
    /// In upper case.
    pub method: String,
    /// As the spec writes it, without the base path: `/books/{isbn}`.
    pub path: String,
    /// The `operationId`.
    pub id: Option<String>,
    /// A line that says what it does.
    pub summary: Option<String>,
    /// Markdown.
    pub description: Option<String>,
    /// Its tags, in order.
    pub tags: Vec<String>,
    /// Whether it is marked deprecated.
    pub deprecated: bool,
    /// Its own server, where it does not use the spec's.
    pub server: Option<String>,
    /// The path's parameters and its own.
    pub parameters: Vec<Parameter>,
    /// What it takes as a body.
    pub body: Option<Body>,
    /// Its responses, in the spec's order.
    pub responses: Vec<Outcome>,
    /// Alternative ways to authenticate; each needs all of its schemes.
    pub security: Vec<Vec<Security>>,
    pub(in crate::spec) node: Handle,
}

impl Operation {
    /// The name that `spec-operation` and mock scenarios use: `GET /books/{isbn}`.
    pub fn key(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// The response that documents `status`: that very code, else its range (`2XX`), else `default`.
    pub fn response(&self, status: u16) -> Option<&Outcome> {
        let named = |name: &str| {
            self.responses
                .iter()
                .find(|response| response.status.eq_ignore_ascii_case(name))
        };
        let exact = self
            .responses
            .iter()
            .find(|response| response.status.parse() == Ok(status));
        exact
            .or_else(|| named(&format!("{}XX", status / 100)))
            .or_else(|| named("default"))
    }

    /// What a working server answers: the first 2xx response, else a 3xx, `default` or the first.
    pub(crate) fn success(&self) -> Option<&Outcome> {
        let starting = |start: &str| {
            self.responses
                .iter()
                .find(|response| response.status.starts_with(start))
        };
        starting("2")
            .or_else(|| starting("3"))
            .or_else(|| starting("default"))
            .or(self.responses.first())
    }
}

/// Where a parameter travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// In a `{name}` of the path.
    Path,
    /// In the query.
    Query,
    /// As a header.
    Header,
    /// As a cookie.
    Cookie,
}

impl Location {
    /// The word that specs use for it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Path, Self::Query, Self::Header, Self::Cookie]
            .into_iter()
            .find(|location| location.name().eq_ignore_ascii_case(name.trim()))
    }
}

/// How a list or an object is written in a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::spec) enum Style {
    /// `a=1&a=2`; an object's fields are parameters of their own.
    Exploded,
    /// `a=1,2`, with this separator.
    Joined(char),
    /// `a[b][0][c]=1`.
    Deep,
    /// JSON text.
    Json,
}

/// A parameter of a request, or a header of a response.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Where it travels.
    pub location: Location,
    /// Whether it must be there.
    pub required: bool,
    /// What its values look like.
    pub schema: Option<Schema>,
    pub(super) examples: Vec<Example>,
    pub(in crate::spec) style: Style,
    pub(in crate::spec) node: Handle,
}

impl Parameter {
    /// Names and values, not yet encoded, that carry a fitting value: its example, or a generated one.
    /// Only lists and objects in a query give more than one pair.
    pub fn sample(&self, sampler: &mut Sampler) -> Vec<(String, String)> {
        let fits = |value: &Value| {
            self.schema
                .as_ref()
                .is_none_or(|schema| schema.accepts(value))
        };
        let value = self
            .examples
            .iter()
            .map(Example::value)
            .find(fits)
            .unwrap_or_else(|| match &self.schema {
                Some(schema) => sampler.named(schema, &self.name),
                None => "1".into(),
            });
        pairs(&self.name, &value, self.style)
    }
}

pub(super) fn pairs(name: &str, value: &Value, style: Style) -> Vec<(String, String)> {
    let one = |text| vec![(name.to_owned(), text)];
    match (value, style) {
        (_, Style::Json) => one(value.to_string()),
        (Value::Array(items), Style::Joined(separator)) => one(items
            .iter()
            .map(plain_text)
            .collect::<Vec<_>>()
            .join(&separator.to_string())),
        (_, Style::Deep) => bracketed(name.to_owned(), value),
        (Value::Array(items), _) => items
            .iter()
            .map(|item| (name.to_owned(), plain_text(item)))
            .collect(),
        (Value::Object(fields), Style::Joined(_)) => one(fields
            .iter()
            .flat_map(|(key, value)| [key.clone(), plain_text(value)])
            .collect::<Vec<_>>()
            .join(",")),
        (Value::Object(fields), Style::Exploded) => fields
            .iter()
            .map(|(key, value)| (key.clone(), plain_text(value)))
            .collect(),
        _ => one(plain_text(value)),
    }
}

/// A pair for each value at any depth, with the keys and positions that lead to it in brackets.
fn bracketed(name: String, value: &Value) -> Vec<(String, String)> {
    let inner = |key: &dyn std::fmt::Display, value| bracketed(format!("{name}[{key}]"), value);
    let pairs: Vec<_> = match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| inner(key, value))
            .collect(),
        Value::Array(items) => (0..)
            .zip(items)
            .flat_map(|(at, item): (usize, _)| inner(&at, item))
            .collect(),
        _ => return vec![(name, plain_text(value))],
    };
    if pairs.is_empty() {
        vec![(name, String::new())]
    } else {
        pairs
    }
}

/// What an operation takes as a body.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Body {
    /// Whether a request must have one.
    pub required: bool,
    /// The forms it may take, in the spec's order.
    pub content: Vec<Media>,
}

/// One documented response.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcome {
    /// `200`, `2XX` or `default`.
    pub status: String,
    /// What it means.
    pub description: String,
    /// Its headers, without `Content-Type`.
    pub headers: Vec<Parameter>,
    /// The forms its body may take, in the spec's order; none when it has no body.
    pub content: Vec<Media>,
    /// Why nothing is known of it, if it is a reference without a target.
    pub(super) unreadable: Option<String>,
}

impl Outcome {
    /// A status code that it stands for: `2XX` and `default` give 200, `4XX` gives 400.
    pub(crate) fn code(&self) -> u16 {
        let range = self
            .status
            .chars()
            .next()
            .and_then(|digit| digit.to_digit(10))
            .map(|digit| digit as u16 * 100);
        self.status.parse().ok().or(range).unwrap_or(200)
    }
}

/// A security scheme that an operation needs.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Security {
    /// Its name in the spec.
    pub name: String,
    /// How it authenticates.
    pub kind: SecurityKind,
    /// The OAuth scopes that the operation needs.
    pub scopes: Vec<String>,
    /// The OAuth flows that give a token.
    pub(in crate::spec) flows: Vec<OAuthFlow>,
}

/// One way to get an OAuth token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::spec) struct OAuthFlow {
    /// As an `[auth]` table names it, such as `client-credentials`.
    pub grant: &'static str,
    /// Its addresses by their keys in an `[auth]` table. They may be relative to the server.
    pub urls: Vec<(&'static str, String)>,
}

/// How a security scheme authenticates.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecurityKind {
    /// An `Authorization` header with this scheme, in lower case: `basic`, `bearer`, `digest`.
    Http(String),
    /// A key in a header, the query or a cookie.
    ApiKey {
        /// The name of the header, parameter or cookie.
        name: String,
        /// Where it travels.
        location: Location,
    },
    /// A bearer token from OAuth 2 or OpenID Connect.
    OAuth,
    /// Anything else, or a scheme that the spec does not define.
    Other,
}
