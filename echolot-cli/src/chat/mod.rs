//! The chat: it reads messages and commands, and shows what comes of them.

mod front;
mod reply;
mod slash;
mod ui;
pub mod view;

use std::process::ExitCode;
use std::sync::Arc;

use echolot_agent::cleanup::INPUT_HISTORY;
use echolot_agent::{Agent, Builder, Conversation, Ending, Event, ForAgent, Open};
use echolot_core::home::StateDir;
use echolot_core::secret::Masking;
use echolot_core::send::Exchange;
use echolot_providers::Identity;
use futures_util::FutureExt;
use tokio::sync::mpsc;

use crate::ask::{Terminal, hung_up, interrupted, killed};
use crate::failure::Failure;
use crate::output::{BOLD, DIM};
use crate::place::open_home;
use crate::prompt::is_interactive;
use crate::provider_flags::ProviderFlags;
use crate::session_args::session_failure;
pub use front::{Front, has_screen, is_dumb_terminal};
pub use reply::{Reading, Reply};
use slash::Choice;
pub use ui::{Asked, Ui};
pub use view::{ACCENT, Line, Status, Subject};

/// How many inputs are kept between chats, and the most bytes of one.
const HISTORY_LENGTH: usize = 200;
const HISTORY_BYTES: usize = 8 << 10;

pub struct Chat {
    pub conversation: Conversation,
    pub front: Front,
    /// What chose the model.
    provider: ProviderFlags,
    /// Whether the workspace is deleted when the chat ends.
    pub is_scratch: bool,
    is_over: bool,
    has_failed: bool,
}

/// An agent whose questions wait for a chat to open.
pub struct Attended {
    pub agent: Agent,
    questions: mpsc::UnboundedReceiver<Asked>,
}

impl Attended {
    /// With `asks` off, what needs an approval is refused. A remote provider needs the one-time
    /// permission either way.
    pub fn build(builder: Builder<ForAgent>, asks: bool) -> Result<Self, Failure> {
        let (sender, questions) = mpsc::unbounded_channel();
        let user = if has_screen() {
            Some(Terminal::InChat(sender))
        } else {
            is_interactive().then_some(Terminal::Alone)
        };
        let builder = match user.clone() {
            Some(user) => builder.engine(|engine| engine.sign_in(user)),
            None => builder,
        };
        let builder = match user.clone() {
            Some(user) if asks => builder.approver(user.clone()).consent(user),
            Some(user) => builder.consent(user),
            None => builder.consent(|_: &Identity| false),
        };
        let agent = builder.build().map_err(session_failure)?;
        if let Some(user) = user.filter(|_| asks) {
            agent.session().set_flow_person(Arc::new(user));
        }
        Ok(Self { agent, questions })
    }

    /// Takes the terminal, and shows the heading and the conversation so far.
    pub fn open(
        self,
        conversation: Conversation,
        provider: ProviderFlags,
    ) -> Result<Chat, Failure> {
        let workspace = self.agent.session().workspace();
        let heading = Line::of(ACCENT.bold(), "echolot")
            .and(DIM, concat!(" ", env!("CARGO_PKG_VERSION"), " · "))
            .and(BOLD, &workspace.manifest()?.name);
        let mut front = Front::open(&self.agent, self.questions)?;
        if let Some(ui) = front.ui() {
            ui.feed
                .block([Line::blank(2).then(&heading).clip(ui.width())]);
            let kept = state_of(&self.agent).and_then(|state| state.read(INPUT_HISTORY).ok());
            *ui.history() = kept.unwrap_or_default();
        }
        let mut chat = Chat {
            conversation: self.agent.conversation(),
            front,
            provider,
            is_scratch: false,
            is_over: false,
            has_failed: false,
        };
        chat.switch_to(conversation);
        Ok(chat)
    }
}

impl Chat {
    /// Reads and answers until the user leaves. Without a terminal, a message or command that failed
    /// gives exit code 1.
    pub async fn run(&mut self) -> Result<ExitCode, Failure> {
        while !self.is_over
            && let Some(input) = self.front.read(&self.conversation).await?
        {
            if input.starts_with('/') {
                self.command(&input).await;
            } else if !input.trim().is_empty() {
                self.send(&input).await;
            }
        }
        let has_failed = self.has_failed && self.front.ui().is_none();
        Ok(ExitCode::from(u8::from(has_failed)))
    }

    /// With no model to ask, says on a screen what can be done by hand.
    pub fn introduce_commands(&mut self) {
        if has_model(&self.agent()) || self.front.ui().is_none() {
            return;
        }
        self.front
            .say([Line::of(BOLD, "With no model, you can work by hand:")]);
        self.front.list(&[
            Choice::new(
                "/send",
                "search the requests and send one; it also takes a URL",
            ),
            Choice::new("/run", "run a folder with its checks"),
            Choice::new("/history", "see earlier sends, and repeat one"),
            Choice::new("/save tests", "keep what you sent as a suite"),
            Choice::new("/model", "set up a model"),
        ]);
    }

    /// Adds what a command sent to the conversation.
    async fn note_sends(
        &mut self,
        command: &str,
        exchanges: &[Arc<Exchange>],
        unanswered: &[String],
    ) -> Result<(), Failure> {
        let earlier = self.conversation.transcript().len();
        (self
            .conversation
            .note_sends_by_hand(command, exchanges, unanswered))
        .await?;
        if let Some(ui) = self.front.ui() {
            ui.suggestions.clear();
            ui.remember(&self.conversation.transcript()[earlier..]);
        }
        self.keep_history();
        Ok(())
    }

