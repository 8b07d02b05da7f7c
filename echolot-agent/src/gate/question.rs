//! What a person is asked.

use std::fmt;
use std::time::Instant;

use echolot_policy::{Actions, Host};
use serde::Serialize;
use tokio::sync::watch;

/// Whether one tool call may do what it is about to.
///
/// Secrets are masked throughout. The text comes from models, files and servers, so escape control
/// characters before it reaches a terminal. `Display` is the whole question as plain text.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// The tool that was called.
    pub tool: String,
    /// Its arguments, as JSON text.
    pub arguments: String,
    /// The actions that need the approval.
    pub actions: Actions,
    /// Everything that the call can foresee, in order.
    pub items: Vec<Preview>,
    /// What is out of the ordinary, a phrase each: a new host, a protected environment, a rule.
    pub reasons: Vec<String>,
    /// What [`Answer::Session`](super::Answer::Session) would cover, such as
    /// `every POST to shop.test:443`.
    pub covers: String,
    /// Whether Enter may mean [`Answer::Once`](super::Answer::Once).
    pub enter_allows: bool,
    /// Whether to offer [`Answer::AskLess`](super::Answer::AskLess).
    pub offers_ask_less: bool,
    /// The hosts that [`Answer::AddHost`](super::Answer::AddHost) would add. Offer it if there are any.
    pub new_hosts: Vec<Host>,
    /// When no answer becomes a denial.
    #[serde(skip)]
    pub deadline: Instant,
    /// How many more calls wait behind this one.
    #[serde(skip)]
    pub waiting: Waiting,
}

/// The live count of the calls that wait behind a question.
#[derive(Debug, Clone)]
pub struct Waiting(pub(super) watch::Receiver<usize>);

impl Waiting {
    /// The count now.
    pub fn count(&self) -> usize {
        *self.0.borrow()
    }

    /// Waits until the count changes, and gives it.
    pub async fn changed(&mut self) -> usize {
        if self.0.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
        self.count()
    }
}

/// One thing that would happen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// What kind of thing it is, and so what `detail` holds.
    pub kind: PreviewKind,
    /// One line: `POST https://shop.test/orders`, `Change requests/ping.req.toml`.
    pub title: String,
    /// Short remarks for beside the title: the saved request, the environment, `redirect`.
    pub notes: Vec<String>,
    /// The lines under the title. Where they are cut short, the last one says so.
    pub detail: String,
    /// Whether this needs the approval, or only goes along with what does.
    pub asks: bool,
}

/// What a [`Preview`] shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PreviewKind {
    /// A request: its headers, an empty line and its body.
    Send,
    /// A file that is created or changed: a unified diff.
    Change,
    /// A file that goes to the trash.
    Delete,
    /// A program: its directory and variables.
    Command,
    /// A flow: what it does besides sending.
    Flow,
    /// Anything else.
    Other,
}

impl Question {
    /// The question in a line, such as `Allow send_request? (unsafe-send, new-host)`.
    pub fn headline(&self) -> String {
        if self.actions == Actions::default() {
            format!("Let {} go on?", self.tool)
        } else {
            format!("Allow {}? ({})", self.tool, self.actions)
        }
    }

    /// The header lines that several requests all have, which a long list need not repeat.
    fn shared_headers(&self) -> Vec<&str> {
        let sends = || {
            self.items
                .iter()
                .filter(|item| item.kind == PreviewKind::Send)
        };
        let candidates = sends().nth(1).into_iter().flat_map(Preview::headers);
        candidates
            .filter(|line| sends().all(|send| send.headers().any(|own| own == *line)))
            .collect()
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        let shared = self.shared_headers();
        for item in &self.items {
            item.write(f, &shared)?;
            writeln!(f)?;
        }
        if !shared.is_empty() {
            writeln!(f, "Each request also has:\n  {}", shared.join("\n  "))?;
        }
        for reason in &self.reasons {
            writeln!(f, "! {reason}")?;
        }
        write!(f, "Allowing it for this session covers {}.", self.covers)?;
        match self.waiting.count() {
            0 => Ok(()),
            1 => write!(f, "\n1 more call is waiting."),
            calls => write!(f, "\n{calls} more calls are waiting."),
        }
    }
}

impl Preview {
    fn headers(&self) -> impl Iterator<Item = &str> {
        let lines = self.detail.lines();
        lines.take_while(|line| self.kind == PreviewKind::Send && !line.is_empty())
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, without: &[&str]) -> fmt::Result {
        f.write_str(&self.title)?;
        if !self.notes.is_empty() {
            write!(f, "  ({})", self.notes.join(", "))?;
        }
        let rest = self.detail.lines().skip(self.headers().count());
        let mut lines = self
            .headers()
            .filter(|line| !without.contains(line))
            .chain(rest);
        lines.try_for_each(|line| match line {
            "" => writeln!(f),
            line => write!(f, "\n  {line}"),
        })
    }
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, &[])
    }
}

/// What the gate would say about one effect.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Explained {
    /// The effect, masked.
    pub preview: Preview,
    /// The verdict.
    pub verdict: echolot_policy::Verdict,
}
