//! What came of a test.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::Finding;
use crate::run::{OperationCase, Report};
use crate::send::{Engine, SendError};
use crate::workspace::{Environment, ItemPath};

/// From so many operations with one cause on, they are shown as one finding.
const SHARED_CAUSE: usize = 3;

/// What came of one operation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OperationResult {
    /// Such as `GET /pets/{id}`.
    pub operation: String,
    /// Whether it was sent and answered.
    pub is_tested: bool,
    /// How often it was sent.
    pub sends: usize,
    /// Why it was not tested, or not fully.
    pub note: Option<String>,
}

/// What came of a [`SpecTest`](super::SpecTest). Its texts are masked. It displays as one line of totals.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Results {
    /// The findings that are not waived, the gravest kind first.
    pub findings: Vec<Finding>,
    /// How many were waived.
    pub waived: usize,
    /// The selected operations, in the spec's order.
    pub operations: Vec<OperationResult>,
    /// What the user should know, such as what could not be removed.
    pub notes: Vec<String>,
    /// Why the test ended early, or tested nothing.
    pub error: Option<String>,
    /// The seed that gives the same inputs again.
    pub seed: u64,
    /// How many requests were sent.
    pub sends: usize,
    /// How long it took.
    pub time: Duration,
    pub(super) title: String,
    /// The template that addresses began with.
    pub(super) base: String,
    pub(super) environment: Option<Arc<Environment>>,
    pub(super) folder: ItemPath,
    pub(super) is_for_agent: bool,
    pub(super) spec_in_workspace: Option<String>,
}

impl Results {
    /// Whether it came to its end, tested something and found nothing.
    pub fn is_success(&self) -> bool {
        self.findings.is_empty() && self.error.is_none()
    }

    /// The positions of the findings, with those together that several operations have for one cause.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let cause = |at: usize| (self.findings[at].kind, &self.findings[at].cause);
        for at in 0..self.findings.len() {
            match groups.iter_mut().find(|group| cause(group[0]) == cause(at)) {
                Some(group) => group.push(at),
                None => groups.push(vec![at]),
            }
        }
        let split = |group: Vec<usize>| match group.len() {
            SHARED_CAUSE.. => vec![group],
            _ => group.into_iter().map(|at| vec![at]).collect(),
        };
        groups.into_iter().flat_map(split).collect()
    }

    /// The first `count` of `operations` as text, and how many more there are.
    pub fn some_of(operations: &[&str], count: usize) -> String {
        match operations.len().saturating_sub(count) {
            0 => operations.join(", "),
            more => format!("{} and {more} more", operations[..count].join(", ")),
        }
    }

    /// The operations that were not tested, or not fully, by the reason.
    pub fn gaps(&self) -> Vec<(String, Vec<&str>)> {
        let mut gaps: Vec<(String, Vec<&str>)> = Vec::new();
        for result in &self.operations {
            let Some(note) = &result.note else { continue };
            let how = if result.is_tested {
                "Not fully tested"
            } else {
                "Not tested"
            };
            let reason = format!("{how}, as {note}");
            match gaps.iter_mut().find(|(it, _)| *it == reason) {
                Some((_, operations)) => operations.push(&result.operation),
                None => gaps.push((reason, vec![&result.operation])),
            }
        }
        gaps
    }

    /// A report with a case for each operation. The JSON form also has the findings and the seed.
    pub fn report(&self, engine: &Engine) -> Result<Report, SendError> {
        let case = |result: &OperationResult| {
            let own = self
                .findings
                .iter()
                .filter(|it| it.operation == result.operation);
            let text =
                |it: &Finding| format!("{}: {}\n{}", it.kind, it.message, it.details().join("\n"));
            OperationCase {
                name: result.operation.clone(),
                is_skipped: !result.is_tested,
                failures: own.map(text).collect(),
                note: result.note.clone(),
            }
        };
        let details = serde_json::json!({
            "seed": self.seed,
            "sends": self.sends,
            "findings": self.findings,
            "waived": self.waived,
            "notes": self.notes,
        });
        let cases = self.operations.iter().map(case).collect();
        Report::of_operations(
            engine,
            &self.title,
            cases,
            details,
            self.time,
            self.error.clone(),
        )
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tested = self.operations.iter().filter(|it| it.is_tested).count();
        write!(f, "Findings: {}", self.findings.len())?;
        if self.waived > 0 {
            write!(f, ", and {} waived", self.waived)?;
        }
        let causes = self.groups().len();
        if causes < self.findings.len() {
            write!(f, ". Distinct causes: {causes}")?;
        }
        let (all, Self { sends, seed, .. }) = (self.operations.len(), self);
        let time = self.time.as_millis();
        write!(
            f,
            ". Operations: {tested} of {all} tested. Requests: {sends}. {time} ms. Seed {seed}."
        )
    }
}
