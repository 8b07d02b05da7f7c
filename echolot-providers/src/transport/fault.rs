//! Telling failures apart: which kind, and whether to try again.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::ErrorKind;

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "prompt is too long",
    "number of tokens allowed",
    "exceeds the context window",
    "exceeds the available context",
    "context length of only",
    "greater than the context length",
    "request_too_large",
];
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "spend_limit",
    "billing_error",
    "perday",
    "usage_not_included",
];
const KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "authentication_error"];
const NO_ACCESS: &[&str] = &["permission_error", "not have access"];
const FINAL: &[&str] = &[
    "_policy_violation",
    "bio_policy",
    "cyber_policy",
    "data_residency_mismatch",
];
/// Servers that check a model's calls refuse the request when the model wrote a broken one.
const MALFORMED_CALL: &[&str] = &["tool_use_failed"];

/// A failure, before it is given the provider's name.
#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: ErrorKind,
    pub detail: String,
    /// Whether sending the request again may help.
    pub passing: bool,
    /// How long the provider asked us to wait.
    pub wait: Option<Duration>,
}

impl Fault {
    pub fn new(kind: ErrorKind, detail: impl Into<String>) -> Self {
        Self {
            kind,
            detail: detail.into(),
            passing: false,
            wait: None,
        }
    }

    /// A failure that sending the request again may mend.
    pub fn passing(kind: ErrorKind, detail: impl Into<String>) -> Self {
        Self {
            passing: true,
            ..Self::new(kind, detail)
        }
    }

    pub fn broke_off() -> Self {
        Self::passing(ErrorKind::Protocol, "it broke off before its end")
    }

    pub fn empty() -> Self {
        Self::passing(
            ErrorKind::Empty,
            "the server sent a success with no content",
        )
    }

    /// The failure that an error response stands for.
    pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let mut fault = Self::from_body(Some(status), body);
        let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
        fault.wait = header("retry-after-ms")
            .and_then(|text| seconds(text).map(|wait| wait / 1000))
            .or_else(|| {
                header("retry-after").and_then(|text| seconds(text).or_else(|| until(text)))
            })
            .or(fault.wait);
        let hopeless = matches!(
            fault.kind,
            ErrorKind::Key | ErrorKind::NoAccess | ErrorKind::Quota | ErrorKind::Overflow
        );
        if let Some(advice) = header("x-should-retry") {
            fault.passing = advice == "true" && !hopeless;
        }
        fault
    }

    /// The failure that an error document stands for. What it says counts for more than the
    /// status, since servers report an overflow as 200, 400 or 500.
    pub fn from_body(status: Option<u16>, body: &str) -> Self {
        let document: Value = serde_json::from_str(body).unwrap_or_default();
        let document = document.get(0).unwrap_or(&document);
        let error = (document.get("error").filter(|error| !error.is_null())).unwrap_or(document);
        let message = [error, &error["message"], &error["detail"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or(body)
            .trim();
        let code = status.map(u64::from).or(error["code"].as_u64());
        let words = body.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        let kind = match code {
            _ if says(OVERFLOW) => ErrorKind::Overflow,
            _ if says(QUOTA) => ErrorKind::Quota,
            _ if says(KEY) => ErrorKind::Key,
            _ if says(FINAL) => ErrorKind::Rejected,
            _ if says(MALFORMED_CALL) => ErrorKind::Server,
            _ if says(NO_ACCESS) => ErrorKind::NoAccess,
            Some(401 | 403) => ErrorKind::Key,
            Some(402) => ErrorKind::Quota,
            Some(404 | 405 | 501) => ErrorKind::NotFound,
            Some(413) => ErrorKind::Overflow,
            Some(429) => ErrorKind::RateLimit,
            Some(408 | 409 | 499..) => ErrorKind::Server,
            Some(_) => ErrorKind::Rejected,
            None if says(&["rate_limit", "slow_down"]) => ErrorKind::RateLimit,
            None if says(&["invalid_request", "invalid_prompt"]) => ErrorKind::Rejected,
            None if says(&["not_found_error"]) => ErrorKind::NotFound,
            None => ErrorKind::Server,
        };
        let details = error["details"].as_array().into_iter().flatten();
        Self {
            kind,
            detail: match status {
                Some(status) if message.is_empty() => format!("HTTP {status}"),
                Some(status) => format!("HTTP {status}, {message}"),
                None => message.into(),
            },
            passing: matches!(kind, ErrorKind::RateLimit | ErrorKind::Server),
            wait: details
                .filter_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'))
                .find_map(seconds)
                .or_else(|| wait_in_words(message).filter(|_| kind == ErrorKind::RateLimit)),
        }
    }
}

/// Inside a stream there are no headers, and OpenAI writes "Please try again in 1.2s".
fn wait_in_words(message: &str) -> Option<Duration> {
    let message = message.to_lowercase();
    let mut words = message.split_once("try again in ")?.1.split([' ', ',']);
    let first = words.next()?.trim_end_matches('.');
    let unit = words.next().unwrap_or_default().trim_end_matches('.');
    let spellings = [first.to_owned(), format!("{first} {unit}")];
    let wait = (spellings.iter()).find_map(|text| text.parse::<jiff::SignedDuration>().ok());
    wait?.try_into().ok()
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

fn until(http_date: &str) -> Option<Duration> {
    let parser = jiff::fmt::rfc2822::DateTimeParser::new();
    let then = parser.parse_timestamp(http_date).ok()?;
    let wait = then.duration_since(jiff::Timestamp::now());
    Some(wait.try_into().unwrap_or_default())
}
