//! The engine's side of the history.

use std::sync::Arc;

use super::{Engine, Exchange, Job, SendError};
use crate::check::CheckResult;
use crate::exchange::{Response, SentRequest};
use crate::history::{History, HistoryError, Record};
use crate::workspace::ItemPath;

impl Engine {
    /// Where sends are recorded, if anywhere.
    pub fn history(&self) -> Option<&History> {
        self.shared.history.as_ref()
    }

    /// Gives a handle to a send from the history. It is masked, and its body may be cut.
    pub fn reopen(&self, record: Record) -> Result<Arc<Exchange>, SendError> {
        let invalid = |error: HistoryError| SendError::Invalid(error.to_string());
        let response = record.response().map_err(invalid)?.clone();
        let mut exchange = Exchange::new(record.sent, response);
        exchange.path = record.entry.path.and_then(|path| ItemPath::new(&path).ok());
        exchange.environment = record.entry.environment;
        exchange.checks = record.checks;
        self.adopt(exchange)
    }
}

impl Job {
    pub(super) fn record(
        &self,
        sent: &SentRequest,
        outcome: Result<&Response, &SendError>,
        checks: &[CheckResult],
    ) {
        let Some(history) = self.engine.history() else {
            return;
        };
        let outcome = outcome.cloned().map_err(ToString::to_string);
        let mut record = Record::new(self.engine.origin(), sent.clone(), outcome, checks.to_vec());
        record.entry.path = self.lineage.path.as_ref().map(ToString::to_string);
        record.entry.name.clone_from(&self.lineage.request.name);
        record.entry.environment = self.lineage.environment_slug();
        history.record(record, self.engine.redactor());
    }
}
