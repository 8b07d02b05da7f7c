//! What the user has open, as chips that go along with a message, and suggestions that fit it.

use echolot_core::send::Exchange;
use echolot_core::workspace::{ItemPath, Workspace, WorkspaceError};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::Value;

use super::{Conversation, LastRun};
use crate::Error;

/// The most failures that a sentence names.
pub(super) const MAX_NAMED: usize = 5;

/// For how long a run that the user made elsewhere is "the last run".
const MAX_RUN_AGE: SignedDuration = SignedDuration::from_hours(24);

/// A folder, the suffix to leave off its files' names, and what such a file is when it is open.
type Place = (&'static str, &'static str, fn(String) -> Open);

/// What can be open besides requests.
const PLACES: [Place; 4] = [
    ("specs", "", Open::Spec),
    ("mocks", ".toml", Open::Mock),
    ("flows", ".flow.toml", Open::Flow),
    ("mcp-servers", ".toml", Open::McpServer),
];

/// What the user is looking at, and means by "this request" or "the spec".
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Open {
    /// A request.
    Request(ItemPath),
    /// A folder of requests.
    Folder(ItemPath),
    /// A file in `specs/`.
    Spec(String),
    /// A mock, by slug.
    Mock(String),
    /// A flow, by slug.
    Flow(String),
    /// An MCP server, by slug.
    McpServer(String),
}

impl Open {
    /// The request or folder with this path or display name, or else the spec, mock, flow or MCP
    /// server of this name. `mocks/shop` tells the mock from a folder called `shop`.
    pub fn find(workspace: &Workspace, name: &str) -> Result<Self, WorkspaceError> {
        let not_an_item = match workspace.locate(name) {
            Ok(item) if item.is_folder() => return Ok(Self::Folder(item.path)),
            Ok(item) => return Ok(Self::Request(item.path)),
            Err(error) => error,
        };
        for (folder, suffix, open) in PLACES {
            let wanted = name
                .strip_prefix(folder)
                .and_then(|rest| rest.strip_prefix('/'))
                .unwrap_or(name);
            let wanted = wanted
                .strip_suffix(suffix)
                .unwrap_or(wanted)
                .to_lowercase()
                .replace(' ', "-");
            let is_meant = |slug: &String| {
                let slug = slug.to_lowercase();
                slug == wanted
                    || slug
                        .rsplit_once('.')
                        .is_some_and(|(stem, _)| stem == wanted)
            };
            if let Some(slug) = workspace.slugs(folder, suffix)?.into_iter().find(is_meant) {
                return Ok(open(slug));
            }
        }
        Err(not_an_item)
    }

    /// The specs, mocks, flows and MCP servers: a name that [`find`](Self::find) takes, and what it is.
    pub fn besides_requests(workspace: &Workspace) -> Vec<(String, &'static str)> {
        let of_place = |(folder, suffix, open): (&str, &str, fn(String) -> Self)| {
            let slugs = workspace.slugs(folder, suffix).into_iter().flatten();
            let named = slugs.map(|slug| (format!("{folder}/{slug}"), open(slug).parts().0));
            named.collect::<Vec<_>>()
        };
        PLACES.into_iter().flat_map(of_place).collect()
    }

    /// What it is, and what tools call it.
    fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Request(path) => ("request", path.as_str()),
            Self::Folder(path) => ("folder", path.as_str()),
            Self::Spec(name) => ("spec", name),
            Self::Mock(name) => ("mock", name),
            Self::Flow(name) => ("flow", name),
            Self::McpServer(name) => ("MCP server", name),
        }
    }
}

/// A piece of context that goes along with the next message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Chip {
    /// What it is about.
    pub kind: ChipKind,
    /// A few words to show.
    pub label: String,
    /// What the model gets for it.
    pub sentence: String,
    /// Whether it goes along; see [`Conversation::include`].
    pub included: bool,
}

/// What a [`Chip`] is about. There is at most one of each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChipKind {
    /// What is [`Open`].
    Open,
    /// The checks that failed when the open request was last sent.
    FailingChecks,
    /// The last run of several requests, or of a flow.
    LastRun,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Focus {
    open: Option<Open>,
    last_run: Option<RunChip>,
    left_out: Vec<ChipKind>,
}

#[derive(Debug, Clone)]
pub(super) struct RunChip {
    pub label: String,
    pub sentence: String,
    pub ended: Timestamp,
}

