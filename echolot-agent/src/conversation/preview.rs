//! What the model sees.

use echolot_providers::{Message, ToolSpec};
use serde::Serialize;

use super::{Conversation, tokens};
use crate::Error;

/// Exactly what the next message would send.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The system prompt.
    pub instructions: String,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// The conversation. Its last message is the next one, with its context.
    pub messages: Vec<Message>,
}

/// One part of a [`Preview`], for showing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Section {
    /// Instructions, Tools, Conversation or Context.
    pub title: &'static str,
    /// The part as text.
    pub text: String,
    /// About how many tokens it takes.
    pub tokens: u64,
}

impl Conversation {
    /// What sending `draft` would give the model. It takes the steps of a real turn on a copy of
    /// the conversation, and nothing of it is sent.
    pub async fn preview(&self, draft: &str) -> Result<Preview, Error> {
        self.session().engine().refresh_secrets().await;
        self.session().update_redactor().await?;
        let mut copy = self.detached();
        let provider = self.agent.provider();
        let model = self.agent.backend().map(|backend| backend.identity());
        let is_permitted = model
            .as_ref()
            .map(|model| self.agent.is_permitted(model))
            .transpose()?;
        let provider = provider.filter(|_| is_permitted == Some(true));
        copy.hold_pasted(draft);
        let context = copy.context();
        let overview = copy.overview().await;
        copy.address(overview, draft, &context, model);
        if let Some(provider) = provider {
            copy.fit.learn_window(provider.window().await);
        }
        let prompt = copy.fit.prompt(&self.agent);
        copy.fit.prepare(&prompt, &mut copy.record);
        Ok(Preview {
            instructions: prompt.instructions.into_inner(),
            tools: prompt.tools,
            messages: copy.record.messages().to_vec(),
        })
    }
}

impl Preview {
    /// The instructions, the tools, the conversation so far, and the next message with its context.
    pub fn sections(&self) -> [Section; 4] {
        let (earlier, next) = self
            .messages
            .split_at(self.messages.len().saturating_sub(1));
        let tool =
            |tool: &ToolSpec| format!("{}: {}\n{}", tool.name, tool.description, tool.schema);
        let section = |title, parts: Vec<String>, tokens| Section {
            title,
            text: parts.join("\n\n"),
            tokens,
        };
        let messages = |title, messages: &[Message]| {
            section(
                title,
                messages.iter().flat_map(paragraphs).collect(),
                tokens::of_messages(messages),
            )
        };
        [
            section(
                "Instructions",
                vec![self.instructions.clone()],
                tokens::of_text(&self.instructions),
            ),
            section(
                "Tools",
                self.tools.iter().map(tool).collect(),
                tokens::of_tools(&self.tools),
            ),
            messages("Conversation", earlier),
            messages("Context", next),
        ]
    }
}

pub(super) fn paragraphs(message: &Message) -> Vec<String> {
    match message {
        Message::User { text } => vec![format!("User: {text}")],
        Message::Assistant(turn) => {
            let text = (!turn.text.is_empty()).then(|| format!("Assistant: {}", turn.text));
            let calls = turn
                .calls
                .iter()
                .map(|call| format!("Call: {} {}", call.name, call.arguments));
            text.into_iter().chain(calls).collect()
        }
        Message::Results { results } => results
            .iter()
            .map(|result| format!("Result of {}: {}", result.name, result.content))
            .collect(),
    }
}
