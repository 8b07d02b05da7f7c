//! The stages of one send, in order.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::effect::SendCause;
use crate::exchange::Response;
use crate::send::approve::{Approved, Rendered, approve, perform};
use crate::send::auth::Grant;
use crate::send::evaluate::{self, Evaluation};
use crate::send::learn::learn_supplied;
use crate::send::outcome::Exchange;
use crate::send::record::record;
use crate::send::render::RequestScope;
use crate::send::resolve::SendContext;
#[cfg(feature = "scripts")]
use crate::send::scripts::Scripts;
use crate::send::wire::Link;
use crate::send::{SendError, oauth, protocol};
use crate::workspace::ItemPath;

/// What a caller wants of one send besides its exchange.
#[derive(Clone, Default)]
pub(crate) struct SendHooks {
    /// Is shown the real response before anything masks or records it.
    pub on_response: Option<Observer>,
    /// The name of a secret that will be computed from the response, which is then not recorded.
    pub source_of: Option<String>,
    /// Is shown what arrives, and adds messages.
    pub live: Option<Arc<Link>>,
}

pub(crate) type Observer = Arc<dyn Fn(&Response) + Send + Sync>;

/// One whole send of a resolved request.
pub(super) async fn send(
    context: &SendContext,
    hooks: &SendHooks,
) -> Result<Arc<Exchange>, SendError> {
    let earlier_misses = evaluate::take_own_misses(context);
    stages(context, hooks.clone()).await.map_err(|error| {
        let error = evaluate::blame_miss(context, error);
        evaluate::note_no_response(context, &error, earlier_misses);
        error
    })
}

async fn stages(context: &SendContext, hooks: SendHooks) -> Result<Arc<Exchange>, SendError> {
    context.check_merged()?;
    context.check_supported()?;
    learn_supplied(&context.engine, &context.resolved);
    let mut scripts = Scripts::new(context, prepare, send_whole);
    let changed = scripts.pre_request().await?;

    let deliver = || async {
        let approved = prepare(changed.as_deref().unwrap_or(context), SendCause::Request).await?;
        perform(approved.watched_by(hooks.live.clone())).await
    };
    let reply = match deliver().await {
        // A server that turns a token away has done nothing, so this is still the one send.
        Err(error) if error.has_other_token() => Box::pin(deliver()).await?,
        reply => reply?,
    };

    let is_large = reply.response.body.in_memory().is_none();
    let mut evaluation = scan(context, is_large, move |context| {
        hooks
            .on_response
            .inspect(|observe| observe(&reply.response));
        Ok(Evaluation::capture(context, reply))
    })
    .await?;
    // Nothing is recorded before the test scripts have said which values are secret.
    scripts.test(&mut evaluation.exchange).await;
    scan(context, is_large, move |context| {
        let exchange = evaluation.check(context)?;
        record(context, exchange, hooks.source_of.as_deref())
    })
    .await
}

async fn render(context: &SendContext) -> Result<Rendered<'_>, SendError> {
    let (scope, request) = fill_in(context, protocol::render, |it| it.grant()).await?;
    Ok(Rendered { scope, request })
}

/// Fills the request in with `render`. It takes one pass, and another after each response or token
/// that has to be fetched first.
pub(super) async fn fill_in<T>(
    context: &SendContext,
    render: fn(&RequestScope<'_>) -> Result<T, SendError>,
    grant: fn(&T) -> Option<&Grant>,
) -> Result<(RequestScope<'_>, T), SendError> {
    let scope = RequestScope::new(context);
    let mut has_fetched_token = false;
    loop {
        let request = render(&scope);
        if let Some(path) = scope.take_needed() {
            send_dependency(context, path).await?;
            continue;
        }
        let request = request?;
        match grant(&request).filter(|grant| grant.access.is_none()) {
            None => return Ok((scope, request)),
            Some(_) if has_fetched_token => {
                return Err(SendError::Invalid(
                    "the OAuth token expired as it arrived".into(),
                ));
            }
            Some(grant) => Box::pin(oauth::fetch(grant, prepare)).await?,
        }
        has_fetched_token = true;
    }
}

/// Sends the request at `path` for its response.
fn send_dependency(context: &SendContext, path: ItemPath) -> BoxFuture<'_, Result<(), SendError>> {
    Box::pin(async move {
        let sent = send(&context.dependency(&path)?, &SendHooks::default()).await;
        sent.map(drop).map_err(|error| SendError::Dependency {
            path,
            error: Box::new(error),
        })
    })
}

/// For a saved request that a script runs.
fn send_whole(context: &SendContext) -> BoxFuture<'_, Result<Arc<Exchange>, SendError>> {
    Box::pin(async move { send(context, &SendHooks::default()).await })
}

/// The first stages, which the requests of scripts and OAuth take too.
pub(super) fn prepare(
    context: &SendContext,
    cause: SendCause,
) -> BoxFuture<'_, Result<Approved<'_>, SendError>> {
    Box::pin(async move { approve(render(context).await?, cause).await })
}

/// Does `work` that reads the body. Reading a large one must not hold up other tasks, or a stop.
async fn scan<T: Send + 'static>(
    context: &SendContext,
    is_large: bool,
    work: impl FnOnce(&SendContext) -> Result<T, SendError> + Send + 'static,
) -> Result<T, SendError> {
    if !is_large {
        return work(context);
    }
    let context = context.clone();
    let done = tokio::task::spawn_blocking(move || work(&context)).await;
    done.map_err(|error| SendError::Invalid(format!("the response could not be read: {error}")))?
}

/// Without the feature, a request that has scripts is refused before these would run.
#[cfg(not(feature = "scripts"))]
struct Scripts;

#[cfg(not(feature = "scripts"))]
impl Scripts {
    fn new<T>(_: &SendContext, _: crate::send::approve::Prepare, _: T) -> Self {
        Self
    }

    async fn pre_request(&mut self) -> Result<Option<Box<SendContext>>, SendError> {
        Ok(None)
    }

    async fn test(&mut self, _: &mut Exchange) {}
}
