//! What a tool gives back.

use std::error::Error;
use std::fmt;

use serde::Serialize;

/// The result of a call, as text for a model.
///
/// Keep it small, and say what was left out and how to get it: the session cuts a result at
/// [`MAX_BYTES`](Self::MAX_BYTES).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolOutput(String);

impl ToolOutput {
    /// The most bytes of a result that a caller gets.
    pub const MAX_BYTES: usize = 16 * 1024;

    /// `value` as compact JSON.
    pub fn json(value: &impl Serialize) -> Result<Self, ToolError> {
        Ok(Self(serde_json::to_string(value)?))
    }

    /// The text, not yet masked.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

/// Why a call failed, in words from which a model can do better. `?` makes one from text and
/// from any error that is `Send` and `Sync`, a boxed one or `anyhow::Error` too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolError(String);

impl ToolError {
    /// A failure with this message: place, problem and fix.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// The same failure with its secrets masked.
    #[must_use]
    pub fn masked(self, redactor: &crate::secret::Redactor) -> Self {
        Self(redactor.redact(&self.0).into())
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        let error = error.into();
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self(message)
    }
}
