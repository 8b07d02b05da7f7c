//! A turn in progress. However it ends, the record is left whole.

use echolot_core::secret::{Redacted, TextStream};
use echolot_providers::{self as providers, Message, ToolResult};
use tracing::{debug, warn};

use super::Conversation;
use super::repeats::Repeats;
use super::turn::Outbox;
use crate::masked::Mask;
use crate::record::Entry;
use crate::session::InnerEvent;
use crate::{Call, CallResult, CallStatus, Ending, Event, Spend};

const NOT_RUN: &str = "Not run: the turn ended first.";
pub(super) const STOPPED: &str = "Stopped before it finished. It may or may not have taken effect.";

pub(super) struct Running<'a> {
    pub(super) chat: &'a mut Conversation,
    pub(super) outbox: Outbox,
    pub(super) spend: Spend,
    pub(super) repeats: Repeats,
    /// Whether the record holds the turn's opening, and so must get its end.
    pub(super) has_begun: bool,
    /// Why the turn ends when this is dropped.
    ending: Ending,
    /// The text of a reply that is not complete yet.
    pub(super) partial: String,
    pub(super) text: TextStream,
    pub(super) reasoning: TextStream,
    /// The calls of code that have started and not finished.
    open_inner: Vec<Call>,
}

impl<'a> Running<'a> {
    pub(super) fn new(chat: &'a mut Conversation, outbox: Outbox) -> Self {
        let redactor = chat.session().engine().redactor();
        let (text, reasoning) = (redactor.stream(), redactor.stream());
        Self {
            chat,
            outbox,
            spend: Spend::default(),
            repeats: Repeats::default(),
            has_begun: false,
            ending: Ending::Cancelled,
            partial: String::new(),
            text,
            reasoning,
            open_inner: Vec::new(),
        }
    }

    pub(super) fn end(mut self, outcome: Result<(), Ending>) {
        self.ending = outcome.err().unwrap_or(Ending::Done);
    }

    pub(super) fn emit(&mut self, event: Event) {
        let event = self.chat.record.add_event(event);
        trace(self.chat.id(), &event);
        if let Some(text) = self.chat.record.take_failure() {
            self.outbox.push(Event::Notice { text });
        }
        self.outbox.push(event);
    }

    pub(super) fn emit_text(&mut self, text: Redacted) {
        if !text.is_empty() {
            self.partial += &text;
            self.emit(Event::Text { text: text.into() });
        }
    }

    pub(super) fn emit_reasoning(&mut self, text: Redacted) {
        if !text.is_empty() {
            self.emit(Event::Reasoning { text: text.into() });
        }
    }

    /// Takes the next piece of an answer, and emits as much as cannot be the start of a secret.
    pub(super) fn push_text(&mut self, text: &str) {
        let (reasoning, text) = (self.reasoning.finish(), self.text.push(text));
        self.emit_reasoning(reasoning);
        self.emit_text(text);
    }

    pub(super) fn push_reasoning(&mut self, text: &str) {
        let text = self.reasoning.push(text);
        self.emit_reasoning(text);
    }

    /// Takes back the text of the reply in progress.
    pub(super) fn restart_reply(&mut self) {
        drop(self.text.finish());
        if !std::mem::take(&mut self.partial).is_empty() {
            self.emit(Event::Restarted);
        }
    }

    /// Adds to the totals, and emits them.
    pub(super) fn count(&mut self, spent: Spend) {
        let mut conversation = self.chat.record.spend();
        conversation += spent;
        self.spend += spent;
        self.emit(Event::Usage {
            turn: self.spend,
            conversation,
        });
    }

    /// Emits what the redactor was holding back.
    pub(super) fn flush(&mut self) {
        let (reasoning, text) = (self.reasoning.finish(), self.text.finish());
        self.emit_reasoning(reasoning);
        self.emit_text(text);
    }

