//! Sending requests one after the other.

use std::collections::{HashSet, VecDeque};
use std::time::Instant;

use tokio::sync::mpsc;

use super::{Step, Totals};
use crate::send::{Engine, Foresight, Job, Loader, SendError};
use crate::workspace::{ItemPath, Workspace, WorkspaceError};

const BATCH: usize = 16;
const BATCHES_AHEAD: usize = 64;

/// The requests that `names` (paths or display names of folders and requests) stand for, each once
/// and in the workspace's order. No names stand for all.
pub fn requests_in(
    workspace: &Workspace,
    names: &[impl AsRef<str>],
) -> Result<Vec<ItemPath>, WorkspaceError> {
    let locate = |name: &str| match name.trim_matches('/') {
        "" => Ok(ItemPath::root()),
        _ => workspace.locate(name).map(|item| item.path),
    };
    let wanted: HashSet<ItemPath> = names
        .iter()
        .map(|name| locate(name.as_ref()))
        .collect::<Result<_, _>>()?;
    let is_wanted = |path: &ItemPath| {
        wanted.is_empty()
            || wanted.contains(path)
            || path.ancestors().any(|folder| wanted.contains(&folder))
    };
    let requests = workspace
        .walk(&ItemPath::root())?
        .into_iter()
        .filter(|item| !item.is_folder());
    Ok(requests.map(|item| item.path).filter(is_wanted).collect())
}

/// A run of saved requests. For an agent it costs one question, which lists them.
#[derive(Debug, Clone)]
#[must_use]
pub struct Run {
    engine: Engine,
    requests: Vec<ItemPath>,
    environment: Option<String>,
    stop_on_failure: bool,
    allow_http_errors: bool,
}

impl Run {
    /// A run of these requests, in this order.
    pub fn new(engine: &Engine, requests: Vec<ItemPath>) -> Self {
        Self {
            engine: engine.named("runner"),
            requests,
            environment: None,
            stop_on_failure: false,
            allow_http_errors: false,
        }
    }

    /// Runs in this environment, by slug or name. `None` is the engine's active one.
    pub fn environment(mut self, environment: Option<&str>) -> Self {
        self.environment = environment.map(str::to_owned);
        self
    }

    /// Ends the run at the first request that fails.
    pub fn stop_on_failure(mut self, stop: bool) -> Self {
        self.stop_on_failure = stop;
        self
    }

    /// Passes a request with no checks even if its status is 400 or more.
    pub fn allow_http_errors(mut self, allow: bool) -> Self {
        self.allow_http_errors = allow;
        self
    }

    /// Sends the requests, and hands each to `report` when it is done.
    ///
    /// A broken or refused request fails by itself. An error means that nothing was sent: the
    /// environment is unusable, or the gate refused the run as a whole.
    pub async fn start(self, mut report: impl FnMut(Step) + Send) -> Result<Totals, SendError> {
        let mut batches = self.load()?;
        let mut jobs = VecDeque::new();
        if self.engine.is_agent() {
            while let Some(batch) = batches.recv().await {
                jobs.extend(batch);
            }
            self.engine
                .foresee(&Foresight::of(jobs.iter().flatten()).effects)
                .await?;
        }
        let (start, mut totals) = (Instant::now(), Totals::default());
        for path in &self.requests {
            if jobs.is_empty() {
                jobs.extend(batches.recv().await.into_iter().flatten());
            }
            let outcome = match jobs.pop_front() {
                Some(Ok(job)) => job.send_foreseen().await,
                Some(Err(error)) => Err(error),
                None => Err(SendError::Invalid("the request could not be read".into())),
            };
            let passed = outcome.as_ref().is_ok_and(|exchange| {
                exchange.failed_checks().next().is_none()
                    && (self.allow_http_errors || !exchange.is_unchecked_error())
            });
            let step = Step {
                path: path.clone(),
                outcome,
                passed,
            };
            totals.count(&step);
            report(step);
            if self.stop_on_failure && !passed {
                break;
            }
        }
        let not_run = self.requests.len() - totals.passed - totals.failed;
        Ok(Totals {
            time: start.elapsed(),
            not_run,
            ..totals
        })
    }

    /// Reads the files on another thread, a little ahead of the sending.
    fn load(&self) -> Result<mpsc::Receiver<Vec<Result<Job, SendError>>>, SendError> {
        let mut loader = Loader::new(&self.engine, self.environment.as_deref())?;
        let (requests, (batches, receiver)) = (self.requests.clone(), mpsc::channel(BATCHES_AHEAD));
        tokio::task::spawn_blocking(move || {
            let mut loaded = requests
                .chunks(BATCH)
                .map(|paths| paths.iter().map(|path| loader.job(path)).collect());
            // It ends early when the run has stopped.
            loaded.all(|batch| batches.blocking_send(batch).is_ok())
        });
        Ok(receiver)
    }
}
