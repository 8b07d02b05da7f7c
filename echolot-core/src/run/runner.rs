//! Sending requests one after the other, once or for each row of a data file.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::names::NameCheck;
use super::plan::Plan;
use super::report::malformed_capture;
use super::{Data, Step, Totals};
use crate::lock;
use crate::send::{
    Engine, Exchange, Iteration, LoadedRequest, PlannedEffects, SendError, SendGroup,
};
use crate::workspace::ItemPath;

/// How often `setNextRequest` may lead an iteration on. A longer list of requests is its own limit.
const MAX_SENDS: usize = 10_000;

/// A run of saved requests. For an agent it costs one question, which lists them.
#[derive(Debug, Clone)]
#[must_use]
pub struct Run {
    engine: Engine,
    requests: Vec<ItemPath>,
    environment: Option<String>,
    stop_on_failure: bool,
    allow_http_errors: bool,
    allow_unused_names: bool,
    iterations: usize,
    data: Option<Arc<Data>>,
    delay: Duration,
    retries: u32,
    concurrency: usize,
    real_timers: bool,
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
            iterations: 1,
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

    /// Goes through the requests this many times, unless there is [`data`](Self::data).
    pub fn iterations(mut self, iterations: usize) -> Self {
        self.iterations = iterations;
        self
    }

    /// Goes through the requests once for each row, whose values beat all saved variables.
    pub fn data(mut self, data: Data) -> Self {
        self.data = Some(Arc::new(data));
        self
    }

    /// Waits this long between two sends.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    /// Sends a request that failed up to this many times more. The last attempt counts.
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
        self.data
            .as_ref()
            .map_or(self.iterations, |data| data.len())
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

    /// As [`start`](Self::start), but the run ends at once when `interrupt` completes. A request
    /// that is then under way fails, since the server may have got it.
    pub async fn start_until(
        self,
        interrupt: impl Future<Output = ()> + Send,
        report: impl FnMut(Step) + Send,
    ) -> Result<Totals, SendError> {
        if self.step_count() == 0 {
            let problem =
                "there is no request to run; requests are files such as requests/<slug>.req.toml";
            return Err(SendError::Invalid(problem.to_owned()));
        }
        let environment = self.environment.as_deref();
        let names = NameCheck::new(&self.engine, environment, self.allow_unused_names)?;
        if let Some(data) = &self.data {
            names.data(data, &self.requests)?;
        }
        let mut round = SendGroup::default();
        round.real_timers = self.real_timers;
        let running = Running {
            plan: Plan::new(&self.engine, environment, &self.requests)?,
            names,
            run: &self,
            round,
            begun: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
            under_way: Mutex::default(),
            outcome: Mutex::new((Totals::default(), report)),
        };
        if self.engine.is_agent() {
            running.announce().await?;
        }
        let start = Instant::now();
        let workers = (0..self.concurrency.min(self.iteration_count())).map(|_| running.work());
        let interrupted = tokio::select! {
            biased;
            () = interrupt => true,
            _ = join_all(workers) => false,
        };
        running.fail_those_under_way();
        let (mut totals, _) = running
            .outcome
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        if interrupted || running.stopped.into_inner() {
            totals.not_run = self
                .step_count()
                .saturating_sub(totals.passed + totals.failed + totals.skipped);
        }
        totals.time = start.elapsed();
        totals.interrupted = interrupted;
        Ok(totals)
    }

    fn passes(&self, outcome: &Result<Arc<Exchange>, SendError>) -> bool {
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

struct Running<'a, F> {
    run: &'a Run,
    plan: Plan<'a>,
    names: NameCheck<'a>,
    round: SendGroup,
    /// How many iterations have been taken up.
    begun: AtomicUsize,
    stopped: AtomicBool,
    /// For each iteration that waits for a response: the place of its request, and the attempt.
    under_way: Mutex<BTreeMap<usize, (usize, u32)>>,
    outcome: Mutex<(Totals, F)>,
}

impl<F: FnMut(Step) + Send> Running<'_, F> {
    fn iteration(&self, index: usize) -> Iteration {
        let (run, count) = (self.run, self.run.iteration_count());
        let row = run
            .data
            .as_ref()
            .map(|data| data.row(index))
            .unwrap_or_default();
        Iteration::new(
            &run.engine,
            &self.round,
            (index, count),
            row,
            run.concurrency.min(count) > 1,
        )
    }

