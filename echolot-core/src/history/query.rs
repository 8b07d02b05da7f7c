//! Reading and deleting entries.

use regex::bytes::Regex;
use rusqlite::{Connection, TransactionBehavior};

use super::store::{self, COLUMNS, Fault};
use super::{Entry, History, HistoryError, Record};
use crate::body::{BodyError, finder};
use crate::secret::{Masking, Redactor};
use crate::workspace::{ChangeSet, WorkspaceError, WorkspaceReader};

/// Which entries to list. The default is the newest 20.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Only sends of this saved request, or of those in this folder.
    pub path: Option<String>,
    /// Only those whose name, path, address, error or bodies hold this text, in any letter case.
    pub text: Option<String>,
    /// Only [failures](Entry::is_failure).
    pub failures: bool,
    /// Only those older than this entry: the way to the next page.
    pub before: Option<u64>,
    /// How many at most.
    pub limit: usize,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            path: None,
            text: None,
            failures: false,
            before: None,
            limit: 20,
        }
    }
}

/// Which entries to delete.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// These; each must exist.
    Ids(Vec<u64>),
    /// Every entry.
    All,
}

impl History {
    /// The entries that `filter` asks for, newest first.
    ///
    /// With a `view`, entries are also masked for an agent, by what that redactor knows now, and a
    /// text is found only where the agent could read it.
    pub fn list(
        &self,
        filter: &Filter,
        view: Option<&Redactor>,
    ) -> Result<Vec<Entry>, HistoryError> {
        let finder = filter.text.as_deref().map(finder).transpose()?;
        self.read(|connection| list(connection, filter, finder.as_ref(), view))
    }

    /// The [`Filter::path`] for a request or folder, by path or display name. A path that is gone
    /// from the workspace is still found while the history has sends under it.
    pub fn locate(&self, workspace: &WorkspaceReader, name: &str) -> Result<String, HistoryError> {
        let filter = Filter {
            path: Some(name.to_owned()),
            limit: 1,
            ..Filter::default()
        };
        if self.list(&filter, None)?.is_empty() {
            Ok(workspace.locate(name)?.path.to_string())
        } else {
            Ok(name.to_owned())
        }
    }

    /// One send in full; with a `view`, masked for an agent.
    pub fn get(&self, id: u64, view: Option<&Redactor>) -> Result<Record, HistoryError> {
        let record = self.read(|connection| Ok(store::get(connection, id)?))?;
        let mut record = record.ok_or(HistoryError::NotFound(id))?;
        view.map_or(Ok(()), |redactor| record.mask(redactor, Masking::ALL))?;
        Ok(record)
    }

    /// Deletes entries, all or none, and overwrites their space. Returns how many.
    pub fn delete(&self, selection: &Selection) -> Result<usize, HistoryError> {
        self.with_store(|store| {
            let deleted = store.with(|connection| delete(connection, selection));
            if *selection == Selection::All {
                let file = store.damaged_file();
                return match std::fs::remove_file(&file) {
                    Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                        Err(WorkspaceError::io(file, error).into())
                    }
                    _ => store.report_damage().map_or(Ok(0), |()| deleted),
                };
            }
            store.report_damage().and(deleted)
        })
    }

    /// Keeps the sends of the requests that `changes` moved or renamed under their new paths.
    pub fn follow(&self, changes: &ChangeSet) {
        let moves = changes.moved_requests();
        if moves.is_empty() {
            return;
        }
        let followed = self.if_any(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (from, to) in &moves {
                transaction.execute(
                    "UPDATE sends SET series = ?2, entry = json_set(entry, '$.path', ?2) WHERE series = ?1",
                    (from, to),
                )?;
            }
            Ok(transaction.commit()?)
        });
        if let Err(error) = followed {
            tracing::warn!(%error, "earlier sends stay under a request's old path");
        }
    }

    /// What a damaged database no longer holds must not look as if it had never been there.
    fn read<T: Default>(
        &self,
        read: impl FnMut(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        let outcome = self.if_any(read);
        self.with_store(store::Store::report_damage).and(outcome)
    }

    /// Reading creates no database.
    fn if_any<T: Default>(
        &self,
        read: impl FnMut(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        self.with_store(|store| {
            if store.file().exists() {
                store.with(read)
            } else {
                Ok(T::default())
            }
        })
    }
}

fn list(
    connection: &Connection,
    filter: &Filter,
    finder: Option<&Regex>,
    view: Option<&Redactor>,
) -> Result<Vec<Entry>, Fault> {
    let columns = if finder.is_some() {
        COLUMNS
    } else {
        "id, entry"
    };
    let mut statement = connection.prepare(&format!(
        "SELECT {columns} FROM sends WHERE id < ?1
         AND (?2 IS NULL OR series = ?2 OR instr(series, ?2 || '/') = 1) ORDER BY id DESC"
    ))?;
    let before = filter.before.map_or(i64::MAX, |id| id as i64);
    let path = filter.path.as_deref().filter(|path| !path.is_empty());
    let mut rows = statement.query((before, path))?;
    let mut entries = Vec::new();
    while entries.len() < filter.limit
        && let Some(row) = rows.next()?
    {
        let mut entry = store::entry(row)?;
        let wanted = (entry.is_failure() || !filter.failures)
            && finder.map_or(Ok(true), |finder| {
                Ok::<_, Fault>(holds(store::record(row)?, finder, view)?)
            })?;
        if wanted {
            view.inspect(|redactor| entry.mask(redactor, Masking::ALL));
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn holds(mut record: Record, finder: &Regex, view: Option<&Redactor>) -> Result<bool, BodyError> {
    let found = |record: &Record| {
        let Entry {
            name,
            url,
            path,
            error,
            ..
        } = &record.entry;
        let texts = [name, url]
            .into_iter()
            .chain(path)
            .chain(error)
            .map(String::as_bytes);
        let bodies = record
            .response
            .iter()
            .map(|it| &it.body)
            .chain([&record.sent.body]);
        texts
            .chain(bodies.filter_map(|body| body.in_memory()))
            .any(|text| finder.is_match(text))
    };
    match view {
        Some(redactor) if found(&record) => {
            record.mask(redactor, Masking::ALL).map(|()| found(&record))
        }
        Some(_) => Ok(false),
        None => Ok(found(&record)),
    }
}

fn delete(connection: &mut Connection, selection: &Selection) -> Result<usize, Fault> {
    let Selection::Ids(ids) = selection else {
        let count = connection.execute("DELETE FROM sends", [])?;
        connection.execute_batch("VACUUM")?;
        return Ok(count);
    };
    let ids: std::collections::BTreeSet<_> = ids.iter().copied().collect();
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for &id in &ids {
        if transaction.execute("DELETE FROM sends WHERE id = ?1", [id as i64])? == 0 {
            return Err(Fault::Other(HistoryError::NotFound(id)));
        }
    }
    transaction.commit()?;
    Ok(ids.len())
}
