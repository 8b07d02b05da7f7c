//! What a session remembers between decisions.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use crate::grant::Scope;
use crate::{Actions, Call, Grant, Known};

const MINUTE: Duration = Duration::from_secs(60);

/// One session's knowledge, session answers and sends so far.
#[derive(Debug, Clone, Default)]
pub struct State {
    /// What the workspace knew when the session began.
    pub known: Known,
    grants: HashMap<Scope, Vec<Actions>>,
    has_one_call_grants: bool,
    sends: u64,
    last_minute: VecDeque<Duration>,
}

impl State {
    /// Remembers that the user answered "allow for this session".
    pub fn grant(&mut self, grant: Grant) {
        self.has_one_call_grants |= grant.is_for_one_call();
        let answers = self.grants.entry(grant.scope().clone()).or_default();
        if !answers.contains(&grant.asked) {
            answers.push(grant.asked);
        }
    }

    /// Remembers that a call was made, for the limits. `now` is the time since any fixed moment,
    /// such as the start of the session; a time before the last one counts as the last one.
    pub fn record(&mut self, call: &Call, now: Duration) {
        if call.is_send() {
            let now = self.last_minute.back().map_or(now, |last| now.max(*last));
            self.last_minute.drain(..self.expired(now));
            self.last_minute.push_back(now);
            self.sends += 1;
        }
    }

    /// How many sends were recorded.
    pub fn sends(&self) -> u64 {
        self.sends
    }

    /// Whether an earlier answer covers `wanted`, the grant that would be offered for `call`.
    pub(crate) fn covers(&self, call: &Call, wanted: &Grant) -> bool {
        let answered = |scope: &Scope| {
            let answers = self.grants.get(scope);
            answers.is_some_and(|answers| answers.iter().any(|a| a.includes(wanted.asked)))
        };
        answered(wanted.scope())
            || (self.has_one_call_grants
                && !wanted.is_for_one_call()
                && answered(&Scope::narrowest(call)))
    }

    /// How long until fewer than `limit` sends lie within a minute, if it is not so now.
    pub(crate) fn wait_for(&self, limit: u32, now: Duration) -> Option<Duration> {
        let oldest_counted = self.last_minute.len().checked_sub(limit as usize)?;
        let sent = self.last_minute.get(oldest_counted).unwrap_or(&now);
        let wait = sent.saturating_add(MINUTE).saturating_sub(now);
        (!wait.is_zero()).then_some(wait)
    }

    fn expired(&self, now: Duration) -> usize {
        let is_old = |sent: &Duration| now.saturating_sub(*sent) >= MINUTE;
        self.last_minute.partition_point(is_old)
    }
}
