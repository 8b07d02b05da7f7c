//! Requests and responses with their secrets masked.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::{EndCause, Headers, Response, SentRequest, mask_lines, mask_messages};
use crate::body::{Body, BodyError};
use crate::lock;
use crate::secret::{Masking, Redactor};

/// The last masking of a response's body. Clones of the response share it.
#[derive(Clone, Default)]
pub(super) struct MaskedBody(Arc<Mutex<Option<Made>>>);

struct Made {
    from: Body,
    by: Redactor,
    epoch: u64,
    masked: Body,
}

impl MaskedBody {
    fn of(&self, response: &Response, redactor: &Redactor) -> Result<Body, BodyError> {
        let body = &response.body;
        let mut last = lock(&self.0);
        let epoch = redactor.epoch();
        let current =
            |made: &&Made| made.epoch == epoch && made.by.is(redactor) && made.from.is(body);
        if let Some(made) = last.as_ref().filter(current) {
            return Ok(made.masked.clone());
        }
        let masking = Masking::ALL.json(response.has_messages());
        let masked = redactor.mask_body(
            &response.masked_between(redactor, masking, u64::MAX)?,
            masking,
        )?;
        *last = Some(Made {
            from: body.clone(),
            by: redactor.clone(),
            epoch,
            masked: masked.clone(),
        });
        Ok(masked)
    }
}

impl fmt::Debug for MaskedBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Headers {
    /// The same lines with secrets and credentials masked, and hidden patterns if `masking` asks.
    #[must_use]
    pub fn masked(&self, redactor: &Redactor, masking: Masking) -> Self {
        let lines = self.iter().map(|(name, value)| {
            (
                redactor.redact(name),
                masked_header(name, value, redactor, masking),
            )
        });
        lines.collect()
    }
}

pub(super) fn masked_header(
    name: &str,
    value: &str,
    redactor: &Redactor,
    masking: Masking,
) -> String {
    let value = redactor.redact_header(name, value);
    if masking.hidden {
        redactor.redact_result(&value).into()
    } else {
        value.into()
    }
}

impl Response {
    /// The body with the masks that a search of its text would miss: inside binary messages, and
    /// over secrets that span several. Of a stream, only the first `length` bytes are taken.
    pub(crate) fn masked_between(
        &self,
        redactor: &Redactor,
        masking: Masking,
        length: u64,
    ) -> Result<Body, BodyError> {
        let mask = match self {
            _ if self.has_messages() => mask_messages,
            _ if self.has_lines || self.is_cut_off => mask_lines,
            _ => return Ok(self.body.clone()),
        };
        let text = self.body.utf8()?;
        let start = if text.len() > length {
            text.range(0..length)?.into_owned().into()
        } else {
            text.clone()
        };
        let is_unfinished = self.is_cut_off
            || (self.ending.as_ref()).is_some_and(|it| it.cause != EndCause::Finished);
        mask(&start, redactor, masking.json(false), is_unfinished)
    }

    /// The view that an agent gets: secrets, credentials and hidden patterns are masked, the body
    /// is UTF-8, and JSON is still JSON. The body is masked once for each epoch of `redactor`.
    pub fn masked(&self, redactor: &Redactor) -> Result<Arc<Self>, BodyError> {
        Ok(Arc::new(Self {
            headers: self.headers.masked(redactor, Masking::ALL),
            body: self.masked_body.of(self, redactor)?,
            ending: (self.ending.as_ref()).map(|it| it.masked(redactor, Masking::ALL)),
            url: redactor.redact_with(&self.url, Masking::ALL).into(),
            masked_body: MaskedBody::default(),
            ..*self
        }))
    }
}

impl SentRequest {
    /// A copy in which secrets, credentials and hidden patterns are masked.
    pub(crate) fn masked(&self, redactor: &Redactor) -> Result<Self, BodyError> {
        Ok(Self {
            method: redactor.redact(&self.method).into(),
            url: redactor.redact_with(&self.url, Masking::ALL).into(),
            headers: self.headers.masked(redactor, Masking::ALL),
            body: redactor.mask_body(&self.body, Masking::ALL)?,
        })
    }
}
