//! Shows the warnings that the libraries log: on stderr, or in the chat while it has the screen.

use std::collections::HashSet;
use std::fmt::{Debug, Write};
use std::sync::{Mutex, PoisonError};

use tokio::sync::mpsc;
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber, level_filters::LevelFilter, span};

use crate::output::{WARN, paint, visible};

/// Where warnings go in place of stderr, while someone receives them there.
static DIVERTED: Mutex<Option<mpsc::UnboundedSender<String>>> = Mutex::new(None);

/// Shows each warning from now on, once.
pub fn show() {
    // It fails only if a subscriber is set already, and nothing else sets one.
    let _ = tracing::subscriber::set_global_default(Warnings::default());
}

/// Keeps warnings off stderr until the receiver is dropped.
pub fn divert() -> mpsc::UnboundedReceiver<String> {
    let (sender, receiver) = mpsc::unbounded_channel();
    *DIVERTED.lock().unwrap_or_else(PoisonError::into_inner) = Some(sender);
    receiver
}

#[derive(Default)]
struct Warnings {
    shown: Mutex<HashSet<String>>,
}

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        // What is logged about a conversation is an event too, which the frontends show.
        metadata.is_event()
            && *metadata.level() <= Level::WARN
            && metadata.target().starts_with("echolot")
            && metadata.fields().field("conversation").is_none()
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::WARN)
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = String::new();
        event.record(&mut |_: &Field, value: &dyn Debug| {
            let joint = if text.is_empty() { "" } else { ": " };
            // Writing to a string cannot fail.
            let _ = write!(text, "{joint}{value:?}");
        });
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        if !shown.insert(text.clone()) {
            return;
        }
        let chat = DIVERTED.lock().unwrap_or_else(PoisonError::into_inner);
        if chat
            .as_ref()
            .is_none_or(|chat| chat.send(text.clone()).is_err())
        {
            note!("{} {}", paint(WARN, '!'), visible(&text));
        }
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
