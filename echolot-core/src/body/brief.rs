//! Values for messages. A long one is described, never cut: half of a secret cannot be masked.

use super::{BodyError, Kind, Value};

/// The longest value that a message quotes.
pub(crate) const MAX_QUOTED: usize = 200;

/// `text` in quotes and on one line, or its size.
pub(crate) fn quoted(text: &str) -> String {
    if text.len() > MAX_QUOTED {
        format!("a text of {} bytes", text.len())
    } else {
        serde_json::Value::from(text).to_string()
    }
}

impl Value<'_> {
    /// Its JSON text if that is short, or else its type and size.
    pub fn brief(&self) -> Result<String, BodyError> {
        // White space between the tokens does not count, within reason.
        if self.size() <= 16 * MAX_QUOTED as u64 {
            let json = self.json()?;
            if json.len() <= MAX_QUOTED {
                return Ok(json.into_owned());
            }
        }
        Ok(match self.kind() {
            Kind::Array => format!("an array of length {}", self.length()?.unwrap_or_default()),
            Kind::Object => format!("an object of {} bytes", self.size()),
            other => format!("a {} of {} bytes", other.name(), self.size()),
        })
    }
}
