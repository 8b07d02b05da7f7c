//! One session with a broker, from connecting to the response.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::client::{Client, Greeting, Refusals};
use super::reason::Reason;
use super::request::MqttRequest;
use super::transport::Wire;
use crate::effect::SendCause;
use crate::exchange::{
    Close, CloseKind, EndCause, Ending, Headers, Response, SessionStatus, Status,
};
use crate::network::{NetworkError, NetworkErrorKind, address};
use crate::send::SendError;
use crate::send::protocol::Reply;
use crate::send::protocol::messages::{self, Channel, Session};
use crate::send::protocol::websocket::Handshake;
use crate::send::resolve::SendContext;
use crate::workspace::MqttVersion;

/// How the opening went.
enum Opening {
    /// The broker has accepted the connection and has answered the subscriptions.
    Open(Box<Client>, Response),
    Over(Response),
}

pub(super) async fn run(
    mut request: MqttRequest,
    context: &SendContext,
) -> Result<Reply, SendError> {
    let (start, effect) = (
        Instant::now(),
        request.send_effect(context, SendCause::Request),
    );
    let sent = effect.sent.clone();
    if request.connect.client_id.is_empty() {
        // Every broker takes ids of up to 23 bytes.
        request.connect.client_id = format!("echolot-{}", hex::encode(rand::random::<[u8; 7]>()));
    }
    let (limit, origin) = (request.timeout, origin(&request));
    let opening = timeout_at(start + limit, Box::pin(open(&mut request, context))).await;
    let stamp = |mut head: Response| {
        (head.time, head.url) = (start.elapsed(), sent.url.clone());
        head
    };
    let response = match opening.map_err(|_| SendError::TimedOut { origin, limit })?? {
        Opening::Over(response) => stamp(response),
        Opening::Open(mut client, head) => {
            let (listening, head) = (&request.listening, stamp(head));
            let session = Session {
                context,
                listening,
                effect,
                head,
            };
            let mut response = session.run(&mut *client, request.messages).await?;
            if let (Some(ending), Some(problem)) = (&mut response.ending, client.late_problem())
                && !has_failed(ending)
            {
                ending.cause = problem;
            }
            report(&client.refusals, &mut response);
            response
        }
    };
    let refused = response.headers.get_all("refused");
    let redactor = context.engine.redactor();
    let refused = refused.map(|it| format!("warn: the broker refused {}", redactor.redact(it)));
    request.warnings.extend(refused);
    let mut reply = Reply::new(&context.engine, sent, response);
    reply.warnings = request.warnings;
    Ok(reply)
}

fn has_failed(ending: &Ending) -> bool {
    matches!(ending.cause, EndCause::Failed(_))
        || ending
            .close()
            .is_some_and(|it| it.kind != CloseKind::Normal)
}

async fn open(request: &mut MqttRequest, context: &SendContext) -> Result<Opening, SendError> {
    let mut attempts = std::mem::take(&mut request.attempts).into_iter().peekable();
    while let Some((version, handshake)) = attempts.next() {
        let wire = match handshake {
            None => {
                let socket = request.network.connect(&request.url, &[], context).await;
                Wire::Stream(socket.map_err(|it| match request.url.scheme() {
                    "mqtts" => it.if_hung_up("a port without TLS needs mqtt://"),
                    _ => it,
                })?)
            }
            Some(handshake) => match upgrade(request, handshake, context).await? {
                Ok(wire) => wire,
                Err(refusal) => return Ok(Opening::Over(*refusal)),
            },
        };
        let mut client = Box::new(Client::new(version, wire));
        let mut head = head(version, &request.connect.client_id);
        match client
            .connect(&request.connect)
            .await
            .map_err(SendError::Invalid)?
        {
            // A broker that knows only 3.1.1 should say so, and some just hang up.
            Greeting::Refused(reason) if reason.refuses_version() && attempts.peek().is_some() => {}
            Greeting::Missing(_) if attempts.peek().is_some() => {}
            Greeting::Missing(problem) => return Err(no_broker(request, version, &problem)),
            Greeting::Refused(reason) => return Ok(Opening::Over(refused(head, &reason))),
            Greeting::Accepted { has_session } => {
                head.headers
                    .push("session-present", has_session.to_string());
                return Ok(subscribe(request, client, head).await);
            }
        }
    }
    Err(SendError::Invalid("there is no MQTT version to try".into()))
}

