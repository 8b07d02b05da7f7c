//! The latest requests that a mock answered.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Notify;

use crate::body::clip;
use crate::lock;

const MAX_TEXT: usize = 300;
const MAX_PROBLEMS: usize = 10;

/// One request. It shows as `200 GET /books/42  → GET /books/{id} (generated)  1 ms`, with a line
/// for each problem below.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogEntry {
    /// Its position among all requests, from 1.
    pub number: u64,
    /// When it was answered.
    pub time: Timestamp,
    /// The status of the answer.
    pub status: u16,
    /// Its method.
    pub method: String,
    /// Its path, without the query.
    pub path: String,
    /// The route or operation that answered.
    pub matched: Option<Arc<str>>,
    /// The name of the response or example, or `generated`.
    pub response: Option<Arc<str>>,
    /// How long the answer took, with the delay.
    pub duration: Duration,
    /// What was wrong with the request or the template; the first ten.
    pub problems: Vec<String>,
}

impl fmt::Display for LogEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.status, self.method, self.path)?;
        if let Some(matched) = &self.matched {
            write!(f, "  → {matched}")?;
        }
        if let Some(response) = &self.response {
            write!(f, " ({response})")?;
        }
        write!(f, "  {} ms", self.duration.as_millis())?;
        self.problems
            .iter()
            .try_for_each(|problem| write!(f, "\n    {}", problem.replace('\n', " ")))
    }
}

/// The last [`CAPACITY`](Self::CAPACITY) requests of a mock.
#[derive(Debug, Default)]
pub struct Log {
    entries: Mutex<VecDeque<LogEntry>>,
    grew: Notify,
}

impl Log {
    /// How many entries are kept.
    pub const CAPACITY: usize = 1000;

    /// How many requests were answered in all.
    pub fn total(&self) -> u64 {
        self.entries().back().map_or(0, |last| last.number)
    }

    /// The entries that are kept of those after the one with this number, oldest first.
    pub fn after(&self, number: u64) -> Vec<LogEntry> {
        let entries = self.entries();
        let first = entries.partition_point(|entry| entry.number <= number);
        entries.range(first..).cloned().collect()
    }

    /// As [`after`](Self::after), but waits until there is at least one.
    pub async fn next_after(&self, number: u64) -> Vec<LogEntry> {
        loop {
            let grew = self.grew.notified();
            if self.total() > number {
                return self.after(number);
            }
            grew.await;
        }
    }

    pub(super) fn push(&self, mut entry: LogEntry) {
        entry.problems.truncate(MAX_PROBLEMS);
        entry.problems.shrink_to_fit();
        for text in entry
            .problems
            .iter_mut()
            .chain([&mut entry.path, &mut entry.method])
        {
            if text.len() > MAX_TEXT {
                *text = clip(text, MAX_TEXT).into();
            }
        }
        let mut entries = self.entries();
        entry.number = entries.back().map_or(0, |last| last.number) + 1;
        if entries.len() == Self::CAPACITY {
            entries.pop_front();
        }
        entries.push_back(entry);
        drop(entries);
        self.grew.notify_waiters();
    }

    fn entries(&self) -> MutexGuard<'_, VecDeque<LogEntry>> {
        lock(&self.entries)
    }
}
