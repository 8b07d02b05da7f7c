//! What the history holds for a send, and how it is masked.

use std::fmt;
use std::io::ErrorKind;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::HistoryError;
use crate::body::clip;
use crate::body::{Body, BodyError};
use crate::check::CheckResult;
use crate::exchange::{Response, SentRequest};
use crate::secret::{Masking, Redactor};

/// A send in brief. It displays as one line.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its number, written `h12`. Numbers are never used again. 0 until it is stored.
    #[serde(default)]
    pub id: u64,
    /// When it ended, in milliseconds since 1970.
    pub at: i64,
    /// Who sent it: `user`, `runner`, a flow or an agent.
    pub origin: String,
    /// The saved request, if it was one.
    pub path: Option<String>,
    /// The request's display name.
    pub name: String,
    /// The slug of the environment.
    pub environment: Option<String>,
    /// The method.
    pub method: String,
    /// The address that it was sent to.
    pub url: String,
    /// The status, if a response came.
    pub status: Option<u16>,
    /// Why none came.
    pub error: Option<String>,
    /// How long the response took, in microseconds.
    pub micros: u64,
    /// The length of the response's body as received.
    pub size: u64,
    /// Whether only the start of that body is kept.
    pub cut: bool,
    /// Whether only the start of the request's body is kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub request_cut: bool,
    /// How many checks failed.
    pub failed_checks: usize,
    /// Whether it failed in a way that its status does not show: a connection ended badly, or a
    /// GraphQL answer has errors.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reports_error: bool,
}

/// A send in full.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Record {
    /// The summary.
    pub entry: Entry,
    /// The request as it went out.
    pub sent: SentRequest,
    /// The response, if one came.
    pub response: Option<Response>,
    /// Its checks. What a failed one found is not stored: it may quote a credential.
    pub checks: Vec<CheckResult>,
}

impl Entry {
    /// The number in an id such as `h12` or `12`.
    pub fn parse_id(text: &str) -> Result<u64, HistoryError> {
        let number = text
            .trim()
            .trim_start_matches(['h', 'H'])
            .parse::<i64>()
            .ok();
        let number = number.and_then(|number| number.try_into().ok());
        number.ok_or_else(|| HistoryError::BadId(text.to_owned()))
    }

    /// Whether no response came, the status is 400 or more, it reports an error, or a check failed.
    pub fn is_failure(&self) -> bool {
        self.status.is_none_or(|status| status >= 400)
            || self.reports_error
            || self.failed_checks > 0
    }

    pub(super) fn mask(&mut self, redactor: &Redactor, masking: Masking) {
        let in_names = Masking {
            strong_only: true,
            ..masking
        };
        for name in [&mut self.origin, &mut self.name]
            .into_iter()
            .chain(&mut self.path)
        {
            *name = redactor.redact_with(name, in_names).into();
        }
        for text in [&mut self.method, &mut self.url]
            .into_iter()
            .chain(&mut self.error)
        {
            *text = redactor.redact_with(text, masking).into();
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = Timestamp::from_second(self.at / 1000).unwrap_or_default();
        write!(
            f,
            "h{} {at} {} {}",
            self.id,
            self.method,
            clip(&self.url, 160)
        )?;
        match (self.status, &self.error) {
            (Some(status), _) => {
                write!(f, " → {status}, {} ms, {} B", self.micros / 1000, self.size)?
            }
            (None, error) => write!(
                f,
                " → {}",
                error
                    .as_deref()
                    .and_then(|it| it.lines().next())
                    .unwrap_or_default()
            )?,
        }
        if self.reports_error {
            f.write_str(", with an error")?;
        }
        match self.failed_checks {
            0 => {}
            1 => f.write_str(", 1 check failed")?,
            failed => write!(f, ", {failed} checks failed")?,
        }
        f.write_str(" (")?;
        self.path
            .iter()
            .try_for_each(|path| write!(f, "{path}, "))?;
        self.environment
            .iter()
            .try_for_each(|slug| write!(f, "in {slug}, "))?;
        write!(f, "by {})", self.origin)
    }
}

impl Record {
    /// How much of a request's or a response's body is kept.
    pub const MAX_BODY_BYTES: usize = 1 << 20;

