//! Masking all entries again, for a secret that was declared after they were stored.

use rusqlite::Connection;

use super::store::{self, Fault};
use super::{History, HistoryError};
use crate::secret::{Masking, Redactor};

impl History {
    /// Masks what `redactor` knows in every entry, whoever stored it, and overwrites the old text.
    pub fn mask_all(&self, redactor: &Redactor) -> Result<(), HistoryError> {
        self.with_store(|store| {
            if !store.file().exists() {
                return Ok(());
            }
            store.with(|connection| mask_all(connection, redactor))
        })
    }
}

/// One entry at a time, so that memory stays small and other processes can go on recording.
fn mask_all(connection: &mut Connection, redactor: &Redactor) -> Result<(), Fault> {
    let mut last = 0;
    while let Some((id, holds_secret)) = next_entry(connection, last, redactor)? {
        last = id;
        if holds_secret && let Some(mut record) = store::get(connection, id as u64)? {
            record.mask(redactor, Masking::SECRETS)?;
            store::save(connection, &[record])?;
        }
    }
    Ok(())
}

/// The id of the entry after `id`, and whether it holds a secret.
fn next_entry(
    connection: &Connection,
    id: i64,
    redactor: &Redactor,
) -> rusqlite::Result<Option<(i64, bool)>> {
    let next =
        "SELECT id, entry, detail, request, response FROM sends WHERE id > ?1 ORDER BY id LIMIT 1";
    let mut statement = connection.prepare_cached(next)?;
    let mut rows = statement.query([id])?;
    let Some(row) = rows.next()? else {
        return Ok(None);
    };
    let mut holds_secret = false;
    for column in 1..=4 {
        let text = String::from_utf8_lossy(row.get_ref(column)?.as_bytes()?);
        holds_secret = holds_secret || redactor.holds_secret(&text);
    }
    Ok(Some((row.get(0)?, holds_secret)))
}
