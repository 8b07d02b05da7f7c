//! Passing every text of a record through the redactor.

use echolot_core::secret::{Redacted, Redactor};
use echolot_providers::Message;

use super::Entry;
use crate::masked::Mask;
use crate::{Ending, Event};

fn replace(masked: Redacted, text: &mut String) -> bool {
    let changed = *masked != **text;
    *text = masked.into_string();
    changed
}

/// Hidden patterns apply to tool results alone.
fn mask_result(text: &mut String, redactor: &Redactor) -> bool {
    replace(redactor.redact_result(text), text)
}

impl Mask for String {
    fn mask(&mut self, redactor: &Redactor) -> bool {
        replace(redactor.redact(self), self)
    }
}

impl<T: Mask> Mask for Vec<T> {
    fn mask(&mut self, redactor: &Redactor) -> bool {
        self.iter_mut()
            .fold(false, |changed, item| changed | item.mask(redactor))
    }
}

impl Mask for Entry {
    fn mask(&mut self, redactor: &Redactor) -> bool {
        match self {
            Self::Event(event) => event.mask(redactor),
            Self::Message(message) => message.mask(redactor),
            Self::Sent(sent) => sent.mask(redactor),
            Self::Compacted(messages) => messages.mask(redactor),
            Self::Epoch(_) => false,
        }
    }
}

impl Mask for Message {
    fn mask(&mut self, redactor: &Redactor) -> bool {
        match self {
            Self::User { text } => text.mask(redactor),
            Self::Assistant(turn) => {
                let mut changed = turn.text.mask(redactor);
                for call in &mut turn.calls {
                    changed |= call.name.mask(redactor) | call.arguments.mask(redactor);
                }
                // The provider's own form is sent in place of the rest, and cannot be edited.
                let tainted = turn
                    .raw
                    .take_if(|raw| changed || redactor.holds_secret(&raw.json));
                changed || tainted.is_some()
            }
            Self::Results { results } => results.iter_mut().fold(false, |changed, result| {
                changed | result.name.mask(redactor) | mask_result(&mut result.content, redactor)
            }),
        }
    }
}

impl Mask for Event {
    fn mask(&mut self, redactor: &Redactor) -> bool {
        match self {
            Self::Message { text, context } => text.mask(redactor) | context.mask(redactor),
            Self::CallStarted(call) => call.tool.mask(redactor) | call.input.mask(redactor),
            Self::CallFinished(result) => {
                result.tool.mask(redactor)
                    | result.diff.mask(redactor)
                    | mask_result(&mut result.output, redactor)
            }
            Self::Text { text }
            | Self::Reasoning { text }
            | Self::Notice { text }
            | Self::SentByHand { summary: text }
            | Self::Retrying { reason: text, .. }
            | Self::Ended {
                ending: Ending::Declined { message: text } | Ending::Failed { message: text },
            } => text.mask(redactor),
            Self::Usage { .. } | Self::Restarted | Self::Compacted { .. } | Self::Ended { .. } => {
                false
            }
        }
    }
}