    /// Fails unless there is a model. An account may have been added since the chat opened.
    fn need_model(&self) -> Result<(), Failure> {
        if !has_model(&self.agent()) {
            let chosen = self.provider.choose_if_any(&open_home()?)?;
            self.agent().use_account(chosen.ok_or_else(|| {
                Failure::usage(
                    "No model is set up, so nobody can answer. /model or `echolot provider add` \
                     sets one up; /send, /run and /history need none.",
                )
            })?);
        }
        Ok(())
    }

    async fn command(&mut self, input: &str) {
        let redactor = self.conversation.session().engine().redactor();
        self.front.set_command(Some(&redactor.redact(input)));
        if let Err(failure) = slash::run(self, input).await {
            self.has_failed = true;
            self.front.error(failure);
        }
        self.front.set_command(None);
    }

    async fn send(&mut self, message: &str) {
        if let Err(failure) = self.need_model() {
            self.has_failed = true;
            let redactor = self.conversation.session().engine().redactor();
            let shown = redactor.redact_with(message, Masking::CREDENTIALS);
            self.front.set_command(Some(&shown));
            return self.front.error(failure);
        }
        if let Some(open) = self.mentioned(message) {
            self.conversation.set_open(Some(open));
        }
        if let Some(ui) = self.front.ui() {
            ui.suggestions.clear();
            ui.set_status(Status::of(&self.conversation));
        }
        let mut has_begun = false;
        let earlier = self.conversation.last_response().map(str::to_owned);
        let turn = self.conversation.send(message.trim());
        let ending = self.front.follow(turn, |event, _| {
            has_begun |= matches!(event, Event::Message { .. });
            None
        });
        let ending = ending.await;
        self.has_failed |= ending != Ending::Done;
        if let Some(ui) = self.front.ui().filter(|_| ending != Ending::Done) {
            let is_unsent = !has_begun || matches!(ending, Ending::NotPermitted { .. });
            ui.put_back(is_unsent.then_some(message));
        }
        self.keep_history();
        if ending == Ending::Done && self.conversation.last_response() != earlier.as_deref() {
            let commented = slash::comment(self).await;
            commented.unwrap_or_else(|failure| self.front.error(failure));
        }
    }

    /// What the first `@name` that means something means.
    fn mentioned(&self, message: &str) -> Option<Open> {
        let workspace = self.conversation.session().workspace();
        let names = message
            .split_whitespace()
            .filter_map(|word| word.strip_prefix('@'));
        let names = names.map(|name| name.trim_end_matches(|c: char| !c.is_alphanumeric()));
        let mut names = names.filter(|name| !name.is_empty()).take(8);
        names.find_map(|name| Open::find(workspace, name).ok())
    }

    fn agent(&self) -> Agent {
        self.conversation.agent().clone()
    }

    fn switch_to(&mut self, conversation: Conversation) {
        self.conversation = conversation;
        if let Some(ui) = self.front.ui() {
            ui.switch_to(self.conversation.transcript());
        }
        if self.conversation.transcript().is_empty() {
            self.suggest();
        }
    }

    fn suggest(&mut self) {
        let has_model = has_model(&self.agent());
        if let Some(ui) = self.front.ui().filter(|_| has_model) {
            ui.suggestions = self.conversation.suggestions();
        }
    }

    /// Saves the inputs, masked. That waits for another time while the secrets are not known.
    fn keep_history(&mut self) {
        let agent = self.agent();
        let knows_secrets = agent
            .session()
            .engine()
            .learn_secrets()
            .now_or_never()
            .is_some();
        let (Some(ui), Some(state), true) = (self.front.ui(), state_of(&agent), knows_secrets)
        else {
            return;
        };
        let redactor = agent.session().engine().redactor();
        let inputs = ui
            .history()
            .iter()
            .filter(|input| input.len() <= HISTORY_BYTES);
        let inputs: Vec<String> = inputs
            .map(|input| redactor.redact_with(input, Masking::CREDENTIALS).into())
            .collect();
        let newest = &inputs[inputs.len().saturating_sub(HISTORY_LENGTH)..];
        // A home that cannot be written has been reported by the conversation.
        let _ = state.write(INPUT_HISTORY, &newest);
    }
}

/// Runs a chat so that a signal ends it in order, with the terminal restored.
pub async fn until_killed(
    chat: impl Future<Output = Result<ExitCode, Failure>>,
) -> Result<ExitCode, Failure> {
    tokio::select! {
        biased;
        () = killed() => Ok(ExitCode::from(143)),
        // With the terminal in raw mode this is no key, so another program has sent it.
        () = interrupted(), if has_screen() => Ok(ExitCode::from(130)),
        () = hung_up(), if has_screen() => Ok(ExitCode::from(129)),
        outcome = chat => outcome,
    }
}

fn has_model(agent: &Agent) -> bool {
    agent.cli_agent().is_some() || agent.provider().is_some()
}

/// What answers, in a word or two.
fn model_of(agent: &Agent) -> String {
    match (agent.cli_agent(), agent.provider()) {
        (Some(it), _) => match it.model {
            Some(model) => format!("{} · {model}", it.kind.label()),
            None => it.kind.label().to_owned(),
        },
        (None, Some(it)) => it.identity().model,
        (None, None) => "no model".to_owned(),
    }
}

fn state_of(agent: &Agent) -> Option<StateDir> {
    let session = agent.session();
    Some(session.home()?.workspace_state(session.workspace()))
}
