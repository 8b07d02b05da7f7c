//! The right to change what a redactor leaves readable.

use super::{HiddenPatterns, Redactor};

/// A [`Redactor`], with the settings that can make it mask less. A tool gets only the redactor, and
/// there is no way from that to its control.
#[derive(Debug, Default)]
pub struct RedactorControl(pub(crate) Redactor);

impl RedactorControl {
    /// The redactor.
    pub fn redactor(&self) -> &Redactor {
        &self.0
    }

    /// Sets the patterns that [`Redactor::redact_result`] hides.
    pub fn hide(&self, patterns: HiddenPatterns) {
        self.0.hide(patterns);
    }

    /// Tells it the names of a workspace. A [weak](super::is_weak) secret is then not masked in
    /// one of them, unless it stands as the value of a field.
    pub fn spare(&self, names: Vec<String>) {
        self.0.spare(names);
    }

    /// Whether a secret is an ordinary word, so that there may be names to spare.
    pub fn has_weak(&self) -> bool {
        self.0.has_weak()
    }
}
