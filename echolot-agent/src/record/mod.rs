//! All that a conversation has said and done. Nothing gets in except through the redactor.

mod cleanup;
pub(crate) mod literals;
mod mask;
mod sent;
pub(crate) mod shared_file;
pub(crate) mod store;

use echolot_core::secret::Redactor;
use echolot_core::workspace::WorkspaceError;
use echolot_providers::Message;
use serde::{Deserialize, Serialize};

pub(crate) use self::cleanup::mask_conversations;
pub(crate) use self::sent::Sent;
use self::store::{Head, RecordFile};
use crate::masked::{Mask, Masked};
use crate::text::{clip, first_line};
use crate::{Event, Spend};

/// The bytes of the first message that make the title.
const TITLE: usize = 60;

/// One addition to a record, and one line of its file.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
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

/// What the entries add up to.
#[derive(Clone, Default)]
struct Contents {
    events: Vec<Event>,
    messages: Vec<Message>,
    sent: Vec<Sent>,
    epoch: String,
    calls: usize,
    calls_before_reply: usize,
    /// Whether the last event is streamed text that the file does not have yet.
    streaming: bool,
}

#[derive(Clone)]
pub(crate) struct Record {
    head: Head,
    contents: Masked<Contents>,
    redactor: Redactor,
    masked_at: u64,
    file: Option<RecordFile>,
    failure: Option<String>,
}

impl Record {
    pub(crate) fn new(mut head: Head, redactor: Redactor, entries: Vec<Entry>) -> Self {
        let mut contents = Contents::default();
        entries.into_iter().for_each(|entry| contents.apply(entry));
        contents.streaming = false;
        // The title may end in the middle of a secret.
        head.title = match contents.events.first() {
            Some(Event::Message { text, .. }) if redactor.holds_secret(text) => {
                title_for(text, &redactor)
            }
            _ => redactor.redact(&head.title).into(),
        };
        Self {
            head,
            masked_at: redactor.epoch(),
            contents: Masked::new(contents, &redactor),
            redactor,
            file: None,
            failure: None,
        }
    }

    /// Saves every later entry to `file`, or to nothing.
    pub(crate) fn keep_in(&mut self, file: Option<RecordFile>) {
        self.file = file;
    }

    pub(crate) fn head(&self) -> &Head {
        &self.head
    }

    /// Marks a record that is still empty as a replay's.
    pub(crate) fn begin_as_replay(&mut self) {
        self.head.replay |= self.events().is_empty();
    }

    /// The start of `message`, masked.
    pub(crate) fn title_for(&self, message: &str) -> String {
        title_for(message, &self.redactor)
    }

    pub(crate) fn events(&self) -> &[Event] {
        &self.contents.events
    }

    pub(crate) fn messages(&self) -> &[Message] {
        &self.contents.messages
    }

    /// The messages, as a model may be given them.
    pub(crate) fn for_model(&self) -> Masked<&[Message]> {
        self.contents.as_ref().map(|it| &*it.messages)
    }

    pub(crate) fn sent(&self) -> &[Sent] {
        &self.contents.sent
    }

    /// The id of the call that is made next.
    pub(crate) fn next_call(&self) -> String {
        call_id(self.contents.calls)
    }

    /// The id of the call at this index in the newest reply.
    pub(crate) fn call_of_reply(&self, index: usize) -> String {
        call_id(self.contents.calls_before_reply + index)
    }

    pub(crate) fn spend(&self) -> Spend {
        let newest = self.events().iter().rev().find_map(|event| match event {
            Event::Usage { conversation, .. } => Some(*conversation),
            _ => None,
        });
        newest.unwrap_or_default()
    }

    /// Why saving stopped, once.
    pub(crate) fn take_failure(&mut self) -> Option<String> {
        self.failure.take()
    }

    /// Adds an event, and gives it back masked.
    pub(crate) fn add_event(&mut self, event: Event) -> Event {
        let event = Masked::new(event, &self.redactor);
        self.store(event.clone().map(Entry::Event));
        event.into_inner()
    }

    pub(crate) fn add(&mut self, entry: Entry) {
        self.store(Masked::new(entry, &self.redactor));
    }

