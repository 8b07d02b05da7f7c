//! A flow's run as a report: an entry for each run of a block.

use super::{Checked, Counts, Entry, Report, Verdict};
use crate::flow::{Ending, Record};

impl Report {
    /// The report of a flow that has run. The record is masked already, and has the last 500 runs
    /// of blocks and the first 100 tests that failed.
    pub fn of_flow(record: &Record) -> Self {
        let entry = |path: &str| Entry {
            iteration: 1,
            attempts: 1,
            path: path.to_owned(),
            ..Entry::default()
        };
        let blocks = record.blocks.iter().map(|run| Entry {
            method: Some(run.kind.clone()),
            time_ms: Some(run.ms as f64),
            logs: run
                .summary
                .lines()
                .chain(run.text.lines())
                .map(str::to_owned)
                .collect(),
            ..entry(&run.block)
        });
        let mut entries: Vec<_> = blocks.collect();
        let mut error = None;
        if let Some(failure) = &record.failure {
            match entries.iter_mut().rfind(|it| it.path == failure.block) {
                Some(entry) => {
                    (entry.result, entry.error) = (Verdict::Failed, Some(failure.message.clone()));
                    entry.brief = failure.to_string();
                    entry.logs.push(failure.to_string());
                }
                None => error = Some(failure.to_string()),
            }
        }
        // The record names a failed test as `<test> in <block>`.
        for test in &record.failed_tests {
            let place = entries
                .iter()
                .rposition(|it| test.name.ends_with(&format!(" in {}", it.path)));
            let place = place.unwrap_or_else(|| {
                entries.push(entry("tests"));
                entries.len() - 1
            });
            entries[place].result = Verdict::Failed;
            entries[place].checks.push(Checked {
                name: test.name.clone(),
                result: Verdict::Failed,
                message: test.failure.clone().unwrap_or_default(),
            });
        }
        let failed = entries
            .iter()
            .filter(|it| it.result == Verdict::Failed)
            .count();
        let passed = record.ending == Ending::Passed;
        Self {
            workspace: record.flow.clone(),
            environment: record.environment.clone(),
            started: record.started,
            iterations: 1,
            passed,
            error: error.or_else(|| (!passed && failed == 0).then(|| record.headline())),
            totals: Counts {
                passed: entries.len() - failed,
                failed,
                checks_passed: record.tests_passed,
                checks_failed: record.tests_failed,
                time_ms: record.ms as f64,
                ..Counts::default()
            },
            requests: entries,
            ..Self::empty()
        }
    }
}