#[cfg(feature = "scripts")]
impl RunChip {
    fn of_flow(record: &echolot_core::flow::Record) -> Self {
        let (flow, ending) = (&record.flow, record.ending);
        let block = record.failure.as_ref().map(|it| &*it.block);
        let place = match (block, record.tests_failed) {
            (None | Some(""), 0) => String::new(),
            (None | Some(""), failed) => format!(" {failed} of its tests"),
            (Some(block), _) => format!(" at the block {}", Value::from(block)),
        };
        let time = std::time::Duration::from_millis(record.ms);
        Self {
            label: format!("Last run: flow {flow} {ending}"),
            sentence: format!(
                "The last run was of the flow {}, and it {ending}{place}.",
                Value::from(&**flow)
            ),
            ended: record.started.checked_add(time).unwrap_or(record.started),
        }
    }
}

impl Focus {
    pub(super) fn put_all_back(&mut self) {
        self.left_out.clear();
    }
}

impl Conversation {
    /// Opens what [`Open::find`] finds.
    pub fn open(&mut self, name: &str) -> Result<(), Error> {
        self.set_open(Some(Open::find(self.session().workspace(), name)?));
        Ok(())
    }

    /// Says what the user has open, if anything.
    pub fn set_open(&mut self, open: Option<Open>) {
        self.focus.open = open;
    }

    /// What the user has open.
    pub fn opened(&self) -> Option<&Open> {
        self.focus.open.as_ref()
    }

    /// Makes these exchanges "the last run". A run that the model makes becomes that by itself.
    pub fn note_run(&mut self, exchanges: &[impl AsRef<Exchange>]) {
        let has_failed =
            |it: &&Exchange| it.is_unchecked_error() || it.failed_checks().next().is_some();
        let failed: Vec<_> = exchanges
            .iter()
            .map(AsRef::as_ref)
            .filter(has_failed)
            .collect();
        let named = failed.iter().map(|it| {
            let name = it.path.as_ref().map_or_else(
                || format!("{} {}", it.request.label(), it.request.url),
                ItemPath::to_string,
            );
            format!(
                "{name} (status {}, handle {})",
                it.response.status, it.handle
            )
        });
        let (all, failures) = (exchanges.len(), failed.len());
        let (label, sentence) = match failures {
            0 => (
                format!("Last run: {all} passed"),
                format!("In the last run all {all} responses passed."),
            ),
            _ => (
                format!("Last run: {failures} of {all} failed"),
                format!(
                    "In the last run {failures} of {all} responses failed: {}.",
                    listed(named, failures)
                ),
            ),
        };
        let ended = Timestamp::now();
        self.focus.last_run = Some(RunChip {
            label,
            sentence,
            ended,
        });
    }

    /// Makes this run of a flow "the last run". One that the model makes becomes that by itself.
    #[cfg(feature = "scripts")]
    pub fn note_flow_run(&mut self, record: &echolot_core::flow::Record) {
        let ended = Timestamp::now();
        self.focus.last_run = Some(RunChip {
            ended,
            ..RunChip::of_flow(record)
        });
    }

    /// The newest of this conversation's last run and the user's own.
    fn last_run(&self) -> Option<RunChip> {
        let (workspace, mut runs) = (self.session().workspace(), Vec::new());
        if let Some(home) = self.session().home() {
            runs.extend(LastRun::chip(home, workspace));
            #[cfg(feature = "scripts")]
            if let Ok(Some(record)) = echolot_core::flow::Records::open(home, workspace).last(None)
                && record.origin == "user"
            {
                runs.push(RunChip::of_flow(&record));
            }
        }
        runs.retain(|run| Timestamp::now().duration_since(run.ended) < MAX_RUN_AGE);
        runs.extend(self.focus.last_run.clone());
        runs.into_iter().max_by_key(|run| run.ended)
    }

    /// The chips that the next message has, masked.
    pub fn chips(&self) -> Vec<Chip> {
        let redactor = self.session().engine().redactor();
        let chip = |kind, (label, sentence): (String, String)| Chip {
            kind,
            label: redactor.redact(&label).into(),
            sentence: redactor.redact_result(&sentence).into(),
            included: !self.focus.left_out.contains(&kind),
        };
        let latest = self.latest_of_open();
        let open = self
            .opened()
            .map(|open| self.about_open(open, latest.as_deref()));
        let parts = [
            (ChipKind::Open, open),
            (
                ChipKind::FailingChecks,
                latest.as_deref().and_then(about_failing_checks),
            ),
            (
                ChipKind::LastRun,
                self.last_run().map(|run| (run.label, run.sentence)),
            ),
        ];
        parts
            .into_iter()
            .filter_map(|(kind, texts)| Some(chip(kind, texts?)))
            .collect()
    }

