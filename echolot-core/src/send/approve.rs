//! The approve and perform stages. They share a file because only the first can make what the
//! second takes.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::effect::SendCause;
use crate::send::permit::{self, Permit};
use crate::send::protocol::{RenderedRequest, Reply};
use crate::send::render::RequestScope;
use crate::send::resolve::SendContext;
use crate::send::wire::Link;
use crate::send::{SendError, record};

/// A request that has every value it needs, and has not been put to the gate.
pub struct Rendered<'a> {
    pub(super) scope: RequestScope<'a>,
    pub(super) request: Box<dyn RenderedRequest>,
}

/// A request that may go out. Only [`approve`] makes one.
pub struct Approved<'a> {
    context: &'a SendContext,
    request: Box<dyn RenderedRequest>,
    permit: Permit,
    live: Option<Arc<Link>>,
}

/// Renders and approves a request that a send makes on its way, for a token or a script.
pub(super) type Prepare =
    for<'a> fn(&'a SendContext, SendCause) -> BoxFuture<'a, Result<Approved<'a>, SendError>>;

impl Approved<'_> {
    pub(super) fn watched_by(self, live: Option<Arc<Link>>) -> Self {
        Self { live, ..self }
    }

    /// For a caller that repeats the request, and keeps it out of the history.
    pub(super) fn into_parts(self) -> (Box<dyn RenderedRequest>, Permit) {
        (self.request, self.permit)
    }
}

/// Puts a request to the gate.
pub async fn approve(rendered: Rendered<'_>, cause: SendCause) -> Result<Approved<'_>, SendError> {
    let Rendered { scope, mut request } = rendered;
    let context = scope.context;
    if let Err(error) = request.connect(context).await {
        let is_unfit = error.is_in_files() || matches!(error, SendError::Invalid(_));
        if error.refusal().is_none() && !is_unfit {
            record::history(context, &request.sent(), Err(&error), None);
        }
        return Err(error);
    }
    let permit = Permit::ask(&context.engine, || request.effect(context, cause)).await?;
    if permit::gate(&context.engine).is_some() {
        request.refresh(&scope)?;
    }
    Ok(Approved {
        context,
        request,
        permit,
        live: None,
    })
}

/// Sends a request. If it gets no response, that is recorded here.
///
/// It takes what [`approve`] gives:
///
/// ```
/// # use echolot_core::{effect::SendCause, send::SendError, send::stages::*};
/// async fn send(request: Rendered<'_>) -> Result<Reply, SendError> {
///     perform(approve(request, SendCause::Request).await?).await
/// }
/// ```
///
/// It does not take a request that was only rendered:
///
/// ```compile_fail,E0308
/// # use echolot_core::{effect::SendCause, send::SendError, send::stages::*};
/// async fn send(request: Rendered<'_>) -> Result<Reply, SendError> {
///     perform(request).await
/// }
/// ```
///
/// Nor can an approval be written by hand:
///
/// ```compile_fail,E0451
/// # use echolot_core::{effect::SendCause, send::SendError, send::stages::*};
/// async fn send(other: Approved<'_>) -> Result<Reply, SendError> {
///     perform(Approved { request: todo!(), ..other }).await
/// }
/// ```
pub async fn perform(approved: Approved<'_>) -> Result<Reply, SendError> {
    let Approved {
        context,
        request,
        permit,
        live,
    } = approved;
    let watched = live.is_some().then(|| SendContext {
        live,
        ..context.clone()
    });
    let context = watched.as_ref().unwrap_or(context);
    let sent = record::warm_up(context).then(|| request.sent());
    let reply = request.perform(context, &permit).await;
    if let (Err(error), Some(sent)) = (&reply, &sent) {
        record::history(context, sent, Err(error), None);
    }
    reply
}