    /// A send that has just ended, with its response or why none came.
    pub fn new(
        origin: &str,
        sent: SentRequest,
        outcome: Result<Response, String>,
        checks: Vec<CheckResult>,
    ) -> Self {
        let response = outcome.as_ref().ok();
        let entry = Entry {
            at: Timestamp::now().as_millisecond(),
            origin: origin.to_owned(),
            method: sent.method.clone(),
            url: sent.url.clone(),
            status: response.map(|response| response.status.code()),
            error: outcome.as_ref().err().cloned(),
            micros: response.map_or(0, |response| response.time.as_micros() as u64),
            size: response.map_or(0, |response| response.size),
            failed_checks: checks.iter().filter(|check| !check.passed).count(),
            ..Entry::default()
        };
        Self {
            entry,
            sent,
            response: outcome.ok(),
            checks,
        }
    }

    /// The response, or an error that says why none came.
    pub fn response(&self) -> Result<&Response, HistoryError> {
        self.response
            .as_ref()
            .ok_or_else(|| HistoryError::NoResponse {
                id: self.entry.id,
                error: self.entry.error.clone().unwrap_or_default(),
            })
    }

    /// The response, unless its body was cut.
    pub fn whole_response(&self) -> Result<&Response, HistoryError> {
        if self.entry.cut {
            Err(HistoryError::Cut(self.entry.id))
        } else {
            self.response()
        }
    }

    pub(super) fn time(&self) -> Duration {
        Duration::from_micros(self.entry.micros)
    }

    /// About how many bytes it keeps alive.
    pub(super) fn weight(&self) -> u64 {
        let bodies = self.sent.body.len() + self.response.as_ref().map_or(0, |it| it.body.len());
        bodies.min(2 * Self::MAX_BODY_BYTES as u64) + 1024
    }

    /// Masks everything, and leaves the bodies in memory, in UTF-8 and within their limit.
    pub(super) fn mask(&mut self, redactor: &Redactor, masking: Masking) -> Result<(), BodyError> {
        self.entry.mask(redactor, masking);
        self.sent.method.clone_from(&self.entry.method);
        self.sent.url.clone_from(&self.entry.url);
        self.sent.headers = self.sent.headers.masked(redactor, masking);
        self.entry.request_cut |= keep(&mut self.sent.body, redactor, masking)?;
        if let Some(response) = &mut self.response {
            response.url = redactor.redact_with(&response.url, masking).into();
            response.headers = response.headers.masked(redactor, masking);
            response.ending = (response.ending.take()).map(|it| it.masked(redactor, masking));
            // A secret that begins in the part which is kept may end after it.
            let length = 2 * Self::MAX_BODY_BYTES as u64;
            self.entry.cut |= response.has_messages() && response.body.len() > length;
            response.body = response.masked_between(redactor, masking, length)?;
            self.entry.cut |= keep(&mut response.body, redactor, masking)?;
        }
        for check in &mut self.checks {
            check.description = redactor.redact_with(&check.description, masking).into();
            check.message = if check.passed { "" } else { "failed" }.to_owned();
        }
        Ok(())
    }
}

/// Masks first and cuts afterwards, so the cut never goes through a secret. Tells whether it cut.
fn keep(body: &mut Body, redactor: &Redactor, masking: Masking) -> Result<bool, BodyError> {
    let text = body.utf8()?;
    if text.len() <= Record::MAX_BODY_BYTES as u64 {
        if !text.is_empty() {
            *body = redactor.mask_body(text, masking)?;
        }
        return Ok(false);
    }
    let mut start = vec![0; Record::MAX_BODY_BYTES];
    let mut free = start.as_mut_slice();
    let cut = match redactor.copy_masked(text.reader(), &mut free, masking) {
        Err(error) if error.kind() == ErrorKind::WriteZero => true,
        copied => copied.map(|()| false)?,
    };
    let unused = free.len();
    start.truncate(Record::MAX_BODY_BYTES - unused);
    *body = start.into();
    Ok(cut)
}
