//! One message on an open connection.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::body::Body;

/// Which way a message went.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    /// To the server.
    #[default]
    Sent,
    /// From the server.
    Received,
}

/// One message on an open connection. Start with [`Message::text`] or [`Message::binary`].
#[derive(Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Message {
    /// Which way it went.
    pub direction: Direction,
    /// How long after the connection opened.
    pub at: Duration,
    /// Its event or topic; empty where the protocol has none.
    pub event: String,
    /// Its content. The arguments of a Socket.IO event are a JSON array.
    pub data: Bytes,
    /// Whether it travels as bytes and not as text.
    pub is_binary: bool,
    /// What else its protocol says of it, such as `qos` or `ack`.
    pub details: Map<String, Value>,
    /// Whether the log has only its JSON, and that only if it was received. The log of a gRPC call
    /// is then the plain array of the server's messages.
    pub(crate) is_bare: bool,
    /// Whether it was given as a string, which Socket.IO sends as one argument whatever it holds.
    pub(crate) is_string: bool,
}

impl Message {
    /// A text message.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            data: text.into().into(),
            ..Self::default()
        }
    }

    /// A binary message.
    pub fn binary(data: impl Into<Bytes>) -> Self {
        Self {
            data: data.into(),
            is_binary: true,
            ..Self::default()
        }
    }

    /// The same message, with this event or topic.
    #[must_use]
    pub fn on(mut self, event: impl Into<String>) -> Self {
        self.event = event.into();
        self
    }

    /// The same message, with one more detail.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }

    /// Its content, if that is text. Binary data counts if it is readable UTF-8.
    pub fn as_text(&self) -> Option<&str> {
        let is_unreadable = |c: char| c.is_control() && !matches!(c, '\t' | '\r' | '\n');
        let text = str::from_utf8(&self.data).ok()?;
        (!self.is_binary || !text.contains(is_unreadable)).then_some(text)
    }

    /// Its text, or else its bytes in Base64.
    pub fn shown(&self) -> Cow<'_, str> {
        self.as_text()
            .map_or_else(|| self.base64().into(), Cow::from)
    }

    /// Its bytes in Base64.
    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.data)
    }

    /// Whether `filter` is empty, names its event, or is a topic filter with `+` and `#` that
    /// matches it.
    pub(crate) fn is_on(&self, filter: &str) -> bool {
        if filter.is_empty() || filter == self.event {
            return true;
        }
        let mut levels = self.event.split('/');
        for wanted in filter.split('/') {
            match (wanted, levels.next()) {
                ("#", _) => return true,
                ("+", Some(_)) => {}
                (wanted, Some(level)) if wanted == level => {}
                _ => return false,
            }
        }
        levels.next().is_none()
    }

    /// Its content, if that is JSON.
    pub(crate) fn as_json(&self) -> Option<&str> {
        let text = self.as_text()?.trim_matches([' ', '\t', '\r', '\n']);
        let may_be = matches!(
            text.as_bytes().first()?,
            b'{' | b'[' | b'"' | b'-' | b'0'..=b'9' | b't' | b'f' | b'n'
        );
        (may_be && serde_json::from_str::<IgnoredAny>(text).is_ok()).then_some(text)
    }

    /// What a JSONPath looks at: its JSON, or else its text as a JSON string.
    pub fn value(&self) -> Body {
        match self.as_json() {
            Some(json) => self.data.slice_ref(json.as_bytes()).into(),
            None => Value::from(self.shown()).to_string().into(),
        }
    }
}

/// Leaves the content out: it may hold secrets.
impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Message({:?}, {} bytes)",
            self.direction,
            self.data.len()
        )
    }
}
