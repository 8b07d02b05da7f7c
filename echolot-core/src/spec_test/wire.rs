//! An input as the parts of an HTTP request.

use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use super::case::{BODY, PATH, Step};
use super::inputs::{Inputs, parameter};
use crate::check::Diagnostic;
use crate::spec::{Location, Media, Operation, placeholders, plain_text};
use crate::template::COMPONENT;

const BOUNDARY: &str = "echolot-part-boundary";
/// A longer address or header may be refused before it reaches the API.
const MAX_ORDINARY_BYTES: usize = 1_000;

#[derive(Debug, Clone, Default)]
pub(super) struct Wire {
    /// The path and the query, encoded.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub cookies: Vec<String>,
    /// Its content type and text.
    pub body: Option<(String, String)>,
    /// Whether a router, proxy or parser may refuse it before the operation sees it.
    pub is_unusual: bool,
    /// Whether a value may not arrive as it was meant, as in a header that is not ASCII.
    pub is_lossy: bool,
}

fn encoded(text: &str) -> String {
    let text = utf8_percent_encode(text, COMPONENT).to_string();
    text.replace("%2C", ",")
}

fn query_text(pairs: &[(String, String)]) -> String {
    let pair = |(name, text): &(String, String)| format!("{}={}", encoded(name), encoded(text));
    pairs.iter().map(pair).collect::<Vec<_>>().join("&")
}

impl Wire {
    /// `None` for an input that HTTP cannot carry, or whose path would be that of something else.
    pub fn of(operation: &Operation, inputs: &Inputs, input: &Value) -> Option<Self> {
        let mut wire = Self::default();
        wire.set_path(operation, &input[PATH])?;
        let mut query = Vec::new();
        for parameter in &operation.parameters {
            let Some(value) = input[parameter.location.name()].get(&parameter.name) else {
                continue;
            };
            for (name, text) in parameter.pairs(value) {
                match parameter.location {
                    Location::Query => query.push((name, text)),
                    Location::Header if text.contains(char::is_control) => return None,
                    Location::Header => {
                        wire.is_lossy |= !text.is_ascii() || text.trim() != text;
                        wire.is_unusual |= text.len() > MAX_ORDINARY_BYTES;
                        wire.headers.push((name, text));
                    }
                    Location::Cookie => {
                        wire.is_lossy |= encoded(&text) != text;
                        wire.is_unusual |= text.len() > MAX_ORDINARY_BYTES;
                        wire.cookies.push(format!("{name}={}", encoded(&text)));
                    }
                    _ => {}
                }
            }
        }
        if !query.is_empty() {
            wire.target += if wire.target.contains('?') { "&" } else { "?" };
            wire.target += &query_text(&query);
        }
        wire.is_unusual |= wire.is_lossy || wire.target.len() > MAX_ORDINARY_BYTES;
        if let Some((media, value)) = inputs.media.as_ref().zip(input.get(BODY)) {
            wire.body = Some(body(operation, inputs, media, value)?);
        }
        Some(wire)
    }

    fn set_path(&mut self, operation: &Operation, values: &Value) -> Option<()> {
        // Some specs tell operations on one path apart by a fragment.
        let mut path = operation.path.split('#').next()?.to_owned();
        for name in placeholders(&operation.path) {
            let (value, declared) = (values.get(name)?, parameter(operation, PATH, name));
            let text =
                declared.map_or_else(|| encoded(&plain_text(value)), |it| it.path_text(value));
            if text.trim_matches('.').is_empty() {
                return None;
            }
            self.is_unusual |= text.contains('%')
                || text.len() > 100
                || value.as_f64().is_some_and(|it| !(0.0..2e9).contains(&it))
                || declared.is_some_and(|it| it.certain_problem(Some(value)).is_some());
            path = path.replace(&format!("{{{name}}}"), &text);
        }
        self.target = format!("/{}", path.trim_start_matches('/'));
        Some(())
    }
}

fn body(
    operation: &Operation,
    inputs: &Inputs,
    media: &Media,
    value: &Value,
) -> Option<(String, String)> {
    let content_type = media.content_type().to_owned();
    if !media.has_fields() {
        return Some((content_type, media.compact_text(value)));
    }
    let fields = value.as_object()?.iter();
    let pairs: Vec<_> = fields
        .flat_map(|(name, value)| operation.form_pairs(media, name, value))
        .collect();
    if !media.is_multipart() {
        return Some((content_type, query_text(&pairs)));
    }
    let mut text = String::new();
    for (name, value) in pairs {
        // No shell could repeat such a request.
        if value.contains('\0') {
            return None;
        }
        let is_file = inputs
            .slots
            .iter()
            .any(|it| it.name == name && it.shape.is_file);
        let more = if is_file {
            "; filename=\"echolot.txt\"\r\nContent-Type: text/plain"
        } else if value.starts_with('{') && serde_json::from_str::<Value>(&value).is_ok() {
            "\r\nContent-Type: application/json"
        } else {
            ""
        };
        let name = name.replace(['"', '\r', '\n'], "_");
        text += &format!(
            "--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{name}\"{more}\r\n\r\n{value}\r\n"
        );
    }
    Some((
        format!("multipart/form-data; boundary={BOUNDARY}"),
        format!("{text}--{BOUNDARY}--\r\n"),
    ))
}

/// What is certainly wrong with the parameter or body of `input` in which `path` lies.
pub(super) fn problem_at(
    operation: &Operation,
    inputs: &Inputs,
    input: &Value,
    path: &[Step],
) -> Option<Diagnostic> {
    let problem = match path {
        [Step::Field(part), ..] if part == BODY => match input.get(BODY) {
            Some(value) => inputs.media.as_ref()?.certain_problem(value),
            // An empty form or text is a body too.
            None => (operation.body.as_ref()?.required && inputs.media.as_ref()?.is_json())
                .then(|| Diagnostic::new(BODY, "is required")),
        },
        [Step::Field(part), Step::Field(name), ..] => {
            parameter(operation, part, name)?.certain_problem(input[part].get(name))
        }
        _ => None,
    };
    problem.filter(|problem| !is_ambiguity(problem))
}

/// Whether a value fits several branches of a `oneOf`. That is a fault of the spec.
pub(super) fn is_ambiguity(problem: &Diagnostic) -> bool {
    problem.message.contains("valid under more than one")
}
