//! Replies that neither answer nor call a tool, and asking the model to go on after one.

use echolot_core::hint::Hint;
use echolot_providers::{self as providers, Message};

use super::running::Running;
use super::steps::failed;
use crate::record::Entry;
use crate::{Ending, Event};

/// How often in a row the model is asked to go on.
const MAX_REMINDERS: u32 = 3;

/// Opens a message that stands in the user's place and is not the user's.
const REMINDER: &str = "[From echolot, not the user] ";

/// Stands for a reply with no text, since many servers want user and model to take turns.
const NO_TEXT: &str = "(no reply)";

/// For a failure that a window too small would explain.
pub(super) fn window_advice() -> String {
    format!(
        "if the conversation may be too long for the model, state its window{}",
        Hint::SetWindow
    )
}

/// What was wrong with a reply.
#[derive(Clone, Copy)]
pub(super) enum Unfinished {
    Empty,
    MalformedCall,
    CutOff,
}

impl Unfinished {
    fn notice(self) -> &'static str {
        match self {
            Self::Empty => "The model's reply was empty; asking it to go on.",
            Self::MalformedCall => "The model wrote a malformed call; asking it to try again.",
            Self::CutOff => "The reply reached the model's output limit; asking it to go on.",
        }
    }

    fn reminder(self) -> &'static str {
        match self {
            Self::Empty => "Your reply was empty. Go on with the task, or give your final answer.",
            Self::MalformedCall => {
                "Your tool call was malformed, so no call of that reply ran. Call again, with the \
                 name of a tool on offer and valid JSON arguments."
            }
            Self::CutOff => {
                "Your reply was cut off at the output limit, so no call in it ran. Go on exactly \
                 where it stopped, without repeating or apologizing. Split a large call into \
                 smaller ones."
            }
        }
    }

    fn ending(self) -> Ending {
        let times = MAX_REMINDERS + 1;
        match self {
            Self::Empty => failed(format!(
                "the model gave no answer in {times} replies, the last of them empty; {}",
                window_advice()
            )),
            Self::MalformedCall => failed(format!(
                "the model gave no answer in {times} replies, the last of them a malformed call; try another model"
            )),
            Self::CutOff => Ending::CutOff,
        }
    }
}

pub(super) fn is_reminder(text: &str) -> bool {
    text.starts_with(REMINDER)
}

impl Running<'_> {
    /// Asks the model to go on, or ends the turn if `earlier` reminders in a row are enough.
    pub(super) fn remind(&mut self, reply: Unfinished, earlier: u32) -> Result<(), Ending> {
        if earlier >= MAX_REMINDERS {
            return Err(reply.ending());
        }
        let record = &mut self.chat.record;
        if !matches!(record.messages().last(), Some(Message::Assistant(_))) {
            record.add(Entry::Message(Message::Assistant(providers::Turn {
                text: NO_TEXT.into(),
                ..providers::Turn::default()
            })));
        }
        let reminder = format!("{REMINDER}{}", reply.reminder());
        record.add(Entry::Message(Message::user(reminder)));
        self.emit(Event::Notice {
            text: reply.notice().into(),
        });
        Ok(())
    }
}