    /// Begins a new epoch if the model, instructions or tools differ from the last request's.
    pub(crate) fn follow(&mut self, epoch: &str) {
        if self.contents.epoch != epoch {
            self.add(Entry::Epoch(epoch.to_owned()));
        }
    }

    /// Masks, here and on disk, whatever has become known as a secret since it was added.
    pub(crate) fn mask_again(&mut self) {
        let epoch = self.redactor.epoch();
        if std::mem::replace(&mut self.masked_at, epoch) != epoch
            && self.contents.mask_again(&self.redactor)
        {
            if let Some(Event::Message { text, .. }) = self.events().first() {
                self.head.title = self.title_for(text);
            }
            self.save_all();
        }
    }

    fn store(&mut self, entry: Masked<Entry>) {
        if let (Entry::Event(Event::Message { text, .. }), "") = (&*entry, &*self.head.title) {
            self.head.title = self.title_for(text);
        }
        let continues = matches!(
            (self.events().last(), &*entry),
            (Some(Event::Text { .. }), Entry::Event(Event::Text { .. }))
                | (
                    Some(Event::Reasoning { .. }),
                    Entry::Event(Event::Reasoning { .. })
                )
        );
        let mut appended = Ok(true);
        if let Some(file) = &mut self.file {
            let streamed = (self.contents.streaming && !continues).then(|| {
                let contents = self.contents.as_ref();
                contents.map(|it| Entry::Event(it.events[it.events.len() - 1].clone()))
            });
            appended = file.append(streamed.iter().chain((!entry.streams()).then_some(&entry)));
        }
        self.contents.add(entry, Contents::apply);
        match appended {
            Ok(true) => {}
            Ok(false) => self.save_all(),
            Err(error) => self.give_up_saving(&error),
        }
    }

    fn save_all(&mut self) {
        if let Some(file) = &mut self.file
            && let Err(error) = file.replace(
                &mut self.head,
                self.contents.as_ref().map(Contents::entries),
            )
        {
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

impl Entry {
    /// Whether it is a piece of text that the next entry may continue.
    fn streams(&self) -> bool {
        matches!(
            self,
            Self::Event(Event::Text { .. } | Event::Reasoning { .. })
        )
    }
}

impl Mask for Contents {
    fn mask(&mut self, redactor: &Redactor) -> bool {
        let rewritten = self.messages.mask(redactor);
        if rewritten {
            drop_reasoning(&mut self.messages);
        }
        rewritten | self.events.mask(redactor) | self.sent.mask(redactor)
    }
}

impl Contents {
    fn apply(&mut self, entry: Entry) {
        self.streaming = entry.streams();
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

    /// The lines of a file that holds all this.
    fn entries(&self) -> Vec<Entry> {
        let saved = self.events.len() - usize::from(self.streaming);
        // Read back in this order, the newest reply's calls come after it, as they did.
        let starts = self.events.iter().enumerate();
        let mut starts = starts.filter(|(_, event)| event.starts_own_call());
        let split = starts
            .nth(self.calls_before_reply)
            .map_or(saved, |(at, _)| at);
        let events =
            |range: std::ops::Range<usize>| self.events[range].iter().cloned().map(Entry::Event);
        std::iter::once(Entry::Epoch(self.epoch.clone()))
            .chain(events(0..split))
            .chain(self.messages.iter().cloned().map(Entry::Message))
            .chain(events(split..saved))
            .chain(
                self.sent
                    .iter()
                    .map(|sent| Entry::Sent(sent.clone().into())),
            )
            .collect()
    }
}

pub(crate) fn title_for(message: &str, redactor: &Redactor) -> String {
    clip(first_line(&redactor.redact(message)), TITLE).into()
}

fn call_id(earlier_calls: usize) -> String {
    format!("c{}", earlier_calls + 1)
}

/// Providers bind signed reasoning to everything before it, so it does not survive a rewrite.
pub(crate) fn drop_reasoning(messages: &mut [Message]) {
    for message in messages {
        if let Message::Assistant(turn) = message {
            turn.raw = None;
        }
    }
}
