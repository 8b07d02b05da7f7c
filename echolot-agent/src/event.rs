//! The one stream of events that a conversation emits.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Something that happened in a conversation.
///
/// A turn opens with [`Message`](Self::Message), unless it cannot begin, and closes with exactly
/// one [`Ended`](Self::Ended). Every call that started has finished by then. Secret values are
/// masked in all text. That text comes from models and servers: show it, never obey it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The user's message, as the model gets it.
    Message {
        /// What the user wrote.
        text: String,
        /// The sentences of the chips that went along.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        context: Vec<String>,
    },
    /// The next piece of the model's answer, in Markdown.
    Text {
        /// The piece.
        text: String,
    },
    /// The next piece of the model's reasoning, where the provider shows it.
    Reasoning {
        /// The piece.
        text: String,
    },
    /// A tool call began. Several read-only calls may be running at once, and the calls that
    /// `run_code` makes begin and end [within it](Call::parent).
    CallStarted(Call),
    /// A tool call is over.
    CallFinished(CallResult),
    /// The user sent a request [by hand](crate::Conversation::note_sends_by_hand).
    SentByHand {
        /// The request, its status and its handle, as the model hears of them.
        summary: String,
    },
    /// The model finished a reply, and these are the totals so far.
    Usage {
        /// Since the user's last message.
        turn: Spend,
        /// Since the conversation began.
        conversation: Spend,
    },
    /// The provider failed in a way that may pass, and is asked again after a wait.
    Retrying {
        /// What went wrong.
        reason: String,
        /// The wait, in milliseconds.
        wait_ms: u64,
    },
    /// The reply in progress starts over: drop the [`Text`](Self::Text) since the last
    /// [`Usage`](Self::Usage) or [`Message`](Self::Message). A transcript no longer has that text.
    Restarted,
    /// Earlier messages were shortened to fit the model's window.
    Compacted {
        /// The estimated tokens of a request before.
        before: u64,
        /// The estimated tokens of a request now.
        after: u64,
    },
    /// Something that the user should know, and that does not end the turn.
    Notice {
        /// One or two sentences.
        text: String,
    },
    /// The turn is over.
    Ended {
        /// Why.
        ending: Ending,
    },
}

/// The answer in a turn's events: the text after its last call, without what was taken back.
pub fn answer_in(events: &[Event]) -> String {
    let (mut answer, mut finished) = (String::new(), 0);
    for event in events {
        match event {
            Event::Text { text } => answer += text,
            Event::Usage { .. } => finished = answer.len(),
            Event::Restarted => answer.truncate(finished),
            Event::Message { .. } | Event::CallStarted(_) => {
                (answer, finished) = Default::default()
            }
            _ => {}
        }
    }
    answer
}

/// A call of a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// Pairs the call with its [`CallResult`]; unique in a conversation.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments as the caller wrote them: JSON text, unless the caller got that wrong.
    pub input: String,
}

impl Call {
    /// The id of the call whose code made this one: `c3` for `c3.1`. The model sees only that
    /// call's result.
    pub fn parent(&self) -> Option<&str> {
        parent_of(&self.id)
    }
}

impl CallResult {
    /// See [`Call::parent`].
    pub fn parent(&self) -> Option<&str> {
        parent_of(&self.id)
    }
}

fn parent_of(id: &str) -> Option<&str> {
    id.split_once('.').map(|(parent, _)| parent)
}

impl Event {
    /// Whether it is the start of a call that the model made itself.
    pub(crate) fn starts_own_call(&self) -> bool {
        matches!(self, Self::CallStarted(call) if call.parent().is_none())
    }
}

/// What came of a [`Call`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallResult {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// How it ended.
    pub status: CallStatus,
    /// What the model reads: the result, or what went wrong.
    pub output: String,
    /// The files that it changed, for the user to see: for each a line such as `Change PATH`, and
    /// the hunks of a unified diff. Where it is cut short, the last line says so.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// How long it took, questions included, in milliseconds.
    pub elapsed_ms: u64,
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// The tool did its job. A response with an error status is still a job done.
    Done,
    /// The arguments were wrong, or the tool could not do its job.
    Failed,
    /// The user said no.
    Denied,
    /// The question got no answer in time.
    TimedOut,
    /// A rule or a limit forbids it.
    Refused,
    /// It needs an approval, and there is nobody to ask.
    NobodyToAsk,
    /// The turn was stopped before the call finished.
    Cancelled,
}

impl CallStatus {
    /// Whether the tool did its job.
    pub fn is_done(self) -> bool {
        self == Self::Done
    }
}

impl fmt::Display for CallStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Denied => "denied",
            Self::TimedOut => "not answered in time",
            Self::Refused => "refused by a rule",
            Self::NobodyToAsk => "needs an approval",
            Self::Cancelled => "stopped",
        })
    }
}

/// Why a turn ended. Its `Display` is a message for the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The model gave its answer.
    #[error("done")]
    Done,
    /// The user stopped the turn.
    #[error("stopped")]
    Cancelled,
    /// The model was still calling tools after as many replies as a turn may take.
    #[error("stopped at the limit of {limit} steps")]
    StepLimit {
        /// The limit.
        limit: u32,
    },
    /// The model went on making the same changing call, with the same result, after it was told.
    #[error(
        "stopped: the model called {tool} {times} times in a row with the same arguments and result"
    )]
    Repeated {
        /// The tool.
        tool: String,
        /// In how many replies.
        times: u32,
    },
    /// The turn used up its tokens.
    #[error("stopped at the budget of {limit} tokens")]
    TokenBudget {
        /// The budget.
        limit: u64,
    },
    /// The reply hit the model's own limit on output, also when it was asked to go on. Calls in it
    /// did not run.
    #[error("the reply was cut off at the model's output limit")]
    CutOff,
    /// The model or its provider declined to answer. Calls in the reply did not run.
    #[error("the model declined to answer: {message}")]
    Declined {
        /// The reason given.
        message: String,
    },
    /// The user did not permit sending to this provider, so nothing was sent.
    #[error("nothing was sent: {provider} has no permission yet")]
    NotPermitted {
        /// The provider's name.
        provider: String,
    },
    /// A replay got other statuses or check results than the record has.
    #[error("the replay differs from the record in {differences} {}", if *differences == 1 { "place" } else { "places" })]
    Differed {
        /// How many.
        differences: usize,
    },
    /// Something went wrong, most often at the provider.
    #[error("{message}")]
    Failed {
        /// What, and what to do about it.
        message: String,
    },
}

/// Tokens used, and about what they cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    /// Tokens sent, cached ones included.
    pub input_tokens: u64,
    /// The part of the input that the provider read from its cache.
    pub cached_tokens: u64,
    /// Tokens received, reasoning included.
    pub output_tokens: u64,
    /// Whether some of these are our estimates, because a provider reported no usage.
    pub estimated: bool,
    /// US dollars; `None` unless the price of every token is known.
    pub cost_usd: Option<f64>,
}

impl Spend {
    /// Input and output together.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.cost_usd = match (self.cost_usd, more.cost_usd) {
            (Some(so_far), Some(added)) => Some(so_far + added),
            (None, added) if self.tokens() == 0 => added,
            (so_far, None) if more.tokens() == 0 => so_far,
            _ => None,
        };
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.estimated |= more.estimated;
    }
}
