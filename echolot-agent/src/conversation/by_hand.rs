//! Sends that the user makes in a conversation, with no model.

use std::sync::Arc;

use echolot_core::secret::find_credentials;
use echolot_core::send::Exchange;

use super::Conversation;
use crate::record::Entry;
use crate::record::Sent;
use crate::text::clip;
use crate::{Ending, Error, Event};

/// How many of the user's latest sends a model is told of one by one.
const MAX_TOLD: usize = 20;
const MAX_NAME_BYTES: usize = 200;

impl Conversation {
    /// Adds a turn in which the user sent requests with the [session's engine](crate::Session::engine).
    /// `command` is what they did, in their own words, and `unanswered` names the requests that got
    /// no response.
    ///
    /// With the next message the model gets each status and handle, and can read the responses,
    /// masked. The sends can be [saved as tests](Self::save_as_tests) like the model's own.
    pub async fn note_sends_by_hand(
        &mut self,
        command: &str,
        exchanges: &[Arc<Exchange>],
        unanswered: &[String],
    ) -> Result<(), Error> {
        let session = self.session().clone();
        session.update_redactor().await?;
        for found in find_credentials(command) {
            (session.engine().redactor()).learn(&found.name, &command[found.range]);
        }
        self.record.add_event(Event::Message {
            text: command.to_owned(),
            context: Vec::new(),
        });
        for exchange in exchanges {
            let sent = Sent::new("", exchange, session.engine());
            // As in a chip, nothing that the server wrote becomes part of the user's message.
            let name = match &sent.path {
                Some(path) => format!("{} {path}", sent.request.label()),
                None => sent.name(),
            };
            let name = session.engine().redactor().redact(&name);
            let checks = match exchange.failed_checks().count() {
                0 => String::new(),
                failed => format!(", {failed} of {} checks failed", exchange.checks.len()),
            };
            let summary = format!(
                "{}: status {}{checks} (handle {})",
                clip(&name, MAX_NAME_BYTES),
                sent.status,
                sent.handle
            );
            self.own_sends.push(self.record.sent().len());
            self.record.add(Entry::Sent(sent.into()));
            self.record.add_event(Event::SentByHand { summary });
            self.last_response = Some(exchange.handle.clone());
        }
        for name in unanswered {
            let name = session.engine().redactor().redact(name);
            let summary = format!("{}: no response", clip(&name, MAX_NAME_BYTES));
            self.record.add_event(Event::SentByHand { summary });
        }
        self.record.mask_again();
        let ending = Ending::Done;
        self.record.add_event(Event::Ended { ending });
        if let Some(failure) = self.record.take_failure() {
            tracing::warn!("{failure}");
        }
        Ok(())
    }

    /// What the user has sent since the model last replied, if anything.
    pub(super) fn sentence_on_sends_by_hand(&self) -> Option<String> {
        let since_reply = self.transcript().iter().rev().take_while(|event| {
            !matches!(
                event,
                Event::Text { .. } | Event::CallStarted(_) | Event::Usage { .. }
            )
        });
        let mut summaries = since_reply.filter_map(|event| match event {
            Event::SentByHand { summary } => Some(summary.as_str()),
            _ => None,
        });
        let mut latest = Vec::from_iter(summaries.by_ref().take(MAX_TOLD));
        latest.reverse();
        let earlier = match summaries.count() {
            0 => String::new(),
            count => format!("{count} earlier requests; "),
        };
        let sends = latest.join("; ");
        (!sends.is_empty()).then(|| format!("The user sent by hand: {earlier}{sends}."))
    }
}
