//! Keeps a retry from repeating text that the reader already has.

use crate::Event;

/// The text of a turn that has gone out as events.
#[derive(Default)]
pub(super) struct ShownText {
    text: String,
    /// How much of it the attempt in progress has said.
    said: usize,
    /// How much of it came from finished requests, which a retry does not repeat.
    settled: usize,
}

impl ShownText {
    /// The events for a piece that the model said: only what is new, or else a fresh start.
    pub fn push(&mut self, piece: &str) -> Vec<Event> {
        let ahead = &self.text[self.said..];
        if ahead.starts_with(piece) {
            self.said += piece.len();
            return Vec::new();
        }
        let new = piece.strip_prefix(ahead);
        self.text.replace_range(self.said.., piece);
        self.said = self.text.len();
        match new {
            Some(new) => vec![Event::Text(new.into())],
            None => self.restart(),
        }
    }

    /// So much of the text will not be said again.
    pub fn keep(&mut self, length: usize) {
        self.settled = length;
    }

    /// The request is sent again.
    pub fn rewind(&mut self) {
        self.said = self.settled;
    }

    /// A request was answered to its end; takes back what only a failed attempt said.
    pub fn settle(&mut self) -> Vec<Event> {
        self.settled = self.said;
        if self.said == self.text.len() {
            return Vec::new();
        }
        self.text.truncate(self.said);
        self.restart()
    }

    fn restart(&self) -> Vec<Event> {
        let text = (!self.text.is_empty()).then(|| Event::Text(self.text.clone()));
        [Event::Restarted].into_iter().chain(text).collect()
    }
}
