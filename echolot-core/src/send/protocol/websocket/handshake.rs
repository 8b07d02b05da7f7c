//! The HTTP request that opens a WebSocket connection.

use hyper_util::rt::TokioIo;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::Pipe;
use crate::exchange::{
    Close, CloseKind, EndCause, Ending, Headers, Message, SentRequest, SessionStatus, Status,
};
use crate::network::{NetworkError, NetworkErrorKind};
use crate::send::SendError;
use crate::send::protocol::http::{HttpRequest, transfer};
use crate::send::protocol::route::in_scheme;
use crate::send::protocol::{Reply, message_text};
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::workspace::RequestKind;

const KEY: &str = "Sec-WebSocket-Key";
const PROTOCOL: &str = "Sec-WebSocket-Protocol";

/// An opening request with every template filled in.
pub(crate) struct Handshake {
    pub request: HttpRequest,
}

impl Handshake {
    /// The request's headers and auth, for `address`. Whatever else goes out is filled in first,
    /// so that its secrets are counted.
    pub fn render(
        scope: &RequestScope<'_>,
        filler: &mut Filler<'_>,
        address: &str,
        subprotocols: &[String],
    ) -> Result<Self, SendError> {
        let mut request = HttpRequest::head(scope, filler, address)?;
        let headers = &mut request.outgoing.headers;
        let mut offered = listed(headers);
        for name in subprotocols.iter().map(|name| name.trim()) {
            if !name.is_empty() && !offered.iter().any(|it| it == name) {
                offered.push(name.to_owned());
            }
        }
        // Headers that were copied from a browser may offer compression, which is not spoken here.
        headers.retain(|name, _| {
            let name = name.to_ascii_lowercase();
            !name.starts_with("sec-websocket-") && name != "connection" && name != "upgrade"
        });
        headers.push("Connection", "Upgrade");
        headers.push("Upgrade", "websocket");
        headers.push("Sec-WebSocket-Version", "13");
        if !offered.is_empty() {
            headers.push(PROTOCOL, offered.join(", "));
        }
        request.upgrades = true;
        Ok(Self { request })
    }

    /// The request as it is shown: under this `method`, and with the `saved` messages as its body.
    pub fn sent(&self, method: &str, saved: &[Message]) -> SentRequest {
        let outgoing = &self.request.outgoing;
        SentRequest {
            method: method.to_owned(),
            url: outgoing.address().replacen("http", "ws", 1),
            headers: outgoing.headers.clone(),
            body: message_text::preview(saved),
        }
    }

    /// Asks the server for a connection. Without one, the reply is the server's own answer.
    pub async fn open(self, context: &SendContext) -> Result<(Reply, Option<Pipe>), SendError> {
        let (mut request, key) = (Box::new(self.request), generate_key());
        let origin = request.outgoing.url.origin();
        let offered = listed(&request.outgoing.headers);
        request.outgoing.headers.push(KEY, &key);
        let reply = transfer(context, request).await;
        let mut reply = reply.map_err(|error| match context.resolved.request.kind {
            RequestKind::WebSocket(_) => in_scheme(error, "ws").if_hung_up(&format!(
                "if it is a Socket.IO server, give the request the method SIO{}",
                crate::hint::Hint::UseSocketIo
            )),
            _ => in_scheme(error, "ws"),
        })?;
        let response = &mut reply.response;
        response.url = response.url.replacen("http", "ws", 1);
        let Some(upgrade) = reply.upgrade.take() else {
            let status = response.status;
            let reason = if status.is_error() {
                status.reason()
            } else {
                "in place of a WebSocket upgrade; check the address"
            };
            let close = Close::new(CloseKind::Error, Some(status.code()), reason);
            response.ending = Some(Ending::new(EndCause::Closed(close)));
            return Ok((reply, None));
        };
        let failed = |error| in_scheme(error, "ws");
        if let Some(problem) = fault(&response.headers, &key, &offered) {
            let error = NetworkError::new(&origin, NetworkErrorKind::Protocol, problem.to_owned());
            return Err(failed(error.into()));
        }
        let socket = upgrade.await;
        let socket = socket.map_err(|error| failed(SendError::network(&origin, error)))?;
        response.status = Status::Session(SessionStatus::Upgraded);
        response.version = "WebSocket";
        Ok((reply, Some(Pipe::new(TokioIo::new(socket)).await)))
    }
}

/// The subprotocols that `headers` name.
fn listed(headers: &Headers) -> Vec<String> {
    let names = headers.get_all(PROTOCOL).flat_map(|list| list.split(','));
    let names = names.map(str::trim).filter(|name| !name.is_empty());
    names.map(str::to_owned).collect()
}

/// What is wrong with the answer of a server that switches protocols.
fn fault(headers: &Headers, key: &str, offered: &[String]) -> Option<&'static str> {
    if headers.get("sec-websocket-accept") != Some(&derive_accept_key(key.as_bytes())) {
        Some(
            "the server switched protocols, but not to WebSocket: its Sec-WebSocket-Accept is wrong",
        )
    } else if headers
        .get_all("sec-websocket-extensions")
        .any(|it| !it.is_empty())
    {
        Some("the server chose a WebSocket extension that was not offered")
    } else if listed(headers).iter().any(|name| !offered.contains(name)) {
        Some("the server chose a subprotocol that was not offered; name it under `subprotocols`")
    } else {
        None
    }
}
