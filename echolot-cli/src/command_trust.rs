//! The question before a program of the workspace is started for the user.

use async_trait::async_trait;
use echolot_agent::gate::{Trust, answer_letter};
use echolot_core::effect::{CommandConsent, CommandEffect};
use echolot_core::secret::Redactor;

use crate::output::visible;
use crate::{line_input, prompt};

/// Starts the programs that the user trusts, and on a terminal asks about the others.
#[derive(Debug)]
pub struct AskToTrust(pub Trust);

impl AskToTrust {
    /// The whole command, masked and harmless to a terminal.
    pub fn show(command: &CommandEffect, redactor: &Redactor) -> String {
        let text = format!("  {}\n{}", command.line(), command.surroundings());
        visible(&redactor.redact(&text)).replace('\n', "\n  ")
    }
}

#[async_trait]
impl CommandConsent for AskToTrust {
    async fn permit(&self, command: &CommandEffect, redactor: &Redactor) -> bool {
        let trusted = self.0.permits(command.fingerprint()).unwrap_or(false);
        if trusted || !prompt::is_interactive() {
            return trusted;
        }
        let question = format!(
            "This MCP server is a program that you have not trusted. It would run with your rights:\n{}\n\
             y start it once, t start and trust it, Enter cancel:",
            Self::show(command, redactor)
        );
        let line = line_input::answer(&question).await.ok().flatten();
        let answer = line.as_deref().and_then(answer_letter);
        if answer == Some('t')
            && let Err(error) = self.0.permit(command.fingerprint())
        {
            note!("It is trusted for this run only: {error}");
        }
        matches!(answer, Some('y' | 't'))
    }
}