/// The WebSocket, or the server's refusal.
async fn upgrade(
    request: &MqttRequest,
    handshake: Handshake,
    context: &SendContext,
) -> Result<Result<Wire, Box<Response>>, SendError> {
    let (reply, pipe) = handshake.open(context).await?;
    let Some(pipe) = pipe else {
        return Ok(Err(Box::new(reply.response)));
    };
    let origin = |url: &url::Url| address::as_http(url).origin();
    let last = reply.redirects.last().map(|it| &it.to);
    // The login and the messages were meant, and admitted, for one broker.
    match last
        .filter(|it| !address::parse_any(it).is_ok_and(|it| origin(&it) == origin(&request.url)))
    {
        None => Ok(Ok(Wire::WebSocket(Box::new(pipe)))),
        Some(other) => Err(failed(
            request,
            format!(
                "it redirects to {other}, where no MQTT was spoken; make that the `url` if you trust it"
            ),
        )),
    }
}

async fn subscribe(request: &MqttRequest, mut client: Box<Client>, mut head: Response) -> Opening {
    let granted = match client.subscribe(&request.subscriptions).await {
        Ok(granted) => granted,
        Err(cause) => {
            let ending = Ending {
                unsent: request.messages.len() as u64,
                ..Ending::new(cause)
            };
            return Opening::Over(head.with_log("[]\n".into(), ending));
        }
    };
    for (filter, qos) in &granted {
        head.headers
            .push("subscribed", format!("{filter} (QoS {qos})"));
    }
    report(&client.refusals, &mut head);
    if granted.is_empty()
        && let Some((_, reason)) = client.refusals.named.first()
    {
        let response = refused(head, reason);
        let _ = tokio::time::timeout(Duration::from_secs(1), client.close()).await;
        return Opening::Over(response);
    }
    Opening::Open(client, head)
}

fn head(version: MqttVersion, client_id: &str) -> Response {
    let headers = [
        ("mqtt-version", &*version.to_string()),
        ("client-id", client_id),
    ]
    .into_iter()
    .collect::<Headers>();
    let mut head = Response::new(200, headers, "".into());
    (head.status, head.version) = (Status::Session(SessionStatus::Connected), "MQTT");
    head
}

fn refused(mut head: Response, reason: &Reason) -> Response {
    head.status = Status::Session(SessionStatus::Refused(reason.status()));
    let close = Close::new(
        CloseKind::Error,
        Some(reason.code.into()),
        reason.to_string(),
    );
    messages::refused(head, close)
}

/// Names what was refused in the headers. The first refusal gives the status.
fn report(refusals: &Refusals, response: &mut Response) {
    response.headers.remove("refused");
    for (what, reason) in &refusals.named {
        (response.headers).push("refused", format!("{what} ({} {reason})", reason.code));
    }
    if let more @ 1.. = refusals.count - refusals.named.len() {
        response.headers.push("refused", format!("{more} more"));
    }
    if let Some((_, reason)) = refusals.named.first() {
        response.status = Status::Session(SessionStatus::Refused(reason.status()));
    }
}

fn origin(request: &MqttRequest) -> String {
    format!("{}://{}", request.url.scheme(), address::host(&request.url))
}

fn no_broker(request: &MqttRequest, version: MqttVersion, problem: &str) -> SendError {
    let advice = match request.url.scheme() {
        "mqtt" => "a port with TLS needs mqtts://, and one for WebSocket ws://",
        "mqtts" => "it may want a client certificate, and a port for WebSocket needs wss://",
        _ => "check the path, which is often /mqtt",
    };
    failed(
        request,
        format!("no broker answered MQTT {version}: {problem}; {advice}"),
    )
}

fn failed(request: &MqttRequest, problem: String) -> SendError {
    let mut error = NetworkError::new(
        &address::as_http(&request.url).origin(),
        NetworkErrorKind::Protocol,
        problem,
    );
    error.origin = origin(request);
    error.into()
}
