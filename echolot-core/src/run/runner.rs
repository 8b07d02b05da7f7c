//! Sending requests one after the other, once or for each row of a data file.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::report::malformed_capture;
use super::running::Running;
use super::{Data, PlannedStep, Step, Totals};
use crate::send::{Engine, Exchange, SendError};
use crate::template::Value;
use crate::workspace::ItemPath;

/// A run of saved requests. For an agent it costs one question, which lists them.
///
/// Those that are marked as `teardown` are sent at the end of each iteration, also after a failure
/// or an interruption. One whose target the iteration did not make is skipped.
#[derive(Debug, Clone)]
#[must_use]
pub struct Run {
    pub(super) engine: Engine,
    pub(super) requests: Vec<ItemPath>,
    pub(super) environment: Option<String>,
    pub(super) stop_on_failure: bool,
    pub(super) allow_http_errors: bool,
    pub(super) allow_unused_names: bool,
    pub(super) iterations: Option<usize>,
    pub(super) data: Option<Arc<Data>>,
    pub(super) delay: Duration,
    pub(super) retries: u32,
    pub(super) concurrency: usize,
    pub(super) real_timers: bool,
    pub(super) variables: BTreeMap<String, Value>,
    pub(super) jobs: usize,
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
            allow_unused_names: false,
            iterations: None,
            variables: BTreeMap::new(),
            jobs: 1,
            data: None,
            delay: Duration::ZERO,
            retries: 0,
            concurrency: 1,
            real_timers: false,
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

    /// Passes a request with no checks even if its status is 400 or more, or it has GraphQL errors.
    pub fn allow_http_errors(mut self, allow: bool) -> Self {
        self.allow_http_errors = allow;
        self
    }

    /// Only warns of a variable or column that nothing uses, and that looks like a mistake for one
    /// that is used. For another tool's files, which that tool would run.
    pub fn allow_unused_names(mut self, allow: bool) -> Self {
        self.allow_unused_names = allow;
        self
    }

    /// Goes through the requests this many times. With [`data`](Self::data), further rows are left
    /// out, and the last row is used again if there are too few.
    pub fn iterations(mut self, iterations: usize) -> Self {
        self.iterations = Some(iterations);
        self
    }

    /// Goes through the requests once for each row, whose values beat all saved variables.
    pub fn data(mut self, data: Data) -> Self {
        self.data = Some(Arc::new(data));
        self
    }

    /// Sets a variable that beats all others, also captured ones and those of a data file.
    pub fn variable(mut self, name: impl Into<String>, value: Value) -> Self {
        self.variables.insert(name.into(), value);
        self
    }

    /// Runs up to this many sibling folders side by side. Each starts with a copy of the variables
    /// and cookies, and what follows them sees the variables of all. Steps are reported in order.
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.jobs = jobs.max(1);
        self
    }

    /// Waits this long between two sends.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    /// Sends a request that failed up to this many times more. The last attempt counts. One that
    /// changes things is not repeated once it has an answer, and a request's own `retries` come first.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retries = retries;
        self
    }

    /// Runs this many iterations at once. With more than one, each works on its own copy of the
    /// session's variables and cookies, and what it sets or captures ends with it.
    pub fn concurrency(mut self, concurrency: usize) -> Self {
        self.concurrency = concurrency.max(1);
        self
    }

    /// Makes the timers of scripts wait for their delays, as in Postman. Otherwise they fire in
    /// order without waiting.
    pub fn real_timers(mut self, real: bool) -> Self {
        self.real_timers = real;
        self
    }

    /// How many iterations there will be.
    pub fn iteration_count(&self) -> usize {
        let rows = self.data.as_ref().map(|data| data.len());
        self.iterations
            .filter(|_| rows != Some(0))
            .or(rows)
            .unwrap_or(1)
    }

    /// How many steps there will be, unless a failure or a script changes the course.
    pub fn step_count(&self) -> usize {
        self.iteration_count().saturating_mul(self.requests.len())
    }

    /// Sends the requests, and hands each to `report` when it is done.
    ///
    /// A broken or refused request fails by itself. An error means that nothing was sent: there is
    /// nothing to send, the environment or the data is unusable, or the gate refused the whole run.
    pub async fn start(self, report: impl FnMut(Step) + Send) -> Result<Totals, SendError> {
        self.start_until(std::future::pending(), report).await
    }

    /// As [`start`](Self::start), but the run goes on to its teardown when `interrupt` completes.
    /// A request that is then under way fails, since the server may have got it.
    pub async fn start_until(
        self,
        interrupt: impl Future<Output = ()> + Send,
        report: impl FnMut(Step) + Send,
    ) -> Result<Totals, SendError> {
        Running::new(&self, report)?.run(interrupt).await
    }

    /// What the first `iterations` would send, in order. Nothing is sent, and no script runs.
    pub async fn preview(&self, iterations: usize) -> Result<Vec<PlannedStep>, SendError> {
        let running = Running::new(self, drop)?;
        let mut steps = Vec::new();
        for index in 0..iterations.min(self.iteration_count()) {
            steps.extend(super::preview::steps(
                self,
                index,
                running.jobs(index).await,
            )?);
        }
        Ok(steps)
    }

    pub(super) fn passes(&self, outcome: &Result<Arc<Exchange>, SendError>) -> bool {
        match outcome {
            Ok(exchange) => {
                exchange.failed_checks().next().is_none()
                    && malformed_capture(exchange).is_none()
                    && (self.allow_http_errors || !exchange.is_unchecked_error())
            }
            Err(SendError::Skipped { checks, .. }) => checks.iter().all(|check| check.passed),
            Err(_) => false,
        }
    }
}
