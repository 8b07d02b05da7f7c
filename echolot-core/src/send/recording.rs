//! The engine's side of the history.

use std::sync::Arc;

use crate::check::CheckResult;
use crate::exchange::{Headers, Response, SentRequest};
use crate::history::{Entry, Filter, History, HistoryError, Record};
use crate::secret::mask_for;
use crate::send::{Engine, Exchange, SendContext, SendError};
use crate::workspace::ItemPath;

impl Engine {
    /// Where sends are recorded, if anywhere.
    pub fn history(&self) -> Option<&History> {
        self.shared.history.as_ref()
    }

    /// Gives a handle to a send from the history. It is masked, and its body may be cut.
    pub fn reopen(&self, record: Record) -> Result<Arc<Exchange>, SendError> {
        self.adopt(exchange_of(record)?)
    }

    /// A send from the history as an exchange whose handle is its id, such as `h12`.
    pub fn recall(&self, record: Record) -> Result<Exchange, SendError> {
        let handle = format!("h{}", record.entry.id);
        Ok(Exchange {
            handle,
            ..exchange_of(record)?
        })
    }

    /// The send with this id, such as `h12`, without a handle.
    pub(crate) fn recorded(&self, id: &str) -> Result<Exchange, SendError> {
        let history = self
            .history()
            .ok_or_else(|| SendError::Invalid("this session keeps no history".to_owned()))?;
        exchange_of(
            history
                .get(Entry::parse_id(id).map_err(invalid)?, self.view())
                .map_err(invalid)?,
        )
    }

    /// The newest send of a saved request, unless it got no response.
    pub(in crate::send) fn last_recorded(
        &self,
        path: &ItemPath,
    ) -> Result<Option<Exchange>, SendError> {
        let Some(history) = self.history() else {
            return Ok(None);
        };
        let filter = Filter {
            path: Some(path.to_string()),
            limit: 1,
            ..Filter::default()
        };
        let newest = history.list(&filter, self.view()).map_err(invalid)?.pop();
        newest
            .filter(|entry| entry.status.is_some())
            .map(|entry| self.recorded(&entry.id.to_string()))
            .transpose()
    }
}

impl Exchange {
    /// Whether it came from the history, which has kept only the start of its body.
    pub fn is_cut(&self) -> bool {
        self.response.from_history && self.response.size > Record::MAX_BODY_BYTES as u64
    }
}

fn invalid(error: HistoryError) -> SendError {
    SendError::Invalid(error.to_string())
}

fn exchange_of(record: Record) -> Result<Exchange, SendError> {
    let mut response = record.response().map_err(invalid)?.clone();
    response.from_history = true;
    let mut exchange = Exchange::new(record.sent, response);
    exchange.path = record.entry.path.and_then(|path| ItemPath::new(&path).ok());
    exchange.environment = record.entry.environment;
    exchange.checks = record.checks;
    Ok(exchange)
}

impl SendContext {
    pub(in crate::send) fn record(
        &self,
        sent: &SentRequest,
        outcome: Result<&Response, &SendError>,
        checks: &[CheckResult],
    ) {
        let Some(history) = self.engine.history() else {
            return;
        };
        let mut outcome = outcome.cloned().map_err(ToString::to_string);
        let series = self.series.as_ref().filter(|_| self.waiting.is_empty());
        if let Some(secret) = series.and_then(|series| series.source_of.as_deref())
            && let Ok(response) = &mut outcome
            && response.status < 300
        {
            (response.headers, response.body) = (Headers::new(), mask_for(secret).into());
        }
        let mut record = Record::new(self.engine.origin(), sent.clone(), outcome, checks.to_vec());
        record.entry.path = self.resolved.path.as_ref().map(ToString::to_string);
        record.entry.name.clone_from(&self.resolved.request.name);
        record.entry.environment = self.resolved.environment_slug();
        history.record(record, self.engine.redactor());
    }
}
