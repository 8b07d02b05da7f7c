//! What a tool may do with the history. Reading may block, so do it off the async threads.

use std::sync::Arc;

use super::{GatedEngine, ToolError};
use crate::history::{Entry, Filter, History, Record};
use crate::send::{Exchange, SendError};

impl GatedEngine {
    fn history(&self) -> Result<&History, ToolError> {
        Ok(self.0.history().ok_or("this session keeps no history")?)
    }

    /// Whether the session keeps a history.
    pub fn has_history(&self) -> bool {
        self.0.history().is_some()
    }

    /// Earlier sends, newest first. The filter's path may also be the name of an item.
    pub fn list_history(&self, mut filter: Filter) -> Result<Vec<Entry>, ToolError> {
        let history = self.history()?;
        if let Some(name) = &mut filter.path {
            *name = history.locate(self.workspace(), name)?;
        }
        Ok(history.list(&filter, Some(self.redactor()))?)
    }

    /// The earlier send with this id.
    pub fn history_record(&self, id: u64) -> Result<Record, ToolError> {
        Ok(self.history()?.get(id, Some(self.redactor()))?)
    }

    /// Gives an earlier send a handle of this session.
    pub fn reopen(&self, record: Record) -> Result<Arc<Exchange>, SendError> {
        self.0.reopen(record)
    }

    /// An earlier send as an exchange whose handle is its id, such as `h12`.
    pub fn recall(&self, record: Record) -> Result<Exchange, SendError> {
        self.0.recall(record)
    }
}
