//! The requests of a run, read once and a little ahead of the sending.

use std::collections::HashMap;

use tokio::sync::{Mutex, MutexGuard, OnceCell, mpsc};

use crate::send::{Engine, LoadedRequest, Loader, SendError, SendSpec};
use crate::workspace::ItemPath;

const BATCH: usize = 16;
const BATCHES_AHEAD: usize = 64;

pub(super) struct Plan<'a> {
    engine: &'a Engine,
    environment: Option<&'a str>,
    paths: &'a [ItemPath],
    loaded: Mutex<Loaded>,
    /// Where each name and path leads.
    places: OnceCell<HashMap<String, usize>>,
}

struct Loaded {
    /// `None` for a request that is broken.
    jobs: Vec<Option<LoadedRequest>>,
    coming: mpsc::Receiver<Vec<Option<LoadedRequest>>>,
}

impl<'a> Plan<'a> {
    pub fn new(
        engine: &'a Engine,
        environment: Option<&'a str>,
        paths: &'a [ItemPath],
    ) -> Result<Self, SendError> {
        let mut loader = Loader::new(engine, environment)?;
        let (all, (batches, coming)) = (paths.to_vec(), mpsc::channel(BATCHES_AHEAD));
        tokio::task::spawn_blocking(move || {
            let mut loaded = all
                .chunks(BATCH)
                .map(|paths| paths.iter().map(|path| loader.job(path).ok()).collect());
            // It ends early when the run has stopped.
            loaded.all(|batch| batches.blocking_send(batch).is_ok())
        });
        let jobs = Vec::with_capacity(paths.len());
        Ok(Self {
            engine,
            environment,
            paths,
            loaded: Mutex::new(Loaded { jobs, coming }),
            places: OnceCell::new(),
        })
    }

    /// What has been read, up to the request `at` at least.
    async fn loaded(&self, at: usize) -> MutexGuard<'_, Loaded> {
        let mut loaded = self.loaded.lock().await;
        while loaded.jobs.len() <= at
            && let Some(batch) = loaded.coming.recv().await
        {
            loaded.jobs.extend(batch);
        }
        loaded
    }

    /// Whether the request or a folder above it is marked as teardown.
    pub async fn is_teardown(&self, at: usize) -> bool {
        let marks = |folder| {
            self.engine
                .workspace()
                .folder(&folder)
                .is_ok_and(|it| it.teardown)
        };
        match self.loaded(at).await.jobs.get(at) {
            Some(Some(job)) => job.is_teardown(),
            _ => self.paths[at].ancestors().any(marks),
        }
    }

    pub async fn job(&self, at: usize) -> Result<LoadedRequest, SendError> {
        match self.loaded(at).await.jobs.get(at) {
            Some(Some(job)) => Ok(job.clone()),
            // Reading it again gives its error.
            _ => self
                .engine
                .load(SendSpec::saved(self.paths[at].clone()).environment(self.environment)),
        }
    }

    /// The request with this path or, as in Postman, the last with this name.
    pub async fn place_of(&self, name: &str) -> Option<usize> {
        let places = self.places.get_or_init(|| async {
            let mut places = HashMap::new();
            for at in 0..self.paths.len() {
                places.extend(
                    self.job(at)
                        .await
                        .ok()
                        .map(|job| (job.name().to_owned(), at)),
                );
            }
            places.extend(self.paths.iter().map(ToString::to_string).zip(0..));
            places
        });
        places.await.get(name).copied()
    }
}
