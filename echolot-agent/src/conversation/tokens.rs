//! Estimates of token counts, for models whose tokenizers we do not have.

use echolot_providers::{Message, ToolSpec};

/// What a provider wraps around a message, a call or a tool.
const FRAME: u64 = 12;

/// Letters come about five to a token. Digits, punctuation and other scripts take more room.
pub(crate) fn of_text(text: &str) -> u64 {
    let twentieths = text.bytes().map(|byte| match byte {
        b'a'..=b'z' | b' ' => 4,
        b'A'..=b'Z' | 0x80.. => 7,
        b'0'..=b'9' | b'\n' => 20,
        _ => 10_u64,
    });
    twentieths.sum::<u64>().div_ceil(20)
}

pub(super) fn of_message(message: &Message) -> u64 {
    match message {
        Message::User { text } => FRAME + of_text(text),
        Message::Assistant(turn) => {
            let calls = turn.calls.iter();
            let calls = calls.map(|call| FRAME + of_text(&call.name) + of_text(&call.arguments));
            FRAME + of_text(&turn.text) + calls.sum::<u64>()
        }
        Message::Results { results } => results
            .iter()
            .map(|result| FRAME + of_text(&result.content))
            .sum(),
    }
}

pub(super) fn of_messages(messages: &[Message]) -> u64 {
    messages.iter().map(of_message).sum()
}

pub(super) fn of_tools(tools: &[ToolSpec]) -> u64 {
    let of_tool = |tool: &ToolSpec| {
        2 * FRAME + of_text(&tool.description) + of_text(&tool.schema.to_string())
    };
    tools.iter().map(of_tool).sum()
}