    /// Gives each call of the newest reply its result, also those that never ran or finished.
    pub(super) fn settle(&mut self) {
        let Some(Message::Assistant(reply)) = self.chat.record.messages().last() else {
            return;
        };
        let mut results = Vec::new();
        for (index, call) in reply.calls.clone().into_iter().enumerate() {
            let id = self.chat.record.call_of_reply(index);
            let newest = self
                .chat
                .record
                .events()
                .iter()
                .rev()
                .find(|event| match event {
                    Event::CallStarted(call) => call.id == id,
                    Event::CallFinished(result) => result.id == id,
                    _ => false,
                });
            let output = match newest {
                Some(Event::CallFinished(result)) if result.status.is_done() => {
                    results.push(ToolResult::ok(&call, &result.output));
                    continue;
                }
                Some(Event::CallFinished(result)) => {
                    results.push(ToolResult::error(&call, &result.output));
                    continue;
                }
                Some(_) => STOPPED,
                None => {
                    self.start(&call);
                    NOT_RUN
                }
            };
            results.push(ToolResult::error(&call, output));
            self.stop_inner(&id);
            self.emit(Event::CallFinished(CallResult {
                id,
                tool: call.name,
                status: CallStatus::Cancelled,
                output: output.into(),
                diff: String::new(),
                elapsed_ms: 0,
            }));
        }
        if !results.is_empty() {
            self.chat
                .record
                .add(Entry::Message(Message::Results { results }));
        }
    }

    /// Emits the start or the end of a call that code made, and lets the code go on once the
    /// reader has had the chance to stop it.
    pub(super) async fn show_inner(&mut self, (event, _waiting): InnerEvent) {
        match &event {
            Event::CallStarted(call) => self.open_inner.push(call.clone()),
            Event::CallFinished(result) => self.open_inner.retain(|call| call.id != result.id),
            _ => {}
        }
        self.emit(event);
        self.outbox.taken().await;
    }

    /// Ends the calls that the code of the call `id` left open.
    pub(super) fn stop_inner(&mut self, id: &str) {
        let open = self
            .open_inner
            .extract_if(.., |call| call.parent() == Some(id));
        for Call { id, tool, .. } in Vec::from_iter(open) {
            self.emit(Event::CallFinished(CallResult {
                id,
                tool,
                status: CallStatus::Cancelled,
                output: STOPPED.into(),
                diff: String::new(),
                elapsed_ms: 0,
            }));
        }
    }

    /// Announces a call, and gives its id.
    pub(super) fn start(&mut self, call: &providers::ToolCall) -> String {
        let id = self.chat.record.next_call();
        self.emit(Event::CallStarted(Call {
            id: id.clone(),
            tool: call.name.clone(),
            input: call.arguments.clone(),
        }));
        id
    }
}

/// Reports the course of a turn, from its masked events. Messages, arguments and results stay out.
fn trace(conversation: &str, event: &Event) {
    match event {
        Event::Message { .. } => debug!(conversation, "a turn began"),
        Event::CallStarted(Call { id, tool, .. }) => debug!(conversation, id, tool, "a call began"),
        Event::CallFinished(CallResult {
            id,
            status,
            elapsed_ms,
            ..
        }) => {
            debug!(conversation, id, %status, elapsed_ms, "a call ended");
        }
        Event::Usage { turn, .. } => {
            debug!(conversation, tokens = turn.tokens(), "the model replied")
        }
        Event::Compacted { before, after } => debug!(conversation, before, after, "compacted"),
        Event::Retrying { reason, wait_ms } => warn!(conversation, reason, wait_ms, "retrying"),
        Event::Ended {
            ending: Ending::Failed { message },
        } => warn!(conversation, reason = message, "a turn failed"),
        Event::Ended { ending } => debug!(conversation, %ending, "a turn ended"),
        Event::Text { .. }
        | Event::Reasoning { .. }
        | Event::Restarted
        | Event::Notice { .. }
        | Event::SentByHand { .. } => {}
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let ending = std::mem::replace(&mut self.ending, Ending::Done);
        let mut ended = Event::Ended { ending };
        if !self.has_begun {
            ended.mask(self.chat.session().engine().redactor());
            return self.outbox.push(ended);
        }
        self.flush();
        if !self.partial.trim().is_empty() {
            let text = std::mem::take(&mut self.partial);
            let reply = providers::Turn {
                text,
                ..providers::Turn::default()
            };
            self.chat
                .record
                .add(Entry::Message(Message::Assistant(reply)));
        }
        self.settle();
        self.chat.record.mask_again();
        self.emit(ended);
    }
}
