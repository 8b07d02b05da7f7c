//! The evaluate stage: the captures and checks of a request, on its response.

mod captures;
mod checks;
mod in_messages;
mod misses;
mod path;

pub(super) use self::captures::learn_secret_captures;
use self::checks::Checks;
pub(super) use self::misses::{blame_miss, note_no_response, take_own_misses};
use crate::send::SendError;
use crate::send::outcome::Exchange;
use crate::send::protocol::{ProtocolCheck, Reply};
use crate::send::resolve::SendContext;
use crate::template::{self, Value, ValueKind};

/// An exchange whose captures have run, and whose checks have not.
pub(super) struct Evaluation {
    pub exchange: Exchange,
    protocol_check: Option<ProtocolCheck>,
}

impl Evaluation {
    /// Captures come first: a value captured as a secret is masked in this very response.
    pub fn capture(context: &SendContext, reply: Reply) -> Self {
        let mut exchange = Exchange::new(reply.sent, reply.response);
        exchange.path.clone_from(&context.resolved.path);
        exchange.request = context.resolved.request.clone();
        exchange.environment = context.resolved.environment_slug();
        exchange.redirects = reply.redirects;
        exchange.logs = reply.warnings;
        exchange.lane = context.group.lane;
        exchange.logs.extend(exchange.response.stream_cut_at.map(|limit| {
            let seconds = limit.as_secs_f64();
            format!("warn: the stream was still open after {seconds} s, its `stream-limit`; the body is what had arrived")
        }));
        let plain = context.variables.iter().filter(|(_, it)| !it.is_secret());
        exchange.variables = plain
            .map(|(name, it)| (name.clone(), as_template(it)))
            .collect();
        exchange.captures = captures::capture(context, &exchange.response);
        Self {
            exchange,
            protocol_check: reply.check,
        }
    }

    pub fn check(mut self, context: &SendContext) -> Result<Exchange, SendError> {
        let protocol = self.protocol_check.as_ref();
        let results = Checks { context, protocol }.all(&self.exchange.response)?;
        self.exchange.checks.extend(results);
        Ok(self.exchange)
    }
}

fn as_template(value: &Value) -> String {
    match value.kind {
        ValueKind::Data => template::literal(&value.text).to_string(),
        _ => value.text.clone(),
    }
}
