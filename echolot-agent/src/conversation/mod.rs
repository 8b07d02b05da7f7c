//! Conversations: the loop, their record, and the ways of keeping one.

#[cfg(feature = "scripts")]
mod as_flow;
mod as_tests;
mod by_hand;
mod compact;
#[cfg(feature = "acp")]
mod delegated;
mod focus;
mod last_run;
mod overview;
mod preview;
mod prompt;
mod repeats;
mod replay;
mod resume;
mod running;
mod sends;
mod share;
mod steps;
pub(crate) mod tokens;
mod turn;
mod unfinished;

use std::fmt;

use echolot_core::secret::{Level, mask_for};
use echolot_providers::{Identity, Message};

use focus::Focus;
pub use focus::{Chip, ChipKind, Open};
pub use last_run::LastRun;
pub use preview::{Preview, Section};
use prompt::Fit;
pub use resume::Saved;
use running::Running;
pub use sends::{LeftOut, SendSummary};
pub use share::SharedConversation;
use turn::Outbox;
pub use turn::Turn;

use crate::gate::Undone;
use crate::proposals::{Proposal, ProposalError};
use crate::record::store::Head;
use crate::record::{Entry, Record, Sent};
use crate::text::clip;
use crate::{Agent, Error, Event, Outcome, Session, Spend, blocking};

/// How the names start under which a CLI agent's own tools are shown.
const OWN_TOOL: &str = "agent_";

/// A user's messages, a model's replies and its calls.
///
/// If the agent has a [home](crate::Builder::home), the conversation is saved there as it goes.
pub struct Conversation {
    agent: Agent,
    record: Record,
    fit: Fit,
    focus: Focus,
    /// The sentence about the environment that the model has, if it still has one.
    told_environment: Option<String>,
    /// What the model must hear with the next message.
    news: Vec<String>,
    last_response: Option<String>,
    /// The sends that the user has made since it was opened, by index. A file's word for that does
    /// not count, as anyone may have written it.
    own_sends: Vec<usize>,
    secrets_to_set: Vec<(Level, String)>,
    /// The CLI agent that has heard the conversation so far.
    #[cfg(feature = "acp")]
    link: Option<crate::acp::Link>,
}

impl Conversation {
    fn with_entries(agent: Agent, head: Head, entries: Vec<Entry>) -> Self {
        let record = Record::new(head, agent.session().engine().redactor().clone(), entries);
        Self {
            agent,
            record,
            fit: Fit::new(None),
            focus: Focus::default(),
            told_environment: None,
            news: Vec::new(),
            last_response: None,
            own_sends: Vec::new(),
            secrets_to_set: Vec::new(),
            #[cfg(feature = "acp")]
            link: None,
        }
    }

