//! Keeping a call's arguments as the client wrote them.
//!
//! The protocol library parses them into floats, which would turn `2.50` into `2.5` and round long
//! numbers. So each call's arguments are packed into a string on their way in.

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The most bytes of one message.
pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Packing escapes quotes and backslashes, and so can double a message.
pub(super) const MAX_PACKED_BYTES: usize = 2 * MAX_MESSAGE_BYTES + 1024;

const PACKED: &str = "echolot/arguments";

#[derive(Deserialize)]
struct Message<'a> {
    method: &'a str,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// `message` with its arguments packed, if it is a call.
pub(super) fn pack(mut message: Vec<u8>) -> Vec<u8> {
    let arguments = match serde_json::from_slice::<Message<'_>>(&message) {
        Ok(call) if call.method == "tools/call" => call.params.arguments.get(),
        _ => return message,
    };
    if arguments.starts_with('{') {
        let start = arguments.as_ptr().addr() - message.as_ptr().addr();
        let place = start..start + arguments.len();
        let packed = json!({ PACKED: arguments }).to_string();
        message.splice(place, packed.into_bytes());
    }
    message
}

/// A call's arguments as JSON text.
pub(super) fn unpack(arguments: Option<JsonObject>) -> String {
    let mut arguments = arguments.unwrap_or_default();
    match arguments.remove(PACKED) {
        Some(Value::String(text)) => text,
        _ => Value::Object(arguments).to_string(),
    }
}

/// What the sender of a larger message is told.
pub(super) fn too_large() -> String {
    let most = MAX_MESSAGE_BYTES >> 20;
    format!(
        "the message is larger than {most} MiB, the most that this server reads; nothing was done"
    )
}
