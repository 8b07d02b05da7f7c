//! The parts of an operation, as JSON text, from its exchanges.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::gather::Seen;
use super::infer::{Content, Direction, object};
use super::route::Route;
use super::samples::{Sample, Samples};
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

    /// Its parameters: where each is, its name and its value. `path` names those of the path.
    fn parameters<'a>(&'a self, route: &'a Route, path: &'a str) -> Vec<[&'a str; 3]> {
        let in_path = placeholders(path)
            .zip(&route.values)
            .map(|(name, value)| ["path", name, value.as_str()]);
        let in_query = route
            .query
            .iter()
            .filter(|(name, value)| !is_key(name, value))
            .map(|(name, value)| ["query", name.as_str(), value.as_str()]);
        let written = |name: &str| {
            self.request
                .headers
                .iter()
                .any(|header| header.name.eq_ignore_ascii_case(name))
        };
        let headers = self.sent.headers.iter().filter(|(name, value)| {
            written(name) && is_own_header(name) && !is_credential_header(name) && !is_mask(value)
        });
        let headers = headers.map(|(name, value)| ["header", name, value]);
        in_path.chain(in_query).chain(headers).collect()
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

pub(super) fn media_object(schema: Option<Value>, example: &Content) -> String {
    object([
        ("schema", schema.map(|it| it.to_string())),
        ("example", example.example(WHOLE_EXAMPLE, MAX_EXAMPLE)),
    ])
}

/// A response object with this `content`.
pub(super) fn response_object(seen: &Seen, content: Option<String>) -> String {
    let reason = Some(seen.response.reason()).filter(|reason| !reason.is_empty());
    object([
        ("description", text(reason.unwrap_or("Response"))),
        ("content", content),
    ])
}

impl Samples<'_> {
    pub fn request_body(&self, version: Version) -> Option<String> {
        let sent = self.accepted().map(|sample| &sample.seen.sent);
        let all = sent.filter_map(|it| Content::of(it.headers.get("content-type"), &it.body));
        let all = Vec::from_iter(all);
        let content = Content::by_media_type(&all).into_iter().map(|bodies| {
            let schema = Content::schema(&bodies, version, Direction::Request);
            (
                &*bodies[0].media_type,
                Some(media_object(schema, bodies[0])),
            )
        });
        (!all.is_empty()).then(|| object([("content", Some(object(content)))]))
    }

    /// One is required if every accepted request had it, and one without it was refused as bad.
    pub fn parameters(&self) -> Option<String> {
        let of = |sample| Sample::parameters(sample, &self.path);
        let accepted = Vec::from_iter(self.accepted().map(of));
        let is_bad = |it: &&Sample<'_>| matches!(it.seen.response.status.code(), 400 | 422);
        let bad = Vec::from_iter(self.all.iter().filter(is_bad).map(of));
        let mut listed = HashSet::new();
        let firsts = (accepted.iter().flatten())
            .filter(|[place, name, _]| !name.is_empty() && listed.insert((*place, *name)));
        let all = Vec::from_iter(firsts.map(|&[place, name, value]| {
            let is_it = |it: &[&str; 3]| it[..2] == [place, name];
            let values = accepted.iter().flatten().filter(|it| is_it(it));
            let kind = match type_of(value) {
                kind if values.map(|it| type_of(it[2])).all(|it| it == kind) => kind,
                _ => "string",
            };
            let example = match kind {
                "string" => text(value).filter(|_| !contains_mask(value)),
                _ => Some(value.to_owned()),
            };
            let has_it = |given: &Vec<[&str; 3]>| given.iter().any(is_it);
            let is_required =
                place == "path" || accepted.iter().all(has_it) && !bad.iter().all(has_it);
            object([
                ("name", text(name)),
                ("in", text(place)),
                ("required", is_required.then(|| "true".to_owned())),
                ("schema", Some(json!({ "type": kind }).to_string())),
                ("example", example),
            ])
        }));
        (!all.is_empty()).then(|| format!("[{}]", all.join(",")))
    }
}

impl Sample<'_> {
    fn parameters<'a>(&'a self, path: &'a str) -> Vec<[&'a str; 3]> {
        let mut all = self.seen.parameters(&self.route, path);
        // Where it spells out a part of the path, its values belong to other names.
        if self.route.values.len() != placeholders(path).count() {
            all.retain(|[place, ..]| *place != "path");
        }
        all
    }
}

fn type_of(value: &str) -> &'static str {
    match value.parse::<i64>() {
        Ok(number) if number.to_string() == value => "integer",
        _ if matches!(value, "true" | "false") => "boolean",
        _ => "string",
    }
}