    async fn announce(&self) -> Result<(), SendError> {
        let mut jobs = Vec::new();
        for index in 0..self.run.iteration_count() {
            let iteration = self.iteration(index);
            for at in 0..self.run.requests.len() {
                jobs.extend(
                    self.plan
                        .job(at)
                        .await
                        .ok()
                        .map(|job| iteration.job(job, at)),
                );
            }
        }
        let effects = || PlannedEffects::of(&jobs).effects;
        self.run.engine.announce_jobs(&jobs, effects).await
    }

    /// Takes up one iteration after the other.
    async fn work(&self) {
        let mut has_sent = false;
        loop {
            let index = self.begun.fetch_add(1, Relaxed);
            if index >= self.run.iteration_count() || self.stopped.load(Relaxed) {
                return;
            }
            self.iterate(index, &mut has_sent).await;
        }
    }

    async fn checked_job(&self, at: usize, iteration: usize) -> Result<LoadedRequest, SendError> {
        let job = self.plan.job(at).await?;
        self.names.job(&job)?;
        if iteration == 0 {
            for unused in self.names.unused_captures(&self.run.requests[at], &job) {
                tracing::warn!("{unused}");
            }
        }
        Ok(job)
    }

    async fn iterate(&self, index: usize, has_sent: &mut bool) {
        let (run, iteration) = (self.run, self.iteration(index));
        let (mut at, mut turn) = (0, 0);
        let mut left_out = vec![true; run.requests.len()];
        while at < run.requests.len() && !self.stopped.load(Relaxed) {
            let mut attempts = 0;
            left_out[at] = false;
            let (outcome, passed, next) = loop {
                if std::mem::replace(has_sent, true) && !run.delay.is_zero() {
                    tokio::time::sleep(run.delay).await;
                }
                attempts += 1;
                lock(&self.under_way).insert(index, (at, attempts));
                let outcome = match self.checked_job(at, index).await {
                    Ok(job) => iteration.job(job, turn).send_announced().await,
                    Err(error) => Err(error),
                };
                let (passed, next) = (run.passes(&outcome), iteration.take_next());
                let is_final = outcome
                    .as_ref()
                    .is_err_and(|error| error.refusal().is_some() || error.is_in_files());
                if passed || is_final || attempts > run.retries {
                    break (outcome, passed, next);
                }
            };
            turn += 1;
            let next = match next.as_deref() {
                None => Ok(at + 1),
                Some("") => Ok(usize::MAX),
                Some(name) => self.plan.place_of(name).await.ok_or_else(|| {
                    format!("setNextRequest: this run has no request named `{name}`; null ends the iteration")
                }),
            };
            let next = next.and_then(|next| if next < run.requests.len() && turn >= MAX_SENDS.max(run.requests.len()) { Err(format!("setNextRequest: the iteration has sent {turn} requests; look for a loop that does not end")) } else { Ok(next) });
            lock(&self.under_way).remove(&index);
            self.report(Step {
                path: run.requests[at].clone(),
                iteration: index,
                attempts,
                passed: passed && next.is_ok(),
                outcome: outcome.map_err(|error| self.names.blame_capture(error)),
                dead_end: next.clone().err(),
            });
            at = next.unwrap_or(usize::MAX);
        }
        lock(&self.outcome).0.not_run += left_out.iter().filter(|it| **it).count();
    }

    fn fail_those_under_way(&self) {
        let under_way = std::mem::take(&mut *lock(&self.under_way));
        for (iteration, (at, attempts)) in under_way {
            let problem = "the run was interrupted; the server may have got this request";
            self.report(Step {
                path: self.run.requests[at].clone(),
                iteration,
                attempts,
                passed: false,
                outcome: Err(SendError::Invalid(problem.to_owned())),
                dead_end: None,
            });
        }
    }

    fn report(&self, step: Step) {
        self.stopped
            .fetch_or(self.run.stop_on_failure && !step.passed, Relaxed);
        let (totals, report) = &mut *lock(&self.outcome);
        totals.count(&step);
        report(step);
    }
}