    /// Leaves a chip out of the next message, or puts it back.
    pub fn include(&mut self, kind: ChipKind, included: bool) {
        self.focus.left_out.retain(|other| *other != kind);
        self.focus.left_out.extend((!included).then_some(kind));
    }

    /// Things to ask that fit what is open, or else what the workspace holds. They are for filling
    /// the input, not for sending.
    pub fn suggestions(&self) -> Vec<&'static str> {
        let has_failed =
            |it: &Exchange| it.response.status.is_error() || it.failed_checks().next().is_some();
        let fitting: &[&str] = match self.opened() {
            Some(Open::Request(_)) if self.latest_of_open().is_some_and(|it| has_failed(&it)) => &[
                "Why does this request fail?",
                "Fix this request and send it again",
            ],
            Some(Open::Request(_)) => &[
                "Send this request and explain the response",
                "Write checks for this request",
            ],
            Some(Open::Folder(_)) => &[
                "What do the requests in this folder do?",
                "Run this folder and report what fails",
                "Write checks for the requests that have none",
            ],
            Some(Open::Spec(_)) => &[
                "Lint this spec and fix what is wrong",
                "Summarize this spec's operations",
            ],
            Some(Open::Mock(_)) => &[
                "Start this mock and try its routes",
                "Add an error response to this mock",
            ],
            Some(Open::Flow(_)) => &[
                "Explain what this flow does",
                "Why did the last run of this flow fail?",
            ],
            Some(Open::McpServer(_)) => &[
                "List this server's tools",
                "Check this server and review its tools",
            ],
            None => return general_suggestions(self.session().workspace()),
        };
        fitting.to_vec()
    }

    fn latest_of_open(&self) -> Option<std::sync::Arc<Exchange>> {
        let Some(Open::Request(path)) = self.opened() else {
            return None;
        };
        self.session().engine().latest(path).ok()?
    }

    fn about_open(&self, open: &Open, latest: Option<&Exchange>) -> (String, String) {
        let (what, name) = open.parts();
        let mut sentence = format!("The open {what} is {}.", Value::from(name));
        if let Some(it) = latest {
            sentence += &format!(
                " It last got status {} (handle {}).",
                it.response.status, it.handle
            );
        }
        let request = match open {
            Open::Request(path) => self.session().workspace().request(path).ok(),
            _ => None,
        };
        let label = request.map_or_else(
            || format!("{what} {name}"),
            |it| format!("{} {}", it.label(), it.name),
        );
        (label, sentence)
    }
}

/// Only the checks are named. What they found is a server's text, which must not reach the model
/// as part of the user's message.
fn about_failing_checks(exchange: &Exchange) -> Option<(String, String)> {
    let count = exchange.failed_checks().count();
    let named = exchange
        .failed_checks()
        .map(|check| Value::from(&*check.description).to_string());
    let label = format!(
        "{count} failing {}",
        if count == 1 { "check" } else { "checks" }
    );
    (count > 0).then(|| {
        (
            label,
            format!(
                "These checks of the open request failed: {}.",
                listed(named, count)
            ),
        )
    })
}

pub(super) fn listed(names: impl Iterator<Item = String>, count: usize) -> String {
    let more = count
        .checked_sub(MAX_NAMED + 1)
        .map(|rest| format!("and {} more", rest + 1));
    names
        .take(MAX_NAMED)
        .chain(more)
        .collect::<Vec<_>>()
        .join(", ")
}

fn general_suggestions(workspace: &Workspace) -> Vec<&'static str> {
    let mut suggestions = if workspace
        .children(&ItemPath::root())
        .is_ok_and(|items| !items.is_empty())
    {
        vec![
            "Which requests have no checks?",
            "What does this API do?",
            "Try a few GET requests and report what fails",
        ]
    } else {
        vec![
            "Find out what the API at this address offers: ",
            "Create a request for this address: ",
            "Import this cURL command: ",
        ]
    };
    let for_places = [
        "Lint the specs",
        "Start a mock and try it",
        "What do the flows do?",
        "Which tools do the MCP servers have?",
    ];
    for ((folder, suffix, _), suggestion) in PLACES.into_iter().zip(for_places) {
        suggestions.extend(
            workspace
                .slugs(folder, suffix)
                .is_ok_and(|slugs| !slugs.is_empty())
                .then_some(suggestion),
        );
    }
    suggestions
}
