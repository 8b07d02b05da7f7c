//! The start of a request and its response, masked, for a step that failed.

use std::io::ErrorKind;

use crate::body::{Body, BodyError};
use crate::exchange::{Headers, Response};
use crate::run::Step;
use crate::secret::{Masking, Redactor};
use crate::send::Exchange;

/// How much of a body a page shows.
const MAX_PAGE_BYTES: usize = 2000;
/// How much of it stands below a failure on the console and in JUnit.
const MAX_BRIEF_BYTES: usize = 600;
const MAX_BRIEF_LINES: usize = 12;

/// The method and address of a step, its status and the start of its response, a line each and
/// masked. It is empty where not even the address is known.
pub fn failure_excerpt(step: &Step, redactor: &Redactor) -> Vec<String> {
    let masked = |text: &str| {
        redactor
            .redact_with(text, Masking::CREDENTIALS)
            .into_string()
    };
    let Ok(exchange) = &step.outcome else {
        return step.unanswered.iter().map(|it| masked(it)).collect();
    };
    let Exchange { sent, response, .. } = &**exchange;
    let mut lines = vec![
        masked(&format!("{} {}", sent.method, sent.url)),
        status_line(response),
    ];
    let body = body_of(response, redactor).and_then(|it| start_of(&it, redactor, MAX_BRIEF_BYTES));
    let body = body.unwrap_or_default();
    let mut body = body.lines().filter(|line| !line.trim().is_empty());
    lines.extend(body.by_ref().take(MAX_BRIEF_LINES).map(str::to_owned));
    lines.extend(body.next().map(|_| "…".to_owned()));
    lines
}

/// The request and the response, each with its headers.
pub(super) fn messages(exchange: &Exchange, redactor: &Redactor) -> Result<Vec<String>, BodyError> {
    let message = |first: String, headers: &Headers, body: &Body| {
        let headers = headers.masked(redactor, Masking::CREDENTIALS);
        let head: String = headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\n"))
            .collect();
        let body = start_of(body, redactor, MAX_PAGE_BYTES)?;
        Ok::<_, BodyError>(format!("{first}\n{head}\n{body}").trim_end().to_owned())
    };
    let Exchange { sent, response, .. } = exchange;
    let url = redactor.redact_with(&sent.url, Masking::CREDENTIALS);
    Ok(vec![
        message(format!("{} {url}", sent.method), &sent.headers, &sent.body)?,
        message(
            status_line(response),
            &response.headers,
            &body_of(response, redactor)?,
        )?,
    ])
}

fn body_of(response: &Response, redactor: &Redactor) -> Result<Body, BodyError> {
    response.masked_between(
        redactor,
        Masking::CREDENTIALS,
        MAX_PAGE_BYTES as u64 + (1 << 20),
    )
}

fn status_line(response: &Response) -> String {
    let line = format!(
        "{} {} {}",
        response.version,
        response.status,
        response.reason()
    );
    line.trim_end().to_owned()
}

/// Masks first and cuts afterwards, so the cut never goes through a secret.
fn start_of(body: &Body, redactor: &Redactor, length: usize) -> Result<String, BodyError> {
    if body.is_binary()? {
        return Ok(format!("({} bytes)", body.len()));
    }
    if body.in_memory().is_some() {
        let masked = redactor.mask_body(body, Masking::CREDENTIALS)?;
        let start = masked.slice(0, length)?;
        return Ok(start.text + if start.end < start.total { "…" } else { "" });
    }
    let mut start = vec![0; length];
    match redactor.copy_masked(
        body.utf8()?.reader(),
        start.as_mut_slice(),
        Masking::CREDENTIALS,
    ) {
        Err(error) if error.kind() != ErrorKind::WriteZero => Err(error.into()),
        _ => Ok(String::from_utf8_lossy(&start)
            .trim_end_matches(['\0', '\u{fffd}'])
            .to_owned()
            + "…"),
    }
}
