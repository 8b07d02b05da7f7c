//! A response that the user asked for by hand.

use echolot_core::body::{Body, JsonPath, Kind};
use echolot_core::exchange::Response;
use echolot_core::secret::{Masking, Redactor, mask_for};
use echolot_core::send::Exchange;

use super::card::result_line;
use super::{Line, RED};
use crate::exchange_view::{check_line, log_line, missed_capture, safe, warning};
use crate::failure::Failure;
use crate::output::{DIM, GOOD};
use crate::response_view::{MAX_STYLED_BYTES, body_lines, head_lines, selected};

const MAX_CAPTURE_COLUMNS: usize = 100;

/// The handle, the request line, the status, the time and the size.
pub fn headline(exchange: &Exchange) -> Line {
    let has_failed = exchange.is_unchecked_error() || exchange.failed_checks().next().is_some();
    Line::of(if has_failed { RED } else { GOOD }, "● ").then(&result_line(&exchange.headline()))
}

/// The body or the values at `path`, and `with_head` the status and headers above it.
pub fn lines(
    response: &Response,
    with_head: bool,
    path: Option<&JsonPath>,
) -> Result<Vec<Line>, Failure> {
    let (mut lines, body) = (Vec::new(), &response.body);
    if with_head {
        lines.extend(head_lines(response).into_iter().chain([Line::default()]));
    }
    if let Some(path) = path {
        for (kind, text) in selected(body, path)? {
            match kind {
                Kind::String => lines.extend(text.lines().map(Line::plain)),
                _ => lines.extend(body_lines(&Body::from(text), None)?),
            }
        }
    } else if body.is_binary()? {
        let remark = "The body is binary. `echolot send -o FILE` saves one.";
        lines.push(Line::of(DIM, remark));
    } else if body.len() > MAX_STYLED_BYTES {
        let remark = "The body is too large to show. /show -j PATH picks from it.";
        lines.push(Line::of(DIM, remark));
    } else {
        lines.extend(body_lines(body, response.headers.get("content-type"))?);
    }
    Ok(lines)
}

/// What its scripts logged, its checks and its captures.
pub fn results(exchange: &Exchange, redactor: &Redactor) -> Vec<Line> {
    let logs = exchange.logs.iter().map(|line| log_line(redactor, line));
    let checks = exchange.checks.iter().map(|it| check_line(redactor, it));
    let error = (exchange.unchecked_error()).filter(|_| !exchange.response.status.is_error());
    let missed = (exchange.captures.iter()).filter_map(|it| missed_capture(redactor, it));
    let texts = (logs.chain(checks))
        .chain(error.map(|it| warning(redactor, it)))
        .chain(missed);
    let captured = exchange
        .captures
        .iter()
        .flat_map(|it| &it.outcome)
        .map(|it| {
            let value = if it.secret {
                mask_for(&it.variable)
            } else {
                safe(redactor, &it.value)
            };
            Line::of(DIM, format!("{} = {value}", it.variable)).clip(MAX_CAPTURE_COLUMNS)
        });
    (texts.flat_map(|text| Line::painted(&text)))
        .chain(captured)
        .collect()
}

/// A saved address for a list: masked, and without the variable that stands for its server.
pub fn address(url: &str, redactor: &Redactor) -> String {
    let path = url.strip_prefix("{{").and_then(|it| it.split_once("}}"));
    let path = path.map(|(_, path)| path).filter(|it| it.starts_with('/'));
    (redactor.redact_with(path.unwrap_or(url), Masking::CREDENTIALS)).into_string()
}
