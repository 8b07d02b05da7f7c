//! Exchanges as lines for the terminal.

use std::fmt::Display;

use echolot_core::check::CheckResult;
use echolot_core::exchange::{Headers, Response};
use echolot_core::history::HistoryError;
use echolot_core::secret::Redactor;
use echolot_core::send::{CaptureResult, Captured, Engine};

use crate::output::{BAD, DIM, GOOD, WARN, paint, visible};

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

/// A line that a script logged.
pub fn log_line(redactor: &Redactor, line: &str) -> String {
    paint(
        DIM,
        format_args!("│ {}", safe(redactor, line).replace('\n', "\n    │ ")),
    )
    .to_string()
}

/// A warning about a capture that left its variable as it was.
pub fn missed_capture(redactor: &Redactor, capture: &CaptureResult) -> Option<String> {
    let reason = capture.outcome.as_ref().err()?;
    Some(warning(
        redactor,
        format_args!("{} was not captured: {reason}", capture.variable),
    ))
}

/// Why a captured value lasts only for this process.
pub fn not_stored(redactor: &Redactor, captured: &Captured, error: impl Display) -> String {
    let declare = if captured.secret {
        "; a secret from outside counts only for a variable with `secret = true`"
    } else {
        ""
    };
    safe(
        redactor,
        format_args!("{} was not stored: {error}{declare}", captured.variable),
    )
}

pub fn warning(redactor: &Redactor, text: impl Display) -> String {
    format!("{} {}", paint(WARN, '!'), safe(redactor, text))
}

pub fn head(response: &Response, headers: &Headers, prefix: &str) -> String {
    let status = format!(
        "{prefix}{} {} {}\n",
        response.version,
        response.status,
        response.reason()
    );
    status + &header_lines(headers, prefix)
}

pub fn header_lines(headers: &Headers, prefix: &str) -> String {
    headers
        .iter()
        .map(|(name, value)| format!("{prefix}{name}: {value}\n"))
        .collect()
}

/// Writes the rest of the history, and warns if some of it could not be written.
pub fn finish_history(engine: &Engine) {
    let text = match engine.history().map(|history| history.flush()) {
        Some(Err(error @ HistoryError::Damaged { .. })) => error.to_string(),
        // The history may have logged this already, and a warning is shown once.
        Some(Err(error)) => return tracing::warn!("sends were not added to the history: {error}"),
        _ => return,
    };
    note!("{}", warning(engine.redactor(), text));
}
