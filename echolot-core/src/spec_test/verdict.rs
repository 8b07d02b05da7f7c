//! Compares one answer with the spec.

use serde_json::Value;

use super::FindingKind;
use super::case::Credentials;
use super::wire::{Wire, is_ambiguity};
use crate::check::Diagnostic;
use crate::exchange::Response;
use crate::secret::contains_mask;
use crate::spec::{Media, Operation, Outcome, SecurityKind, essence, is_json};

/// A larger body is not compared with its schema, nor searched for ids.
pub(super) const MAX_BODY_BYTES: u64 = 16 << 20;

/// One way in which an answer is wrong.
#[derive(Debug, Clone)]
pub(super) struct Breach {
    pub kind: FindingKind,
    /// The first is the one that the finding is named for. The place may be empty.
    pub problems: Vec<Diagnostic>,
}

impl Breach {
    pub fn new(kind: FindingKind, place: impl Into<String>, message: impl Into<String>) -> Self {
        let problems = vec![Diagnostic::new(place, message)];
        Self { kind, problems }
    }
}

/// Whether every way to call the operation needs credentials that a request can be without.
pub(super) fn needs_auth(operation: &Operation) -> bool {
    let is_removable = |kind: &SecurityKind| *kind != SecurityKind::Other;
    let mut ways = operation.security.iter();
    !operation.security.is_empty()
        && operation.method != "OPTIONS"
        && ways.all(|way| way.iter().any(|it| is_removable(&it.kind)))
}

pub(super) fn judge(
    operation: &Operation,
    wire: &Wire,
    credentials: Credentials,
    response: &Response,
) -> Vec<Breach> {
    let status = response.status.code();
    let outcome = operation.response(status);
    let is_named = outcome.is_some_and(|it| it.status.parse() == Ok(status));
    // A spec may well say that something is not built, or that a server behind this one can fail.
    if status >= 500 && !(is_named && (501..=504).contains(&status)) {
        return vec![Breach::new(
            FindingKind::ServerError,
            "",
            format!("answers {status}"),
        )];
    }
    let is_from_elsewhere = match status {
        ..200 | 408 | 411 | 413 | 414 | 429 | 431 => true,
        300..500 if wire.is_unusual => true,
        300..500 if credentials != Credentials::Given => !is_named,
        401 | 403 => !is_named && !operation.security.is_empty(),
        304 => !is_named,
        _ => false,
    };
    match outcome {
        _ if is_from_elsewhere => Vec::new(),
        Some(outcome) => {
            let headers =
                (outcome.headers.iter()).flat_map(|it| it.validate_header(&response.headers));
            let headers = breach(FindingKind::ResponseHeader, headers.collect(), None);
            content(operation, outcome, response)
                .into_iter()
                .chain(headers)
                .collect()
        }
        None if operation.responses.is_empty() => Vec::new(),
        None => {
            let documented: Vec<&str> = operation.responses.iter().map(|it| &*it.status).collect();
            let message = format!(
                "answers {status}, but the spec has only {}",
                documented.join(", ")
            );
            vec![Breach::new(FindingKind::UndocumentedStatus, "", message)]
        }
    }
}

fn content(operation: &Operation, outcome: &Outcome, response: &Response) -> Option<Breach> {
    let (status, body) = (response.status.code(), &response.body);
    let may_be_empty =
        matches!(status, 202 | 205 | 300..400) || outcome.status == "default" && status >= 400;
    if outcome.content.is_empty()
        || response.stream_cut_at.is_some()
        || operation.method == "HEAD"
        || matches!(status, 204 | 304)
        || body.is_empty() && may_be_empty
    {
        return None;
    }
    let given = response.headers.get("content-type");
    let Some(media) = given.and_then(|it| Media::matching(&outcome.content, it)) else {
        let documented: Vec<&str> = outcome.content.iter().map(|it| &*it.media_type).collect();
        let found = match given {
            _ if body.is_empty() && !outcome.content.iter().all(is_structured) => return None,
            _ if body.is_empty() => {
                return Some(Breach::new(FindingKind::ResponseBody, "body", "is empty"));
            }
            _ if !operation.names_content_types() => return None,
            Some(given) => format!("is {}", essence(given)),
            None => "is missing".to_owned(),
        };
        let message = format!("{found}, but the spec has {}", documented.join(" or "));
        return Some(Breach::new(
            FindingKind::UndocumentedContentType,
            "header Content-Type",
            message,
        ));
    };
    if !given.is_some_and(is_json) || !is_structured(media) || body.len() > MAX_BODY_BYTES {
        return None;
    }
    let text = body.text().ok()?;
    let problems = operation.validate_response(status, given, text.as_bytes());
    breach(FindingKind::ResponseBody, problems, Some(&text))
}

/// Whether it has a schema, and for more than the bytes of a file.
fn is_structured(media: &Media) -> bool {
    media.is_json() && media.schema.as_ref().is_some_and(|it| !it.is_file())
}

/// Leaves out what is wrong with the spec itself, and what a mask may have caused.
fn breach(kind: FindingKind, mut problems: Vec<Diagnostic>, body: Option<&str>) -> Option<Breach> {
    let masked = body.filter(|text| !problems.is_empty() && contains_mask(text));
    let masked = masked.map(|text| serde_json::from_str::<Value>(text).unwrap_or_default());
    problems.retain(|problem| {
        let is_of_spec = [
            "cannot be used",
            "cannot be checked",
            "too many for a schema",
        ];
        let is_missing = problem.message.contains("is a required property");
        let is_masked = masked
            .as_ref()
            .is_some_and(|body| !is_missing && has_mask_at(body, &problem.place));
        !(is_ambiguity(problem)
            || is_of_spec.iter().any(|it| problem.message.contains(it))
            || problem.place == "response"
            || contains_mask(&problem.message) && !is_missing
            || is_masked)
    });
    (!problems.is_empty()).then_some(Breach { kind, problems })
}

/// Whether the value at a place such as `body $.a[0]` holds a mask, or the place cannot be followed.
fn has_mask_at(body: &Value, place: &str) -> bool {
    let keys = place.trim_start_matches("body $").split(['.', '[', ']']);
    let mut keys = keys.filter(|key| !key.is_empty());
    let value = keys.try_fold(body, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key.trim_matches('"')),
    });
    value.is_none_or(|value| contains_mask(&value.to_string()))
}

/// A place without the positions in lists, which differ from answer to answer.
pub(super) fn general_place(place: &str) -> String {
    let mut parts = place.split('[');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| match part.split_once(']') {
        Some((index, rest)) if index.parse::<usize>().is_ok() => format!("{text}[*]{rest}"),
        _ => format!("{text}[{part}"),
    })
}
