//! What the linter reports.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use crate::check::{Diagnostic as Finding, Severity};
use crate::spec::SpecError;
use crate::spec::files::Files;
use crate::spec::text::{Node, NodeId};

/// The rules whose findings with one message have one cure, such as declaring a tag.
const CURED_ONCE: [&str; 3] = ["tag", "remote-ref", "security-scheme"];

/// All findings of a spec, by file and position. It displays as their counts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Findings(Vec<Finding>);

impl Findings {
    /// Each finding.
    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter()
    }

    /// How many have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    /// A syntax error as the one finding of its document; any other error stays one.
    pub(in crate::spec) fn of_error(error: SpecError) -> Result<Self, SpecError> {
        let SpecError::Syntax {
            file,
            line,
            column,
            problem: message,
        } = error
        else {
            return Err(error);
        };
        Ok(Self(vec![Finding {
            line: Some(line),
            column: Some(column),
            rule: "syntax",
            ..Finding::new(file, message)
        }]))
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts =
            [Severity::Error, Severity::Warning, Severity::Hint].map(|severity| {
                match self.count(severity) {
                    1 => format!("1 {severity}"),
                    count => format!("{count} {severity}s"),
                }
            });
        f.write_str(&counts.join(", "))
    }
}

/// A rule's id and severity.
#[derive(Clone, Copy)]
pub(super) struct Rule(pub &'static str, pub Severity);

struct Noted {
    at: NodeId,
    /// The key that is missing there.
    absent: Option<&'static str>,
    rule: Rule,
    message: String,
}

/// Collects findings, and works out their positions at the end in one pass over each file.
#[derive(Default)]
pub(super) struct Notes(Vec<Noted>);

impl Notes {
    pub fn add(&mut self, at: Node<'_>, rule: Rule, message: impl Into<String>) {
        self.0.push(Noted {
            at: at.id(),
            absent: None,
            rule,
            message: message.into(),
        });
    }

    /// A finding whose pointer goes on from `owner` to the place that `key` must fill.
    pub fn add_at(
        &mut self,
        owner: Node<'_>,
        key: &'static str,
        rule: Rule,
        message: impl Into<String>,
    ) {
        self.0.push(Noted {
            at: owner.id(),
            absent: Some(key),
            rule,
            message: message.into(),
        });
    }

    /// Notes it if `owner` has no `key`.
    pub fn expect(
        &mut self,
        owner: Node<'_>,
        key: &'static str,
        rule: Rule,
        noun: impl fmt::Display,
    ) {
        if owner.get(key).is_none() {
            self.add_at(owner, key, rule, format!("{noun} has no `{key}`"));
        }
    }

    /// Keeps the first of the findings that have one cure, with the number of the others.
    fn count_repeats(&mut self) {
        let mut repeats: HashMap<String, usize> = HashMap::new();
        self.0.retain(|noted| {
            !CURED_ONCE.contains(&noted.rule.0) || {
                let count = repeats.entry(noted.message.clone());
                *count.and_modify(|count| *count += 1).or_default() == 0
            }
        });
        for noted in &mut self.0 {
            match repeats.get(&noted.message) {
                None | Some(0) => {}
                Some(1) => noted.message += " (also in 1 other place)",
                Some(count) => noted.message += &format!(" (also in {count} other places)"),
            }
        }
    }

    pub fn finish(mut self, files: &Files) -> Findings {
        let place = |noted: &Noted| files.node(noted.at).label().start();
        self.0
            .sort_by_cached_key(|noted| (noted.at.file, place(noted), noted.rule.1));
        self.count_repeats();
        let mut findings = Vec::with_capacity(self.0.len());
        for group in self.0.chunk_by(|a, b| a.at.file == b.at.file) {
            let file = group[0].at.file;
            let mut positions = files.all[file as usize].tree.positions();
            for noted in group {
                let (line, column) = positions.advance(place(noted));
                let pointer = files.node(noted.at).pointer()
                    + &noted
                        .absent
                        .map(|key| format!("/{key}"))
                        .unwrap_or_default();
                let Rule(rule, severity) = noted.rule;
                findings.push(Finding {
                    line: Some(line),
                    column: Some(column),
                    pointer,
                    rule,
                    ..Finding::of(severity, files.shown(file), &noted.message)
                });
            }
        }
        findings.dedup();
        Findings(findings)
    }
}
