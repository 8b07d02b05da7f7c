//! What came of a run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::check::CheckResult;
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
    /// Whether it got a response, no check failed, no capture is malformed, and an error in the
    /// response was checked or allowed.
    pub passed: bool,
    /// Its iteration, from 0.
    pub iteration: usize,
    /// How often it was tried.
    pub attempts: u32,
    /// Why `setNextRequest` could not be followed, which fails the step and ends the iteration.
    pub dead_end: Option<String>,
    /// Whether it belongs to the teardown.
    pub teardown: bool,
    /// The method and address of a request that got no response, where they are known. Pass it
    /// through the engine's redactor.
    pub(crate) unanswered: Option<String>,
}

impl Step {
    /// Whether it was left out on purpose, and nothing failed: by a pre-request script, or as a
    /// teardown whose target the run did not make.
    pub fn is_skipped(&self) -> bool {
        self.passed && self.outcome.is_err()
    }

    /// Why the run did not send a teardown request. Pass it through the engine's redactor.
    pub fn skip_reason(&self) -> Option<&str> {
        match &self.outcome {
            Err(SendError::Invalid(reason)) if self.passed => Some(reason),
            _ => None,
        }
    }

    /// The tests of its scripts, and its checks.
    pub fn checks(&self) -> &[CheckResult] {
        match &self.outcome {
            Ok(exchange) => &exchange.checks,
            Err(SendError::Skipped { checks, .. }) => checks,
            Err(_) => &[],
        }
    }

    /// What its scripts logged.
    pub fn logs(&self) -> &[String] {
        match &self.outcome {
            Ok(exchange) => &exchange.logs,
            Err(error) => error.logs(),
        }
    }

    /// Why it failed, other than by a check. Pass it through the engine's redactor.
    pub fn error(&self) -> Option<String> {
        match &self.outcome {
            _ if self.passed || self.dead_end.is_some() => self.dead_end.clone(),
            Err(SendError::Skipped { .. }) => None,
            Err(error) => Some(error.to_string()),
            Ok(exchange) => malformed_capture(exchange).or_else(|| exchange.unchecked_error()),
        }
    }

    /// A line for each capture that found nothing. That does not fail the step, but it fails each
    /// later request that needs the variable. Pass them through the engine's redactor.
    pub fn missed_captures(&self) -> Vec<String> {
        let captures = self.outcome.iter().flat_map(|exchange| &exchange.captures);
        let missed = captures.filter_map(|capture| {
            let reason = capture.outcome.as_ref().err()?;
            Some(format!("{} was not captured: {reason}", capture.variable))
        });
        missed.collect()
    }

    /// Why it failed, a line for each reason. Pass them through the engine's redactor.
    pub fn problems(&self) -> Vec<String> {
        let failed = self.checks().iter().filter(|check| !check.passed);
        failed
            .map(ToString::to_string)
            .chain(self.error())
            .collect()
    }
}

/// What is wrong with a capture that no response could fill.
pub(super) fn malformed_capture(exchange: &Exchange) -> Option<String> {
    let mut enabled = exchange.request.captures.iter().filter(|it| it.enabled);
    enabled.find_map(|capture| capture.validate().err())
}

/// The counts of a run. [`is_success`](Self::is_success) is its verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Requests that passed.
    pub passed: usize,
    /// Requests that failed.
    pub failed: usize,
    /// Requests that a script skipped, and teardown requests whose targets the run did not make.
    pub skipped: usize,
    /// Requests that were not tried, because the run stopped at a failure or was interrupted, or a
    /// script jumped over them.
    pub not_run: usize,
    /// Checks that passed.
    pub checks_passed: usize,
    /// Checks that failed.
    pub checks_failed: usize,
    /// Tests that scripts declared and did not run.
    pub checks_skipped: usize,
    /// From the first request to the last response.
    pub time: Duration,
    /// Whether the run was interrupted.
    pub interrupted: bool,
}

impl Totals {
    /// Whether the run came to its end, tested something, and nothing failed.
    pub fn is_success(&self) -> bool {
        self.failed == 0 && self.error().is_none()
    }

    /// Why the run fails as a whole, whatever became of its requests.
    pub fn error(&self) -> Option<&'static str> {
        if self.interrupted {
            Some("The run was interrupted.")
        } else if self.passed + self.failed + self.checks_passed == 0 {
            Some("Every request was skipped, so nothing was tested.")
        } else {
            None
        }
    }

    pub(super) fn count(&mut self, step: &Step) {
        *(if step.is_skipped() {
            &mut self.skipped
        } else if step.passed {
            &mut self.passed
        } else {
            &mut self.failed
        }) += 1;
        self.checks_skipped += step.outcome.as_ref().map_or(0, |it| it.skipped_tests.len());
        for check in step.checks() {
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
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)?;
        }
        if self.not_run > 0 {
            write!(f, ", {} not run", self.not_run)?;
        }
        let (passed, failed) = (self.checks_passed, self.checks_failed);
        write!(f, ". Checks: {passed} passed, {failed} failed")?;
        if self.checks_skipped > 0 {
            write!(f, ", {} skipped", self.checks_skipped)?;
        }
        write!(f, ". {} ms.", self.time.as_millis())?;
        self.error().map_or(Ok(()), |error| write!(f, " {error}"))
    }
}
