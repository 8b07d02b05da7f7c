//! The parts of an operation, as JSON text, from one exchange.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::gather::Seen;
use super::infer::{Content, object};
use super::route::Route;
use crate::secret::{contains_mask, is_credential_header, is_credential_name, is_mask};
use crate::spec::Version;
use crate::spec::operation::placeholders;

/// Lists in longer examples are shortened.
const WHOLE_EXAMPLE: usize = 1_000;
/// Examples that stay longer are left out.
const MAX_EXAMPLE: usize = 8_000;
/// Headers that describe the transport or the body, not the operation.
const NOT_PARAMETERS: [&str; 8] = [
    "accept",
    "accept-encoding",
    "authorization",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "user-agent",
];

fn text(text: &str) -> Option<String> {
    Some(Value::from(text).to_string())
}

impl Seen {
    pub fn response_content(&self) -> Option<Content> {
        let content_type = self.response.headers.get("content-type");
        let content = Content::of(content_type, &self.response.body)?;
        Some(content.typed_as(content_type, self.real_body.as_ref()))
    }

    /// A response object with this `content`.
    pub fn response_with(&self, content: Option<String>) -> String {
        let reason = Some(self.response.reason()).filter(|reason| !reason.is_empty());
        object([
            ("description", text(reason.unwrap_or("Response"))),
            ("content", content),
        ])
    }

    pub fn response_object(&self, version: Version) -> String {
        self.response_with(
            self.response_content()
                .map(|content| content_object(&content, version)),
        )
    }

    pub fn request_body(&self, version: Version) -> Option<String> {
        let content = Content::of(self.sent.headers.get("content-type"), &self.sent.body)?;
        Some(object([(
            "content",
            Some(content_object(&content, version)),
        )]))
    }

    /// `path` names the path's parameters.
    pub fn parameters(&self, route: &Route, path: &str) -> Option<String> {
        let in_path = placeholders(path)
            .zip(&route.values)
            .map(|(name, value)| ("path", name, value.as_str()));
        let in_query = route
            .query
            .iter()
            .filter(|(name, value)| !is_key(name, value))
            .map(|(name, value)| ("query", name.as_str(), value.as_str()));
        let written = |name: &str| {
            self.request
                .headers
                .iter()
                .any(|header| header.name.eq_ignore_ascii_case(name))
        };
        let headers = self.sent.headers.iter().filter(|(name, value)| {
            written(name) && is_own_header(name) && !is_credential_header(name) && !is_mask(value)
        });
        let mut seen = HashSet::new();
        let all = in_path
            .chain(in_query)
            .chain(headers.map(|(name, value)| ("header", name, value)));
        let all: Vec<String> = all
            .filter(|(place, name, _)| !name.is_empty() && seen.insert((*place, *name)))
            .map(|(place, name, value)| {
                let (kind, example) = match value {
                    "true" | "false" => ("boolean", Some(value.to_owned())),
                    _ if value
                        .parse::<i64>()
                        .is_ok_and(|number| number.to_string() == value) =>
                    {
                        ("integer", Some(value.to_owned()))
                    }
                    _ => ("string", text(value).filter(|_| !contains_mask(value))),
                };
                let required = (place == "path").then(|| "true".to_owned());
                object([
                    ("name", text(name)),
                    ("in", text(place)),
                    ("required", required),
                    ("schema", Some(json!({ "type": kind }).to_string())),
                    ("example", example),
                ])
            })
            .collect();
        (!all.is_empty()).then(|| format!("[{}]", all.join(",")))
    }

    /// The security schemes that the request used, each with a name for it. `Err` names one that OpenAPI lacks.
    pub fn schemes(&self, route: &Route) -> Vec<Result<(String, Value), String>> {
        let word = self.sent.headers.get("authorization").map(|value| {
            value
                .split_once(' ')
                .map_or("", |(word, _)| word)
                .to_ascii_lowercase()
        });
        let key = |place, name: &str| {
            Ok((
                name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"),
                json!({ "type": "apiKey", "in": place, "name": name }),
            ))
        };
        let authorization = word.map(|word| match word.as_str() {
            "basic" | "bearer" | "digest" => Ok((
                format!("{word}Auth"),
                json!({ "type": "http", "scheme": word }),
            )),
            "" => key("header", "Authorization"),
            _ => Err(word),
        });
        let headers = self.sent.headers.iter().filter(|(name, value)| {
            is_own_header(name) && (is_credential_header(name) || is_mask(value))
        });
        let query = route
            .query
            .iter()
            .filter(|(name, value)| is_key(name, value));
        authorization
            .into_iter()
            .chain(headers.map(|(name, _)| key("header", name)))
            .chain(query.map(|(name, _)| key("query", name)))
            .collect()
    }
}

fn is_own_header(name: &str) -> bool {
    !NOT_PARAMETERS
        .iter()
        .any(|other| other.eq_ignore_ascii_case(name))
}

fn is_key(name: &str, value: &str) -> bool {
    is_credential_name(name) || is_mask(value)
}

pub(super) fn media_object(content: &Content, version: Version) -> String {
    object([
        ("schema", content.schema(version)),
        ("example", content.example(WHOLE_EXAMPLE, MAX_EXAMPLE)),
    ])
}

fn content_object(content: &Content, version: Version) -> String {
    object([(
        content.media_type.as_str(),
        Some(media_object(content, version)),
    )])
}
