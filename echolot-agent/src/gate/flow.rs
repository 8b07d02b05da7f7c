//! The effects that only flows have: files whose content is not known yet, and Approve blocks.

use std::time::Instant;

use echolot_core::effect::{Effect, Refusal};
use echolot_core::secret::Masking;
use echolot_policy::Actions;

use super::{Answer, Question, SessionGate, preview, queue};

/// The one of the foreseen `writes` that stands for this effect.
pub(super) fn foreseen_write<'a>(writes: &'a [Effect], effect: &Effect) -> Option<&'a Effect> {
    let Effect::Change(changes) = effect else {
        return None;
    };
    let [file] = changes.files() else { return None };
    let covers =
        |write: &&Effect| matches!(write, Effect::Write(pattern) if fits(pattern, &file.path));
    writes
        .iter()
        .find(covers)
        .filter(|_| file.after.is_some() && !changes.is_destructive())
}

/// Whether `path` fits `pattern`, in which a `*` is any part of one name.
fn fits(pattern: &str, path: &str) -> bool {
    let literals: Vec<String> = pattern.split('*').map(regex::escape).collect();
    match literals.len() {
        1 => pattern == path,
        _ => regex::Regex::new(&format!("^{}$", literals.join("[^/]*")))
            .is_ok_and(|regex| regex.is_match(path)),
    }
}

impl SessionGate {
    /// Puts a flow's question to the person. No rule answers it, and no answer is remembered.
    pub(super) async fn approve(
        &self,
        tool: &str,
        arguments: &str,
        approval: &Effect,
    ) -> Result<(), Refusal> {
        let (shared, redactor) = (&self.0, self.0.engine.redactor());
        let Some(approver) = &shared.options.approver else {
            let reason =
                "only a person can answer this block; run the flow with `echolot flow run`".into();
            return Err(Refusal::NobodyToAsk { reason });
        };
        let _floor = shared.queue.turn().await;
        let question = Question {
            tool: tool.to_owned(),
            arguments: redactor
                .redact_with(arguments, Masking::CREDENTIALS)
                .into_string(),
            actions: Actions::default(),
            items: preview::of(approval, true, redactor),
            reasons: Vec::new(),
            covers: "nothing more, as a flow asks each time".into(),
            enter_allows: false,
            offers_ask_less: false,
            deadline: Instant::now() + shared.options.answer_time,
            waiting: shared.queue.waiting(),
        };
        match queue::put(&**approver, &question)
            .await
            .ok_or(Refusal::TimedOut)?
        {
            Answer::Deny(reason) => Err(Refusal::Denied { reason }),
            _ => Ok(()),
        }
    }
}
