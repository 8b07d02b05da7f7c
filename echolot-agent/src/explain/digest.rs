//! What a model reads: a few short lines. All that comes in here is masked already, since a secret
//! that is cut is no longer recognized.

use std::fmt::Display;

use echolot_core::body::{Body, BodyError, Kind};
use echolot_core::send::Exchange;

use super::advice;
use super::fields::fields;
use crate::text::clip;

const LINE_BYTES: usize = 240;
const TEXT_BYTES: usize = 400;
const FAILURES_SHOWN: usize = 3;

/// The headers that add to the body.
const TELLING: [&str; 2] = ["location", "www-authenticate"];

/// How paths end at which only the body tells one call from another.
const ONE_FOR_ALL: [&str; 4] = [" /", "graphql", "rpc", "mcp"];

/// `text` on one line of bounded length.
pub(super) fn line(text: impl Display) -> String {
    clip(&squeeze(&text.to_string()), LINE_BYTES).into_owned()
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `GET /books?page=2`. A host would only distract.
fn request_line(exchange: &Exchange) -> String {
    let url = &exchange.sent.url;
    let target = url.splitn(4, '/').nth(3).unwrap_or_default();
    line(format_args!("{} /{target}", exchange.sent.method))
}

/// The request alone, for naming it.
pub(super) fn request(exchange: &Exchange) -> Result<String, BodyError> {
    let mut lines = vec![request_line(exchange)];
    if ONE_FOR_ALL.iter().any(|end| lines[0].ends_with(end)) {
        lines.extend(sent_body(exchange)?);
    }
    Ok(lines.join("\n"))
}

fn sent_body(exchange: &Exchange) -> Result<Option<String>, BodyError> {
    let body = &exchange.sent.body;
    if body.is_empty() || body.is_binary()? {
        return Ok(None);
    }
    let start = body.slice(0, 2 * LINE_BYTES)?.text;
    Ok(Some(line(format_args!("Sent: {start}"))))
}

/// The status and the body; after a failure also what was sent and which checks failed.
pub(super) fn response(exchange: &Exchange) -> Result<String, BodyError> {
    let response = &exchange.response;
    let (asked, status, reason) = (
        request_line(exchange),
        response.status.code(),
        response.reason(),
    );
    let mut lines = vec![format!("{asked} returned {status} {reason}")];
    lines.extend(advice::meaning(status).map(|meaning| format!("It means that {meaning}.")));
    let failed = exchange.failed_checks().take(FAILURES_SHOWN);
    lines.extend(failed.map(|check| line(format_args!("Failed check: {check}"))));
    if (400..500).contains(&status) {
        lines.extend(sent_body(exchange)?);
    }
    let header = |name: &&str| Some(format!("Header {name}: {}", response.headers.get(name)?));
    lines.extend(TELLING.iter().filter_map(header).map(line));
    let content_type = response.headers.get("content-type");
    lines.extend(body(&response.body, content_type, status >= 400)?);
    Ok(lines.join("\n"))
}

fn body(body: &Body, content_type: Option<&str>, is_error: bool) -> Result<Vec<String>, BodyError> {
    if body.is_empty() {
        return Ok(vec!["The body is empty.".into()]);
    }
    if body.is_binary()? {
        let kind = content_type.unwrap_or("binary data");
        let size = body.len();
        return Ok(vec![line(format_args!(
            "The body is {size} bytes of {kind}."
        ))]);
    }
    let mut fields = fields(body);
    fields.retain(|field| !field.is_opaque());
    // Fields stand for a list with its first item, but every item of a list of errors counts.
    let has_list = fields.iter().any(|field| field.kind == Kind::Array);
    let is_whole = is_error && has_list && body.len() <= TEXT_BYTES as u64;
    if !fields.is_empty() && !is_whole {
        return Ok(fields.iter().map(line).collect());
    }
    let mut text = body.slice(0, 16 << 10)?.text;
    if content_type.is_some_and(|kind| kind.contains("html")) {
        text = outside_tags(&text);
    }
    Ok(vec![format!("Body: {}", clip(&squeeze(&text), TEXT_BYTES))])
}

/// What a page says, roughly.
fn outside_tags(html: &str) -> String {
    let pieces = html.split('<').filter_map(|piece| piece.split_once('>'));
    let shown = pieces.filter(|(tag, _)| !tag.starts_with("style") && !tag.starts_with("script"));
    shown.flat_map(|(_, text)| [text, " "]).collect()
}

/// What ended a flow's run, and the tests that failed. `mask` applies the hidden patterns, which a
/// record is kept without.
#[cfg(feature = "scripts")]
pub(super) fn run(record: &echolot_core::flow::Record, mask: impl Fn(&str) -> String) -> String {
    let mut lines = Vec::new();
    if let Some(failure) = &record.failure {
        lines.push(match &*failure.block {
            "" => failure.message.clone(),
            block => format!("Step {block} failed: {}", failure.message),
        });
        let (what, value) = match &failure.response {
            Some(response) => ("response", Some(response)),
            None => ("input", failure.inputs.first().map(|(_, value)| value)),
        };
        let value = value.map(|value| body_within(value));
        let value = value.filter(|value| !matches!(&**value, "" | "null"));
        lines.extend(value.map(|value| format!("Its {what}: {value}")));
    }
    for test in record.failed_tests.iter().take(FAILURES_SHOWN) {
        let failure = test.failure.as_deref().unwrap_or_default();
        lines.push(format!("Test \"{}\" failed: {failure}", test.name));
    }
    let lines: Vec<_> = lines
        .iter()
        .map(|text| line(without_origin(&mask(text))))
        .collect();
    lines.join("\n")
}

/// `GET https://shop.example/books → 404` as `GET /books → 404`.
#[cfg(feature = "scripts")]
fn without_origin(text: &str) -> String {
    let cut = || {
        let (before, url) = text.split_once(" →")?.0.rsplit_once(' ')?;
        let path = url.split_once("://")?.1.split_once('/')?.1;
        Some(format!(
            "{before} /{path}{}",
            &text[before.len() + 1 + url.len()..]
        ))
    };
    cut().unwrap_or_else(|| text.into())
}

/// A response travels through a flow with its headers, which would fill the line.
#[cfg(feature = "scripts")]
fn body_within(json: &str) -> String {
    let body = Body::from(json).first(&echolot_core::body::JsonPath::from_key_path("body"));
    (body.ok().flatten()).map_or_else(|| json.into(), |body| body.text())
}
