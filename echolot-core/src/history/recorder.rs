//! Recording without holding up the sender: a queue, and a thread that writes it in batches.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use super::store::{self, Store};
use super::{HistoryError, Record};
use crate::home::{Home, StateDir};
use crate::lock;
use crate::secret::{Masking, Redactor};
use crate::workspace::Workspace;

/// How long a record waits for others to be written with.
const BATCH_TIME: Duration = Duration::from_millis(25);
/// Past this many bytes in the queue, the sender does the writing.
const MAX_QUEUED_BYTES: u64 = 32 << 20;
/// A record must be masked while the redactor still knows the values of its row of data.
const MAX_QUEUED: usize = 512;
/// How many of its own entries a process masks again when it learns a secret late.
const REMASKED: usize = 2_000;

/// The sends of one workspace. Clones share a connection, which is opened on first use.
///
/// The newest 50 sends of each request are kept, up to 20,000 and 256 MB in all. What is still
/// queued is written when the last clone is dropped.
#[derive(Clone)]
pub struct History(Arc<Owner>);

/// The writing thread does not hold this, so its drop is the last clone's.
struct Owner(Arc<RecorderState>);

struct RecorderState {
    queue: Mutex<Queue>,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Queue {
    records: Vec<(Record, Redactor)>,
    weight: u64,
    has_thread: bool,
}

struct Writer {
    store: Store,
    /// Entries of this process, with who masked them at which epoch.
    written: Vec<(u64, Redactor, u64)>,
    /// The first failure that nobody has been told of.
    failure: Option<HistoryError>,
}

impl History {
    /// The history of `workspace`, among its state in `home`. [`Workspace::none`] has one too.
    pub fn of(home: &Home, workspace: &Workspace) -> Self {
        Self::in_directory(if workspace.is_none() {
            home.state().child("no-workspace")
        } else {
            home.workspace_state(workspace)
        })
    }

    /// The history in `directory`.
    pub fn in_directory(directory: StateDir) -> Self {
        let writer = Writer {
            store: Store::new(directory),
            written: Vec::new(),
            failure: None,
        };
        let shared = RecorderState {
            queue: Mutex::default(),
            writer: Mutex::new(writer),
        };
        Self(Arc::new(Owner(Arc::new(shared))))
    }

    fn shared(&self) -> &Arc<RecorderState> {
        &self.0.0
    }

    /// Opens the database in the background, so that it is ready when a response arrives.
    pub(crate) fn warm_up(&self) {
        let mut queue = lock(&self.shared().queue);
        if !queue.has_thread {
            let shared = Arc::downgrade(self.shared());
            let thread = std::thread::Builder::new().name("echolot-history".into());
            // Without a thread, records are written by a flush or a full queue.
            queue.has_thread = thread.spawn(move || write_batches(&shared)).is_ok();
        }
    }

    /// Queues a send. Only what `redactor` lets through is stored: no secret that it knows, and no
    /// credential that it recognizes.
    pub fn record(&self, record: Record, redactor: &Redactor) {
        let mut queue = lock(&self.shared().queue);
        queue.weight += record.weight();
        queue.records.push((record, redactor.clone()));
        let full = queue.weight > MAX_QUEUED_BYTES || queue.records.len() >= MAX_QUEUED;
        drop(queue);
        if full {
            drop(self.shared().write())
        } else {
            self.warm_up()
        }
    }

    /// Writes what is queued, and masks this process's entries again if secrets were learnt since.
    /// Fails if any record could not be written since the last flush, or if the database was found
    /// [damaged](HistoryError::Damaged).
    pub fn flush(&self) -> Result<(), HistoryError> {
        self.shared().flush()
    }

    /// Like [`flush`](Self::flush), but leaves a failure for the next flush to report.
    #[cfg(feature = "scripts")]
    pub(crate) fn mask_again(&self) {
        let mut writer = self.shared().write();
        if let Err(error) = writer.mask_again() {
            writer.failure.get_or_insert(error);
        }
    }

    /// Runs `work` on a store that has all that was recorded.
    pub(super) fn with_store<T>(&self, work: impl FnOnce(&mut Store) -> T) -> T {
        work(&mut self.shared().write().store)
    }
}

/// Ends when a batch's time passes without a record.
fn write_batches(shared: &Weak<RecorderState>) {
    if let Some(shared) = shared.upgrade() {
        // The write that follows meets the same failure, and reports it.
        let _ = lock(&shared.writer).store.with(|_| Ok(()));
    }
    let mut pause = BATCH_TIME;
    loop {
        std::thread::sleep(pause);
        let Some(shared) = shared.upgrade() else {
            return;
        };
        let mut queue = lock(&shared.queue);
        if queue.records.is_empty() {
            queue.has_thread = false;
            return;
        }
        drop(queue);
        // The time of writing counts, or the queue of a quick run would fill and stop the sender.
        let start = Instant::now();
        drop(shared.write());
        pause = BATCH_TIME.saturating_sub(start.elapsed());
    }
}

impl RecorderState {
    fn write(&self) -> MutexGuard<'_, Writer> {
        let mut writer = lock(&self.writer);
        let mut queue = lock(&self.queue);
        let records = std::mem::take(&mut queue.records);
        queue.weight = 0;
        drop(queue);
        writer.save(records);
        writer
    }

    fn flush(&self) -> Result<(), HistoryError> {
        let mut writer = self.write();
        writer.mask_again()?;
        writer.failure.take().map_or(Ok(()), Err)?;
        writer.store.report_damage()
    }
}

impl Writer {
    fn save(&mut self, records: Vec<(Record, Redactor)>) {
        if let Err(error) = self.mask_and_save(records) {
            tracing::warn!("sends were not added to the history: {error}");
            self.failure.get_or_insert(error);
        }
    }

    fn mask_and_save(&mut self, records: Vec<(Record, Redactor)>) -> Result<(), HistoryError> {
        if records.is_empty() {
            return Ok(());
        }
        let (mut masked, mut maskings) = (Vec::new(), Vec::new());
        for (mut record, redactor) in records {
            let epoch = redactor.epoch();
            record.mask(&redactor, Masking::CREDENTIALS)?;
            masked.push(record);
            maskings.push((redactor, epoch));
        }
        let ids = self
            .store
            .with(|connection| store::save(connection, &masked))?;
        let written = ids.into_iter().zip(maskings);
        self.written
            .extend(written.map(|(id, (redactor, epoch))| (id, redactor, epoch)));
        self.written
            .drain(..self.written.len().saturating_sub(REMASKED));
        Ok(())
    }

    fn mask_again(&mut self) -> Result<(), HistoryError> {
        let stale = |(_, redactor, epoch): &mut (u64, Redactor, u64)| redactor.epoch() != *epoch;
        let stale: Vec<_> = self.written.extract_if(.., stale).collect();
        for some in stale.chunks(64) {
            let records = self.store.with(|connection| {
                let connection = connection.transaction()?;
                let mut records = Vec::new();
                for (id, redactor, _) in some {
                    records.extend(
                        store::get(&connection, *id)?.map(|record| (record, redactor.clone())),
                    );
                }
                Ok(records)
            })?;
            self.mask_and_save(records)?;
        }
        Ok(())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Err(error) = self.0.flush() {
            tracing::warn!("the history is incomplete: {error}");
        }
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}
