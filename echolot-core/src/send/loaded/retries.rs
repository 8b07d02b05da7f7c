//! `[settings] retries`: one request is sent again until it passes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::sign_in;
use crate::send::SendError;
use crate::send::outcome::Exchange;
use crate::send::pipeline::SendHooks;
use crate::send::resolve::SendContext;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);

/// Sends the request, and gives the last outcome. Each attempt adds one to `attempts`, and
/// `on_retry` gets each response that another attempt follows.
pub(super) async fn send(
    context: &SendContext,
    hooks: &SendHooks,
    attempts: &AtomicUsize,
    mut on_retry: impl FnMut(Arc<Exchange>) + Send,
) -> Result<Arc<Exchange>, SendError> {
    let settings = &context.resolved.request.settings;
    let interval = settings
        .retry_interval
        .and_then(|it| Duration::try_from_secs_f64(it).ok());
    let mut left = settings.retries.unwrap_or_default();
    loop {
        attempts.fetch_add(1, Relaxed);
        let outcome = sign_in::send(context, hooks).await;
        if left == 0 || !may_pass_later(&outcome) {
            return outcome;
        }
        left -= 1;
        outcome.into_iter().for_each(&mut on_retry);
        tokio::time::sleep(interval.unwrap_or(DEFAULT_INTERVAL)).await;
    }
}

fn may_pass_later(outcome: &Result<Arc<Exchange>, SendError>) -> bool {
    match outcome {
        Ok(exchange) => exchange.failed_checks().next().is_some() || exchange.is_unchecked_error(),
        Err(SendError::Skipped { .. } | SendError::Invalid(_) | SendError::Script { .. }) => false,
        Err(error) => error.refusal().is_none() && !error.is_in_files(),
    }
}
