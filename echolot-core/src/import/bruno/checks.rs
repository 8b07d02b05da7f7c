//! Bruno's assertions and post-response variables, as checks and captures.

use crate::secret::is_credential_name;
use crate::workspace::{Assertion, Capture, CaptureSource, Check, Pair, Target};

/// What `res.body.items[0]` and its like look at: the target, and its JSONPath or header.
fn subject(expression: &str) -> Option<(Target, String)> {
    let rest = expression
        .trim()
        .trim_start_matches('$')
        .strip_prefix("res.")?;
    let is_path = |path: &str| {
        path.chars()
            .all(|c| c.is_alphanumeric() || "._-[]'\"".contains(c))
    };
    Some(match rest {
        "status" => (Target::Status, String::new()),
        "responseTime" => (Target::Time, String::new()),
        "body" => (Target::Body, String::new()),
        _ if !is_path(rest) => return None,
        _ => match rest.strip_prefix("headers") {
            Some(name) => (
                Target::Header,
                name.trim_matches(['.', '[', ']', '\'', '"']).to_owned(),
            ),
            None => (Target::Json, format!("${}", rest.strip_prefix("body")?)),
        },
    })
}

pub(super) fn assertion(pair: &Pair) -> Option<Assertion> {
    let (target, place) = subject(&pair.name)?;
    let (operator, operand) = pair.value.split_once(' ').unwrap_or((&pair.value, ""));
    let bare = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    let (check, expected) = match operator {
        "eq" => (Check::Equals, bare(operand)),
        "neq" => (Check::NotEquals, bare(operand)),
        "gt" => (Check::GreaterThan, bare(operand)),
        "gte" => (Check::AtLeast, bare(operand)),
        "lt" => (Check::LessThan, bare(operand)),
        "lte" => (Check::AtMost, bare(operand)),
        "contains" => (Check::Contains, bare(operand)),
        "notContains" => (Check::NotContains, bare(operand)),
        "matches" => (Check::Matches, bare(operand).trim_matches('/').to_owned()),
        "startsWith" => (
            Check::Matches,
            format!("^{}", regex::escape(&bare(operand))),
        ),
        "endsWith" => (
            Check::Matches,
            format!("{}$", regex::escape(&bare(operand))),
        ),
        "in" => (
            Check::IsOneOf,
            operand
                .trim_matches(['[', ']'])
                .split(',')
                .map(bare)
                .collect::<Vec<_>>()
                .join(", "),
        ),
        "isDefined" => (Check::Exists, String::new()),
        "isUndefined" => (Check::NotExists, String::new()),
        "isNull" | "isNumber" | "isString" | "isBoolean" | "isArray" => {
            (Check::IsType, operator[2..].to_lowercase())
        }
        _ if operator.starts_with(|c: char| c.is_ascii_digit() || c == '"' || c == '\'') => {
            (Check::Equals, bare(&pair.value))
        }
        _ => return None,
    };
    let mut assertion = Assertion {
        enabled: pair.enabled,
        ..Assertion::new(target, check, expected)
    };
    *(if target == Target::Header {
        &mut assertion.name
    } else {
        &mut assertion.path
    }) = place;
    crate::check::validate(&assertion).ok().map(|()| assertion)
}

pub(super) fn capture(pair: &Pair) -> Option<Capture> {
    let (target, path) = subject(&pair.value)?;
    let from = match target {
        Target::Json => CaptureSource::Json,
        Target::Header => CaptureSource::Header,
        Target::Status => CaptureSource::Status,
        Target::Body => CaptureSource::Body,
        _ => return None,
    };
    let name = pair.name.trim_start_matches('@');
    Some(Capture {
        secret: is_credential_name(name),
        enabled: pair.enabled,
        ..Capture::new(name, from, path)
    })
}
