//! All that a conversation has said and done. Nothing gets in except through the redactor.

use echolot_core::secret::Redactor;
use echolot_core::workspace::WorkspaceError;
use echolot_providers::Message;
use serde::{Deserialize, Serialize};

use super::mask::Mask;
use super::sent::Sent;
use super::store::{Head, RecordFile};
use crate::text::{clip, first_line};
use crate::{Event, Spend};

/// The bytes of the first message that make the title.
const TITLE: usize = 60;

/// One addition to a record, and one line of its file.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    /// What the user was shown.
    Event(Event),
    /// What the model is sent.
    Message(Message),
    /// A request that a call sent.
    Sent(Box<Sent>),
    /// The messages so far give way to these.
    Compacted(Vec<Message>),
    /// A digest of the model, instructions and tools that the messages follow from here on.
    Epoch(String),
}

#[derive(Clone)]
pub(super) struct Record {
    head: Head,
    events: Vec<Event>,
    messages: Vec<Message>,
    sent: Vec<Sent>,
    epoch: String,
    calls: usize,
    calls_before_reply: usize,
    redactor: Redactor,
    masked_at: u64,
    file: Option<RecordFile>,
    /// Whether the last event is streamed text that the file does not have yet.
    streaming: bool,
    failure: Option<String>,
}

impl Record {
    pub(super) fn new(head: Head, redactor: Redactor, entries: Vec<Entry>) -> Self {
        let mut record = Self {
            head,
            events: Vec::new(),
            messages: Vec::new(),
            sent: Vec::new(),
            epoch: String::new(),
            calls: 0,
            calls_before_reply: 0,
            masked_at: 0,
            redactor,
            file: None,
            streaming: false,
            failure: None,
        };
        entries.into_iter().for_each(|entry| record.apply(entry));
        record
    }

    /// Saves every later entry to `file`, or to nothing.
    pub(super) fn keep_in(&mut self, file: Option<RecordFile>) {
        self.file = file;
    }

    pub(super) fn head(&self) -> &Head {
        &self.head
    }

    /// Marks a record that is still empty as a replay's.
    pub(super) fn begin_as_replay(&mut self) {
        self.head.replay |= self.events.is_empty();
    }

    /// The start of `message`, masked.
    pub(super) fn title_for(&self, message: &str) -> String {
        title_for(message, &self.redactor)
    }

    pub(super) fn events(&self) -> &[Event] {
        &self.events
    }

    pub(super) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(super) fn sent(&self) -> &[Sent] {
        &self.sent
    }

    /// The id of the call that is made next.
    pub(super) fn next_call(&self) -> String {
        call_id(self.calls)
    }

    /// The id of the call at this index in the newest reply.
    pub(super) fn call_of_reply(&self, index: usize) -> String {
        call_id(self.calls_before_reply + index)
    }

    pub(super) fn spend(&self) -> Spend {
        let newest = self.events.iter().rev().find_map(|event| match event {
            Event::Usage { conversation, .. } => Some(*conversation),
            _ => None,
        });
        newest.unwrap_or_default()
    }

    /// Why saving stopped, once.
    pub(super) fn take_failure(&mut self) -> Option<String> {
        self.failure.take()
    }

    /// Adds an event, and gives it back masked.
    pub(super) fn add_event(&mut self, mut event: Event) -> Event {
        event.mask(&self.redactor);
        self.store(Entry::Event(event.clone()));
        event
    }

    pub(super) fn add(&mut self, mut entry: Entry) {
        entry.mask(&self.redactor);
        self.store(entry);
    }

    /// Begins a new epoch if the model, instructions or tools differ from the last request's.
    pub(super) fn follow(&mut self, epoch: &str) {
        if self.epoch != epoch {
            self.store(Entry::Epoch(epoch.to_owned()));
        }
    }

    /// Masks, here and on disk, whatever has become known as a secret since it was added.
    pub(super) fn mask_again(&mut self) {
        let (redactor, epoch) = (self.redactor.clone(), self.redactor.epoch());
        if std::mem::replace(&mut self.masked_at, epoch) == epoch {
            return;
        }
        let rewritten = self.messages.mask(&redactor);
        if rewritten {
            drop_reasoning(&mut self.messages);
        }
        if rewritten | self.events.mask(&redactor) | self.sent.mask(&redactor) {
            if let Some(Event::Message { text, .. }) = self.events.first() {
                self.head.title = self.title_for(text);
            }
            self.save_all();
        }
    }

