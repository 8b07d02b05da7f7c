//! The effects that only flows have: files whose content is not known yet, and Approve blocks.

use echolot_core::effect::{Effect, Refusal};
use echolot_core::hint::Hint;

use super::person::Asking;
use super::{SessionGate, preview};

/// The one of the foreseen `writes` that stands for this effect, if they cover all its files.
pub(super) fn announced_write<'a>(writes: &'a [Effect], effect: &Effect) -> Option<&'a Effect> {
    let Effect::Change(changes) = effect else {
        return None;
    };
    let covering = changes.files().iter().map(|file| {
        let covers =
            |write: &&Effect| matches!(write, Effect::Write(pattern) if fits(pattern, &file.path));
        writes.iter().find(covers).filter(|_| file.after.is_some())
    });
    let all: Vec<&Effect> = covering.collect::<Option<_>>()?;
    all.first().copied().filter(|_| !changes.is_destructive())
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
        self.ask_person(Asking {
            tool,
            arguments,
            items: preview::of(approval, true, self.0.engine.redactor()),
            reasons: Vec::new(),
            asker: "a flow",
            advice: &format!(
                "only a person can answer this block; run the flow by hand{}",
                Hint::RunFlow("FLOW")
            ),
        })
        .await
    }
}
