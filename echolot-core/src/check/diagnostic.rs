//! Something that is wrong, and where: in a workspace, a flow, a spec, an exchange or a list of tools.

use std::fmt;

use serde::Serialize;

/// How many further places a diagnostic's line names.
const MAX_NAMED_PLACES: usize = 3;

/// How much a [`Diagnostic`] matters, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It is invalid, or stops something.
    Error,
    /// It works, but is unwise.
    Warning,
    /// It could be better.
    Hint,
    /// It has no effect, or only a run can tell.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Hint => "hint",
            Self::Note => "note",
        })
    }
}

/// One thing that a check of files or messages found. It displays as
/// `place:line:column: severity: message [rule]`, without the parts that it lacks.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// A file, a request, a tool, or a part of a message such as `body $.copies`. It may be empty.
    #[serde(rename = "file")]
    pub place: String,
    /// The line in that file, from 1.
    pub line: Option<usize>,
    /// The column in characters, from 1.
    pub column: Option<usize>,
    /// In a spec, the JSON pointer of the value to change or add.
    pub pointer: String,
    /// How much it matters.
    pub severity: Severity,
    /// The id of the linter's rule, such as `operation-id`; empty for other checks.
    pub rule: &'static str,
    /// What is wrong, and how to mend it.
    pub message: String,
    /// Other places with the same cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) also_in: Vec<String>,
}

impl Diagnostic {
    /// An error.
    pub(crate) fn new(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self::of(Severity::Error, place, message)
    }

    /// A diagnostic of any severity.
    pub fn of(severity: Severity, place: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            place: place.into(),
            line: None,
            column: None,
            pointer: String::new(),
            severity,
            rule: "",
            message: message.into(),
            also_in: Vec::new(),
        }
    }

    /// Whether its severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.place.is_empty() {
            f.write_str(&self.place)?;
            let mut position = self.line.iter().chain(&self.column);
            position.try_for_each(|number| write!(f, ":{number}"))?;
            f.write_str(": ")?;
        }
        match (self.rule, self.severity) {
            ("", Severity::Note) => write!(f, "note: {}", self.message),
            ("", _) => f.write_str(&self.message),
            (rule, severity) => write!(f, "{severity}: {} [{rule}]", self.message),
        }?;
        let (named, rest) = self
            .also_in
            .split_at(self.also_in.len().min(MAX_NAMED_PLACES));
        match (named.join(", "), rest.len()) {
            _ if named.is_empty() => Ok(()),
            (named, 0) => write!(f, " (also in {named})"),
            (named, more) => write!(f, " (also in {named} and {more} more)"),
        }
    }
}
