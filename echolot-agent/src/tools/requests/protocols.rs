//! What the request tools take for WebSocket, Socket.IO, MQTT and gRPC.

use echolot_core::items::{ItemEdit, set_body, set_method};
use echolot_core::tool::{JsonText, ToolError};
use echolot_core::workspace::{
    Compression, GraphQlTransport, GrpcCall, Protocol, Request, RequestKind, SocketIoVersion,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::fields::Lists;
use crate::tools::saved::View;

/// The method that asks what a gRPC server offers. The names of what is wanted may follow it.
const LIST_GRPC: &str = "GRPC";

/// The keys that only one kind of request has.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) struct ProtocolArgs {
    subprotocols: Option<Vec<String>>,
    namespace: Option<String>,
    socket_auth: Option<JsonText>,
    connection_params: Option<JsonText>,
    path: Option<String>,
    version: Option<String>,
    proto: Option<String>,
    import_paths: Option<Vec<String>>,
    deadline_ms: Option<u64>,
    #[schemars(with = "Option<String>")]
    compression: Option<Compression>,
}

impl ProtocolArgs {
    pub fn apply(self, request: &mut Request, view: &View<'_>) -> Result<(), ToolError> {
        let mut edit = ItemEdit::default();
        let socket = &mut edit.socket;
        socket.subprotocols = self.subprotocols.unwrap_or_default();
        (socket.namespace, socket.path) = (self.namespace, self.path);
        let saved = match &request.kind {
            RequestKind::SocketIo(socket) => &socket.auth,
            _ => "",
        };
        let auth = self.socket_auth.map(|it| view.restore_text(saved, &it.0));
        socket.auth = auth.transpose()?;
        let version = self.version.map(|it| {
            SocketIoVersion::named(&it).ok_or(
                "`version` is Socket.IO's 2, 3 or 4; for MQTT, add `version 3.1.1` to `messages`",
            )
        });
        socket.version = version.transpose()?;
        edit.apply(request)?;

        if let Some(JsonText(given)) = self.connection_params {
            match &mut request.kind {
                RequestKind::GraphQl(it) => {
                    it.connection_params = view.restore_text(&it.connection_params, &given)?;
                    if !given.is_empty() {
                        it.transport = GraphQlTransport::WebSocket;
                    }
                }
                _ if given.is_empty() => {}
                _ => return Err(ToolError::new("`connection-params` needs `graphql`")),
            }
        }

        let is_for_grpc = self.proto.is_some()
            || self.import_paths.is_some()
            || self.deadline_ms.is_some()
            || self.compression.is_some();
        match &mut request.kind {
            RequestKind::Grpc(call) => {
                let proto = self.proto.or(call.proto.take());
                call.proto = proto.filter(|it| !it.trim().is_empty());
                if let Some(paths) = self.import_paths {
                    call.import_paths = paths;
                }
                call.deadline_ms = self.deadline_ms.or(call.deadline_ms);
                call.compression = self.compression.unwrap_or(call.compression);
                Ok(())
            }
            _ if is_for_grpc => Err(ToolError::new(format!(
                "only a gRPC request has these `options`; give `method` as package.Service/Method, or {LIST_GRPC} to list those"
            ))),
            _ => Ok(()),
        }
    }
}

/// If `method` asks what a gRPC server offers, the names after it.
pub(super) fn grpc_question(method: &str) -> Option<&str> {
    let (first, rest) = method.trim().split_once(' ').unwrap_or((method.trim(), ""));
    first.eq_ignore_ascii_case(LIST_GRPC).then(|| rest.trim())
}

/// The method that an address's scheme stands for.
pub(super) fn method_of_scheme(url: &str) -> Option<&'static str> {
    let (scheme, _) = url.trim().split_once("://")?;
    match scheme.to_ascii_lowercase().as_str() {
        "ws" | "wss" => Some("WS"),
        "mqtt" | "mqtts" => Some("MQTT"),
        "grpc" | "grpcs" => Some(LIST_GRPC),
        _ => None,
    }
}

/// Sets the method, which may make another kind of request of an HTTP one.
pub(super) fn set_method_or_kind(request: &mut Request, method: &str) -> Result<(), ToolError> {
    let is_question = grpc_question(method).is_some();
    let label = match method.trim().to_ascii_lowercase().as_str() {
        "websocket" if request.kind.protocol() != Protocol::GraphQl => "WS",
        "socketio" | "socket.io" => "SIO",
        _ => method,
    };
    let has_no_body = matches!(&request.kind, RequestKind::Http(it) if it.body.is_none());
    if has_no_body && (is_question || label.contains(['/', '.'])) {
        request.kind = RequestKind::Grpc(GrpcCall::default());
    }
    if is_question && request.kind.protocol() == Protocol::Grpc {
        return Ok(());
    }
    Ok(set_method(request, label)?)
}

/// Whether a request of this kind sends messages where others have a body.
pub(super) fn has_messages(request: &Request) -> bool {
    let kinds = [Protocol::WebSocket, Protocol::SocketIo, Protocol::Mqtt];
    kinds.contains(&request.kind.protocol())
}

pub(super) fn set_messages(
    request: &mut Request,
    given: Vec<JsonText>,
    lists: Lists,
    view: &View<'_>,
) -> Result<(), ToolError> {
    let given = Vec::from_iter(given.into_iter().map(|it| it.0));
    if let RequestKind::Grpc(call) = &request.kind {
        let text = match &given[..] {
            [only] => only.clone(),
            all => format!("[{}]", all.join(",")),
        };
        let text = view.restore_text(&call.message, &text)?;
        return Ok(set_body(request, text)?);
    }
    if !has_messages(request) {
        return Err(ToolError::new(
            "`messages` needs `method` WS, SIO or MQTT, or a gRPC one; other requests have a `body`",
        ));
    }
    let saved = saved_messages(&request.kind);
    let mut all = if lists == Lists::Add {
        saved.clone()
    } else {
        Vec::new()
    };
    for (at, text) in given.iter().enumerate() {
        let unchanged = saved.iter().find(|it| view.text(it) == *text);
        let old = unchanged.or(saved.get(at)).map_or("", String::as_str);
        all.push(view.restore_text(old, text)?);
    }
    let mut edit = ItemEdit::default();
    // An empty list would leave the old ones, and an empty text is no message.
    edit.socket.messages = all.into_iter().chain([String::new()]).collect();
    Ok(edit.apply(request)?)
}

/// The enabled messages, as `messages` takes them.
fn saved_messages(kind: &RequestKind) -> Vec<String> {
    let lines = kind.socket_lines().into_iter();
    if kind.protocol() == Protocol::Mqtt {
        return lines.filter(|it| !it.starts_with('#')).collect();
    }
    let text_of = |line: String| {
        let text = line
            .strip_prefix("message: ")
            .or(line.strip_prefix("emit: "));
        text.map(str::to_owned)
    };
    lines.filter_map(text_of).collect()
}
