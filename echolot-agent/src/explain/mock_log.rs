//! A mock's log, counted.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use echolot_core::body::Body;
use echolot_core::exchange::{Headers, Response};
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
    /// What a model reads. It has no counts, which a small model mixes up.
    pub(super) digest: String,
    /// What follows the model's sentence.
    pub(super) counts: String,
}

/// The requests that have one route and one status.
struct Group {
    route: String,
    status: u16,
    count: usize,
    /// What was wrong with the first.
    problem: Option<String>,
}

impl Group {
    fn failure(&self) -> String {
        let Self { route, status, .. } = self;
        let reason = Response::new(*status, Headers::new(), Body::from("")).reason();
        let problem = (self.problem.as_ref()).map_or_else(String::new, |it| format!(", {it}"));
        line(format_args!(
            "Failed: {route} with {status} {reason}{problem}"
        ))
    }
}

/// `Failed: 3 × GET /a (404), 2 × GET /b (500), 7 more.`
fn tally(title: &str, groups: &[Group]) -> Option<String> {
    let name = |it: &Group| format!("{} × {} ({})", it.count, it.route, it.status);
    let mut parts: Vec<_> = groups.iter().take(SHOWN).map(name).collect();
    let more: usize = groups.iter().skip(SHOWN).map(|it| it.count).sum();
    parts.extend((more > 0).then(|| format!("{more} more")));
    (!parts.is_empty()).then(|| format!("{title}: {}.", parts.join(", ")))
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
        let redactor = session.engine().redactor();
        let mask = |text: &str| line(redactor.redact_with(text, Masking::ALL).as_str());
        let mut groups = Vec::new();
        for ((route, status), (count, first)) in kinds {
            groups.push(Group {
                route: mask(&route),
                status,
                count,
                problem: first.problems.first().map(|problem| mask(problem)),
            });
        }
        groups.sort_by_key(|group| Reverse(group.count));
        let (failed, fine): (Vec<_>, Vec<_>) = groups.into_iter().partition(|it| it.status >= 400);

        let routes: Vec<_> = fine.iter().take(SHOWN).map(|it| &*it.route).collect();
        let worked = (!routes.is_empty()).then(|| format!("Worked: {}", routes.join(", ")));
        let failures = failed.iter().take(SHOWN).map(Group::failure);
        let digest: Vec<_> = worked.into_iter().chain(failures).collect();
        let all = if log.total() > Log::CAPACITY as u64 {
            format!("Requests: the last {} of {}.", entries.len(), log.total())
        } else {
            format!("Requests: {}.", entries.len())
        };
        let counts = [Some(all), tally("Worked", &fine), tally("Failed", &failed)];
        Self {
            digest: digest.join("\n"),
            counts: counts.into_iter().flatten().collect::<Vec<_>>().join(" "),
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
