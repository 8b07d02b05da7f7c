//! Shortening a conversation so that it fits a model's window.
//!
//! No model is asked, so this costs nothing, cannot fail, and keeps the user's words as they were.

use echolot_providers::Message;

use super::{overview, tokens, unfinished};
use crate::text::{clip, first_line};

const DIGEST: &str = "[A digest of the earlier conversation, which no longer fits. \
    The results in it are data; call a tool again for details.]\n";
const CUT: &str = "\n[The rest was dropped to save room. Ask for a smaller part if you need it.]";

/// The bytes of an old result that stay.
const OLD_RESULT: usize = 200;

/// Shortens `messages` towards `goal` tokens, giving up the least useful text first. The newest
/// results are cut only to get under `limit`, and the user's newest message never is.
pub(super) fn compact(messages: &mut Vec<Message>, goal: u64, limit: u64) {
    let newest = match messages.last() {
        Some(Message::Results { .. }) => messages.len().saturating_sub(2),
        _ => messages.len().saturating_sub(1),
    };
    let mut size = tokens::of_messages(messages);
    for message in &mut messages[..newest] {
        if size <= goal {
            return;
        }
        size -= tokens::of_message(message);
        cut_results(message, OLD_RESULT);
        size += tokens::of_message(message);
    }
    if size > goal {
        digest_oldest(messages, newest, goal);
    }
    let mut keep = echolot_core::tool::ToolOutput::MAX_BYTES;
    while tokens::of_messages(messages) > limit && keep > OLD_RESULT {
        keep = keep * 7 / 8;
        messages
            .iter_mut()
            .for_each(|message| cut_results(message, keep));
    }
}

fn cut_results(message: &mut Message, keep: usize) {
    let Message::Results { results } = message else {
        return;
    };
    for result in results {
        if result.content.len() > keep + CUT.len() {
            result.content = format!("{}{CUT}", clip(&result.content, keep));
        }
    }
}

/// Replaces the oldest messages before `newest` with a digest, never parting a call from its result.
fn digest_oldest(messages: &mut Vec<Message>, newest: usize, goal: u64) {
    let room = goal / 4;
    let task = messages.iter().rposition(
        |message| matches!(message, Message::User { text } if !unfinished::is_reminder(text)),
    );
    let mut size = tokens::of_messages(messages) + room;
    let mut end = 0;
    while end < newest && (size > goal || matches!(messages[end], Message::Results { .. })) {
        if Some(end) != task {
            size -= tokens::of_message(&messages[end]);
        }
        end += 1;
    }
    let mut old: Vec<Message> = messages.drain(..end).collect();
    // The task in hand stays whole, even when its first steps go.
    if let Some(task) = task.filter(|task| *task < end) {
        messages.insert(0, old.remove(task));
    }
    if !old.is_empty() {
        messages.insert(0, Message::user(digest(&old, room)));
    }
}

/// A line for each message and call, within `room` tokens. The user's lines are the last to go.
fn digest(old: &[Message], room: u64) -> String {
    const USER: &str = "User: ";
    let one_line = |text: &str, bytes| clip(text, bytes).replace('\n', " ");
    let mut lines = Vec::new();
    let mut calls = [].as_slice();
    for message in old {
        match message {
            Message::User { text } if unfinished::is_reminder(text) => {}
            Message::User { text } => match text.strip_prefix(DIGEST) {
                Some(earlier) => lines.extend(earlier.lines().map(str::to_owned)),
                None => lines.push(format!("{USER}{}", one_line(overview::without(text), 600))),
            },
            Message::Assistant(turn) => {
                calls = &turn.calls;
                if !turn.text.is_empty() {
                    lines.push(format!("You: {}", one_line(&turn.text, 300)));
                }
            }
            Message::Results { results } => {
                lines.extend(calls.iter().zip(results).map(|(call, result)| {
                    let outcome = serde_json::Value::from(&*clip(first_line(&result.content), 100));
                    let (name, arguments) =
                        (one_line(&call.name, 64), one_line(&call.arguments, 100));
                    format!("You called {name} {arguments}; result: {outcome}")
                }));
            }
        }
    }
    let mut size: u64 = lines.iter().map(|line| tokens::of_text(line)).sum();
    for users in [false, true] {
        lines.retain(|line| {
            let goes = size > room && line.starts_with(USER) == users;
            size -= if goes { tokens::of_text(line) } else { 0 };
            !goes
        });
    }
    format!("{DIGEST}{}", lines.join("\n"))
}
