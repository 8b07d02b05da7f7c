//! Whether a failed request is sent again, and when.

use std::time::Duration;

use super::Fault;
use crate::ErrorKind;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(8);
/// A provider that asks for a longer wait is reported, not waited for.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// Each stall takes minutes to notice, so fewer are sat through.
const MAX_STALL_RETRIES: u32 = 2;

/// The retries of one request.
#[derive(Debug)]
pub(crate) struct Retries {
    allowed: u32,
    made: u32,
    stalls: u32,
}

impl Retries {
    pub fn new(allowed: u32) -> Self {
        Self {
            allowed,
            made: 0,
            stalls: 0,
        }
    }

    pub fn at_most(self, allowed: u32) -> Self {
        Self::new(self.allowed.min(allowed))
    }

    pub fn made(&self) -> u32 {
        self.made
    }

    /// The wait before the next attempt, if there is to be one. A wait that is too long is added
    /// to the fault.
    pub fn next(&mut self, fault: &mut Fault) -> Option<Duration> {
        self.stalls += u32::from(fault.kind == ErrorKind::Stalled);
        if !fault.passing || self.stalls > MAX_STALL_RETRIES {
            return None;
        }
        let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(self.made));
        let wait = fault.wait.unwrap_or(backoff.min(MAX_BACKOFF));
        if wait > MAX_WAIT {
            fault.detail = format!("try again in {} s ({})", wait.as_secs(), fault.detail);
            return None;
        }
        (self.made < self.allowed).then(|| {
            self.made += 1;
            wait
        })
    }
}
