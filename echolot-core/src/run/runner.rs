//! Sending requests one after the other.

use std::collections::HashSet;
use std::time::Instant;

use super::{Step, Totals};
use crate::send::{Engine, Foresight, Job, Round, SendError, SendSpec};
use crate::workspace::{ItemPath, Workspace, WorkspaceError};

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
        self.engine.environment_or(self.environment.as_deref())?;
        let jobs = self.load();
        if self.engine.is_agent() {
            self.engine
                .foresee(&Foresight::of(jobs.iter().flatten()).effects)
                .await?;
        }
        let (start, mut totals) = (Instant::now(), Totals::default());
        for (path, job) in self.requests.iter().zip(jobs) {
            if self.stop_on_failure && totals.failed > 0 {
                totals.not_run += 1;
                continue;
            }
            let outcome = match job {
                Ok(job) => job.send_foreseen().await,
                Err(error) => Err(error),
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
        }
        Ok(Totals {
            time: start.elapsed(),
            ..totals
        })
    }

    fn load(&self) -> Vec<Result<Job, SendError>> {
        // Parsing on all cores first leaves each job to find its request in the workspace's cache.
        self.engine.workspace().requests(&self.requests);
        let round = Round::default();
        let spec = |path: &ItemPath| {
            SendSpec::saved(path.clone())
                .environment(self.environment.as_deref())
                .round(&round)
        };
        self.requests
            .iter()
            .map(|path| self.engine.load(spec(path)))
            .collect()
    }
}