    fn store(&mut self, entry: Entry) {
        if let (Entry::Event(Event::Message { text, .. }), "") = (&entry, &*self.head.title) {
            self.head.title = self.title_for(text);
        }
        let streams = matches!(
            entry,
            Entry::Event(Event::Text { .. } | Event::Reasoning { .. })
        );
        let continues = matches!(
            (self.events.last(), &entry),
            (Some(Event::Text { .. }), Entry::Event(Event::Text { .. }))
                | (
                    Some(Event::Reasoning { .. }),
                    Entry::Event(Event::Reasoning { .. })
                )
        );
        let mut appended = Ok(true);
        if let Some(file) = &mut self.file {
            let streamed = self.events.last().filter(|_| self.streaming && !continues);
            let streamed = streamed.cloned().map(Entry::Event);
            appended = file.append(streamed.iter().chain((!streams).then_some(&entry)));
        }
        self.streaming = streams;
        self.apply(entry);
        match appended {
            Ok(true) => {}
            Ok(false) => self.save_all(),
            Err(error) => self.give_up_saving(&error),
        }
    }

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Event(event) => match (self.events.last_mut(), event) {
                (Some(Event::Text { text }), Event::Text { text: more })
                | (Some(Event::Reasoning { text }), Event::Reasoning { text: more }) => {
                    *text += &more
                }
                (_, Event::Restarted) => {
                    self.drop_text_of_reply();
                    self.events.push(Event::Restarted);
                }
                (_, event) => {
                    self.calls += usize::from(event.starts_own_call());
                    self.events.push(event);
                }
            },
            Entry::Message(message) => {
                self.calls_before_reply = self.calls;
                self.messages.push(message);
            }
            Entry::Sent(sent) => self.sent.push(*sent),
            Entry::Compacted(messages) => {
                self.messages = messages;
                drop_reasoning(&mut self.messages);
            }
            Entry::Epoch(epoch) => {
                self.epoch = epoch;
                drop_reasoning(&mut self.messages);
            }
        }
    }

    fn drop_text_of_reply(&mut self) {
        let is_of_reply = |event: &&Event| {
            matches!(
                event,
                Event::Text { .. } | Event::Reasoning { .. } | Event::Retrying { .. }
            )
        };
        let length = self.events.iter().rev().take_while(is_of_reply).count();
        let mut reply = self.events.split_off(self.events.len() - length);
        reply.retain(|event| !matches!(event, Event::Text { .. }));
        self.events.extend(reply);
    }

    fn save_all(&mut self) {
        let Some(file) = &mut self.file else {
            return;
        };
        let saved = self.events.len() - usize::from(self.streaming);
        // Read back in this order, the newest reply's calls come after it, as they did.
        let starts = self.events.iter().enumerate();
        let mut starts = starts.filter(|(_, event)| event.starts_own_call());
        let split = starts
            .nth(self.calls_before_reply)
            .map_or(saved, |(at, _)| at);
        let events =
            |range: std::ops::Range<usize>| self.events[range].iter().cloned().map(Entry::Event);
        let entries = std::iter::once(Entry::Epoch(self.epoch.clone()))
            .chain(events(0..split))
            .chain(self.messages.iter().cloned().map(Entry::Message))
            .chain(events(split..saved))
            .chain(
                self.sent
                    .iter()
                    .map(|sent| Entry::Sent(sent.clone().into())),
            );
        if let Err(error) = file.replace(&mut self.head, entries) {
            self.give_up_saving(&error);
        }
    }

    fn give_up_saving(&mut self, error: &WorkspaceError) {
        self.file = None;
        self.failure = Some(format!(
            "This conversation is no longer being saved: {error}"
        ));
    }
}

pub(super) fn title_for(message: &str, redactor: &Redactor) -> String {
    clip(first_line(&redactor.redact(message)), TITLE).into()
}

fn call_id(earlier_calls: usize) -> String {
    format!("c{}", earlier_calls + 1)
}

/// Providers bind signed reasoning to everything before it, so it does not survive a rewrite.
pub(super) fn drop_reasoning(messages: &mut [Message]) {
    for message in messages {
        if let Message::Assistant(turn) = message {
            turn.raw = None;
        }
    }
}
