//! The trait that stands between an agent and every effect.

use async_trait::async_trait;

use super::{CommandEffect, Effect};
use crate::secret::Redactor;
use crate::workspace::ChangeSet;

/// Judges the effects of one tool call.
///
/// Effects hold real values. A gate masks whatever it shows or keeps of them.
#[async_trait]
pub trait Gate: Send + Sync {
    /// Announces everything that the call can foresee, so that it costs one question at most.
    /// Nothing has happened yet, and each effect still comes to [`admit`](Self::admit).
    async fn announce(&self, effects: &[Effect]) -> Result<(), Refusal>;

    /// Called right before an effect happens. Asks only if the effect was not foreseen.
    async fn admit(&self, effect: &Effect) -> Result<(), Refusal>;

    /// Called after admitted changes were written.
    fn applied(&self, changes: &ChangeSet);
}

/// Says whether a program that a file names may be started for the user. `true` allows every one.
#[async_trait]
pub trait CommandConsent: std::fmt::Debug + Send + Sync {
    /// Decides, perhaps by asking. Show `command` only through `redactor`.
    async fn permit(&self, command: &CommandEffect, redactor: &Redactor) -> bool;
}

#[async_trait]
impl CommandConsent for bool {
    async fn permit(&self, _: &CommandEffect, _: &Redactor) -> bool {
        *self
    }
}

/// Why an effect did not happen.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The user said no.
    #[error("the user denied this{}", reason.as_ref().map(|r| format!(": {r}")).unwrap_or_default())]
    Denied {
        /// What the user added, if anything.
        reason: Option<String>,
    },
    /// The question got no answer in time.
    #[error("nobody answered the question in time, so this was not done")]
    TimedOut,
    /// A rule or a limit forbids it.
    #[error("refused by a rule: {reason}")]
    Rule {
        /// The rule, and where it is set.
        reason: String,
    },
    /// It needs an approval, and the session has no approver.
    #[error("this needs approval and there is nobody to ask: {reason}")]
    NobodyToAsk {
        /// What needs approval, and how to allow it.
        reason: String,
    },
}
