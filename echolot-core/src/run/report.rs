//! What came of a run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::send::{Exchange, SendError};
use crate::workspace::ItemPath;

/// One request of a run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Step {
    /// The request.
    pub path: ItemPath,
    /// Its exchange, or why there was no response.
    pub outcome: Result<Arc<Exchange>, SendError>,
    /// Whether it got a response, no check failed, and an error status was checked or allowed.
    pub passed: bool,
}

impl Step {
    /// Why it failed, a line for each reason. Pass them through the engine's redactor.
    pub fn problems(&self) -> Vec<String> {
        match &self.outcome {
            _ if self.passed => Vec::new(),
            Err(error) => vec![error.to_string()],
            Ok(exchange) if exchange.is_unchecked_error() => {
                vec![format!(
                    "the status is {}, and no check expects that",
                    exchange.response.status
                )]
            }
            Ok(exchange) => exchange.failed_checks().map(ToString::to_string).collect(),
        }
    }
}

/// The counts of a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Requests that passed.
    pub passed: usize,
    /// Requests that failed.
    pub failed: usize,
    /// Requests that were not tried, because the run stopped at a failure.
    pub not_run: usize,
    /// Checks that passed.
    pub checks_passed: usize,
    /// Checks that failed.
    pub checks_failed: usize,
    /// From the first request to the last response.
    pub time: Duration,
}

impl Totals {
    pub(super) fn count(&mut self, step: &Step) {
        *(if step.passed {
            &mut self.passed
        } else {
            &mut self.failed
        }) += 1;
        for check in step.outcome.iter().flat_map(|exchange| &exchange.checks) {
            *(if check.passed {
                &mut self.checks_passed
            } else {
                &mut self.checks_failed
            }) += 1;
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Requests: {} passed, {} failed",
            self.passed, self.failed
        )?;
        if self.not_run > 0 {
            write!(f, ", {} not run", self.not_run)?;
        }
        let time = self.time.as_millis();
        write!(
            f,
            ". Checks: {} passed, {} failed. {time} ms.",
            self.checks_passed, self.checks_failed
        )
    }
}
