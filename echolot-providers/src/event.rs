//! What a provider reports while it answers.

use std::ops::AddAssign;
use std::pin::Pin;
use std::time::Duration;

use futures_util::Stream;
use serde::{Deserialize, Serialize};

use crate::{Error, Turn};

/// The events of one turn. It ends with [`Event::Done`] or an error; dropping it cancels the turn.
pub type EventStream = Pin<Box<dyn Stream<Item = Result<Event, Error>> + Send>>;

/// A step in the making of one turn.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// More of the visible text.
    Text(String),
    /// More of the model's reasoning, or of its summary.
    Reasoning(String),
    /// The request failed for a passing reason and is sent again after `wait`. Text that came
    /// before does not come again, unless [`Event::Restarted`] takes it back.
    Retrying {
        /// The number of this retry, from 1.
        attempt: u32,
        /// How long the pause is.
        wait: Duration,
        /// What went wrong.
        reason: Error,
    },
    /// After a retry the model words its answer differently: drop the text of this turn so far.
    Restarted,
    /// The whole turn. Calls arrive only here, so none can run from a stream that broke off.
    Done(Reply),
}

/// A finished turn. It may be empty: models do end a turn without a word.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    /// What to append to the conversation.
    pub turn: Turn,
    /// Why the model stopped.
    pub stop: Stop,
    /// The tokens used, if the provider said.
    pub usage: Option<Usage>,
}

impl Reply {
    /// A reply that is safe to act on: unless the model finished, its calls are left out, since
    /// they may be cut short.
    pub fn new(mut turn: Turn, stop: Stop, usage: Option<Usage>) -> Self {
        if !matches!(stop, Stop::Finished | Stop::Paused) {
            turn.calls.clear();
            turn.raw = None;
        }
        Self { turn, stop, usage }
    }
}

/// Why a model stopped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// It said what it had to say. Whether it wants tools is told by [`Turn::calls`].
    Finished,
    /// The provider paused a long turn: append it and send the conversation again.
    Paused,
    /// It reached the limit on output tokens, or the end of its window.
    Length,
    /// It tried to call a tool, and wrote something that is no call. Asking again often helps.
    MalformedCall,
    /// The model or a filter declined, for the reason given.
    Refused(String),
    /// Another reason, in the provider's words.
    Other(String),
}

/// Tokens used. Each token is counted in exactly one field.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Input that was neither read from a cache nor written to one.
    pub input: u64,
    /// Input read from the provider's cache.
    pub cache_read: u64,
    /// Input written to the provider's cache.
    pub cache_write: u64,
    /// Output, reasoning included.
    pub output: u64,
}

impl Usage {
    /// Usage without caching.
    pub fn new(input: u64, output: u64) -> Self {
        Self {
            input,
            output,
            ..Self::default()
        }
    }

    /// All input, cached or not: the size of the prompt.
    pub fn prompt(&self) -> u64 {
        self.input
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_write)
    }

    /// All input and output.
    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}
