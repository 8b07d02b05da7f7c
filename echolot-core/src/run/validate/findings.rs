//! What a validation found, with one finding for each cause.

use std::collections::HashMap;

use crate::check::Diagnostic;
pub(super) use crate::check::Severity;
use crate::secret::Redactor;
use crate::workspace::ItemPath;

/// What [`validate`](super::validate) found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Validation {
    /// The requests that it looked at.
    pub requests: usize,
    /// One for each cause: the notes, then the problems, each in the workspace's order.
    pub findings: Vec<Diagnostic>,
}

impl Validation {
    /// The number of findings that are problems.
    pub fn problems(&self) -> usize {
        self.findings.iter().filter(|it| it.is_error()).count()
    }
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
    all: Vec<Diagnostic>,
    positions: HashMap<(Severity, String), usize>,
}

impl Findings {
    pub fn add(&mut self, severity: Severity, place: Place<'_>, message: impl ToString) {
        let place = match place {
            Place::Item(path) if path.is_root() => path.location(),
            Place::Item(path) => path.to_string(),
            Place::File(file) => file.to_owned(),
            Place::InMessage => String::new(),
        };
        let cause = self.positions.entry((severity, message.to_string()));
        let position = *cause.or_insert_with_key(|(_, message)| {
            self.all.push(Diagnostic::of(severity, "", message));
            self.all.len() - 1
        });
        let found = &mut self.all[position];
        if found.place.is_empty() {
            found.place = place;
        } else if !place.is_empty() && *found.also_in.last().unwrap_or(&found.place) != place {
            found.also_in.push(place);
        }
    }

    pub fn problem(&mut self, place: Place<'_>, message: impl ToString) {
        self.add(Severity::Error, place, message);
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
        self.all.sort_by_key(Diagnostic::is_error);
        for finding in &mut self.all {
            finding.message = redactor.redact(&finding.message).into_string();
        }
        Validation {
            requests,
            findings: self.all,
        }
    }
}
