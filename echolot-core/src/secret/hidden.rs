//! The user's own patterns for text that a model must not see.

use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};

use super::HIDDEN;
use super::mask::{Cause, Span};

/// Regular expressions whose matches become `[hidden]` in tool results.
#[derive(Clone, Debug, Default)]
pub struct HiddenPatterns {
    patterns: Vec<Regex>,
    invalid: Vec<InvalidPattern>,
}

/// A line that is no regular expression, and was left out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("hidden pattern {line} (`{pattern}`) is invalid and left out: {problem}")]
#[non_exhaustive]
pub struct InvalidPattern {
    /// Its position, from 1.
    pub line: usize,
    /// The line as it was written.
    pub pattern: String,
    /// What is wrong with it.
    pub problem: String,
}

impl HiddenPatterns {
    /// Compiles one expression a line. Blank lines are skipped; invalid ones are kept in
    /// [`invalid`](Self::invalid), and the others apply.
    pub fn new(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut this = Self::default();
        for (index, line) in lines.into_iter().enumerate() {
            let pattern = line.as_ref();
            if pattern.trim().is_empty() {
                continue;
            }
            match RegexBuilder::new(pattern)
                .multi_line(true)
                .crlf(true)
                .build()
            {
                Ok(regex) => this.patterns.push(regex),
                Err(error) => {
                    let report = error.to_string();
                    let problem = report.lines().last().unwrap_or_default();
                    this.invalid.push(InvalidPattern {
                        line: index + 1,
                        pattern: pattern.to_owned(),
                        problem: problem.trim_start_matches("error: ").to_owned(),
                    });
                }
            }
        }
        this
    }

    /// The lines that were left out.
    pub fn invalid(&self) -> &[InvalidPattern] {
        &self.invalid
    }

    /// Whether no pattern applies.
    pub(crate) fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub(super) fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        let mut mask: Option<Arc<str>> = None;
        let matches = self.patterns.iter().flat_map(|regex| regex.find_iter(text));
        spans.extend(matches.filter(|hit| !hit.is_empty()).map(|hit| {
            let mask = mask.get_or_insert_with(|| HIDDEN.into()).clone();
            Span::new(hit.range(), mask, Cause::Hidden)
        }));
    }
}
