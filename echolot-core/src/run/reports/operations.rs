//! The report of a job whose cases are the operations of a spec.

use std::time::Duration;

use super::{Checked, Counts, Entry, Recorder, Report, Verdict, milliseconds};
use crate::send::{Engine, SendError};

/// What came of one operation. Its texts are masked.
pub(crate) struct OperationCase {
    pub name: String,
    pub is_skipped: bool,
    pub failures: Vec<String>,
    pub note: Option<String>,
}

impl Report {
    pub(crate) fn of_operations(
        engine: &Engine,
        title: &str,
        cases: Vec<OperationCase>,
        details: serde_json::Value,
        time: Duration,
        error: Option<String>,
    ) -> Result<Self, SendError> {
        let entry = |case: OperationCase| {
            let result = match case.failures[..] {
                [] if case.is_skipped => Verdict::Skipped,
                [] => Verdict::Passed,
                _ => Verdict::Failed,
            };
            let check = Checked {
                name: case.name.clone(),
                result,
                message: case.failures.join("\n\n"),
            };
            Entry {
                iteration: 1,
                method: case.name.split(' ').next().map(str::to_owned),
                path: case.name,
                result,
                attempts: 1,
                checks: vec![check],
                logs: case.note.into_iter().collect(),
                ..Entry::default()
            }
        };
        let requests: Vec<Entry> = cases.into_iter().map(entry).collect();
        let [passed, failed, skipped] = [Verdict::Passed, Verdict::Failed, Verdict::Skipped]
            .map(|result| requests.iter().filter(|it| it.result == result).count());
        Ok(Self {
            title: Some(title.to_owned()).filter(|it| !it.is_empty()),
            iterations: 1,
            passed: failed == 0 && error.is_none(),
            error,
            totals: Counts {
                passed,
                failed,
                skipped,
                checks_passed: passed,
                checks_failed: failed,
                time_ms: milliseconds(time),
                ..Counts::default()
            },
            requests,
            spec_test: Some(details),
            ..Recorder::new(engine)?.report
        })
    }
}
