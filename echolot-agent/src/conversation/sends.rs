//! Which of a conversation's sends are worth keeping as tests.

use std::collections::HashMap;
use std::fmt;

use echolot_core::workspace::Target;
use serde_json::json;

use super::Conversation;
use crate::record::Sent;

/// A request that the model or the user sent in a conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SendSummary {
    /// Its method, and the request's name or else its address.
    pub name: String,
    /// The handle that its response had, such as `r3`.
    pub handle: String,
    /// The status that it got.
    pub status: u16,
    /// Why it would make a poor test, if it would.
    pub left_out: Option<LeftOut>,
}

/// Why a send is not suggested as a test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LeftOut {
    /// A check failed, or the status was 400 or more and no check expected that.
    Failed,
    /// Another send does the same.
    Repeat,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Failed => "failed",
            Self::Repeat => "a repeat",
        })
    }
}

impl Conversation {
    /// Its sends in order, for choosing which to [save](Self::save_chosen_as_tests).
    ///
    /// Of one request that was sent several times in a row, as in polling, the last is suggested.
    /// Otherwise the first is, and a later one only if it makes anew what was deleted in between.
    pub fn sends(&self) -> Vec<SendSummary> {
        let sent = self.record.sent();
        let summary = |(sent, left_out): (&Sent, _)| SendSummary {
            name: match sent.path {
                Some(_) => format!("{} {}", sent.request.label(), sent.name()),
                None => sent.name(),
            },
            handle: sent.handle.clone(),
            status: sent.status,
            left_out,
        };
        sent.iter().zip(left_out(sent)).map(summary).collect()
    }
}

fn left_out(sent: &[Sent]) -> Vec<Option<LeftOut>> {
    let mut verdicts = Vec::from_iter(
        sent.iter()
            .map(|it| has_failed(it).then_some(LeftOut::Failed)),
    );
    let passed = Vec::from_iter((0..sent.len()).filter(|at| verdicts[*at].is_none()));
    let (mut latest, mut last_deletion) = (HashMap::new(), None);
    // Repeats that capture anew after a deletion, which only a later test can need.
    let mut remade = Vec::new();
    for (place, &at) in passed.iter().enumerate() {
        let this = &sent[at];
        if (passed.get(place + 1)).is_some_and(|next| is_same_send(this, &sent[*next])) {
            verdicts[at] = Some(LeftOut::Repeat);
            continue;
        }
        let key = json!([this.path, this.environment, this.request, this.status]).to_string();
        match latest.insert(key, at) {
            None => remade.drain(..).for_each(|at: usize| verdicts[at] = None),
            Some(earlier) => {
                verdicts[at] = Some(LeftOut::Repeat);
                if !this.request.captures.is_empty() && last_deletion > Some(earlier) {
                    remade.push(at);
                }
            }
        }
        if this.request.label() == "DELETE" {
            last_deletion = Some(at);
        }
    }
    verdicts
}

fn has_failed(sent: &Sent) -> bool {
    let own = Vec::from_iter(sent.request.assertions.iter().filter(|it| it.enabled));
    let has_script_tests = sent.checks.len() > own.len();
    let is_expected = has_script_tests || own.iter().any(|it| it.target == Target::Status);
    sent.checks.iter().any(|it| !it.passed) || (sent.status >= 400 && !is_expected)
}

/// Whether the same went out, whatever was checked and captured.
fn is_same_send(a: &Sent, b: &Sent) -> bool {
    let outgoing = |sent: &Sent| {
        let mut request = sent.request.clone();
        (request.assertions, request.captures) = Default::default();
        request
    };
    let keeps_captures = (a.request.captures.iter()).all(|it| b.request.captures.contains(it));
    (&a.path, &a.environment) == (&b.path, &b.environment)
        && keeps_captures
        && outgoing(a) == outgoing(b)
}
