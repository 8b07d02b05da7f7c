//! Compares requests and responses with what an operation documents.

use serde_json::Value;

use super::media::{Media, is_json};
use super::model::{Location, Operation, Parameter, Style};
use crate::check::Diagnostic;
use crate::check::schema::{Document, fits_in_memory};
use crate::exchange::Headers;
use crate::spec::Schema;

/// A request as a server received it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Incoming<'a> {
    /// The path's parameters by name, decoded.
    pub path: &'a [(String, String)],
    /// The query's names and values in order, decoded.
    pub query: &'a [(String, String)],
    /// Its headers, `Cookie` and `Content-Type` among them.
    pub headers: &'a Headers,
    /// Its body; empty when it has none.
    pub body: &'a [u8],
}

impl<'a> Incoming<'a> {
    /// Every value that it has under this name.
    pub(super) fn texts(&self, location: Location, name: &'a str) -> Vec<&'a str> {
        let named = |pairs: &'a [(String, String)]| {
            let own = pairs.iter().filter(|(own, _)| own == name);
            own.map(|(_, value)| value.as_str()).collect()
        };
        match location {
            Location::Path => named(self.path),
            Location::Query => named(self.query),
            Location::Header => self.headers.get_all(name).collect(),
            Location::Cookie => (self.headers.get_all("cookie"))
                .flat_map(|line| line.split(';'))
                .filter_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
                .collect(),
        }
    }
}

impl Operation {
    /// Every way in which a request's parameters, content type and body break this operation.
    pub(crate) fn validate_request(&self, request: &Incoming<'_>) -> Vec<Diagnostic> {
        let mut problems: Vec<Diagnostic> = self
            .parameters
            .iter()
            .flat_map(|parameter| parameter.validate(request))
            .collect();
        let content_type = request.headers.get("content-type");
        match &self.body {
            Some(body)
                if request.body.is_empty()
                    && body.required
                    && !accepts_nothing(&body.content, content_type) =>
            {
                problems.push(Diagnostic::new("body", "is required"));
            }
            Some(body) if !request.body.is_empty() => {
                problems.extend(validate_body(&body.content, content_type, request.body))
            }
            _ => {}
        }
        problems
    }

    /// Every way in which a response breaks this operation: an undocumented status or content type,
    /// or a JSON body that does not fit its schema.
    pub fn validate_response(
        &self,
        status: u16,
        content_type: Option<&str>,
        body: &[u8],
    ) -> Vec<Diagnostic> {
        let Some(response) = self.response(status) else {
            let documented: Vec<&str> = self
                .responses
                .iter()
                .map(|response| response.status.as_str())
                .collect();
            let documented = if documented.is_empty() {
                "no response".to_owned()
            } else {
                documented.join(", ")
            };
            return vec![Diagnostic::new(
                "status",
                format!(
                    "{status} is not documented; {} has {documented}",
                    self.key()
                ),
            )];
        };
        if let Some(problem) = &response.unreadable {
            return vec![Diagnostic::new("response", problem)];
        }
        if self.method == "HEAD" || matches!(status, 204 | 304) {
            return Vec::new();
        }
        if !response.content.iter().any(Media::is_json) {
            let undocumented =
                content_type.filter(|given| Media::matching(&response.content, given).is_none());
            return undocumented
                .map(|given| validate_body(&response.content, Some(given), body))
                .unwrap_or_default();
        }
        // Vendors' JSON types stand in for each other, and a server may name none.
        let documented = content_type
            .filter(|given| !is_json(given) || Media::matching(&response.content, given).is_some());
        let json = || Media::preferred(&response.content).map(Media::content_type);
        validate_body(&response.content, documented.or_else(json), body)
    }
}

/// Whether an empty body is a body of this type, as an empty form or text is.
fn accepts_nothing(content: &[Media], content_type: Option<&str>) -> bool {
    content_type
        .is_some_and(|given| !is_json(given) && validate_body(content, Some(given), b"").is_empty())
}

pub(super) fn validate_body(
    content: &[Media],
    content_type: Option<&str>,
    body: &[u8],
) -> Vec<Diagnostic> {
    let given = content_type.unwrap_or("application/octet-stream");
    let Some(media) = Media::matching(content, given) else {
        if content.is_empty() {
            return Vec::new();
        }
        let documented: Vec<&str> = content
            .iter()
            .map(|media| media.media_type.as_str())
            .collect();
        let found = content_type.map_or_else(
            || "is missing".to_owned(),
            |given| format!("{given} is not documented"),
        );
        return vec![Diagnostic::new(
            "header Content-Type",
            format!("{found}; expected {}", documented.join(" or ")),
        )];
    };
    let Some(schema) = &media.schema else {
        return Vec::new();
    };
    let problems = if is_json(given) {
        parsed(body, Document::parse).map(|document| schema.problems((&document).into()))
    } else {
        let value = body_value(media, given, body);
        value.map(|value| value.map_or_else(Vec::new, |value| schema.validate(&value)))
    };
    match problems {
        Ok(problems) => (problems.into_iter())
            .map(|problem| problem.within("body ", false))
            .collect(),
        Err(problem) => vec![Diagnostic::new("body", problem)],
    }
}

