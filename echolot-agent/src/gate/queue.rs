//! One question at a time, each with a deadline.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use echolot_core::send::Engine;
use futures_util::FutureExt;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};

use super::{Answer, Approver, Question, SessionGate, Waiting, caller};

/// The calls that wait to ask, first come, first served.
#[derive(Default)]
pub(super) struct Queue {
    floor: Arc<Mutex<()>>,
    waiting: watch::Sender<usize>,
}

impl Queue {
    /// Waits until no other question is open.
    pub async fn turn(&self) -> OwnedMutexGuard<()> {
        let _counted = self.count(1);
        let floor = caller::own_floor().unwrap_or_else(|| self.floor.clone());
        floor.lock_owned().await
    }

    fn count(&self, calls: usize) -> InLine<'_> {
        self.waiting.send_modify(|waiting| *waiting += calls);
        InLine(&self.waiting, calls)
    }

    pub fn waiting(&self) -> Waiting {
        Waiting(self.waiting.subscribe())
    }
}

impl SessionGate {
    /// Counts calls that have not begun among those that wait, until the result is dropped.
    pub(crate) fn count_waiting(&self, calls: usize) -> InLine<'_> {
        self.0.queue.count(calls)
    }
}

/// Takes calls out of the count when their wait ends, or when they are stopped while waiting.
pub(crate) struct InLine<'a>(&'a watch::Sender<usize>, usize);

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|waiting| *waiting -= self.1);
    }
}

/// The answer, or `None` if the deadline came first. An approver that panics has said no.
pub(super) async fn put(
    approver: &dyn Approver,
    question: &Question,
    engine: &Engine,
) -> Option<Answer> {
    let asking = AssertUnwindSafe(approver.ask(question)).catch_unwind();
    let answer = tokio::time::timeout_at(question.deadline.into(), asking)
        .await
        .ok()?;
    if let Ok(Answer::Deny(Some(reason))) = &answer {
        // The model reads it, as it does a message.
        engine.hold_pasted(reason, |_| false);
    }
    // An approver that blocks its thread keeps the timer from firing.
    (Instant::now() <= question.deadline).then(|| answer.unwrap_or(Answer::Deny(None)))
}
