//! Notices a model that makes the same changing call, reply after reply, to the same end.

use std::collections::HashMap;

use echolot_policy::Fingerprint;
use echolot_providers::ToolCall;

use crate::{Ending, Outcome};

/// In how many replies in a row a call may stand before the model is told, and before it is stopped.
const TOLD_AT: u32 = 3;
const STOPPED_AT: u32 = 5;

/// By a call and its result: the tool, and the number of replies in a row that had it.
type Streaks = HashMap<Fingerprint, (String, u32)>;

/// Calls that only read are not counted, as polling is work. Nor are copies within one reply.
#[derive(Default)]
pub(super) struct Repeats {
    before: Streaks,
    now: Streaks,
}

impl Repeats {
    /// Counts a changing call, and gives what to add to its result.
    pub(super) fn count(&mut self, call: &ToolCall, outcome: &Outcome) -> Option<String> {
        let key = Fingerprint::of([
            Fingerprint::of([&call.name, &call.arguments]),
            result(outcome),
        ]);
        let times = self.before.get(&key).map_or(0, |(_, times)| *times) + 1;
        self.now.insert(key, (call.name.clone(), times));
        (times >= TOLD_AT).then(|| {
            format!(
                "[This same call has had this same result {times} times in a row. Answer from it or \
                 try something else: the turn is stopped at {STOPPED_AT}. Copies that the user asked \
                 for go together in one reply.]"
            )
        })
    }

    /// Ends a reply. One with any new change is progress.
    pub(super) fn end_reply(&mut self) -> Result<(), Ending> {
        self.before = std::mem::take(&mut self.now);
        let Some((tool, least)) = self
            .before
            .values()
            .min_by_key(|(tool, times)| (*times, tool))
            .cloned()
        else {
            return Ok(());
        };
        self.before
            .values_mut()
            .for_each(|(_, times)| *times = least);
        if least >= STOPPED_AT {
            Err(Ending::Repeated { tool, times: least })
        } else {
            Ok(())
        }
    }
}

/// The text of a send names its handle and its time, so the response stands for it.
fn result(outcome: &Outcome) -> Fingerprint {
    if outcome.sent.is_empty() {
        return Fingerprint::of([outcome.output.as_str()]);
    }
    Fingerprint::of(outcome.sent.iter().map(|exchange| {
        let response = &exchange.response;
        let head = format!(
            "{} {} {}",
            exchange.sent.url, response.status, response.size
        );
        Fingerprint::of([
            head.as_bytes(),
            response.body.in_memory().unwrap_or_default(),
        ])
    }))
}
