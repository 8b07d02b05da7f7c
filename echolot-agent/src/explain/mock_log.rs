//! A mock's log, counted.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use echolot_core::home::StateDir;
use echolot_core::mock::{Log, LogEntry};
use echolot_core::secret::Masking;
use echolot_core::workspace::{WorkspaceError, slugify};
use serde::{Deserialize, Serialize};

use super::ExplainError;
use super::digest::line;
use crate::Session;

/// How many kinds of request are named, of those that failed and of the others.
const SHOWN: usize = 4;

/// The requests of a mock, counted by route and status, and masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MockLog {
    pub(super) digest: String,
}

impl MockLog {
    /// Counts what `log` holds now.
    pub async fn of(session: &Session, log: &Log) -> Result<Self, ExplainError> {
        session.update_redactor().await?;
        Ok(Self::count(session, log))
    }

    pub(super) fn count(session: &Session, log: &Log) -> Self {
        let entries = log.after(0);
        let mut kinds = BTreeMap::<_, (usize, &LogEntry)>::new();
        for entry in &entries {
            let unmatched = || format!("{} {}", entry.method, entry.path);
            let route = entry.matched.as_deref().map_or_else(unmatched, Into::into);
            kinds.entry((route, entry.status)).or_insert((0, entry)).0 += 1;
        }
        let mut kinds: Vec<_> = kinds.into_iter().collect();
        kinds.sort_by_key(|(_, (count, _))| Reverse(*count));
        let (failed, fine): (Vec<_>, Vec<_>) = kinds.iter().partition(|(kind, _)| kind.1 >= 400);

        let failures = match entries.iter().filter(|entry| entry.status >= 400).count() {
            0 => "none".into(),
            count => count.to_string(),
        };
        let all = match log.total() > Log::CAPACITY as u64 {
            true => format!("the last {}", entries.len()),
            false => entries.len().to_string(),
        };
        let mut lines = vec![format!("Requests: {all}, of which {failures} failed.")];
        let redactor = session.engine().redactor();
        for ((route, status), (count, first)) in
            [fine, failed].iter().flat_map(|it| it.iter().take(SHOWN))
        {
            let why = match (first.problems.first(), &first.matched) {
                (Some(problem), _) => format!(", {problem}"),
                (None, None) if *status >= 400 => ", no such route".into(),
                (None, _) => String::new(),
            };
            let times = if *count == 1 { "time" } else { "times" };
            let text = format!("{count} {times} {route}: {status}{why}");
            lines.push(line(redactor.redact_with(&text, Masking::ALL).as_str()));
        }
        Self {
            digest: lines.join("\n"),
        }
    }

    /// Keeps it in the session's home as the last log of the mock with this slug, where
    /// [`Explainer::subject`](super::Explainer::subject) finds it from another process.
    pub fn keep(&self, session: &Session, slug: &str) -> Result<(), WorkspaceError> {
        place(session, slug).map_or(Ok(()), |(folder, name)| folder.write(&name, self))
    }

    pub(super) fn kept(session: &Session, slug: &str) -> Result<Option<Self>, WorkspaceError> {
        place(session, slug).map_or(Ok(None), |(folder, name)| folder.get(&name))
    }
}

fn place(session: &Session, slug: &str) -> Option<(StateDir, String)> {
    let state = session.home()?.workspace_state(session.workspace());
    Some((state.child("mock-logs"), format!("{}.json", slugify(slug))))
}
