//! The record stage: the history, the session's responses, and the mask for an agent.

use std::sync::Arc;

use crate::exchange::{Headers, Response, SentRequest};
use crate::lock;
use crate::secret::mask_for;
use crate::send::SendError;
use crate::send::outcome::Exchange;
use crate::send::resolve::{AnnouncedAs, SendContext, SendSpec};
use crate::send::state::Role;

/// Records an exchange, gives it a handle, and shows it as the actor may see it. A response that
/// is the `source_of` a secret is recorded as that secret's mask.
pub(super) fn record(
    context: &SendContext,
    exchange: Exchange,
    source_of: Option<&str>,
) -> Result<Arc<Exchange>, SendError> {
    let engine = &context.engine;
    if matches!(&context.announced_as, Some(AnnouncedAs::Series(it)) if SendSpec::is_unmasked(it)) {
        return Ok(Arc::new(exchange));
    }
    if context.is_generated() {
        return engine.present(Arc::new(exchange));
    }
    let withheld = source_of
        .filter(|_| exchange.response.status.is_success())
        .map(|secret| {
            let mut response = exchange.response.clone();
            (response.headers, response.body) = (Headers::new(), mask_for(secret).into());
            response
        });
    let response = withheld.as_ref().unwrap_or(&exchange.response);
    history(context, &exchange.sent, Ok(response), Some(&exchange));
    let reserved = engine.actor.take_reserved_handle();
    let exchange = lock(&engine.shared.responses).add(exchange, true, reserved);
    if let Some(path) = &context.resolved.path
        && !context.waiting.is_empty()
    {
        lock(&context.group.responses).insert(path.clone(), exchange.clone());
    }
    let exchange = engine.present(exchange)?;
    if let Role::Agent { sent, .. } = &engine.actor.role {
        lock(sent).push(exchange.clone());
    }
    Ok(exchange)
}

/// Lets the history open its file while the request is on its way. Says whether there is one.
#[cfg_attr(not(feature = "history"), allow(unused_variables))]
pub(super) fn warm_up(context: &SendContext) -> bool {
    #[cfg(feature = "history")]
    if let Some(history) = &context.engine.config().history {
        history.warm_up();
        return true;
    }
    false
}

/// Writes a send to the history, if there is one.
#[cfg_attr(not(feature = "history"), allow(unused_variables))]
pub(super) fn history(
    context: &SendContext,
    sent: &SentRequest,
    outcome: Result<&Response, &SendError>,
    judged: Option<&Exchange>,
) {
    #[cfg(feature = "history")]
    if let Some(history) = &context.engine.config().history
        && !context.is_generated()
    {
        let (origin, resolved) = (&context.engine.actor.origin, &context.resolved);
        let outcome = outcome.cloned().map_err(ToString::to_string);
        let checks = judged.map(|it| it.checks.clone()).unwrap_or_default();
        let mut record = crate::history::Record::new(origin, sent.clone(), outcome, checks);
        record.entry.reports_error = judged.and_then(Exchange::error_behind_status).is_some();
        record.entry.path = resolved.path.as_ref().map(ToString::to_string);
        record.entry.name.clone_from(&resolved.request.name);
        record.entry.environment = resolved.environment_slug();
        history.record(record, context.engine.redactor());
    }
}
