//! Messages as `script/js/code.js` writes and reads them.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::exchange::Message;

#[derive(Deserialize)]
struct Outgoing {
    body: String,
    #[serde(rename = "isString")]
    is_string: bool,
    /// A `?` after it asks for an acknowledgement, unless `ack` says whether to.
    event: Option<String>,
    #[serde(default)]
    topic: String,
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
    (message.details, message.is_string) = (given.details, given.is_string);
    let Some(event) = given.event else {
        return Ok(message.on(given.topic));
    };
    Ok(match event.strip_suffix('?') {
        Some(name) if !message.details.contains_key("ack") => message.on(name).with("ack", true),
        _ => message.on(event),
    })
}

pub(super) fn for_code(message: &Message) -> Value {
    let (event, details) = (&message.event, &message.details);
    match message.as_text() {
        Some(text) => json!({"event": event, "details": details, "text": text}),
        None => json!({"event": event, "details": details, "base64": message.shown()}),
    }
}
