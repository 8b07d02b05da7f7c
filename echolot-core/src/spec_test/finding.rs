//! A way in which the server differs from its spec.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::investigate::{Found, when};
use super::repeat::Repeated;
use super::session::Session;
use super::verdict::general_place;
use crate::secret::Masking;

/// What is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A status of 500 or more, or a connection that ends without an answer.
    ServerError,
    /// A success without credentials, or with made-up ones, where the spec requires auth.
    AuthNotEnforced,
    /// What was just created cannot be read.
    CreatedMissing,
    /// What was just deleted can still be read.
    DeletedStillThere,
    /// An update was answered with its new values, and a read has the old ones.
    LostUpdate,
    /// A body that does not fit its schema.
    ResponseBody,
    /// A required header that is missing, or a header that does not fit its schema.
    ResponseHeader,
    /// A success for input that the spec forbids.
    InvalidAccepted,
    /// A content type that the spec does not have for this status.
    UndocumentedContentType,
    /// A status that the spec does not have.
    UndocumentedStatus,
}

/// As in reports and waivers: `server-error`.
impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One cause of wrong answers of one operation. Its texts are masked.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The operation whose answer was wrong, such as `GET /pets/{id}`.
    pub operation: String,
    /// What is wrong.
    pub kind: FindingKind,
    /// The status of the answer, if there was one.
    pub status: Option<u16>,
    /// What is wrong, and with which input, such as `answers 500 when query limit is 0`.
    pub message: String,
    /// Further inputs or places with the same cause.
    pub also: Vec<String>,
    /// Lines for a POSIX shell that repeat it. Credentials come from variables of the shell.
    pub commands: Vec<String>,
    /// The start of the answer's body.
    pub response: String,
    /// Whether it came again when the request was sent again.
    pub repeats: bool,
    /// Whether it may depend on earlier requests for its resource that the commands lack.
    pub is_unconfirmed: bool,
    /// What findings of other operations have in common with it, if they share its cause.
    #[serde(skip)]
    pub(super) cause: String,
    #[serde(skip)]
    pub(super) repeated: Repeated,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.operation, self.message)
    }
}

impl Finding {
    /// The lines that go below the message: other cases, the answer, and the commands.
    pub fn details(&self) -> Vec<String> {
        const LISTED: usize = 5;
        let mut lines: Vec<String> = self
            .also
            .iter()
            .take(LISTED)
            .map(|it| format!("also {it}"))
            .collect();
        if self.also.len() > LISTED {
            lines.push(format!("and {} more", self.also.len() - LISTED));
        }
        if !self.repeats {
            lines.push("It did not happen again when the request was repeated.".to_owned());
        } else if self.is_unconfirmed {
            lines.push("These commands were not confirmed on a new resource.".to_owned());
        }
        if self.kind == FindingKind::ServerError && !self.response.is_empty() {
            lines.push(format!("answer: {}", self.response));
        }
        lines.extend(self.commands.iter().map(|it| format!("$ {it}")));
        lines
    }
}

impl Session<'_> {
    pub fn finding(&self, found: &Found) -> Finding {
        let (fault, culprits) = (&found.fault, &found.culprits[0]);
        let (problem, status) = (&fault.breach.problems[0], fault.status.unwrap_or_default());
        let mut input = when(culprits);
        if found.tested != fault.plan {
            input = format!(" after {}{input}", self.plans[found.tested].operation.key());
        } else if fault.steps.last().is_some_and(|it| it.is_malformed) {
            input = " when body is not JSON".to_owned();
        }
        let message = match fault.breach.kind {
            FindingKind::InvalidAccepted => problem.message.clone(),
            FindingKind::UndocumentedStatus => {
                problem.message.replacen(',', &format!("{input},"), 1)
            }
            _ if problem.place.is_empty() => format!("{}{input}", problem.message),
            _ => format!("answers {status}{input}, and {problem}"),
        };
        let labels: Vec<&str> = culprits.iter().map(|it| it.label.as_str()).collect();
        let cause = match fault.breach.kind {
            // An error without a telling input may have any cause.
            FindingKind::ServerError if labels.is_empty() => fault.plan.to_string(),
            FindingKind::ServerError => format!("{status} {labels:?} {}", fault.excerpt),
            FindingKind::InvalidAccepted => format!("{labels:?}"),
            FindingKind::UndocumentedStatus => status.to_string(),
            FindingKind::AuthNotEnforced => problem
                .message
                .split_once(" credentials")
                .map_or("", |it| &it.0[11..])
                .to_owned(),
            _ => {
                let place = general_place(&problem.place);
                let message = problem.message.split(" (and ").next().unwrap_or_default();
                format!(
                    "{} {message}",
                    place.rsplit(['.', ' ']).next().unwrap_or_default()
                )
            }
        };
        let redactor = self.target.engine.redactor();
        let masked = |text: &String| {
            redactor
                .redact_with(text, Masking::CREDENTIALS)
                .into_string()
        };
        let repeated = self.repeated(fault);
        Finding {
            operation: self.plans[fault.plan].operation.key(),
            kind: fault.breach.kind,
            status: fault.status,
            message: masked(&message),
            also: found.also.iter().map(masked).collect(),
            commands: repeated.commands(self.target),
            response: masked(&fault.excerpt),
            repeats: found.repeats,
            is_unconfirmed: !found.history.is_empty(),
            cause,
            repeated,
        }
    }
}
