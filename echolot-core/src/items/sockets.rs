//! Changes to WebSocket and Socket.IO requests, and to when a request stops listening.

use super::{EditError, mqtt};
use crate::body::JsonPath;
use crate::workspace::{
    Emit, Request, RequestKind, SocketIo, SocketIoVersion, SocketMessage, WebSocket,
};

/// The part of an [`ItemEdit`](super::ItemEdit) that is about messages.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct SocketEdit {
    /// The messages to send, in place of the enabled ones and of a new body. For Socket.IO each is
    /// a [line](Emit::from_line), and for MQTT one entry such as `subscribe FILTER`. Other kinds of request pass them over.
    pub messages: Vec<String>,
    /// The subprotocols of a WebSocket request, in place of its own.
    pub subprotocols: Vec<String>,
    /// The namespace of a Socket.IO request.
    pub namespace: Option<String>,
    /// Its auth payload, a JSON object.
    pub auth: Option<String>,
    /// Its server's version.
    pub version: Option<SocketIoVersion>,
    /// Where its server listens.
    pub path: Option<String>,
    /// Stops listening at this many messages.
    pub count: Option<u64>,
    /// Stops listening at a message with a value at `JSONPATH`, or with `JSONPATH=VALUE`.
    pub stop_when: Option<String>,
}

impl SocketEdit {
    /// Whether the messages stand for the new body, which for MQTT need not be valid lines.
    pub(super) fn replaces_body_of(&self, kind: &RequestKind) -> bool {
        !self.messages.is_empty() && matches!(kind, RequestKind::Mqtt(_))
    }

    pub(super) fn apply(&self, request: &mut Request) -> Result<(), EditError> {
        let settings = &mut request.settings;
        settings.stop_after_messages = self.count.or(settings.stop_after_messages);
        if let Some(condition) = &self.stop_when {
            (settings.stop_when, settings.stop_when_equals) = path_and_value(condition)?;
        }
        match &mut request.kind {
            _ if self.messages.is_empty() => {}
            RequestKind::Mqtt(session) => mqtt::set_entries(session, &self.messages)?,
            kind => set_messages(kind, &self.messages),
        }
        let texts = [&self.namespace, &self.auth, &self.path];
        let is_for_socket_io = self.version.is_some() || texts.iter().any(|it| it.is_some());
        match &mut request.kind {
            RequestKind::SocketIo(socket) => {
                let own = [&mut socket.namespace, &mut socket.auth, &mut socket.path];
                for (own, new) in own.into_iter().zip(texts) {
                    new.iter().for_each(|new| own.clone_from(new));
                }
                socket.version = self.version.unwrap_or(socket.version);
            }
            _ if is_for_socket_io => {
                let problem = format!(
                    "only a Socket.IO request has a namespace, an auth payload, a version or a path; give it the method SIO{}",
                    crate::hint::Hint::UseSocketIo
                );
                return Err(EditError::new(problem));
            }
            _ => {}
        }
        match &mut request.kind {
            _ if self.subprotocols.is_empty() => {}
            RequestKind::WebSocket(socket) => socket.subprotocols.clone_from(&self.subprotocols),
            _ => return Err(EditError::new("only a WebSocket request has subprotocols")),
        }
        Ok(())
    }
}

/// An `=` inside brackets belongs to a filter of the path.
fn path_and_value(condition: &str) -> Result<(String, String), EditError> {
    let signs = condition.match_indices('=').map(|(at, _)| at);
    let mut ends = signs.chain([condition.len()]);
    let end = ends.find(|end| JsonPath::parse(condition[..*end].trim()).is_ok());
    let (path, value) = condition.split_at(end.ok_or_else(|| {
        EditError::new("write a stop condition as a JSONPath such as $.done, or as $.state=idle")
    })?);
    let value = value.trim_start_matches('=').trim();
    Ok((path.trim().to_owned(), value.to_owned()))
}

/// Whether `url` starts with `ws://` or `wss://`.
pub fn is_socket_address(url: &str) -> bool {
    let scheme = url.trim_start().split_once("://").unwrap_or_default().0;
    scheme.eq_ignore_ascii_case("ws") || scheme.eq_ignore_ascii_case("wss")
}

/// The kind of request that has this label in the place of a method, with nothing to send.
pub(super) fn kind_labelled(label: &str) -> Option<RequestKind> {
    match label {
        "WS" => Some(RequestKind::WebSocket(WebSocket::default())),
        "MQTT" => Some(RequestKind::Mqtt(Default::default())),
        "SIO" => Some(RequestKind::SocketIo(SocketIo::default())),
        _ => None,
    }
}

/// Puts `texts` in the place of the enabled messages. Those keep their names, in order.
pub(super) fn set_messages(kind: &mut RequestKind, texts: &[String]) {
    let texts = texts.iter().filter(|text| !text.is_empty());
    match kind {
        RequestKind::WebSocket(WebSocket { messages, .. }) => {
            let old: Vec<_> = messages.extract_if(.., |it| it.enabled).collect();
            let mut names = old.into_iter().map(|it| it.name);
            let new = texts.map(|text| SocketMessage {
                name: names.next().unwrap_or_default(),
                ..SocketMessage::new(text)
            });
            messages.splice(..0, new);
        }
        RequestKind::SocketIo(SocketIo { emits, .. }) => {
            let old: Vec<_> = emits.extract_if(.., |it| it.enabled).collect();
            let mut names = old.into_iter().map(|it| it.name);
            let new = texts.map(|line| Emit {
                name: names.next().unwrap_or_default(),
                ..Emit::from_line(line)
            });
            emits.splice(..0, new);
        }
        _ => {}
    }
}

/// The text of the one message that `socket` sends, if it sends exactly one.
pub(super) fn only_message(socket: &WebSocket) -> Option<&str> {
    let mut enabled = socket.messages.iter().filter(|it| it.enabled);
    let first = enabled.next().filter(|it| !it.binary)?;
    enabled.next().is_none().then_some(&first.text)
}

impl RequestKind {
    /// What a WebSocket, Socket.IO or MQTT request offers, joins and sends, a line each.
    pub fn socket_lines(&self) -> Vec<String> {
        let off = |enabled: bool| if enabled { "" } else { " (disabled)" };
        let named =
            |name: &str, value: &str| (!value.is_empty()).then(|| format!("{name}: {value}"));
        match self {
            Self::WebSocket(socket) => {
                let messages = socket.messages.iter().map(|it| {
                    let kind = if it.binary {
                        "binary message"
                    } else {
                        "message"
                    };
                    format!("{kind}{}: {}", off(it.enabled), it.text)
                });
                let offered = named("subprotocols", &socket.subprotocols.join(", "));
                offered.into_iter().chain(messages).collect()
            }
            Self::SocketIo(socket) => {
                let emits = socket.emits.iter().map(|it| {
                    let ack = if it.ack { "?" } else { "" };
                    let mut event = it.event.clone();
                    if event.contains(Emit::ends_name) {
                        event = serde_json::Value::from(event).to_string();
                    }
                    format!("emit{}: {event}{ack} {}", off(it.enabled), it.arguments)
                });
                let joining = [
                    named("version", socket.version.as_str()),
                    named("path", &socket.path),
                    named("namespace", &socket.namespace),
                    named("socket-auth", &socket.auth),
                ];
                joining.into_iter().flatten().chain(emits).collect()
            }
            Self::Mqtt(session) => mqtt::lines(session),
            _ => Vec::new(),
        }
    }
}
