//! The protocols that the engine speaks. To add one, implement [`Protocol`] and [`RenderedRequest`]
//! in a module here, and name it in [`PROTOCOLS`].
//!
//! A protocol renders a request, describes it to the gate and carries it. Scripts, approval,
//! captures, checks, masks and the history are the same for all of them.

#[cfg(feature = "grpc")]
pub(super) mod grpc;
pub(super) mod http;
mod listening;
#[cfg(feature = "mcp")]
pub(super) mod mcp;
pub(super) mod message_text;
#[cfg(any(feature = "websocket", feature = "grpc"))]
pub(super) mod messages;
#[cfg(feature = "mqtt")]
mod mqtt;
mod reply;
mod route;
#[cfg(feature = "socketio")]
mod socketio;
#[cfg(feature = "websocket")]
mod websocket;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use echolot_policy::{Fingerprint, Host};

pub(super) use self::reply::ProtocolCheck;
pub use self::reply::Reply;
use crate::effect::{Effect, EnvironmentUse, SendCause, SendEffect};
use crate::exchange::{Message, SentRequest};
use crate::send::SendError;
use crate::send::auth::Grant;
use crate::send::permit::Permit;
use crate::send::render::{Filler, Inputs, RequestScope};
use crate::send::resolve::{AnnouncedAs, SendContext};
use crate::send::state::EngineState;
use crate::workspace::RequestKind;
use crate::workspace::canonical_digest;

pub(super) const PROTOCOLS: &[&dyn Protocol] = &[
    &http::Http,
    #[cfg(feature = "mcp")]
    &mcp::Mcp,
    #[cfg(feature = "websocket")]
    &websocket::WebSocket,
    #[cfg(feature = "socketio")]
    &socketio::SocketIo,
    #[cfg(feature = "grpc")]
    &grpc::Grpc,
    #[cfg(feature = "mqtt")]
    &mqtt::Mqtt,
];

/// One way to talk to a server. Its connections go in the session's `connections`.
#[async_trait]
pub(super) trait Protocol: Sync {
    /// Whether requests of this kind are its own.
    fn handles(&self, kind: &RequestKind) -> bool;

    /// Fills in the request's templates. It reaches no server.
    fn render(&self, scope: &RequestScope<'_>) -> Result<Box<dyn RenderedRequest>, SendError>;

    /// Puts a message that a caller adds into the protocol's form, or says what is wrong with it.
    fn check_message(&self, _: &mut Message) -> Result<(), String> {
        Ok(())
    }

    /// The program that the request would have to start, if that can be known now.
    fn program(&self, _: &SendContext) -> Option<crate::effect::CommandEffect> {
        None
    }

    /// Asks servers which of these requests change things, before one question covers them all.
    /// Says whether it has learnt something. Requests of other protocols are among them.
    async fn discover(&self, _: &[&SendContext]) -> Result<bool, SendError> {
        Ok(false)
    }

    /// Ends the session's connections.
    async fn close(&self, _: &EngineState) {}
}

/// A request with every template filled in.
#[async_trait]
pub(super) trait RenderedRequest: Send + Sync {
    /// The request as it would go out.
    fn sent(&self) -> SentRequest;

    /// What the gate is asked. Start from [`send_effect`].
    fn effect(&self, context: &SendContext, cause: SendCause) -> Effect;

    /// The OAuth grant whose token it carries, or lacks.
    fn grant(&self) -> Option<&Grant> {
        None
    }

    /// Runs before the question, where only the server can say whether the request is safe. It
    /// asks with `permit::ask_to_connect` first.
    async fn connect(&mut self, _: &SendContext) -> Result<(), SendError> {
        Ok(())
    }

    /// Runs after a question, which may have been open for minutes, to renew times and signatures.
    /// It must stay the send that was approved.
    fn refresh(&mut self, _: &RequestScope<'_>) -> Result<(), SendError> {
        Ok(())
    }

    /// Sends it, and waits for the end of the answer. Anything that the question did not show, such
    /// as a redirect, needs a [`Permit`] of its own.
    async fn perform(
        self: Box<Self>,
        context: &SendContext,
        permit: &Permit,
    ) -> Result<Reply, SendError>;
}

/// The protocol of the request.
pub(super) fn of(context: &SendContext) -> Result<&'static dyn Protocol, SendError> {
    let kind = &context.resolved.request.kind;
    let found = PROTOCOLS.iter().find(|protocol| protocol.handles(kind));
    found.copied().ok_or_else(|| {
        SendError::Unsupported(match kind {
            RequestKind::Mcp(_) => "an MCP call without the cargo feature `mcp`".to_owned(),
            _ => format!("the request kind `{}`", kind.protocol().as_str()),
        })
    })
}

/// One pass over the request, and over the checks that compare with the response of another.
pub(super) fn render(scope: &RequestScope<'_>) -> Result<Box<dyn RenderedRequest>, SendError> {
    let request = of(scope.context)?.render(scope)?;
    let judged = scope.context.resolved.request.judging_texts();
    for text in judged.filter(|it| it.contains("$response")) {
        // The scope notes a missing response. Any other error fails only the check.
        let _ = Filler::new(scope).text("expected", text);
    }
    Ok(request)
}

/// Describes a send to the gate.
fn send_effect(
    context: &SendContext,
    cause: SendCause,
    sent: SentRequest,
    host: Host,
    safe: bool,
    inputs: Inputs,
) -> SendEffect {
    let environment = context.resolved.environment.as_ref();
    SendEffect {
        request: context.resolved.path.clone(),
        cause,
        sent,
        host,
        safe,
        safe_at_known_endpoint: false,
        environment: environment.map(|environment| EnvironmentUse {
            slug: environment.slug.clone(),
            name: environment.name.clone(),
            protected: environment.protected,
        }),
        secrets: inputs.secrets,
        values: inputs.values,
        set_earlier: BTreeMap::new(),
        definition: definition(context, cause),
        repeats: false,
    }
}

/// A digest of what makes two sends the same, besides their method, host and environment.
fn definition(context: &SendContext, cause: SendCause) -> Fingerprint {
    let request = match &context.announced_as {
        Some(AnnouncedAs::Series(series)) => {
            return canonical_digest((&**series, cause as u8));
        }
        Some(AnnouncedAs::Request(request)) => request,
        None => &context.resolved.request,
    };
    let definition =
        canonical_digest((request.canonical(), context.resolved.auth(), cause as u8)).to_string();
    let variables = context
        .variables
        .iter()
        .filter(|_| context.late_variables.is_none());
    let variables = variables.flat_map(|(name, value)| [name.as_str(), value.text.as_str()]);
    Fingerprint::of(variables.chain([definition.as_str()]))
}

/// The time that the request has for its exchange.
fn timeout(context: &SendContext) -> Duration {
    let own = context.resolved.request.settings.timeout;
    duration(own.unwrap_or(context.engine.config().network.timeout))
}

/// A setting in seconds. Zero and less mean no limit, which is a year here.
fn duration(seconds: f64) -> Duration {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let limit = Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|limit| !limit.is_zero());
    limit.map_or(YEAR, |limit| limit.min(YEAR))
}
