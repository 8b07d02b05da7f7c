//! The keys of WebSocket, Socket.IO and MQTT requests, between their files and their models.

mod mqtt;

use serde::{Deserialize, Serialize};

use super::model::fields::{is_default, is_true, text};
use super::request_file::RequestFile;
use super::{Qos, SocketIo, SocketIoVersion, SocketMessage, WebSocket};

/// An entry of `[[messages]]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct MessageTable {
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub binary: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub topic: String,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub payload: String,
    #[serde(skip_serializing_if = "is_default")]
    pub qos: Qos,
    #[serde(skip_serializing_if = "is_default")]
    pub retain: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub content_type: String,
    #[serde(skip_serializing_if = "is_true")]
    pub enabled: bool,
}

impl Default for MessageTable {
    fn default() -> Self {
        Self {
            name: String::new(),
            text: String::new(),
            binary: false,
            topic: String::new(),
            payload: String::new(),
            qos: Qos::default(),
            retain: false,
            content_type: String::new(),
            enabled: true,
        }
    }
}

impl RequestFile {
    pub(super) fn take_websocket(&mut self) -> WebSocket {
        let messages = self.messages.drain(..).map(|it| SocketMessage {
            name: it.name,
            text: it.text,
            binary: it.binary,
            enabled: it.enabled,
        });
        WebSocket {
            messages: messages.collect(),
            subprotocols: std::mem::take(&mut self.subprotocols),
        }
    }

    pub(super) fn set_websocket(&mut self, socket: &WebSocket) {
        let messages = socket.messages.iter().cloned().map(|it| MessageTable {
            name: it.name,
            text: it.text,
            binary: it.binary,
            enabled: it.enabled,
            ..MessageTable::default()
        });
        self.messages = messages.collect();
        self.subprotocols.clone_from(&socket.subprotocols);
    }

    pub(super) fn take_socket_io(&mut self) -> Result<SocketIo, String> {
        let version = self
            .version
            .as_ref()
            .map_or(Some(SocketIoVersion::V4), version_in);
        Ok(SocketIo {
            version: version.ok_or("the `version` of Socket.IO is 4, 3 or 2")?,
            path: self.path.take().unwrap_or_default(),
            namespace: self.namespace.take().unwrap_or_default(),
            auth: self.socket_auth.take().unwrap_or_default(),
            emits: std::mem::take(&mut self.emits),
        })
    }

    /// `written` is the `version` that the file has had, which keeps its spelling.
    pub(super) fn set_socket_io(&mut self, socket: &SocketIo, written: Option<toml::Value>) {
        let unless_empty = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let number = socket
            .version
            .as_str()
            .parse()
            .ok()
            .map(toml::Value::Integer);
        self.version = (written.filter(|it| version_in(it) == Some(socket.version)))
            .or(number.filter(|_| !is_default(&socket.version)));
        self.path = unless_empty(&socket.path);
        self.namespace = unless_empty(&socket.namespace);
        self.socket_auth = unless_empty(&socket.auth);
        self.emits.clone_from(&socket.emits);
    }
}

fn version_in(value: &toml::Value) -> Option<SocketIoVersion> {
    match value {
        toml::Value::Integer(number) => SocketIoVersion::named(&number.to_string()),
        other => SocketIoVersion::named(other.as_str()?),
    }
}
