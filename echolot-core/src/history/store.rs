//! The database: its layout, its bounds, and records to and from rows.
//!
//! Every write is one transaction behind SQLite's file lock, so processes take turns and a killed
//! one is rolled back. Nothing waits for the disk, which would take longer than most requests.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Row, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::{Entry, HistoryError, Record};
use crate::body::{Body, BodyError};
use crate::check::CheckResult;
use crate::exchange::{Ending, Headers, Response, SentRequest, Status};
use crate::home::StateDir;

const FILE: &str = "history.db";
const VERSION: i64 = 1;
const PER_REQUEST: i64 = 50;
const MAX_ENTRIES: i64 = 20_000;
const MAX_BYTES: i64 = 256 << 20;
/// How long to wait for another process.
const PATIENCE: Duration = Duration::from_secs(10);

/// `series` says which sends count as the same request. Bodies come last, so that a listing does
/// not read them.
const LAYOUT: &str = "
    CREATE TABLE IF NOT EXISTS sends (
        id INTEGER PRIMARY KEY AUTOINCREMENT, series TEXT NOT NULL, entry TEXT NOT NULL,
        detail TEXT NOT NULL, request BLOB NOT NULL, response BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS by_series ON sends (series)";

#[rustfmt::skip]
const PROTOCOLS: [&str; 8] = [
    "HTTP/1.0", "HTTP/1.1", "HTTP/2", "MCP", "WebSocket", "Socket.IO", "MQTT", "gRPC",
];

pub(super) const COLUMNS: &str = "id, entry, detail, request, response";

#[derive(Serialize, Deserialize)]
struct Detail<'a> {
    request_headers: Cow<'a, Headers>,
    /// The protocol, the address that answered and the headers.
    response: Option<(Cow<'a, str>, Cow<'a, str>, Cow<'a, Headers>)>,
    checks: Cow<'a, [CheckResult]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ending: Option<Ending>,
}

/// What can go wrong while the database is in use.
pub(super) enum Fault {
    Sql(rusqlite::Error),
    Other(HistoryError),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<BodyError> for Fault {
    fn from(error: BodyError) -> Self {
        Self::Other(error.into())
    }
}

pub(super) struct Store {
    directory: StateDir,
    connection: Option<Connection>,
    /// Whether the database was set aside, and nobody has been told.
    was_damaged: bool,
}

impl Store {
    pub fn new(directory: StateDir) -> Self {
        Self {
            directory,
            connection: None,
            was_damaged: false,
        }
    }

    pub fn file(&self) -> PathBuf {
        self.directory.path().join(FILE)
    }

    pub fn damaged_file(&self) -> PathBuf {
        self.file().with_extension("damaged")
    }

    /// Fails once after a damaged database was set aside.
    pub fn report_damage(&mut self) -> Result<(), HistoryError> {
        if std::mem::take(&mut self.was_damaged) {
            let file = self.damaged_file();
            return Err(HistoryError::Damaged { file });
        }
        Ok(())
    }

    /// Runs `work` on the database, opening it first if need be. One that a power cut has damaged
    /// is set aside for a new one.
    pub fn with<T>(
        &mut self,
        mut work: impl FnMut(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        let mut outcome = self.connection().and_then(&mut work);
        if let Err(Fault::Sql(error)) = &outcome
            && matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            )
        {
            self.connection = None;
            self.was_damaged |= std::fs::rename(self.file(), self.damaged_file()).is_ok();
            outcome = self.connection().and_then(work);
        }
        outcome.map_err(|fault| match fault {
            Fault::Other(error) => error,
            Fault::Sql(error) => {
                // The file may have been deleted or replaced.
                self.connection = None;
                HistoryError::Database {
                    file: self.file(),
                    problem: error.to_string(),
                }
            }
        })
    }

    fn connection(&mut self) -> Result<&mut Connection, Fault> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => {
                let directory = self
                    .directory
                    .create()
                    .map_err(|error| Fault::Other(error.into()))?;
                open(&directory.join(FILE))?
            }
        };
        Ok(self.connection.insert(connection))
    }
}

fn open(file: &Path) -> Result<Connection, Fault> {
    let connection = Connection::open(file)?;
    connection.busy_timeout(PATIENCE)?;
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")?;
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        VERSION => {}
        0 => connection.execute_batch(&format!(
            "BEGIN IMMEDIATE; {LAYOUT}; PRAGMA user_version = {VERSION}; COMMIT"
        ))?,
        version => {
            return Err(Fault::Other(HistoryError::Newer {
                file: file.to_owned(),
                version,
            }));
        }
    }
    Ok(connection)
}

/// A saved request, or else the method and the address without its query.
fn series(entry: &Entry) -> Cow<'_, str> {
    match &entry.path {
        Some(path) => path.into(),
        None => format!(
            "{} {}",
            entry.method,
            entry.url.split('?').next().unwrap_or_default()
        )
        .into(),
    }
}

