//! The packets of Socket.IO, and the binary values inside their arguments.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use regex::{Captures, Regex};
use serde_json::value::RawValue;

use crate::exchange::Message;

/// How a binary value is written in arguments.
static BINARY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\{\s*"\$binary"\s*:\s*"([^"]*)"\s*\}"#).ok());
/// What stands for it on the wire.
static PLACEHOLDER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let (mark, number) = (
        r#"\s*"_placeholder"\s*:\s*true\s*"#,
        r#"\s*"num"\s*:\s*([0-9]+)\s*"#,
    );
    Regex::new(&format!(r"\{{(?:{mark},{number}|{number},{mark})\}}")).ok()
});
/// Events that a client library raises itself, and that servers take for an attack.
const RESERVED: [&str; 4] = ["connect", "connect_error", "disconnect", "disconnecting"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Join,
    Leave,
    Event,
    Ack,
    Refusal,
}

pub(super) struct Packet {
    pub kind: Kind,
    /// How many binary frames follow it.
    pub attachments: usize,
    pub namespace: String,
    pub id: Option<u64>,
    /// JSON, or empty.
    pub data: String,
}

impl Packet {
    /// Reads `KIND[ATTACHMENTS-][NAMESPACE,][ID][JSON]`.
    pub fn parse(text: &str) -> Option<Self> {
        let (digit, mut rest) = text.split_at_checked(1)?;
        let kind = match digit {
            "0" => Kind::Join,
            "1" => Kind::Leave,
            "2" | "5" => Kind::Event,
            "3" | "6" => Kind::Ack,
            "4" => Kind::Refusal,
            _ => return None,
        };
        let (mut attachments, mut namespace) = ("0", "/");
        if matches!(digit, "5" | "6") {
            (attachments, rest) = rest.split_once('-')?;
        }
        if rest.starts_with('/') {
            (namespace, rest) = rest.split_once(',').unwrap_or((rest, ""));
        }
        let data = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        Some(Self {
            kind,
            attachments: attachments.parse().ok()?,
            namespace: namespace.to_owned(),
            id: rest[..rest.len() - data.len()].parse().ok(),
            data: data.to_owned(),
        })
    }

    /// The text frame that carries it.
    pub fn frame(&self) -> String {
        let mut text = match (self.kind, self.attachments) {
            (Kind::Join, _) => "40".to_owned(),
            (Kind::Leave, _) => "41".to_owned(),
            (Kind::Refusal, _) => "44".to_owned(),
            (Kind::Event, 0) => "42".to_owned(),
            (Kind::Ack, 0) => "43".to_owned(),
            (Kind::Event, count) => format!("45{count}-"),
            (Kind::Ack, count) => format!("46{count}-"),
        };
        if self.namespace != "/" {
            text.extend([&self.namespace, ","]);
        }
        text.extend(self.id.map(|id| id.to_string()));
        text + &self.data
    }
}

/// Makes the content of a message to send an array of arguments, or says what is wrong with it.
pub(super) fn normalize(message: &mut Message) -> Result<(), String> {
    let is_known = |(name, value): &(&String, &serde_json::Value)| match name.as_str() {
        "ack" => value.is_boolean(),
        "answers" => value.is_u64(),
        _ => false,
    };
    if let Some((name, value)) = message.details.iter().find(|it| !is_known(it)) {
        return Err(format!(
            "a Socket.IO message cannot have `{name}` = {value}; `ack` = true asks for an acknowledgement, and `answers` = ID gives one"
        ));
    } else if message.event.is_empty() && !message.details.contains_key("answers") {
        return Err("it needs the name of an `event`, or `answers` with the `ack` of the event that it acknowledges".to_owned());
    } else if RESERVED.contains(&&*message.event) {
        return Err(format!("the event `{}` is reserved", message.event));
    }
    let arguments = match message.as_json() {
        _ if message.is_binary => format!("[{}]", binary_value(&message.data)),
        _ if message.is_string => serde_json::json!([message.shown()]).to_string(),
        Some(json) if json.starts_with('[') => json.to_owned(),
        Some(json) => format!("[{json}]"),
        None if message.data.trim_ascii().is_empty() => "[]".to_owned(),
        None => {
            return Err(r#"the arguments must be JSON, such as {"text": "hi"} or "hi""#.to_owned());
        }
    };
    detach(&arguments)?;
    (message.data, message.is_binary, message.is_string) = (arguments.into(), false, false);
    Ok(())
}

fn binary_value(bytes: &[u8]) -> String {
    format!(r#"{{"$binary":"{}"}}"#, BASE64_STANDARD.encode(bytes))
}

/// `json` with placeholders for its binary values, and those values.
pub(super) fn detach(json: &str) -> Result<(String, Vec<Vec<u8>>), String> {
    let Some(pattern) = Some(json)
        .filter(|it| it.contains("$binary"))
        .and_then(|_| BINARY.as_ref())
    else {
        return Ok((json.to_owned(), Vec::new()));
    };
    let mut values = Vec::new();
    let json = pattern.replace_all(json, |found: &Captures| {
        values.push(BASE64_STANDARD.decode(&found[1]));
        format!(r#"{{"_placeholder":true,"num":{}}}"#, values.len() - 1)
    });
    let values: Result<_, _> = values.into_iter().collect();
    let values = values.map_err(|_| "the text of a `$binary` must be Base64")?;
    Ok((json.into_owned(), values))
}

/// `json` with each of the `attachments` in the place of its first placeholder.
pub(super) fn attach(json: &str, attachments: Vec<Bytes>) -> String {
    let mut left: Vec<_> = attachments.into_iter().map(Some).collect();
    let Some(pattern) = PLACEHOLDER.as_ref() else {
        return json.to_owned();
    };
    let json = pattern.replace_all(json, |found: &Captures| {
        let number = found.get(1).or(found.get(2));
        let number = number.and_then(|it| it.as_str().parse::<usize>().ok());
        let bytes = number.and_then(|it| left.get_mut(it)?.take());
        bytes.map_or_else(|| found[0].to_owned(), |it| binary_value(&it))
    });
    json.into_owned()
}

/// The array of an event's name and its `arguments`.
pub(super) fn with_event(event: &str, arguments: &str) -> String {
    let rest = arguments
        .strip_prefix('[')
        .unwrap_or(arguments)
        .trim_start();
    let comma = if rest.starts_with(']') { "" } else { "," };
    format!("[{}{comma}{rest}", serde_json::Value::from(event))
}

/// The name of an event and its arguments, from the array of both.
pub(super) fn split_event(json: &str) -> Option<(String, String)> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    let (name, arguments) = items.split_first()?;
    let name = serde_json::from_str(name.get()).unwrap_or_else(|_| name.get().to_owned());
    let arguments: Vec<_> = arguments.iter().map(|it| it.get()).collect();
    Some((name, format!("[{}]", arguments.join(","))))
}
