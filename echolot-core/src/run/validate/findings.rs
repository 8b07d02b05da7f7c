//! What a validation found, with one finding for each cause.

use std::collections::HashMap;
use std::fmt;

use crate::secret::Redactor;
use crate::workspace::ItemPath;

/// How many further places a finding's line names.
const MAX_NAMED_PLACES: usize = 3;

/// What [`validate`](super::validate) found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Validation {
    /// The requests that it looked at.
    pub requests: usize,
    /// One for each cause: the notes, then the problems, each in the workspace's order.
    pub findings: Vec<Finding>,
}

impl Validation {
    /// The number of findings that are problems.
    pub fn problems(&self) -> usize {
        self.findings.iter().filter(|it| it.is_problem).count()
    }
}

/// One problem or note, with every place that has it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Finding {
    /// The first request that has it, if it is about requests.
    pub path: Option<ItemPath>,
    /// The requests or files that have it. Empty where the message names the file.
    pub places: Vec<String>,
    /// What was found, masked.
    pub message: String,
    /// Whether it stops something. If not, it is a note on what has no effect, or on what only a
    /// run can tell.
    pub is_problem: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(first) = self.places.first() {
            write!(f, "{first}: ")?;
        }
        let label = if self.is_problem { "" } else { "note: " };
        write!(f, "{label}{}", self.message)?;
        let others = self.places.get(1..).unwrap_or_default();
        let (named, rest) = others.split_at(others.len().min(MAX_NAMED_PLACES));
        match (named.join(", "), rest.len()) {
            _ if named.is_empty() => Ok(()),
            (named, 0) => write!(f, " (also in {named})"),
            (named, more) => write!(f, " (also in {named} and {more} more)"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Severity {
    Note,
    Problem,
}

/// Where something was found.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    /// The message names it.
    InMessage,
    Item(&'a ItemPath),
    File(&'a str),
}

/// Collects findings, and joins those that say the same.
#[derive(Default)]
pub(super) struct Findings {
    all: Vec<Finding>,
    positions: HashMap<(Severity, String), usize>,
}

impl Findings {
    pub fn add(&mut self, severity: Severity, place: Place<'_>, message: impl ToString) {
        let (path, place) = match place {
            Place::Item(path) if path.is_root() => (None, Some(path.location())),
            Place::Item(path) => (Some(path), Some(path.to_string())),
            Place::File(file) => (None, Some(file.to_owned())),
            Place::InMessage => (None, None),
        };
        let cause = self.positions.entry((severity, message.to_string()));
        let position = *cause.or_insert_with_key(|(_, message)| {
            self.all.push(Finding {
                path: path.cloned(),
                places: Vec::new(),
                message: message.clone(),
                is_problem: severity == Severity::Problem,
            });
            self.all.len() - 1
        });
        let places = &mut self.all[position].places;
        if places.last() != place.as_ref() {
            places.extend(place);
        }
    }

    pub fn problem(&mut self, place: Place<'_>, message: impl ToString) {
        self.add(Severity::Problem, place, message);
    }

    pub fn note(&mut self, place: Place<'_>, message: impl ToString) {
        self.add(Severity::Note, place, message);
    }

    /// The content of a file. If there is none, the error, which names the file, is a problem.
    pub fn loaded<T>(&mut self, file: Result<T, impl ToString>) -> Option<T> {
        file.map_err(|error| self.problem(Place::InMessage, error))
            .ok()
    }

    pub fn finish(mut self, requests: usize, redactor: &Redactor) -> Validation {
        // Problems come last, where a terminal leaves them in view.
        self.all.sort_by_key(|finding| finding.is_problem);
        for finding in &mut self.all {
            finding.message = redactor.redact(&finding.message).into_string();
        }
        Validation {
            requests,
            findings: self.all,
        }
    }
}
