//! A message log in a few lines, for a model.

use std::collections::VecDeque;

use crate::body::{BodyError, clip};
use crate::exchange::{Direction, Message, Response, Status};

/// The first messages are shown until they have taken this much.
const FIRST_BYTES: usize = 1600;
const LAST_MESSAGES: usize = 3;
const MESSAGE_BYTES: usize = 400;
/// The very last message is usually the one that was waited for.
const FINAL_BYTES: usize = 1200;

/// The first and the last messages, each under its index in the body.
pub(super) fn log_summary(response: &Response, handle: &str) -> Result<String, BodyError> {
    let (mut text, mut last) = (String::new(), VecDeque::new());
    let (mut is_whole, mut has_gap) = (true, false);
    for (index, message) in response.messages().enumerate() {
        last.push_back((index, message?));
        let older = (last.len() > LAST_MESSAGES).then(|| last.pop_front());
        match older.flatten() {
            Some((index, message)) if text.len() < FIRST_BYTES => {
                is_whole &= message.data.len() <= MESSAGE_BYTES;
                text += &line(index, &message, MESSAGE_BYTES);
            }
            older => has_gap |= older.is_some(),
        }
    }
    if has_gap {
        text += "\n  …";
    }
    while let Some((index, message)) = last.pop_front() {
        let room = if last.is_empty() {
            FINAL_BYTES
        } else {
            MESSAGE_BYTES
        };
        is_whole &= message.data.len() <= room;
        text += &line(index, &message, room);
    }
    if has_gap || !is_whole {
        let entries = match response.status {
            Status::Grpc(_) => "the messages",
            _ => "{direction, event (also for a topic), json or text or base64}",
        };
        text += &format!(
            "\nMore: read_response with handle {handle}. The body is an array of {entries}."
        );
    }
    Ok(text)
}

fn line(index: usize, message: &Message, room: usize) -> String {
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
    let mut content = message.shown();
    if content.len() > room {
        // An envelope often comes first, and what matters last.
        let end = &content[content.ceil_char_boundary(content.len() - room / 2)..];
        content = format!("{}{end}", clip(&content, room / 2)).into();
    }
    format!("{line}: {}", content.replace('\n', "\\n"))
}
