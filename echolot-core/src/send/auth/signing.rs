//! Runs the signer of an auth scheme on a request.

use serde_json::{Map, Value};

use crate::secret::Redactor;
use crate::send::SendError;
use crate::send::render::Filler;
use crate::send::signers::{AnySigner, BUILT_IN, ReadBody, Scheme, SignError, SignRequest};
use crate::send::wire::Outgoing;
use crate::template::Escape;
use crate::workspace::{Auth, strings_of_mut, typo_of};

/// A signer with its settings filled in.
pub(crate) struct Signing {
    pub signer: Box<dyn AnySigner>,
    pub redactor: Redactor,
}

/// The scheme of this type. An embedder's comes before a built-in one.
pub(super) fn scheme(kind: &str, filler: &Filler<'_>) -> Result<Scheme, SendError> {
    let added = filler.context().engine.config().schemes.iter().rev();
    let found = added.chain(BUILT_IN).find(|scheme| scheme.name == kind);
    let feature = if kind == "digest" {
        " without the cargo feature `digest`"
    } else {
        ""
    };
    found
        .copied()
        .ok_or_else(|| SendError::Unsupported(format!("the auth type `{kind}`{feature}")))
}

impl Signing {
    pub(super) fn new(
        scheme: Scheme,
        table: &Map<String, Value>,
        filler: &mut Filler<'_>,
    ) -> Result<Self, SendError> {
        let (known, mut filled) = ((scheme.keys)(), Map::new());
        for (key, value) in table {
            if !known.is_empty() && !known.contains(&key.as_str()) {
                let Some(meant) = typo_of(key, known.iter().copied()) else {
                    continue;
                };
                return Err(
                    SignError::new(key, format!("it is unknown; did you mean `{meant}`?")).into(),
                );
            }
            let mut value = value.clone();
            for text in strings_of_mut(&mut value) {
                *text = if Auth::is_credential_key(key) {
                    filler.credential(key, text)?
                } else if scheme.json_keys.contains(&key.as_str()) {
                    filler.escaped(&format!("auth {key}"), text, Escape::Json)?
                } else {
                    filler.text(&format!("auth {key}"), text)?
                };
            }
            filled.insert(key.clone(), value);
        }
        Ok(Self {
            signer: (scheme.signer)(filled.into())?,
            redactor: filler.context().engine.redactor().clone(),
        })
    }

    /// Lets `step` change the request through the signer.
    pub(super) fn run<T>(
        &self,
        outgoing: &mut Outgoing,
        step: impl FnOnce(&dyn AnySigner, &mut SignRequest<'_>) -> Result<T, SignError>,
    ) -> Result<T, SendError> {
        let address = outgoing.address();
        let Outgoing {
            method,
            url,
            headers,
            payload,
            ..
        } = outgoing;
        let body: ReadBody<'_> = &|take| payload.read(take);
        let mut request = SignRequest {
            method: method.as_str(),
            url,
            address,
            headers,
            body,
            body_len: payload.len(),
            has_file: payload.has_file(),
            appended: String::new(),
            redactor: &self.redactor,
        };
        let outcome = step(&*self.signer, &mut request)?;
        let appended = std::mem::take(&mut request.appended);
        if !appended.is_empty() {
            if request.headers.contains("content-length") {
                let length = request.body_len + appended.len() as u64;
                request.set_header("Content-Length", length.to_string());
            }
            payload.push_text(appended);
        }
        Ok(outcome)
    }
}

impl From<SignError> for SendError {
    fn from(error: SignError) -> Self {
        Self::Invalid(error.to_string())
    }
}
