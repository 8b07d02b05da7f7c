//! From a model's lines to checks that hold.

use echolot_core::body::Kind;
use echolot_core::check::evaluate;
use echolot_core::exchange::Response;
use echolot_core::secret::{HIDDEN, contains_mask};
use echolot_core::template::literal;
use echolot_core::workspace::{Assertion, Check, Target};

use super::fields::Field;

/// What a model may write between a field and a value; longer spellings first.
const COMPARISONS: [(&str, Check); 12] = [
    ("==", Check::Equals),
    ("=", Check::Equals),
    ("equals", Check::Equals),
    (">=", Check::AtLeast),
    (">", Check::GreaterThan),
    ("<=", Check::AtMost),
    ("<", Check::LessThan),
    ("contains", Check::Contains),
    ("exists", Check::Exists),
    ("is an ", Check::IsType),
    ("is a ", Check::IsType),
    ("is ", Check::Equals),
];

/// A check that holds for the response that it was suggested for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SuggestedCheck {
    /// The check, ready to be saved.
    pub assertion: Assertion,
    /// The check in words: `$.id is type number`.
    pub description: String,
}

/// A check of the status, and what holds of the `answer`'s lines. Nothing that `existing` looks at
/// is checked again.
pub(super) fn holding(
    answer: &str,
    fields: &[Field],
    response: &Response,
    existing: &[Assertion],
) -> Vec<SuggestedCheck> {
    let status = Assertion::new(Target::Status, Check::Equals, response.status.to_string());
    let written = answer.lines().filter_map(|line| parse(line, fields));
    let mut checks: Vec<SuggestedCheck> = Vec::new();
    for mut assertion in [status].into_iter().chain(written) {
        let result = evaluate(&assertion, &assertion.expected, response);
        let mut others = existing.iter().chain(checks.iter().map(|it| &it.assertion));
        let is_new = !others.any(|it| it.target == assertion.target && it.path == assertion.path);
        if result.passed && is_new {
            assertion.expected = literal(&assertion.expected);
            checks.push(SuggestedCheck {
                assertion,
                description: result.description,
            });
        }
    }
    checks
}

fn parse(line: &str, fields: &[Field]) -> Option<Assertion> {
    let line = line.replace('`', "");
    let after = |field: &Field| {
        let (before, rest) = line.split_once(&format!("{} ", field.label()))?;
        let is_bullet = |c: char| c.is_ascii_digit() || "-*•.)$ ".contains(c);
        before.chars().all(is_bullet).then_some(rest.trim())
    };
    let (field, rest) = fields.iter().find_map(|it| Some((it, after(it)?)))?;
    let compare = |(word, check): &(&str, Check)| Some((*check, rest.strip_prefix(word)?.trim()));
    let (check, value) = COMPARISONS.iter().find_map(compare)?;
    let value = serde_json::from_str::<String>(value).unwrap_or_else(|_| value.to_owned());
    let (check, expected) = match check {
        // A mask hides the type too.
        _ if field.is_masked() => (Check::Exists, String::new()),
        _ if field.changes() => (Check::IsType, field.kind.name().into()),
        _ if contains_mask(&value) || value.contains(HIDDEN) => return None,
        // A number is mostly an amount or a measurement.
        Check::Equals if field.kind == Kind::Number => (Check::IsType, field.kind.name().into()),
        Check::Exists => (check, String::new()),
        _ => (check, value),
    };
    let mut assertion = Assertion::new(Target::Json, check, expected);
    assertion.path.clone_from(&field.path);
    Some(assertion)
}
