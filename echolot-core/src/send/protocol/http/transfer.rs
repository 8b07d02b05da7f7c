//! A request's way to its final response: cookies, challenges, redirects and the time limit.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::{HttpRequest, headers, redirect};
use crate::effect::SendCause;
use crate::lock;
use crate::send::SendError;
use crate::send::outcome::Redirect;
use crate::send::permit::Permit;
use crate::send::protocol::{RenderedRequest, Reply};
use crate::send::resolve::SendContext;
use crate::send::wire::{Clients, Outgoing, Receiving, receive};
use crate::workspace::Dialect;

/// Sends a request that was approved. Each redirect needs a permit of its own.
pub(crate) async fn transfer(
    context: &SendContext,
    mut request: Box<HttpRequest>,
) -> Result<Reply, SendError> {
    let mut redirects = Vec::new();
    match (
        hops(context, &mut request, &mut redirects).await,
        redirects.first(),
    ) {
        (Ok(mut reply), _) => {
            (reply.redirects, reply.warnings) = (redirects, request.warnings);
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
        let most = settings.max_redirects.clamp(1, 50);
        let is_last = redirects.len() >= most as usize;
        // At its limit, Bruno takes the redirect for the response.
        let ends_here = is_last && settings.dialect == Dialect::Bruno;
        // Messages go only where the question said, so an upgrade is never redirected.
        let follows = settings.follow_redirects
            && !request.upgrades
            && !context.engine.config().network.ignore_redirects
            && !ends_here;
        let next = redirect::location(&request.outgoing.url, &reply.response);
        let Some(next) = next.filter(|_| follows) else {
            reply.response.time = spent;
            return Ok(reply);
        };
        if is_last {
            return Err(SendError::TooManyRedirects(most));
        }
        let (status, to) = (reply.response.status.code(), next.0.to_string());
        first = Some(reply.sent);
        redirects.push(Redirect { status, to });
        redirect::follow(context, request, status, next);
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
    let mut route = request.network.route(&outgoing.url, same_origin, context)?;
    route.upgrades = request.upgrades;
    let environment = context.resolved.environment_slug();
    let automatic = !settings.raw && !shared.config.network.raw;
    if settings.cookies && automatic && !settings.omits("cookie") {
        let jar = lock(&context.engine.cookies);
        let cookies = jar.matching(&environment, &outgoing.url);
        headers::add_cookies(&mut outgoing.headers, &cookies, settings.dialect);
    }

    let start = Instant::now();
    let deadline = start + request.timeout.saturating_sub(spent);
    let timed_out = || SendError::TimedOut {
        origin: outgoing.url.origin().ascii_serialization(),
        limit: request.timeout,
    };
    let clients = shared.connections.get::<Clients>();
    let mut head = timeout_at(deadline, clients.send(route, &outgoing))
        .await
        .map_err(|_| timed_out())??;
    let upgrade = (head.status() == 101).then(|| hyper::upgrade::on(&mut head));
    let how = Receiving {
        decompress: settings.decompress,
        deadline,
        timeout: request.timeout,
        listening: &request.listening,
        // Only the last attempt counts, and which that is shows at its end.
        link: (context.live.as_deref()).filter(|_| settings.retries.unwrap_or_default() == 0),
    };
    let mut response = receive(&outgoing.url, head, how)
        .await?
        .ok_or_else(timed_out)?;
    response.time = start.elapsed();
    if settings.cookies {
        lock(&context.engine.cookies).keep(&environment, &outgoing.url, &response.headers);
    }
    let mut reply = Reply::new(&context.engine, outgoing.described(), response);
    reply.upgrade = upgrade;
    Ok(reply)
}
