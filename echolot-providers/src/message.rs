//! A conversation as providers see it.

use serde::{Deserialize, Serialize};

/// One entry of a conversation.
///
/// A [`Turn`] with calls must be followed by [`Message::Results`] holding one result per call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    /// What the user wrote.
    User {
        /// The text.
        text: String,
    },
    /// What the model answered.
    Assistant(Turn),
    /// The outcomes of the calls in the turn before.
    Results {
        /// One result per call, in the order of the calls.
        results: Vec<ToolResult>,
    },
}

impl Message {
    /// A message from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into() }
    }
}

/// One answer of a model: text, tool calls, or both.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// The visible text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The calls to make.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The turn as its provider wrote it. When present it is sent *instead of* `text` and
    /// `calls`, so set it to `None` on editing this turn or anything before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<RawTurn>,
}

/// A turn in its provider's own form, which carries signed or encrypted reasoning.
///
/// Adapters replay it only to the provider and model that made it, and ignore it otherwise.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawTurn {
    /// The [`Identity::provider`](crate::Identity::provider) that made it.
    pub provider: String,
    /// The model that made it.
    pub model: String,
    /// The provider's blocks, as JSON text.
    pub json: String,
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Ties the call to its result; never empty.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them, so numbers keep their digits. No arguments are
    /// `{}`. Models do write broken JSON: answer that with a failed [`ToolResult`].
    pub arguments: String,
}

/// What a tool call gave.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The [`ToolCall::id`].
    pub id: String,
    /// The [`ToolCall::name`].
    pub name: String,
    /// The text for the model.
    pub content: String,
    /// Whether the call failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl ToolResult {
    /// The result of a call that worked.
    pub fn ok(call: &ToolCall, content: impl Into<String>) -> Self {
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            content: content.into(),
            is_error: false,
        }
    }

    /// The result of a call that failed.
    pub fn error(call: &ToolCall, content: impl Into<String>) -> Self {
        Self {
            is_error: true,
            ..Self::ok(call, content)
        }
    }
}

/// A tool as it is described to a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// The name. Every provider takes `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// The JSON Schema of its arguments, with an object at the root.
    pub schema: serde_json::Value,
}

/// Everything a model is given for one turn.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Request<'a> {
    /// The system prompt.
    pub instructions: &'a str,
    /// The tools on offer.
    pub tools: &'a [ToolSpec],
    /// The conversation so far.
    pub messages: &'a [Message],
}
