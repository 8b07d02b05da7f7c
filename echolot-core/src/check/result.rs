//! What a check found, in words.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::body::MAX_QUOTED;
use crate::workspace::{Assertion, Check, Target};

/// The outcome of one check. Its texts may quote the response, so mask them before showing them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckResult {
    /// The check's label, or else what was checked, as it is written: `$.total at least {{minimum}}`.
    pub description: String,
    /// Whether it holds.
    pub passed: bool,
    /// What was found instead, or why the check could not run. Empty when it passed.
    pub message: String,
}

impl CheckResult {
    /// A result for something that is not an assertion, such as a script's test.
    pub fn new(description: impl Into<String>, outcome: Result<(), String>) -> Self {
        Self {
            description: description.into(),
            passed: outcome.is_ok(),
            message: outcome.err().unwrap_or_default(),
        }
    }

    /// The result of `assertion`, for a layer that judges it by itself.
    pub(crate) fn of(assertion: &Assertion, outcome: Result<(), String>) -> Self {
        Self::new(describe(assertion), outcome)
    }

    /// A check that fails because it cannot run.
    pub(crate) fn broken(assertion: &Assertion, problem: impl Into<String>) -> Self {
        Self::of(assertion, Err(problem.into()))
    }
}

impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.passed {
            f.write_str(&self.description)
        } else {
            write!(f, "{}: {}", self.description, self.message)
        }
    }
}

pub(crate) fn describe(assertion: &Assertion) -> String {
    match (assertion.target, assertion.on.trim()) {
        _ if !assertion.label.trim().is_empty() => assertion.label.trim().to_owned(),
        (Target::Message | Target::MessageCount, on) if !on.is_empty() => {
            format!("on {on}, {}", describe_comparison(assertion))
        }
        _ => describe_comparison(assertion),
    }
}

fn describe_comparison(assertion: &Assertion) -> String {
    let (target, name) = match assertion.target {
        Target::Unknown(_) => return format!("{} {}", assertion.target, assertion.check),
        Target::Schema => return "body matches the schema".to_owned(),
        Target::Openapi => return "response matches the spec".to_owned(),
        Target::McpOutputSchema => return "result matches the output schema".to_owned(),
        Target::Json | Target::Xml if !assertion.path.is_empty() => ("", assertion.path.trim()),
        Target::Message if !assertion.path.is_empty() => ("message ", assertion.path.trim()),
        Target::Header => ("header ", assertion.name.trim()),
        other => (other.as_str(), ""),
    };
    let verb = match assertion.check {
        Check::Equals => " equals ",
        Check::NotEquals => " does not equal ",
        Check::Contains => " contains ",
        Check::NotContains => " does not contain ",
        Check::LessThan => " less than ",
        Check::AtMost => " at most ",
        Check::GreaterThan => " greater than ",
        Check::AtLeast => " at least ",
        Check::Matches | Check::MatchesSchema => " matches ",
        Check::IsType => " is of type ",
        Check::IsOneOf => " is one of ",
        Check::Unknown(_) => return format!("{target}{name} {}", assertion.check),
        Check::IsUnique => return [target, name, " is unique"].concat(),
        Check::IsSorted if assertion.expected.trim().is_empty() => {
            return [target, name, " is sorted"].concat();
        }
        Check::IsSorted => " is sorted ",
        Check::Exists => return [target, name, " exists"].concat(),
        Check::NotExists => return [target, name, " does not exist"].concat(),
    };
    let expected = match assertion.expected.trim() {
        "" => "\"\"",
        long if long.len() > MAX_QUOTED || long.contains('\n') => "the expected text",
        short => short,
    };
    [target, name, verb, expected, unit(assertion.target)].concat()
}

pub(super) fn unit(target: Target) -> &'static str {
    match target {
        Target::Time => " ms",
        Target::Size => " bytes",
        _ => "",
    }
}
