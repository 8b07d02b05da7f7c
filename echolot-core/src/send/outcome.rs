//! What came of a send.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{CaptureResult, SendError};
use crate::check::CheckResult;
use crate::exchange::{Response, SentRequest};
use crate::secret::{Masking, Redactor};
use crate::workspace::{ItemPath, Request};

/// A request, its response, and the results of its checks and captures.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exchange {
    /// Its name in this session: `r1`, `r2`, … in the order of the responses.
    pub handle: String,
    /// The saved request, if it was one.
    pub path: Option<ItemPath>,
    /// The request as it was written, with its `{{variables}}`.
    pub request: Arc<Request>,
    /// The plain variables that were set for this send alone, as templates.
    pub variables: BTreeMap<String, String>,
    /// The slug of the environment.
    pub environment: Option<String>,
    /// The request as it first went out.
    pub sent: SentRequest,
    /// The redirects that were followed.
    pub redirects: Vec<Redirect>,
    /// The last response.
    pub response: Response,
    /// The tests of its scripts, then the enabled checks, in order.
    pub checks: Vec<CheckResult>,
    /// The names of the tests that its scripts declared and did not run.
    pub skipped_tests: Vec<String>,
    /// What its scripts logged, masked.
    pub logs: Vec<String>,
    pub(super) lane: Option<u64>,
    /// The enabled captures, in order.
    pub captures: Vec<CaptureResult>,
}

/// A redirect that was followed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redirect {
    /// Its status code.
    pub status: u16,
    /// Where it led.
    pub to: String,
}

impl Exchange {
    /// An exchange with no handle yet, and no checks or captures.
    pub fn new(sent: SentRequest, response: Response) -> Self {
        Self {
            handle: String::new(),
            path: None,
            request: Arc::default(),
            variables: BTreeMap::new(),
            environment: None,
            sent,
            redirects: Vec::new(),
            response,
            checks: Vec::new(),
            skipped_tests: Vec::new(),
            logs: Vec::new(),
            lane: None,
            captures: Vec::new(),
        }
    }

    /// The checks that failed.
    pub fn failed_checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.passed)
    }

    /// Whether the status is 400 or more and no check vouches for the response.
    pub fn is_unchecked_error(&self) -> bool {
        self.response.status >= 400 && self.checks.is_empty()
    }

    /// A copy in which secrets and credentials are masked.
    pub fn masked(&self, redactor: &Redactor) -> Result<Self, SendError> {
        let mut masked = self.clone();
        masked.sent = self.sent.masked(redactor)?;
        masked.response = Response::clone(&*self.response.masked(redactor)?);
        for redirect in &mut masked.redirects {
            redirect.to = redactor
                .redact_with(&redirect.to, Masking::CREDENTIALS)
                .into_string();
        }
        for line in &mut masked.logs {
            *line = redactor.redact_result(line).into_string();
        }
        for capture in &mut masked.captures {
            capture.mask(redactor);
        }
        Ok(masked)
    }
}
