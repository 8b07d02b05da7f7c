//! GraphQL over WebSocket: `graphql-transport-ws`, or the older `graphql-ws` if the server picks it.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::graphql;
use crate::effect::{Effect, SendCause};
use crate::exchange::{
    Close, CloseKind, EndCause, Ending, Message, Response, SentRequest, SessionStatus, Status,
};
use crate::network::{NetworkError, NetworkErrorKind};
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::permit::Permit;
use crate::send::protocol::messages::{self, Channel, Incoming, Session};
use crate::send::protocol::websocket::{Handshake, Pipe};
use crate::send::protocol::{RenderedRequest, Reply};
use crate::send::render::{Filler, RequestScope};
use crate::send::resolve::SendContext;
use crate::template::Escape;
use crate::workspace::RequestKind;

const CURRENT: &str = "graphql-transport-ws";
const OLDER: &str = "graphql-ws";

/// An operation with every template filled in.
pub(super) struct Operation {
    handshake: Handshake,
    /// The payload of `connection_init`.
    parameters: String,
    call: graphql::Call,
}

impl Operation {
    pub fn render(scope: &RequestScope<'_>) -> Result<Self, SendError> {
        let (request, filler) = (
            &scope.context.resolved.request,
            &mut Filler::for_sending(scope),
        );
        let RequestKind::GraphQl(saved) = &request.kind else {
            return Err(SendError::Invalid(
                "the request is no GraphQL request".into(),
            ));
        };
        let call = graphql::call(saved, None, false, filler)?;
        let parameters = match saved.connection_params.trim() {
            "" => "{}".to_owned(),
            template => filler.escaped("connection-params", template, Escape::Json)?,
        };
        serde_json::from_str::<serde_json::Map<_, _>>(&parameters).map_err(|error| {
            SendError::Invalid(format!("`connection-params` is no JSON object: {error}"))
        })?;
        let address = filler.escaped("url", &request.url, Escape::Url)?;
        let subprotocols = [CURRENT, OLDER].map(str::to_owned);
        Ok(Self {
            handshake: Handshake::render(scope, filler, &address, &subprotocols)?,
            parameters,
            call,
        })
    }

    fn payload(&self) -> String {
        let body = self.call.content.payload.preview();
        body.text().unwrap_or_default().into_owned()
    }
}

#[async_trait]
impl RenderedRequest for Operation {
    fn sent(&self) -> SentRequest {
        let parameters = Some(&self.parameters).filter(|it| *it != "{}");
        let parameters = parameters.map(|it| Message::text(it).on("connection_init"));
        let messages = Vec::from_iter(
            parameters
                .into_iter()
                .chain([Message::text(self.payload())]),
        );
        self.handshake.sent("GQL", &messages)
    }

    fn effect(&self, context: &SendContext, cause: SendCause) -> Effect {
        let send =
            (self.handshake.request).effect_as(context, cause, self.sent(), self.call.reads_only);
        Effect::Send(Box::new(send))
    }

    fn grant(&self) -> Option<&Grant> {
        self.handshake.request.auth.grant()
    }

    fn refresh(&mut self, scope: &RequestScope<'_>) -> Result<(), SendError> {
        if self.handshake.request.uses_time {
            let renewed = Self::render(scope)?;
            let is_same = (self.handshake.request).is_same_send(&renewed.handshake.request);
            if is_same && renewed.call.reads_only == self.call.reads_only {
                *self = renewed;
            }
        }
        Ok(())
    }

    async fn perform(
        self: Box<Self>,
        context: &SendContext,
        _: &Permit,
    ) -> Result<Reply, SendError> {
        let (sent, payload, start) = (self.sent(), self.payload(), Instant::now());
        let effect = (self.handshake.request).effect_as(
            context,
            SendCause::Request,
            sent.clone(),
            self.call.reads_only,
        );
        let request = &self.handshake.request;
        let (listening, limit) = (request.listening.clone(), request.timeout);
        let origin = request.outgoing.url.origin();
        let timed_out = |_| SendError::TimedOut {
            origin: origin.ascii_serialization().replacen("http", "ws", 1),
            limit,
        };
        let (opened, pipe) = self.handshake.open(context).await?;
        let Some(pipe) = pipe else {
            return Ok(opened.of_refused(sent));
        };
        let mut head = opened.response.clone();
        let is_older = head.headers.get("sec-websocket-protocol") == Some(OLDER);
        let mut socket = Socket {
            pipe,
            is_older,
            is_running: false,
        };
        let accepted = timeout_at(start + limit, socket.start(&self.parameters, &payload)).await;
        head.time = start.elapsed();
        let failed = |problem| NetworkError::new(&origin, NetworkErrorKind::Protocol, problem);
        let response = match accepted.map_err(timed_out)? {
            Err(EndCause::Closed(close)) => refusal(head, close),
            Err(other) => return Err(failed(Ending::new(other).to_string()).into()),
            Ok(()) if self.call.is_subscription => {
                let listening = &listening;
                let session = Session {
                    context,
                    listening,
                    effect,
                    head,
                };
                session.run(&mut socket, Vec::new()).await?
            }
            Ok(()) => {
                let result = timeout_at(start + limit, socket.result())
                    .await
                    .map_err(timed_out)?;
                let result =
                    result.map_err(|it| failed(format!("no result came: {}", Ending::new(it))))?;
                let _ = timeout_at(start + limit, socket.pipe.close()).await;
                head.headers.push("content-type", "application/json");
                let mut response = Response::new(200, head.headers, result.data.into());
                (response.version, response.url) = (head.version, head.url);
                response.status = Status::Session(SessionStatus::Connected);
                response.time = start.elapsed();
                response
            }
        };
        Ok(opened.followed_by(&context.engine, sent, response))
    }
}

