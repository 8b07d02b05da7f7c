//! What came of a send.

mod captured;
mod expiry;
mod log_summary;
mod summary;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::captured::{CaptureResult, Captured};
use crate::check::{self, CheckResult};
use crate::exchange::{CloseKind, EndCause, Response, SentRequest};
use crate::secret::{Masking, Redactor};
use crate::send::SendError;
use crate::send::wire::{as_messages, is_in_pieces};
use crate::workspace::{
    Assertion, Check, ItemPath, Request, RequestBody, RequestKind, Syntax, Target,
};

/// A request, its response, and the results of its checks and captures.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exchange {
    /// Its name in this session: `r1`, `r2`, … in the order of the responses, or of the calls
    /// where an agent's run side by side.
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
    /// In a masked copy, when the tokens under its masks expire, and whether a sign-in got them.
    pub(crate) token_notes: Vec<String>,
    pub(crate) lane: Option<u64>,
    /// The enabled captures, in order.
    pub captures: Vec<CaptureResult>,
}

/// A redirect that was followed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Redirect {
    /// Its status code.
    pub status: u16,
    /// Where it led.
    pub to: String,
}

impl Exchange {
    /// An exchange with no handle yet, and no checks or captures.
    pub(crate) fn new(sent: SentRequest, response: Response) -> Self {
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
            token_notes: Vec::new(),
            lane: None,
            captures: Vec::new(),
        }
    }

    #[cfg(feature = "history")]
    /// Whether it came from the history, which has kept only the start of its body.
    pub fn is_cut(&self) -> bool {
        self.response.from_history
            && self.response.size > crate::history::Record::MAX_BODY_BYTES as u64
    }

    /// The checks that failed.
    pub fn failed_checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.passed)
    }

    /// Whether a check of the status, or a script's test, has looked at the response. If none
    /// failed, an error status was expected.
    pub fn has_status_check(&self) -> bool {
        let enabled = || self.request.assertions.iter().filter(|check| check.enabled);
        self.checks.len() > enabled().count()
            || enabled().any(|check| {
                matches!(
                    check.target,
                    Target::Status | Target::McpError | Target::GrpcStatus | Target::Close
                )
            })
    }

    /// Whether the response reports an error and no check vouches for it.
    pub fn is_unchecked_error(&self) -> bool {
        self.unchecked_error().is_some()
    }

    /// The error that the response reports, where the request has no check or test: a status of
    /// 400 or more, or the `errors` of a GraphQL answer. It may quote the response.
    ///
    /// A connection that broke, or passed a limit, is such an error whatever other checks there are.
    pub fn unchecked_error(&self) -> Option<String> {
        if let Some(problem) = self.bad_ending() {
            return Some(problem);
        }
        if !self.checks.is_empty() {
            return None;
        }
        let found = match self.response.status.code() {
            status @ 400.. => format!("the status is {status}"),
            _ if self.is_graphql() => graphql_errors(&self.response)?,
            _ => return None,
        };
        Some(format!("{found}, and no check expects that"))
    }

    /// An [`unchecked_error`](Self::unchecked_error) that says more than the status does.
    #[cfg(any(feature = "history", feature = "scripts"))]
    pub(crate) fn error_behind_status(&self) -> Option<String> {
        if self.response.status.is_error() {
            self.bad_ending()
        } else {
            self.unchecked_error()
        }
    }

    /// How a connection for messages ended, if that was badly and no check expects it.
    fn bad_ending(&self) -> Option<String> {
        let ending = self.response.ending.as_ref()?;
        let mut checks = self.request.assertions.iter();
        let checks_close = checks.any(|it| it.enabled && it.target == Target::Close);
        let is_bad = match &ending.cause {
            EndCause::Failed(_) => true,
            _ if checks_close => false,
            _ if ending.unsent > 0 => true,
            EndCause::Closed(close) if close.kind == CloseKind::Dropped => true,
            EndCause::Closed(close) => close.kind != CloseKind::Normal && self.checks.is_empty(),
            _ => false,
        };
        is_bad.then(|| ending.to_string())
    }

    /// Whether it is a GraphQL request, or an HTTP request with the body of one.
    fn is_graphql(&self) -> bool {
        #[derive(serde::Deserialize)]
        struct Envelope {
            query: String,
        }
        let body = match &self.request.kind {
            RequestKind::GraphQl(_) => return true,
            RequestKind::Http(http) => &http.body,
            _ => return false,
        };
        match body {
            Some(RequestBody::Text { syntax, text }) => {
                let sent = self.sent.body.in_memory().unwrap_or_default();
                *syntax == Syntax::GraphQl
                    || text.contains("\"query\"")
                        && serde_json::from_slice(sent)
                            .is_ok_and(|it: Envelope| it.query.trim_end().ends_with('}'))
            }
            _ => false,
        }
    }

    /// A copy in which secrets and credentials are masked.
    pub fn masked(&self, redactor: &Redactor) -> Result<Self, SendError> {
        let mut masked = self.clone();
        if self.token_notes.is_empty() {
            masked.token_notes = expiry::expiry_notes(&self.sent, &self.response, redactor);
        }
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

/// What a GraphQL answer says is wrong, or that the response is no such answer.
fn graphql_errors(response: &Response) -> Option<String> {
    let pieces = match is_in_pieces(response).then(|| as_messages(response)) {
        Some(Err(error)) => return Some(format!("GraphQL: {error}")),
        pieces => pieces.and_then(Result::ok).flatten(),
    };
    let response = pieces.as_ref().unwrap_or(response);
    let no_errors = Assertion::new(Target::GraphqlErrors, Check::NotExists, "");
    let result = check::evaluate(&no_errors, "", response);
    (!result.passed).then(|| format!("GraphQL: {}", result.message))
}
