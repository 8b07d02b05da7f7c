//! What a capture found.

use crate::secret::{Redactor, mask_for};
use crate::workspace::CaptureScope;

/// What came of one capture.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CaptureResult {
    /// The variable's name.
    pub variable: String,
    /// The value, or why there is none. For the rest of a run or flow the variable then has no value.
    pub outcome: Result<Captured, String>,
}

/// A value that the session holds for a variable. It is data: tokens in it are never expanded.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Captured {
    /// The variable's name.
    pub variable: String,
    /// The value.
    pub value: String,
    /// Whether it is a secret.
    pub secret: bool,
    /// The level that it belongs to.
    pub scope: CaptureScope,
    /// The slug of the environment that it was obtained in.
    pub environment: Option<String>,
}

impl Captured {
    /// A value that is not secret, and belongs to no environment.
    pub fn new(variable: impl Into<String>, value: impl Into<String>, scope: CaptureScope) -> Self {
        Self {
            variable: variable.into(),
            value: value.into(),
            secret: false,
            scope,
            environment: None,
        }
    }
}

impl std::fmt::Debug for Captured {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Captured")
            .field("variable", &self.variable)
            .finish_non_exhaustive()
    }
}

impl CaptureResult {
    pub(crate) fn mask(&mut self, redactor: &Redactor) {
        match &mut self.outcome {
            Ok(captured) if captured.secret => captured.value = mask_for(&captured.variable),
            Ok(Captured { value: text, .. }) | Err(text) => {
                *text = redactor.redact_result(text).into_string()
            }
        }
    }
}
