//! Insomnia's WebSocket and Socket.IO requests.

use serde_json::Value;

use super::json::Loose;
use crate::workspace::{Emit, RequestKind, SocketIo, SocketMessage, WebSocket};

/// The kind of `item`, with what it sends, if it is one of the two.
pub(super) fn kind(item: &Value) -> Option<RequestKind> {
    let (id, body) = (item["meta"]["id"].text(), &item["body"]);
    if id.starts_with("socketio-req") || item.get("eventListeners").is_some() {
        let arguments = body["args"]
            .items()
            .iter()
            .map(|it| match it["value"].text() {
                json if it["mode"] != "text/plain" && !json.trim().is_empty() => json,
                text => Value::from(text).to_string(),
            });
        let arguments = format!("[{}]", arguments.collect::<Vec<_>>().join(", "));
        let emit = Emit {
            ack: body["ack"].is_true(),
            ..Emit::new(body["eventName"].text(), arguments)
        };
        return Some(RequestKind::SocketIo(SocketIo {
            path: item["settings"]["path"].text(),
            emits: Vec::from_iter(Some(emit).filter(|it| !it.event.is_empty())),
            ..SocketIo::default()
        }));
    }
    let url = item["url"].text();
    let is_websocket =
        id.starts_with("ws-req") || url.starts_with("ws:") || url.starts_with("wss:");
    let message = Some(body["value"].text()).filter(|text| !text.is_empty());
    is_websocket.then(|| {
        RequestKind::WebSocket(WebSocket {
            messages: Vec::from_iter(message.map(SocketMessage::new)),
            ..WebSocket::default()
        })
    })
}
