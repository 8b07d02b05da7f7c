//! A message log in a few lines, for a model.

use std::collections::VecDeque;

use crate::body::{BodyError, clip};
use crate::exchange::{Direction, Message, Response};

/// A log is shown whole if its lines take no more than this.
const FIRST_BYTES: usize = 2400;
const LAST_MESSAGES: usize = 3;
const MESSAGE_BYTES: usize = 600;

/// The first and the last messages, each under its index in the body.
pub(super) fn log_summary(response: &Response, handle: &str) -> Result<String, BodyError> {
    let (mut text, mut last) = (String::new(), VecDeque::new());
    let (mut is_whole, mut entries) = (true, "{direction, event, json|text|base64}");
    for (index, message) in response.messages().enumerate() {
        let message = message?;
        if message.is_bare {
            entries = "the messages";
        }
        is_whole &= message.data.len() <= MESSAGE_BYTES;
        if text.len() < FIRST_BYTES {
            text += &line(index, &message);
            continue;
        }
        last.push_back((index, message));
        if last.len() > LAST_MESSAGES {
            last.pop_front();
            if !text.ends_with("\n  …") {
                text += "\n  …";
            }
            is_whole = false;
        }
    }
    text.extend(last.iter().map(|(index, message)| line(*index, message)));
    if !is_whole {
        text += &format!(
            "\nMore: read_response with handle {handle}. The body is an array of {entries}."
        );
    }
    Ok(text)
}

fn line(index: usize, message: &Message) -> String {
    let mut line = match message.direction {
        Direction::Sent => format!("\n  [{index}] sent"),
        Direction::Received => format!("\n  [{index}] received"),
    };
    if !message.event.is_empty() {
        line += &format!(" on {}", clip(&message.event, 100).escape_debug());
    }
    if !message.details.is_empty() {
        let details = serde_json::Value::from(message.details.clone()).to_string();
        line += &format!(" {}", clip(&details, 100));
    }
    if message.as_text().is_none() {
        line += " in Base64";
    }
    let content = clip(&message.shown(), MESSAGE_BYTES).replace('\n', "\\n");
    format!("{line}: {content}")
}
