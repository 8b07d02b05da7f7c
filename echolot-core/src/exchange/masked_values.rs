//! The values under the masks of responses.

use super::Response;
use crate::body::BodyError;
use crate::masks::{covered, mask_name, unquoted};
use crate::secret::{Masking, Redactor};

/// Masks what was computed from real responses. A session's redactor knows a password such as
/// `hunter2` only while it stands in its field; this knows it anywhere.
#[derive(Default)]
pub(crate) struct MaskedValues(Redactor);

impl MaskedValues {
    /// Notes the values that `redactor` masks in `response`.
    pub fn add_response(&self, response: &Response, redactor: &Redactor) -> Result<(), BodyError> {
        let masked = response.masked(redactor)?;
        let headers = response.headers.iter().zip(masked.headers.iter());
        let headers = headers.map(|((_, real), (_, shown))| (real, shown));
        let texts = headers.chain([(&*response.url, &*masked.url)]);
        for (real, shown) in texts.filter(|(real, shown)| real != shown) {
            for (place, value) in covered(real, shown).into_iter().flatten() {
                self.add(mask_name(place.mask), unquoted(value, "\""));
            }
        }
        if !masked.body.is(response.body.utf8()?) {
            let text = response.body.text()?;
            for (range, mask) in redactor.replacements(&text, Masking::ALL) {
                let written = &text[range];
                let unescaped = serde_json::from_str::<String>(&format!("\"{written}\""));
                self.add(mask_name(&mask), unescaped.as_deref().unwrap_or(written));
            }
        }
        Ok(())
    }

    pub fn add(&self, name: &str, value: &str) {
        self.0.learn(name, value);
    }

    pub fn mask(&self, text: &str) -> String {
        self.0.redact(text).into_string()
    }

    #[cfg(feature = "scripts")]
    pub fn mask_json(&self, json: &str) -> String {
        self.0.redact_json(json).into_string()
    }
}
