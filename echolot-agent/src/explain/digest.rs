//! What a model reads: a few short lines. All that comes in here is masked already, since a secret
//! that is cut is no longer recognized.

use std::fmt::Display;

use echolot_core::body::{Body, BodyError};
use echolot_core::send::Exchange;

use super::fields::fields;
use crate::text::clip;

const LINE_BYTES: usize = 240;
const TEXT_BYTES: usize = 400;
const FAILURES_SHOWN: usize = 3;

/// The headers that say what to do next.
const TELLING: [&str; 4] = ["allow", "location", "retry-after", "www-authenticate"];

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
    lines.extend(sent_body(exchange)?);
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
    let (asked, status, reason) = (request_line(exchange), response.status, response.reason());
    let mut lines = vec![format!("{asked} returned {status} {reason}")];
    if (400..500).contains(&status) {
        lines.extend(sent_body(exchange)?);
    }
    let header = |name: &&str| Some(format!("Header {name}: {}", response.headers.get(name)?));
    lines.extend(TELLING.iter().filter_map(header).map(line));
    let content_type = response.headers.get("content-type");
    lines.extend(body(&response.body, content_type)?);
    let failed = exchange.failed_checks().take(FAILURES_SHOWN);
    lines.extend(failed.map(|check| line(format_args!("Failed check: {check}"))));
    Ok(lines.join("\n"))
}

fn body(body: &Body, content_type: Option<&str>) -> Result<Vec<String>, BodyError> {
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
    let fields = fields(body);
    if !fields.is_empty() {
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

/// The last steps of a flow's run, and what ended it. `mask` applies the hidden patterns, which a
/// record is kept without.
#[cfg(feature = "scripts")]
pub(super) fn run(record: &echolot_core::flow::Record, mask: impl Fn(&str) -> String) -> String {
    let mut lines = vec![format!("Flow {} failed.", record.flow)];
    let last = record.blocks.iter().rev().filter(|run| run.ok).take(2);
    let last: Vec<_> = last.filter(|run| !run.summary.is_empty()).collect();
    for run in last.iter().rev() {
        lines.push(format!("Step {} ran: {}", run.block, run.summary));
    }
    if let Some(failure) = &record.failure {
        lines.push(match &*failure.block {
            "" => failure.message.clone(),
            block => format!("Step {block} failed: {}", failure.message),
        });
        let (what, value) = match &failure.response {
            Some(response) => ("response", Some(response)),
            None => ("input", failure.inputs.first().map(|(_, value)| value)),
        };
        lines.extend(value.map(|value| format!("Its {what}: {}", body_within(value))));
    }
    for test in record.failed_tests.iter().take(FAILURES_SHOWN) {
        let failure = test.failure.as_deref().unwrap_or_default();
        lines.push(format!("Test \"{}\" failed: {failure}", test.name));
    }
    let lines: Vec<_> = lines.iter().map(|text| line(mask(text))).collect();
    lines.join("\n")
}

/// A response travels through a flow with its headers, which would fill the line.
#[cfg(feature = "scripts")]
fn body_within(json: &str) -> String {
    let body = Body::from(json).first(&echolot_core::body::JsonPath::from_key_path("body"));
    (body.ok().flatten()).map_or_else(|| json.into(), |body| body.text())
}