    /// Sends a message, with the [chips](Self::chips) that are not left out.
    pub fn send(&mut self, message: impl Into<String>) -> Turn<'_> {
        let message = message.into();
        let outbox = Outbox::default();
        let mut running = Running::new(self, outbox.clone());
        Turn::new(outbox, async move {
            let outcome = running.answer(message).await;
            running.end(outcome);
        })
    }

    /// The agent that it belongs to.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The agent's session.
    pub fn session(&self) -> &Session {
        self.agent.session()
    }

    /// What [`Agent::resume`] finds it by.
    pub fn id(&self) -> &str {
        &self.record.head().id
    }

    /// The start of the first message; empty before there is one.
    pub fn title(&self) -> &str {
        &self.record.head().title
    }

    /// Every event so far, with the pieces of each text joined. Compaction does not shorten it.
    pub fn transcript(&self) -> &[Event] {
        self.record.events()
    }

    /// The tokens so far, and about what they cost.
    pub fn spend(&self) -> Spend {
        self.record.spend()
    }

    /// The handle of the last response that one of its calls got since it was opened.
    pub fn last_response(&self) -> Option<&str> {
        self.last_response.as_deref()
    }

    /// Takes back the file changes of the session's last turn that made any, keeping the user's
    /// later edits. The model hears of it with the next message. Requests that were sent stay sent.
    pub fn undo(&mut self) -> Result<Option<Undone>, Error> {
        Ok(self.tell_of(self.session().gate().undo()?))
    }

    /// Like [`undo`](Self::undo), without holding up other tasks while it waits for the disk. With
    /// `force`, where the user has edited the same lines, that version goes to the workspace's trash
    /// and the earlier one comes back.
    pub async fn undo_async(&mut self, force: bool) -> Result<Option<Undone>, Error> {
        let gate = self.session().gate().clone();
        let undone = blocking(move || {
            if force {
                gate.force_undo()
            } else {
                gate.undo()
            }
        });
        Ok(self.tell_of(undone.await?))
    }

    /// [Applies](crate::proposals::Proposals::apply) proposed scripts. The model hears of it with
    /// the next message.
    pub fn apply_proposals(&mut self, proposals: &[Proposal]) -> Result<(), ProposalError> {
        self.session().proposals().apply(proposals)?;
        let ids = Vec::from_iter(proposals.iter().map(|it| it.id.to_string())).join(", ");
        self.news.push(format!(
            "The user applied these proposals: {}.",
            clip(&ids, 600)
        ));
        Ok(())
    }

    fn tell_of(&mut self, undone: Option<Undone>) -> Option<Undone> {
        if let Some(undone) = undone.as_ref().filter(|undone| !undone.restored.is_empty()) {
            let files = undone.restored.join(", ");
            self.news.push(format!(
                "The user undid your changes to {}",
                clip(&files, 600)
            ));
        }
        undone
    }

    /// Makes the credentials in a message secrets, and gives their names as `{{variables}}`.
    fn hold_pasted(&mut self, message: &str) -> Option<String> {
        // The variables of an earlier session are gone, but their masks still mean those values.
        let is_taken = |name: &str| {
            let mask = mask_for(name);
            let has_mask =
                |it: &Event| matches!(it, Event::Message { text, .. } if text.contains(&mask));
            self.transcript().iter().any(has_mask)
        };
        let names = self.session().engine().hold_pasted(message, is_taken);
        let variables: Vec<_> = names.iter().map(|name| format!("{{{{{name}}}}}")).collect();
        let variables = Some(variables.join(", ")).filter(|it| !it.is_empty())?;
        self.news.push(format!(
            "Credentials in this message are masked. To send one, write its variable, which lasts for this session: {variables}. For a saved request, declare a secret with that as its value."
        ));
        Some(variables)
    }

    /// The sentences that go along with the next message.
    fn context(&self) -> Vec<String> {
        let environment = self.environment_sentence();
        let chips = self.chips().into_iter().filter(|chip| chip.included);
        (self.news.iter().cloned())
            .chain(self.sentence_on_sends_by_hand())
            .chain(environment.filter(|now| Some(now) != self.told_environment.as_ref()))
            .chain(chips.map(|chip| chip.sentence))
            .collect()
    }

    /// The environment is told with a message, not in the instructions, so that switching it
    /// keeps the provider's cache.
    fn environment_sentence(&self) -> Option<String> {
        match self.session().engine().environment().ok()? {
            Some(it) if it.protected => Some(format!(
                "The active environment is {}, which is protected.",
                it.slug
            )),
            Some(it) => Some(format!("The active environment is {}.", it.slug)),
            None => self
                .told_environment
                .as_ref()
                .map(|_| "No environment is active.".to_owned()),
        }
    }

    /// What opens the next message: the first one, and again once compaction has dropped that.
    async fn overview(&mut self) -> String {
        let has_overview =
            |it: &Message| matches!(it, Message::User { text } if overview::is_in(text));
        if self.record.messages().iter().any(has_overview) {
            return String::new();
        }
        let session = self.session().clone();
        crate::blocking(move || overview::of(&session).unwrap_or_default()).await
    }

    /// Adds the user's message for `model`, and says whether that model is new here.
    fn address(
        &mut self,
        overview: String,
        text: &str,
        context: &[String],
        model: Option<Identity>,
    ) -> bool {
        let text = match context {
            [] => text.to_owned(),
            _ => format!("<context>\n{}\n</context>\n{text}", context.join("\n")),
        };
        let text = overview + &text;
        self.record.add(Entry::Message(Message::user(text)));
        self.told_environment = self.environment_sentence();
        self.news.clear();
        self.focus.put_all_back();
        let is_new = self.fit.model != model;
        if is_new {
            self.fit = Fit::new(model);
        }
        is_new
    }

    fn note_outcome(&mut self, call: &str, tool: &str, outcome: &Outcome) {
        for exchange in &outcome.sent {
            let sent = Sent::new(call, exchange, self.session().engine());
            self.record.add(Entry::Sent(sent.into()));
            self.last_response = Some(exchange.handle.clone());
        }
        if outcome.sent.len() > 1 && tool != "run_code" {
            self.note_run(&outcome.sent);
        }
        #[cfg(feature = "scripts")]
        if let Some(record) = &outcome.flow_run {
            self.note_flow_run(record);
        }
    }

    /// A copy that is not saved.
    fn detached(&self) -> Self {
        let mut record = self.record.clone();
        record.keep_in(None);
        Self {
            agent: self.agent.clone(),
            record,
            fit: self.fit.clone(),
            focus: self.focus.clone(),
            told_environment: self.told_environment.clone(),
            news: self.news.clone(),
            last_response: self.last_response.clone(),
            own_sends: Vec::new(),
            secrets_to_set: Vec::new(),
            #[cfg(feature = "acp")]
            link: None,
        }
    }
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("id", &self.id())
            .field("title", &self.title())
            .finish_non_exhaustive()
    }
}
