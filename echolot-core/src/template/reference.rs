//! Reads the arguments of `$response…` and `$request…` values.

use super::{Freshness, RequestPart};
use crate::exchange::Selector;

pub(super) const RESPONSE_VALUES: &[&str] = &[
    "response",
    "responseJSONPath",
    "responseKeyPath",
    "responseXPath",
    "responseRegex",
    "responseHeader",
    "responseCookie",
    "responseStatus",
    "responseBody",
    "responseBodyLength",
];

pub(super) const REQUEST_VALUES: &[&str] = &[
    "requestURL",
    "requestMethod",
    "requestBody",
    "requestHeader",
    "requestQuery",
    "requestJSONPath",
    "requestVariable",
];

pub(super) const NO_JQ: &str = "jq is not supported; use a JSONPath";

/// The request, the value and the response that `$<name>(arguments)` means.
pub(super) fn response<'a>(
    name: &str,
    arguments: &[&'a str],
) -> Result<(&'a str, Selector, Freshness), String> {
    let whole = match name {
        "responseStatus" => Some(Selector::Status),
        "responseBody" => Some(Selector::Body),
        "responseBodyLength" => Some(Selector::Length),
        _ => None,
    };
    let (path, selector, mode) = match (whole, arguments) {
        (Some(selector), [path, mode @ ..]) => (path, selector, mode),
        (None, [path, query, mode @ ..]) => (path, selector(name, query)?, mode),
        (Some(_), _) => return Err("it takes (request, mode?)".into()),
        (None, _) => return Err("it takes (request, query, mode?)".into()),
    };
    let freshness = match mode {
        [] | ["if-missing"] => Freshness::IfMissing,
        ["fresh"] => Freshness::Fresh,
        ["latest"] => Freshness::Latest,
        _ => return Err("the last argument is the mode: 'if-missing', 'fresh' or 'latest'".into()),
    };
    Ok((path, selector, freshness))
}

fn selector(name: &str, query: &str) -> Result<Selector, String> {
    let (kind, query) = match name.strip_prefix("response").unwrap_or(name) {
        "" if query.starts_with('$') => ("jsonpath", query),
        "" if query.starts_with('/') => ("xpath", query),
        "" => query.split_once(':').unwrap_or_default(),
        kind => (kind, query),
    };
    let make = match kind.to_ascii_lowercase().as_str() {
        "jsonpath" => Selector::JsonPath,
        "keypath" => Selector::KeyPath,
        "xpath" => Selector::XPath,
        "regex" => Selector::Regex,
        "header" => Selector::Header,
        "cookie" => Selector::Cookie,
        "jq" => return Err(NO_JQ.into()),
        _ => {
            let starts = "$, /, xpath:, regex:, keypath:, header: or cookie:";
            return Err(format!("the query must start with {starts}"));
        }
    };
    Ok(make(query.to_owned()))
}

/// The request and the piece of it that `$<name>(arguments)` means, and what to take from that.
pub(super) fn request<'a>(
    name: &str,
    arguments: &[&'a str],
) -> Result<(&'a str, RequestPart<'a>, Option<Selector>), String> {
    let (part, selector) = match (name, arguments) {
        ("requestURL", [] | [_]) => (RequestPart::Url, None),
        ("requestMethod", [] | [_]) => (RequestPart::Method, None),
        ("requestBody", [] | [_]) => (RequestPart::Body, None),
        ("requestURL" | "requestMethod" | "requestBody", _) => {
            return Err("it takes (request), or ('') for this one".into());
        }
        ("requestHeader", [_, header]) => (RequestPart::Header(header), None),
        ("requestVariable", [_, variable]) => (RequestPart::Variable(variable), None),
        ("requestQuery", [_, key]) => (RequestPart::Url, Some(Selector::Form((*key).into()))),
        ("requestJSONPath", [_, path]) => {
            (RequestPart::Body, Some(Selector::JsonPath((*path).into())))
        }
        _ => return Err("it takes (request, name), with '' for this request".into()),
    };
    Ok((
        arguments.first().copied().unwrap_or_default(),
        part,
        selector,
    ))
}