/// The response of a server that closes the connection in answer to `connection_init`. The
/// protocol's codes are HTTP's plus 4000.
fn refusal(mut head: Response, close: Close) -> Response {
    let code = close.code.and_then(|it| it.checked_sub(4000));
    let code = code.filter(|it| (400..600).contains(it));
    let usual = if close.kind == CloseKind::Dropped {
        502
    } else {
        403
    };
    head.status = Status::Session(SessionStatus::Refused(code.unwrap_or(usual)));
    messages::refused(head, close)
}

/// A message of either protocol.
#[derive(Deserialize)]
struct Frame<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
}

/// What the server has said, apart from its pings.
enum Said {
    Ack,
    Other(Incoming),
}

/// A connection that runs one operation. Its messages are the results.
struct Socket {
    pipe: Pipe,
    is_older: bool,
    /// Whether the server has yet to end the operation.
    is_running: bool,
}

impl Socket {
    fn send(&mut self, text: String) {
        // Only text that is not UTF-8 is refused.
        let _ = self.pipe.queue(&mut Message::text(text));
    }

    async fn start(&mut self, parameters: &str, operation: &str) -> Result<(), EndCause> {
        self.send(format!(
            r#"{{"type":"connection_init","payload":{parameters}}}"#
        ));
        loop {
            match self.read().await {
                Said::Ack => break,
                Said::Other(Incoming::End(cause)) => return Err(cause),
                Said::Other(_) => tokio::task::coop::consume_budget().await,
            }
        }
        let word = if self.is_older { "start" } else { "subscribe" };
        self.send(format!(
            r#"{{"id":"1","type":"{word}","payload":{operation}}}"#
        ));
        self.is_running = true;
        Ok(())
    }

    /// The one result of a query or a mutation.
    async fn result(&mut self) -> Result<Message, EndCause> {
        loop {
            match self.next().await {
                Incoming::Message(message) => return Ok(message),
                Incoming::End(cause) => return Err(cause),
                Incoming::Progress => tokio::task::coop::consume_budget().await,
            }
        }
    }

    async fn read(&mut self) -> Said {
        let message = match self.pipe.next().await {
            Incoming::Message(message) => message,
            other => return Said::Other(other),
        };
        let Ok(Frame { r#type, payload }) = serde_json::from_slice(&message.data) else {
            let problem = "the server sent a message that is not GraphQL's; check the address";
            return Said::Other(Incoming::End(EndCause::Failed(problem.to_owned())));
        };
        let payload = payload.map_or("{}", RawValue::get);
        Said::Other(match r#type {
            "connection_ack" => return Said::Ack,
            "next" | "data" => Incoming::Message(Message::text(payload)),
            "error" => {
                self.is_running = false;
                let errors = if payload.starts_with('[') {
                    format!(r#"{{"errors":{payload}}}"#)
                } else {
                    format!(r#"{{"errors":[{payload}]}}"#)
                };
                Incoming::Message(Message::text(errors))
            }
            "complete" => {
                self.is_running = false;
                Incoming::End(EndCause::Finished)
            }
            "connection_error" => Incoming::End(EndCause::Closed(Close::new(
                CloseKind::Error,
                None,
                payload,
            ))),
            // A server that does not read gets no more answers than fit into a little memory.
            "ping" if self.pipe.unsent() < 4096 => {
                self.send(r#"{"type":"pong"}"#.to_owned());
                Incoming::Progress
            }
            _ => Incoming::Progress,
        })
    }
}

impl Channel for Socket {
    fn queue(&mut self, _: &mut Message) -> Result<(), String> {
        Err("a GraphQL subscription takes no messages".to_owned())
    }

    async fn next(&mut self) -> Incoming {
        if !self.is_running {
            return Incoming::End(EndCause::Finished);
        }
        match self.read().await {
            Said::Ack => Incoming::Progress,
            Said::Other(incoming) => incoming,
        }
    }

    async fn close(&mut self) {
        if self.is_running {
            let word = if self.is_older { "stop" } else { "complete" };
            self.send(format!(r#"{{"id":"1","type":"{word}"}}"#));
        }
        self.pipe.close().await;
    }
}

/// Whether the request's transport or its address asks for a WebSocket.
pub(super) fn is_meant(graphql: &crate::workspace::GraphQl, scope: &RequestScope<'_>) -> bool {
    let url = &scope.context.resolved.request.url;
    let is_socket = |url: String| {
        let url = crate::network::address::parse_any(&url);
        url.is_ok_and(|it| matches!(it.scheme(), "ws" | "wss"))
    };
    graphql.transport == crate::workspace::GraphQlTransport::WebSocket
        || (Filler::new(scope).escaped("url", url, Escape::Url)).is_ok_and(is_socket)
}
