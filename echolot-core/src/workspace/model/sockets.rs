//! What is particular to WebSocket and Socket.IO requests.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::fields::{is_default, is_true, keywords, text, yes};

/// What a WebSocket request offers and sends.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct WebSocket {
    /// The subprotocols to offer, the preferred one first.
    pub subprotocols: Vec<String>,
    /// The messages that are sent once it is connected, in order.
    pub messages: Vec<SocketMessage>,
}

/// A saved message of a [`WebSocket`] request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SocketMessage {
    /// The display name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// The template.
    #[serde(default, deserialize_with = "text")]
    pub text: String,
    /// Whether the text is Base64, which is sent as the bytes that it stands for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub binary: bool,
    /// A disabled message is kept, but not sent.
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    pub enabled: bool,
}

impl SocketMessage {
    /// An enabled text message with no name.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            name: String::new(),
            text: text.into(),
            binary: false,
            enabled: true,
        }
    }
}

/// Where a Socket.IO request joins, and what it emits.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SocketIo {
    /// The server's version.
    pub version: SocketIoVersion,
    /// Where the server listens; empty for `/socket.io/`.
    pub path: String,
    /// The namespace; empty for the path of the address.
    pub namespace: String,
    /// The JSON object that is sent on joining; empty for none.
    pub auth: String,
    /// The events that are emitted once it has joined, in order.
    pub emits: Vec<Emit>,
}

keywords! {
    /// The major version of a Socket.IO server.
    #[derive(Default)]
    SocketIoVersion {
        /// Socket.IO 4.
        #[default]
        V4 = "4",
        /// Socket.IO 3, which speaks as 4 does.
        V3 = "3",
        /// Socket.IO 2.
        V2 = "2",
    }
}

impl SocketIoVersion {
    /// The version with this number.
    pub fn named(number: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.as_str() == number)
    }
}

/// A saved event of a [`SocketIo`] request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Emit {
    /// The display name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// The event's name.
    #[serde(default)]
    pub event: String,
    /// JSON: an array is several arguments, and any other value the only one. Empty for none.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "text")]
    pub arguments: String,
    /// Whether the server is asked to acknowledge it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ack: bool,
    /// A disabled event is kept, but not emitted.
    #[serde(default = "yes", skip_serializing_if = "is_true")]
    pub enabled: bool,
}

impl Emit {
    /// An enabled event that asks for no acknowledgement.
    pub fn new(event: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self {
            name: String::new(),
            event: event.into(),
            arguments: arguments.into(),
            ack: false,
            enabled: true,
        }
    }

    pub(crate) fn ends_name(letter: char) -> bool {
        letter.is_whitespace() || matches!(letter, '{' | '[' | '"')
    }

    /// Reads `event JSON`, or `event? JSON` for one that asks for an acknowledgement. A name with
    /// spaces or brackets in it stands in double quotes.
    pub fn from_line(line: &str) -> Self {
        let line = line.trim();
        let mut strings = serde_json::Deserializer::from_str(line).into_iter::<String>();
        // As it is on the wire: the name, and then the arguments.
        if let Ok(all) = serde_json::from_str::<Vec<&RawValue>>(line)
            && let Some((first, rest)) = all.split_first()
            && let Ok(event) = serde_json::from_str::<String>(first.get())
        {
            let rest = Vec::from_iter(rest.iter().map(|it| it.get()));
            return Self::new(event, format!("[{}]", rest.join(",")));
        }
        let (event, rest) = match strings.next() {
            Some(Ok(event)) => (event, &line[strings.byte_offset()..]),
            _ => {
                let word = line.split(Self::ends_name).next().unwrap_or_default();
                let event = word.strip_suffix('?').unwrap_or(word);
                (event.to_owned(), &line[event.len()..])
            }
        };
        let arguments = rest.strip_prefix('?');
        Self {
            ack: arguments.is_some(),
            ..Self::new(event, arguments.unwrap_or(rest).trim())
        }
    }
}
