//! Whether an assertion makes sense, before any response is looked at.

use super::compare::{Comparison, choices};
use super::result::describe;
use crate::body::{JsonPath, Number, quoted};
use crate::template::{Piece, Template, has_token};
use crate::workspace::{Assertion, Check, Target};

/// An assertion that could not pass whatever the response.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("check `{description}`: {problem}")]
#[non_exhaustive]
pub struct InvalidCheck {
    /// The check, as [`CheckResult`](super::CheckResult) describes it.
    pub description: String,
    /// What is wrong with it.
    pub problem: String,
}

/// Finds what is wrong with an assertion by itself: a check that does not suit its target, a
/// missing name, or a path, number, pattern or schema that does not parse. An expected value with
/// `{{variables}}` is not judged, nor are the targets that other layers evaluate.
pub fn validate(assertion: &Assertion) -> Result<(), InvalidCheck> {
    let judge = || {
        known_words(assertion)?;
        if checks_for(assertion.target).is_empty() {
            return Ok(());
        }
        check_shape(assertion)?;
        if matches!(assertion.target, Target::Json | Target::Message) {
            written_path(&assertion.path)?;
        } else if has_token(&assertion.path) {
            return Err("variables are filled into a JSONPath only; compare in `expected`".into());
        }
        match assertion.target {
            _ if has_token(&assertion.expected) => Ok(()),
            #[cfg(feature = "schema")]
            Target::Schema => super::schema::compile(&assertion.expected),
            #[cfg(not(feature = "schema"))]
            Target::Schema => Ok(()),
            Target::GrpcStatus => {
                super::grpc::expected_statuses(assertion.check, &assertion.expected).map(drop)
            }
            _ => comparison(assertion, &assertion.expected).map(drop),
        }
    };
    judge().map_err(|problem| InvalidCheck {
        description: describe(assertion),
        problem,
    })
}

/// Empty for a target that is not evaluated here.
#[rustfmt::skip]
fn checks_for(target: Target) -> &'static [Check] {
    use Check::*;
    match target {
        Target::Status => &[Equals, NotEquals, LessThan, AtMost, GreaterThan, AtLeast, IsOneOf, Matches],
        Target::Time | Target::Size | Target::MessageCount => &[LessThan, AtMost, GreaterThan, AtLeast, Equals, NotEquals],
        Target::Body => &[Contains, NotContains, Equals, NotEquals, Matches],
        Target::Schema => &[MatchesSchema, Matches],
        Target::GrpcStatus => &[Equals, NotEquals, IsOneOf],
        Target::McpError => &[Exists, NotExists, Equals, NotEquals, IsOneOf],
        Target::GraphqlErrors => &[
            Exists, NotExists, Equals, NotEquals, Contains, NotContains, LessThan, AtMost, GreaterThan, AtLeast,
        ],
        Target::Header => &[
            Exists, NotExists, Equals, NotEquals, Contains, NotContains, LessThan, AtMost, GreaterThan, AtLeast,
            Matches, IsOneOf,
        ],
        Target::Xml => &[
            Exists, NotExists, Equals, NotEquals, Contains, NotContains, LessThan, AtMost, GreaterThan, AtLeast,
            Matches, IsOneOf, IsUnique, IsSorted,
        ],
        Target::Close => &[Exists, NotExists, Equals, NotEquals, Contains, NotContains, IsOneOf, Matches],
        Target::Json | Target::Message => &[
            Exists, NotExists, Equals, NotEquals, Contains, NotContains, LessThan, AtMost, GreaterThan, AtLeast,
            Matches, IsOneOf, IsType, IsUnique, IsSorted,
        ],
        _ => &[],
    }
}

fn known_words(assertion: &Assertion) -> Result<(), String> {
    assertion.target.known().and(assertion.check.known())
}

pub(super) fn check_shape(assertion: &Assertion) -> Result<(), String> {
    known_words(assertion)?;
    let Assertion { target, check, .. } = assertion;
    let checks = checks_for(*target);
    if checks.is_empty() {
        return Err(format!("`{target}` checks cannot run on this response"));
    }
    if *check == Check::MatchesSchema && *target != Target::Schema {
        return Err("`matches-schema` needs the target `schema`, which is the whole body".into());
    } else if !checks.contains(check) {
        let checks: Vec<_> = checks.iter().map(|check| check.as_str()).collect();
        return Err(format!(
            "`{check}` does not apply to `{target}`; use one of {}",
            checks.join(", ")
        ));
    }
    match target {
        Target::Header if assertion.name.trim().is_empty() => {
            Err("it needs the header's `name`".to_owned())
        }
        Target::Header if http::HeaderName::try_from(assertion.name.trim()).is_err() => {
            Err("no header can have this name; write it without spaces or a colon".to_owned())
        }
        Target::Xml if assertion.path.trim().is_empty() => {
            Err("it needs a `path`, such as //order/id".to_owned())
        }
        Target::Json if assertion.path.trim().is_empty() => {
            Err("it needs a `path`, such as $.id".to_owned())
        }

        _ if matches!(check, Check::Exists | Check::NotExists)
            && assertion.expected.trim().eq_ignore_ascii_case("false") =>
        {
            Err(format!(
                "`{check}` takes no `expected`; use `exists` or `not-exists` alone"
            ))
        }
        Target::Body if !assertion.path.is_empty() => {
            Err("a `path` needs the target `json`".to_owned())
        }
        _ => Ok(()),
    }
}

/// Whether `path` parses once its variables are filled in.
pub(crate) fn written_path(path: &str) -> Result<(), String> {
    let filled = Template::new(path).pieces().scan(false, |is_name, piece| {
        let stand_in = if *is_name { "a" } else { "0" };
        *is_name = piece.source().ends_with('.');
        Some(if let Piece::Text(text) = piece {
            text
        } else {
            stand_in
        })
    });
    let filled = String::from_iter(filled);
    let parsed = parse_path(&filled).map(drop);
    parsed.map_err(|problem| problem.replacen(filled.trim(), path.trim(), 1))
}

pub(super) fn path(assertion: &Assertion) -> Result<JsonPath, String> {
    parse_path(&assertion.path)
}

fn parse_path(text: &str) -> Result<JsonPath, String> {
    match text.trim() {
        "" => Ok(JsonPath::root()),
        path => JsonPath::parse(path).map_err(|error| error.to_string()),
    }
}

pub(super) fn comparison<'a>(
    assertion: &Assertion,
    expected: &'a str,
) -> Result<Comparison<'a>, String> {
    let comparison = Comparison::new(assertion.check, expected)?;
    let is_number = |text: &str| Number::parse(text).is_some();
    let numeric = match comparison {
        Comparison::Equals(expected) => is_number(expected),
        Comparison::IsOneOf(list) => choices(list).all(is_number),
        _ => true,
    };
    let is_kind = |text: &str| ["true", "false", "tool", "protocol"].contains(&text);
    match assertion.target {
        Target::McpError
            if !matches!(comparison, Comparison::Exists)
                && !choices(expected.trim()).all(is_kind) =>
        {
            Err(format!(
                "`mcp-error` is false, tool, protocol or true (either), not {}",
                quoted(expected)
            ))
        }
        Target::Status
        | Target::Time
        | Target::Size
        | Target::GraphqlErrors
        | Target::MessageCount
            if !numeric =>
        {
            Err(format!(
                "`{}` is compared with numbers, not {}",
                assertion.target,
                quoted(expected)
            ))
        }
        _ => Ok(comparison),
    }
}