fn parsed<'a, T>(
    json: &'a [u8],
    parse: fn(&'a [u8]) -> serde_json::Result<T>,
) -> Result<T, String> {
    fits_in_memory(json)?;
    parse(json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json))
        .map_err(|error| format!("is not JSON: {error}"))
}

/// The value of a body of JSON or a URL-encoded form, if it has a schema.
pub(super) fn body_value(
    media: &Media,
    content_type: &str,
    body: &[u8],
) -> Result<Option<Value>, String> {
    Ok(match &media.schema {
        Some(_) if is_json(content_type) => Some(parsed(body, serde_json::from_slice)?),
        Some(schema) if media.is_form() => {
            let fields: Vec<_> = form_urlencoded::parse(body).into_owned().collect();
            Some(schema.read_fields(&fields))
        }
        _ => None,
    })
}

impl Parameter {
    pub(super) fn place(&self) -> String {
        format!("{} {}", self.location.name(), self.name)
    }

    /// Its value in the request.
    pub(super) fn value(&self, request: &Incoming<'_>) -> Option<Value> {
        match &self.schema {
            Some(schema) if self.location == Location::Query && self.style == Style::Deep => {
                (self.object_in(request.query, schema)).or_else(|| self.value_in(request))
            }
            Some(schema)
                if self.location == Location::Query
                    && self.style != Style::Json
                    && schema.is_object() =>
            {
                self.object_in(request.query, schema)
            }
            _ => self.value_in(request),
        }
    }

    pub(super) fn validate(&self, request: &Incoming<'_>) -> Vec<Diagnostic> {
        match (self.value(request), &self.schema) {
            (None, _) if self.required => vec![Diagnostic::new(self.place(), "is required")],
            (Some(value), Some(schema)) => schema
                .validate(&value)
                .into_iter()
                .map(|problem| problem.within(&self.place(), true))
                .collect(),
            _ => Vec::new(),
        }
    }

    fn value_in(&self, request: &Incoming<'_>) -> Option<Value> {
        let mut texts = request.texts(self.location, &self.name);
        let last = *texts.last()?;
        Some(match (&self.schema, self.style) {
            (Some(_), Style::Json) => serde_json::from_str(last).unwrap_or_else(|_| last.into()),
            (Some(schema), Style::Joined(separator)) if schema.is_object() => {
                schema.read_fields(&joined_fields(last, separator))
            }
            (Some(schema), Style::Deep) if last.is_empty() && schema.is_object() => {
                schema.read_fields(&[])
            }
            (Some(schema), style) => {
                if let (Style::Joined(separator), true) = (style, schema.is_list()) {
                    texts = texts
                        .iter()
                        .flat_map(|text| text.split(separator))
                        .map(str::trim)
                        .collect();
                }
                schema.read_texts(&texts)
            }
            (None, _) => last.into(),
        })
    }

    fn object_in(&self, query: &[(String, String)], schema: &Schema) -> Option<Value> {
        let fields: Vec<(String, String)> = match self.style {
            Style::Joined(separator) => joined_fields(
                &query.iter().rfind(|(name, _)| *name == self.name)?.1,
                separator,
            ),
            Style::Deep => {
                let field = |position: usize, name: &str| {
                    Some(match name.strip_prefix(&self.name)?.strip_prefix('[')? {
                        "]" => position.to_string(),
                        inner => inner.replacen(']', "", 1),
                    })
                };
                (query.iter().enumerate())
                    .filter_map(|(at, (name, value))| Some((field(at, name)?, value.clone())))
                    .collect()
            }
            _ => query
                .iter()
                .filter(|(name, _)| schema.may_have(name))
                .cloned()
                .collect(),
        };
        (!fields.is_empty()).then(|| schema.read_fields(&fields))
    }
}

/// The fields of `a,1,b,2` or `a=1,b=2`.
fn joined_fields(text: &str, separator: char) -> Vec<(String, String)> {
    let parts: Vec<&str> = text.split([separator, '=']).collect();
    parts
        .chunks(2)
        .map(|pair| {
            (
                pair[0].to_owned(),
                pair.get(1).copied().unwrap_or_default().to_owned(),
            )
        })
        .collect()
}
