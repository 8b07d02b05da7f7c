//! Reasoning that a model writes into its text, between `<think>` tags at the start.

use std::mem;

use crate::Event;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Clone, Default)]
pub(super) struct ThinkTags {
    place: Place,
    /// Text that may be the start of a tag.
    held: String,
}

#[derive(Clone, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    JustClosed,
    Text,
}

impl ThinkTags {
    /// Adds the reasoning in `piece` to `out`, and gives its visible text.
    pub fn push(&mut self, piece: &str, out: &mut Vec<Event>) -> String {
        self.held.push_str(piece);
        if self.place == Place::Start {
            let start = self.held.trim_start();
            if let Some(rest) = start.strip_prefix(OPEN) {
                self.held = rest.into();
                self.place = Place::Inside;
            } else if !OPEN.starts_with(start) {
                self.place = Place::Text;
            }
        }
        if self.place == Place::Inside {
            let held = mem::take(&mut self.held);
            let (thought, rest) = match held.split_once(CLOSE) {
                Some(halves) => {
                    self.place = Place::JustClosed;
                    halves
                }
                None => {
                    let tag = held.rfind('<').filter(|at| CLOSE.starts_with(&held[*at..]));
                    held.split_at(tag.unwrap_or(held.len()))
                }
            };
            out.push(Event::Reasoning(thought.into()));
            self.held = rest.into();
        }
        if self.place == Place::JustClosed {
            self.held = self.held.trim_start().into();
            if !self.held.is_empty() {
                self.place = Place::Text;
            }
        }
        match self.place {
            Place::Text => mem::take(&mut self.held),
            _ => String::new(),
        }
    }

    /// The visible text that was held back.
    pub fn finish(&mut self) -> String {
        match self.place {
            Place::Start => mem::take(&mut self.held),
            _ => String::new(),
        }
    }
}