/// Stores masked records, a new one under the next id, and makes room. Returns their ids.
pub(super) fn save(connection: &mut Connection, records: &[Record]) -> Result<Vec<u64>, Fault> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let (mut ids, mut grown) = (Vec::new(), BTreeSet::new());
    for record in records {
        let response = record.response.as_ref();
        let detail = Detail {
            request_headers: Cow::Borrowed(&record.sent.headers),
            response: response.map(|it| {
                (
                    it.version.into(),
                    (&it.url).into(),
                    Cow::Borrowed(&it.headers),
                )
            }),
            checks: (&record.checks).into(),
            ending: response.and_then(|it| it.ending.clone()),
        };
        let (series, id) = (
            series(&record.entry),
            Some(record.entry.id as i64).filter(|id| *id != 0),
        );
        let body = response
            .map(|it| it.body.bytes())
            .transpose()?
            .unwrap_or_default();
        let statement = match id {
            None => "INSERT INTO sends VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            Some(_) => {
                "UPDATE sends SET series = ?2, entry = ?3, detail = ?4, request = ?5, response = ?6 WHERE id = ?1"
            }
        };
        let row = params![
            id,
            series,
            to_json(&record.entry)?,
            to_json(&detail)?,
            &*record.sent.body.bytes()?,
            &*body
        ];
        transaction.prepare_cached(statement)?.execute(row)?;
        ids.push(id.unwrap_or_else(|| transaction.last_insert_rowid()) as u64);
        grown.insert(series);
    }
    make_room(&transaction, &grown)?;
    transaction.commit()?;
    Ok(ids)
}

fn make_room(connection: &Connection, grown: &BTreeSet<Cow<str>>) -> rusqlite::Result<()> {
    let mut surplus = connection.prepare_cached(
        "SELECT id FROM sends WHERE series = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?2",
    )?;
    for series in grown {
        let ids = surplus.query_map(params![series, PER_REQUEST], |row| row.get(0))?;
        for id in ids.collect::<Result<Vec<i64>, _>>()? {
            connection
                .prepare_cached("DELETE FROM sends WHERE id = ?1")?
                .execute([id])?;
        }
    }
    let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let drop_oldest = |count: i64| {
        let oldest = "DELETE FROM sends WHERE id IN (SELECT id FROM sends ORDER BY id LIMIT ?1)";
        connection.prepare_cached(oldest)?.execute([count])
    };
    // Counting reads the whole index, so it is put off for as long as the ids rule it out.
    if connection.last_insert_rowid() > MAX_ENTRIES {
        let count: i64 =
            connection.query_row("SELECT count(*) FROM sends", [], |row| row.get(0))?;
        drop_oldest((count - MAX_ENTRIES).max(0))?;
    }
    let most_pages = MAX_BYTES / number("page_size")?;
    while number("page_count")? - number("freelist_count")? > most_pages && drop_oldest(1)? > 0 {}
    Ok(())
}

fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn from_json<'a, T: Deserialize<'a>>(row: &'a Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
    })
}

/// From a row that starts like [`COLUMNS`].
pub(super) fn entry(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry {
        id: row.get::<_, i64>(0)? as u64,
        ..from_json(row, 1)?
    })
}

/// From a row of [`COLUMNS`].
pub(super) fn record(row: &Row) -> rusqlite::Result<Record> {
    let (entry, detail): (_, Detail) = (entry(row)?, from_json(row, 2)?);
    let body = |column| row.get::<_, Vec<u8>>(column).map(Body::from);
    let sent = SentRequest {
        method: entry.method.clone(),
        url: entry.url.clone(),
        headers: detail.request_headers.into_owned(),
        body: body(3)?,
    };
    let mut record = Record {
        entry,
        sent,
        response: None,
        checks: detail.checks.into_owned(),
    };
    if let (Some(status), Some((version, url, headers))) = (record.entry.status, detail.response) {
        // The stored body is UTF-8, whatever charset the headers name.
        let mut response = Response::new(status, Headers::new(), body(4)?);
        response.version = PROTOCOLS
            .into_iter()
            .find(|known| *known == version)
            .unwrap_or_default();
        response.status = Status::stored(status, &version, &headers);
        response.ending = detail.ending;
        (response.headers, response.url) = (headers.into_owned(), url.into_owned());
        (response.size, response.time) = (record.entry.size, record.time());
        record.response = Some(response);
    }
    Ok(record)
}

pub(super) fn get(connection: &Connection, id: u64) -> rusqlite::Result<Option<Record>> {
    let mut statement =
        connection.prepare_cached(&format!("SELECT {COLUMNS} FROM sends WHERE id = ?1"))?;
    statement
        .query([id as i64])?
        .next()?
        .map(record)
        .transpose()
}
