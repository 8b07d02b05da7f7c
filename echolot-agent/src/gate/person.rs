//! Questions that only a person answers. No rule does, and no answer is remembered.

use std::time::Instant;

use echolot_core::effect::Refusal;
#[cfg(feature = "acp")]
use echolot_core::hint::Hint;
use echolot_core::secret::Masking;
use echolot_policy::Actions;

use super::{Answer, Preview, Question, SessionGate, queue};

/// What is asked. The texts of `items` and `reasons` are masked already.
pub(super) struct Asking<'a> {
    pub tool: &'a str,
    pub arguments: &'a str,
    pub items: Vec<Preview>,
    pub reasons: Vec<String>,
    /// Who wants to know, such as `a flow`.
    pub asker: &'a str,
    /// What to do if there is nobody to ask.
    pub advice: &'a str,
}

impl SessionGate {
    pub(super) async fn ask_person(&self, asking: Asking<'_>) -> Result<(), Refusal> {
        let (shared, redactor) = (&self.0, self.0.engine.redactor());
        let Some(approver) = self.approver() else {
            let reason = asking.advice.into();
            return Err(Refusal::NobodyToAsk { reason });
        };
        let _floor = shared.queue.turn().await;
        let arguments = redactor.redact_with(asking.arguments, Masking::CREDENTIALS);
        let question = Question {
            tool: asking.tool.to_owned(),
            arguments: arguments.into_string(),
            actions: Actions::default(),
            items: asking.items,
            reasons: asking.reasons,
            covers: format!("nothing more, as {} asks each time", asking.asker),
            enter_allows: false,
            offers_ask_less: false,
            new_hosts: Vec::new(),
            deadline: Instant::now() + shared.options.answer_time,
            waiting: shared.queue.waiting(),
        };
        match queue::put(&*approver, &question, &shared.engine).await {
            None => Err(Refusal::TimedOut),
            Some(Answer::Deny(reason)) => Err(Refusal::Denied { reason }),
            Some(_) => Ok(()),
        }
    }

    /// Asks about something that a CLI agent would do itself.
    #[cfg(feature = "acp")]
    pub(crate) async fn approve_outside(
        &self,
        tool: &str,
        arguments: &str,
        title: &str,
        detail: &str,
        reasons: Vec<String>,
    ) -> Result<(), Refusal> {
        let redactor = self.0.engine.redactor();
        let item = Preview {
            kind: super::PreviewKind::Other,
            title: redactor.redact(title).replace(['\n', '\r'], " "),
            notes: Vec::new(),
            detail: super::preview::bounded(redactor.redact(detail).into_string()),
            asks: true,
        };
        self.ask_person(Asking {
            tool,
            arguments,
            items: vec![item],
            reasons,
            asker: "a CLI agent",
            advice: &format!("the agent wants to use a tool of its own, which no rule allows; approve it in person{}", Hint::Approve),
        })
        .await
    }
}
