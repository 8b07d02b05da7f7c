//! Earlier sends for the tools of other toolsets.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use echolot_core::history::{Entry, Filter};
use echolot_core::tool::{GatedEngine, ToolError};
use echolot_core::workspace::ItemPath;

use crate::lock;
use crate::tools::responses::Found;

/// What a session may read of the history: all of it with the `history` toolset, and else the
/// last sends that `get_request` has shown.
#[derive(Default)]
pub(crate) struct Recall {
    all: AtomicBool,
    shown: Mutex<HashSet<u64>>,
}

impl Recall {
    pub(crate) fn allow_all(&self) {
        self.all.store(true, Ordering::Relaxed);
    }

    fn allows_all(&self) -> bool {
        self.all.load(Ordering::Relaxed)
    }

    pub(in crate::tools) fn by_id(
        &self,
        engine: &GatedEngine,
        name: &str,
    ) -> Result<Found, ToolError> {
        let id = Entry::parse_id(name)?;
        let allowed = self.allows_all() || lock(&self.shown).contains(&id);
        if !allowed || !engine.has_history() {
            return Err(ToolError::new(format!(
                "`{name}` is out of reach without the `history` toolset; send the request again"
            )));
        }
        let record = engine.history_record(id)?;
        let cut = record.entry.cut;
        Ok(Found {
            exchange: Arc::new(engine.recall(record)?),
            cut,
        })
    }

    /// The way to a response whose handle has ended with its session.
    pub(in crate::tools) fn advice(&self, engine: &GatedEngine) -> String {
        match newest(engine, None) {
            Ok(Some(entry)) if self.allows_all() => format!(
                ". For an earlier response give its history id in place of a handle: the newest is h{}, and list_history has the others",
                entry.id
            ),
            _ => String::new(),
        }
    }

    pub(in crate::tools) fn last(
        &self,
        engine: &GatedEngine,
        path: &ItemPath,
    ) -> Result<Option<String>, ToolError> {
        let newest = newest(engine, Some(path.to_string()))?;
        let Some(entry) = newest.filter(|entry| entry.path.as_deref() == Some(path.as_str()))
        else {
            return Ok(None);
        };
        let mut text = format!("Last send, from the history: {entry}");
        if entry.status.is_some() {
            lock(&self.shown).insert(entry.id);
            let found = self.by_id(engine, &entry.id.to_string())?;
            let summary = found.exchange.summary()?;
            // Its first line says what the entry's did.
            text += &summary[summary.find('\n').unwrap_or(summary.len())..];
            if found.cut {
                text.extend(["\n", Found::CUT]);
            }
        }
        Ok(Some(text))
    }
}

fn newest(engine: &GatedEngine, path: Option<String>) -> Result<Option<Entry>, ToolError> {
    if !engine.has_history() {
        return Ok(None);
    }
    let mut filter = Filter::default();
    filter.path = path;
    filter.limit = 1;
    Ok(engine.list_history(filter)?.pop())
}
