//! When to stop listening to a stream.

use std::time::Duration;

use crate::exchange::{Headers, Message, PieceMasker, Response, Selector, extract};
use crate::secret::Redactor;

/// When to stop listening.
#[derive(Clone)]
pub(crate) struct Listening {
    pub limit: Duration,
    /// Whether a limit or a condition was asked for. The limit then ends any body of no stated length.
    pub is_asked_for: bool,
    pub after_messages: Option<u64>,
    #[cfg_attr(not(any(feature = "websocket", feature = "grpc")), expect(dead_code))]
    pub after_acks: bool,
    /// A JSONPath that must find a value in a message, and the text that it must equal, if any.
    pub when: Option<(Selector, Option<String>)>,
    /// The event that the conditions look at; empty for all.
    pub on: String,
    /// Present when an agent listens: conditions then look at masked messages.
    pub view: Option<Redactor>,
}

/// What the stop conditions remember of earlier messages.
#[derive(Default)]
pub(crate) struct Heard {
    count: u64,
    pieces: Option<PieceMasker>,
}

impl Listening {
    pub fn has_conditions(&self) -> bool {
        self.after_messages.is_some() || self.when.is_some()
    }

    /// Why listening ends with this message, if it does.
    pub fn stop_at(&self, message: &Message, heard: &mut Heard) -> Option<String> {
        let Heard { count, pieces } = heard;
        // Else a condition could test a guess at each piece of a secret.
        let masked = (self.view.as_ref().filter(|_| self.when.is_some())).map(|redactor| {
            let mut masked = [message.clone()];
            let pieces = pieces.get_or_insert_with(|| PieceMasker::new(redactor));
            pieces.mask(&mut masked);
            masked
        });
        let message = masked.as_ref().map_or(message, |[it]| it);
        if !message.is_on(&self.on) {
            return None;
        }
        *count += 1;
        if self.after_messages.is_some_and(|most| *count >= most) {
            return Some(match count {
                1 => "1 message arrived".to_owned(),
                _ => format!("{count} messages arrived"),
            });
        }
        let (selector, expected) = self.when.as_ref()?;
        let message = Response::new(200, Headers::new(), message.value());
        let found = extract(&message, selector, self.view.as_ref()).ok()?;
        let is_met = (expected.as_ref()).is_none_or(|it| !found.secret && found.text == *it);
        is_met.then(|| format!("a message had the awaited value at {selector}"))
    }
}
