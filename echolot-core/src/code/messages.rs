//! Messages as `script/js/code.js` writes and reads them.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::exchange::Message;

#[derive(Deserialize)]
struct Outgoing {
    body: String,
    #[serde(default, alias = "topic")]
    event: String,
    /// Whether `body` is the Base64 of a binary message.
    #[serde(default)]
    base64: bool,
    /// What a protocol takes besides, such as `qos`.
    #[serde(flatten)]
    details: Map<String, Value>,
}

pub(super) fn from_code(json: &str) -> Result<Message, String> {
    let wrong = |error: &dyn std::error::Error| format!("this message cannot be sent: {error}");
    let given: Outgoing = serde_json::from_str(json).map_err(|it| wrong(&it))?;
    let mut message = if given.base64 {
        Message::binary(
            BASE64_STANDARD
                .decode(given.body)
                .map_err(|it| wrong(&it))?,
        )
    } else {
        Message::text(given.body)
    };
    message.details = given.details;
    Ok(message.on(given.event))
}

pub(super) fn for_code(message: &Message) -> Value {
    let (event, details) = (&message.event, &message.details);
    match message.as_text() {
        Some(text) => json!({"event": event, "details": details, "text": text}),
        None => json!({"event": event, "details": details, "base64": message.shown()}),
    }
}
