//! A request's way to its final response: cookies, challenges, redirects and the time limit.

use std::time::Duration;

use http::Method;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{HttpRequest, safety};
use crate::effect::SendCause;
use crate::exchange::Response;
use crate::lock;
use crate::network::address;
use crate::secret::is_credential_header;
use crate::send::SendError;
use crate::send::auth::Pending;
use crate::send::outcome::Redirect;
use crate::send::permit::Permit;
use crate::send::protocol::{RenderedRequest, Reply};
use crate::send::resolve::SendContext;
use crate::send::wire::{Clients, Outgoing, Payload, Receiving, receive};

/// Sends a request that was approved. Each redirect needs a permit of its own.
pub(super) async fn transfer(
    context: &SendContext,
    mut request: Box<HttpRequest>,
) -> Result<Reply, SendError> {
    let mut redirects = Vec::new();
    match (
        hops(context, &mut request, &mut redirects).await,
        redirects.first(),
    ) {
        (Ok(mut reply), _) => {
            reply.redirects = redirects;
            Ok(reply)
        }
        (Err(error @ SendError::TooManyRedirects(_)), _) | (Err(error), None) => Err(error),
        // Whoever reads this must not take it that nothing happened, and send it again.
        (Err(error), Some(first)) => Err(SendError::Redirect {
            status: first.status,
            error: Box::new(error),
        }),
    }
}

async fn hops(
    context: &SendContext,
    request: &mut HttpRequest,
    redirects: &mut Vec<Redirect>,
) -> Result<Reply, SendError> {
    let settings = &context.resolved.request.settings;
    let origin = request.outgoing.url.origin();
    let (mut spent, mut first) = (Duration::ZERO, None);
    loop {
        let same_origin = request.outgoing.url.origin() == origin;
        let outgoing = request.outgoing.clone();
        let mut reply = hop(context, request, outgoing, same_origin, spent).await?;
        // A server that sends a challenge has done nothing yet, so this is still the one send.
        if let Some(answer) = request.auth.react(&request.outgoing, &reply.response) {
            spent += reply.response.time;
            reply = hop(context, request, answer, same_origin, spent).await?;
        }
        reply.sent = first.take().unwrap_or(reply.sent);
        spent += reply.response.time;
        let next = location(&request.outgoing.url, &reply.response);
        let Some(next) = next.filter(|_| {
            settings.follow_redirects && !context.engine.config().network.ignore_redirects
        }) else {
            reply.response.time = spent;
            return Ok(reply);
        };
        let most = settings.max_redirects.clamp(1, 50);
        if redirects.len() >= most as usize {
            return Err(SendError::TooManyRedirects(most));
        }
        let (status, to) = (reply.response.status, next.to_string());
        first = Some(reply.sent);
        redirects.push(Redirect { status, to });
        redirect(context, request, status, next);
        let effect = || request.effect(context, SendCause::Redirect);
        Permit::ask(&context.engine, effect).await?;
    }
}

async fn hop(
    context: &SendContext,
    request: &HttpRequest,
    mut outgoing: Outgoing,
    same_origin: bool,
    spent: Duration,
) -> Result<Reply, SendError> {
    let (shared, settings) = (&context.engine.shared, &context.resolved.request.settings);
    request.auth.sign(&mut outgoing)?;
    let route = request.network.route(&outgoing.url, same_origin, context)?;
    let environment = context.resolved.environment_slug();
    let automatic = !settings.raw && !shared.config.network.raw;
    if settings.cookies && automatic && !outgoing.headers.contains("cookie") {
        let cookies = lock(&context.engine.cookies).header(&environment, &outgoing.url);
        cookies.inspect(|cookies| outgoing.headers.push("Cookie", cookies));
    }

    let start = Instant::now();
    let deadline = start + request.timeout.saturating_sub(spent);
    let timed_out = || SendError::TimedOut {
        origin: outgoing.url.origin().ascii_serialization(),
        limit: request.timeout,
    };
    let clients = shared.connections.get::<Clients>();
    let head = timeout_at(deadline, clients.send(route, &outgoing))
        .await
        .map_err(|_| timed_out())??;
    let how = Receiving {
        decompress: settings.decompress,
        deadline,
        listening: &request.listening,
    };
    let mut response = receive(head, how).await?.ok_or_else(timed_out)?;
    response.time = start.elapsed();
    if settings.cookies {
        lock(&context.engine.cookies).keep(&environment, &outgoing.url, &response.headers);
    }
    Ok(Reply::new(&context.engine, outgoing.described(), response))
}

/// Turns the request into the one that a redirect asks for.
fn redirect(context: &SendContext, request: &mut HttpRequest, status: u16, to: Url) {
    let HttpRequest {
        outgoing,
        private_headers,
        auth,
        safe,
        always_unsafe,
        inputs,
        ..
    } = request;
    let redactor = &context.engine.shared.redactor;
    let becomes_get = match status {
        303 => outgoing.method != Method::HEAD,
        301 | 302 => outgoing.method == Method::POST,
        _ => false,
    };
    if becomes_get {
        outgoing.method = Method::GET;
        outgoing.payload = Payload::default();
        outgoing.headers.retain(|name, _| {
            let name = name.to_ascii_lowercase();
            !name.starts_with("content-") && name != "transfer-encoding"
        });
        *safe = !safety::has_override_header(&outgoing.headers);
    }
    if to.origin() != outgoing.url.origin() {
        *auth = Pending::Nothing;
        outgoing.headers.retain(|name, value| {
            let named = |private: &String| private.eq_ignore_ascii_case(name);
            let private = is_credential_header(name) || private_headers.iter().any(named);
            !private && !name.eq_ignore_ascii_case("host") && !redactor.holds_secret(value)
        });
        // Only the body or the new address can still carry one of the secrets.
        if outgoing.payload.is_absent() && !redactor.holds_secret(to.as_str()) {
            inputs.secrets.clear();
        }
    }
    if safety::query_changes_things(&to) {
        (*always_unsafe, *safe) = (true, false);
    }
    outgoing.url = to;
}

/// Where a redirect leads, if that is an address we can follow. If not, it is the response.
fn location(from: &Url, response: &Response) -> Option<Url> {
    if !matches!(response.status, 301 | 302 | 303 | 307 | 308) {
        return None;
    }
    address::sendable(from.join(response.headers.get("location")?).ok()?).ok()
}
