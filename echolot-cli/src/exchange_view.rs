//! Exchanges as lines for the terminal.

use std::fmt::Display;

use echolot_core::check::CheckResult;
use echolot_core::secret::Redactor;
use echolot_core::send::CaptureResult;

use crate::output::{BAD, GOOD, WARN, paint, visible};

/// Text that may quote a request or a response: masked, and harmless to a terminal.
pub fn safe(redactor: &Redactor, text: impl Display) -> String {
    visible(redactor.redact(&text.to_string()).as_str()).into_owned()
}

pub fn mark(passed: bool) -> impl Display {
    if passed {
        paint(GOOD, '✓')
    } else {
        paint(BAD, '✗')
    }
}

pub fn check_line(redactor: &Redactor, check: &CheckResult) -> String {
    format!("{} {}", mark(check.passed), safe(redactor, check))
}

/// A warning about a capture that left its variable as it was.
pub fn missed_capture(redactor: &Redactor, capture: &CaptureResult) -> Option<String> {
    let reason = capture.outcome.as_ref().err()?;
    Some(warning(
        redactor,
        format_args!("{} was not captured: {reason}", capture.variable),
    ))
}

pub fn warning(redactor: &Redactor, text: impl Display) -> String {
    format!("{} {}", paint(WARN, '!'), safe(redactor, text))
}
