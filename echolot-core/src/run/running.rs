//! A run that is under way: its iterations, the folders that go side by side, and the teardown.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::names::NameCheck;
use super::plan::Plan;
use super::preview::{address_of, only_reads};
use super::stages::{Stage, stages};
use super::teardown::{Fate, Guard, Progress};
use super::{Run, Step, Totals};
use crate::lock;
use crate::off_runtime::off_runtime;
use crate::send::{Exchange, Iteration, LoadedRequest, PlannedEffects, SendError, SendGroup};
use crate::workspace::ItemPath;

/// How often `setNextRequest` may lead an iteration on. A longer list of requests is its own limit.
const MAX_SENDS: usize = 10_000;

type Outcome = Result<Arc<Exchange>, SendError>;

pub(super) struct Running<'a, F> {
    run: &'a Run,
    plan: Plan<'a>,
    names: NameCheck<'a>,
    guard: Guard<'a>,
    group: SendGroup,
    /// How many iterations have been taken up.
    begun: AtomicUsize,
    stopped: AtomicBool,
    interrupted: CancellationToken,
    outcome: Mutex<(Totals, F)>,
}

/// Requests that go one after the other and share their variables: an iteration, or one of the
/// folders in it that run side by side.
struct Sequence {
    iteration: Iteration,
    /// Of the iteration, from 0.
    index: usize,
    /// How many steps it has made.
    turn: usize,
    /// Whether the next send must wait for the run's delay.
    has_sent: bool,
    /// What became of the requests that were reported, by their places.
    fates: HashMap<usize, Fate>,
    /// Whether a script has ended the iteration.
    has_ended: bool,
}

/// Steps of folders that run side by side, which wait until those before them are reported.
struct InOrder {
    /// The first folder that has not ended.
    first: usize,
    /// For each folder: its waiting steps, and whether it has ended.
    folders: Vec<(Vec<Step>, bool)>,
}

impl InOrder {
    fn release(&mut self, mut report: impl FnMut(Step)) {
        while let Some((steps, has_ended)) = self.folders.get_mut(self.first) {
            steps.drain(..).for_each(&mut report);
            if !*has_ended {
                return;
            }
            self.first += 1;
        }
    }
}

impl Sequence {
    fn new(iteration: Iteration, index: usize, has_sent: bool) -> Self {
        Self {
            iteration,
            index,
            turn: 0,
            has_sent,
            fates: HashMap::new(),
            has_ended: false,
        }
    }
}

impl<'a, F: FnMut(Step) + Send> Running<'a, F> {
    pub fn new(run: &'a Run, report: F) -> Result<Self, SendError> {
        if run.step_count() == 0 {
            let problem =
                "there is no request to run; requests are files such as requests/<slug>.req.toml";
            return Err(SendError::Invalid(problem.to_owned()));
        }
        let environment = run.environment.as_deref();
        let names = NameCheck::new(&run.engine, environment, run.allow_unused_names)?;
        if let Some(data) = &run.data {
            names.data(data, &run.requests)?;
        }
        let group = SendGroup {
            real_timers: run.real_timers,
            ..SendGroup::default()
        };
        Ok(Self {
            plan: Plan::new(&run.engine, environment, &run.requests)?,
            names,
            guard: Guard::new(run),
            run,
            group,
            begun: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
            interrupted: CancellationToken::new(),
            outcome: Mutex::new((Totals::default(), report)),
        })
    }

    pub async fn run(
        self,
        interrupt: impl Future<Output = ()> + Send,
    ) -> Result<Totals, SendError> {
        let run = self.run;
        if run.engine.is_agent() {
            self.announce().await?;
        }
        let start = Instant::now();
        let workers = (0..run.concurrency.min(run.iteration_count())).map(|_| self.work());
        let stop = async {
            interrupt.await;
            self.stopped.store(true, Relaxed);
            self.interrupted.cancel();
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = stop => {}
            _ = join_all(workers) => {}
        }
        let mut totals = lock(&self.outcome).0;
        if self.stopped.load(Relaxed) {
            totals.not_run =
                (run.step_count()).saturating_sub(totals.passed + totals.failed + totals.skipped);
        }
        totals.time = start.elapsed();
        totals.interrupted = self.interrupted.is_cancelled();
        Ok(totals)
    }

    fn iteration(&self, index: usize) -> Iteration {
        let (run, count) = (self.run, self.run.iteration_count());
        let row = run
            .data
            .as_ref()
            .map(|data| data.row(index.min(data.len() - 1)));
        let mut row = row.unwrap_or_default();
        row.typed.retain(|name| !run.variables.contains_key(name));
        row.values.extend(run.variables.clone());
        let apart = run.concurrency.min(count) > 1;
        Iteration::new(&run.engine, &self.group, (index, count), row, apart)
    }

    /// The requests of an iteration as they will be sent, with their places: the teardown last.
    pub async fn jobs(&self, index: usize) -> Vec<(usize, Result<LoadedRequest, SendError>)> {
        let (iteration, mut jobs) = (self.iteration(index), Vec::new());
        for is_teardown in [false, true] {
            for at in 0..self.run.requests.len() {
                tokio::task::coop::consume_budget().await;
                if self.plan.is_teardown(at).await == is_teardown {
                    let job = self.plan.job(at).await;
                    jobs.push((at, job.map(|job| iteration.job(job, jobs.len()))));
                }
            }
        }
        jobs
    }

    async fn announce(&self) -> Result<(), SendError> {
        let mut jobs = Vec::new();
        for index in 0..self.run.iteration_count() {
            jobs.extend(self.jobs(index).await.into_iter().flat_map(|(_, job)| job));
        }
        let engine = self.run.engine.clone();
        off_runtime(async move {
            let effects = || PlannedEffects::of(&jobs).effects;
            engine.announce_jobs(&jobs, effects).await
        })
        .await
    }

    /// Takes up one iteration after the other.
    async fn work(&self) {
        let mut has_sent = false;
        loop {
            let index = self.begun.fetch_add(1, Relaxed);
            if index >= self.run.iteration_count() || self.stopped.load(Relaxed) {
                return;
            }
            let mut main = Sequence::new(self.iteration(index), index, has_sent);
            self.iterate(&mut main).await;
            has_sent = main.has_sent;
            lock(&self.outcome).0.not_run += self.run.requests.len() - main.fates.len();
        }
    }

    async fn iterate(&self, main: &mut Sequence) {
        let mut folders = Vec::new();
        for stage in self.stages().await {
            match stage {
                _ if main.has_ended => break,
                Stage::InOrder(places) => self.follow(main, places, |step| self.report(step)).await,
                Stage::SideBySide(parts) => folders.extend(self.side_by_side(main, parts).await),
            }
        }
        self.tear_down(main, folders).await;
    }

    async fn stages(&self) -> Vec<Stage> {
        if self.run.jobs == 1 {
            return vec![Stage::InOrder(0..self.run.requests.len())];
        }
        let mut requests = Vec::new();
        for (at, path) in self.run.requests.iter().enumerate() {
            if !self.plan.is_teardown(at).await {
                requests.push((at, path));
            }
        }
        stages(&requests)
    }

    /// Runs the folders, and gives `main` what they set, in their order.
    async fn side_by_side(
        &self,
        main: &mut Sequence,
        parts: Vec<(ItemPath, Range<usize>)>,
    ) -> Vec<(ItemPath, Sequence)> {
        let folders = parts.iter().map(|_| (Vec::new(), false)).collect();
        let in_order = &Mutex::new(InOrder { first: 0, folders });
        let (permits, start) = (&tokio::sync::Semaphore::new(self.run.jobs), &*main);
        let runs = (parts.into_iter().enumerate()).map(|(number, (folder, places))| async move {
            let _permit = permits.acquire().await;
            let mut sequence =
                Sequence::new(start.iteration.branch(places.start), start.index, false);
            let hold = |step: Option<Step>| {
                let mut in_order = lock(in_order);
                let (steps, has_ended) = &mut in_order.folders[number];
                *has_ended = step.is_none();
                steps.extend(step);
                in_order.release(|step| self.report(step));
            };
            self.follow(&mut sequence, places, |step| hold(Some(step)))
                .await;
            hold(None);
            (folder, sequence)
        });
        let ended = join_all(runs).await;
        main.iteration
            .take_over(ended.iter().map(|(_, it)| &it.iteration));
        for (_, sequence) in &ended {
            main.fates.extend(&sequence.fates);
            main.has_ended |= sequence.has_ended;
            main.has_sent |= sequence.has_sent;
        }
        ended
    }

    /// Sends the requests at `places` but the teardown, in order or as scripts direct.
    async fn follow(
        &self,
        sequence: &mut Sequence,
        places: Range<usize>,
        mut report: impl FnMut(Step),
    ) {
        let mut at = places.start;
        while at < places.end && !self.stopped.load(Relaxed) {
            if self.plan.is_teardown(at).await {
                at += 1;
                continue;
            }
            let (mut step, next) = self.step(sequence, at, false).await;
            let next = self
                .next_place(next.as_deref(), at, &places, sequence.turn)
                .await;
            step.passed &= next.is_ok();
            step.dead_end = next.clone().err();
            self.stopped
                .fetch_or(self.run.stop_on_failure && !step.passed, Relaxed);
            report(step);
            sequence.has_ended = !matches!(next, Ok(Some(_)));
            at = next.ok().flatten().unwrap_or(usize::MAX);
        }
    }

    /// Where to go on after the request `at`, whose scripts gave `name` to `setNextRequest`.
    async fn next_place(
        &self,
        name: Option<&str>,
        at: usize,
        places: &Range<usize>,
        turn: usize,
    ) -> Result<Option<usize>, String> {
        let next = match name {
            None => at + 1,
            Some("") => return Ok(None),
            Some(name) => match self.plan.place_of(name).await {
                Some(next) if places.contains(&next) => next,
                Some(_) => {
                    return Err(format!(
                        "setNextRequest: `{name}` is out of reach while folders run side by side; run with one job"
                    ));
                }
                None => {
                    return Err(format!(
                        "setNextRequest: this run has no request named `{name}`; null ends the iteration"
                    ));
                }
            },
        };
        if next < places.end && turn >= MAX_SENDS.max(self.run.requests.len()) {
            return Err(format!(
                "setNextRequest: the iteration has sent {turn} requests; look for a loop that does not end"
            ));
        }
        Ok(Some(next))
    }

    /// Sends the teardown. A request of a folder that ran beside others has that folder's variables.
    async fn tear_down(&self, main: &mut Sequence, mut folders: Vec<(ItemPath, Sequence)>) {
        for at in 0..self.run.requests.len() {
            if !self.plan.is_teardown(at).await {
                continue;
            }
            let own = folders
                .iter_mut()
                .find(|(folder, _)| self.run.requests[at].starts_with(folder));
            let step = match (
                self.held_back(own.as_ref().map_or(main, |it| &it.1), main, at)
                    .await,
                own,
            ) {
                (Some(step), _) => step,
                (None, Some((_, own))) => self.step(own, at, true).await.0,
                (None, None) => self.step(main, at, true).await.0,
            };
            main.fates
                .insert(at, Fate::of(Some(&step.outcome), step.passed));
            self.stopped
                .fetch_or(self.run.stop_on_failure && !step.passed, Relaxed);
            self.report(step);
        }
    }

    /// The step of a teardown request of `sequence` that must not be sent.
    async fn held_back(&self, sequence: &Sequence, main: &Sequence, at: usize) -> Option<Step> {
        let job = sequence
            .iteration
            .job(self.plan.job(at).await.ok()?, sequence.turn);
        let progress = Progress {
            fates: &main.fates,
            is_preview: false,
        };
        let held = self.guard.hold_back(at, &job, &progress)?;
        Some(Step {
            path: self.run.requests[at].clone(),
            iteration: main.index,
            attempts: 1,
            passed: !held.fails,
            outcome: Err(SendError::Invalid(held.reason)),
            dead_end: None,
            teardown: true,
            unanswered: None,
        })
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

    /// Sends one request, as often as it takes. Also gives what its scripts want sent next.
    async fn step(
        &self,
        sequence: &mut Sequence,
        at: usize,
        teardown: bool,
    ) -> (Step, Option<String>) {
        let (attempts, index) = (AtomicUsize::new(0), sequence.index);
        let job = self.checked_job(at, index).await;
        let job = job.map(|job| sequence.iteration.job(job, sequence.turn));
        let mut last_failure = String::new();
        let (outcome, url) = match job {
            Err(error) => (Some(Err(error)), None),
            Ok(job) => {
                let sending = self.attempts(&job, sequence, &attempts, &mut last_failure);
                let outcome = if teardown {
                    Some(sending.await)
                } else {
                    self.interrupted.run_until_cancelled(sending).await
                };
                let lacks_answer = match &outcome {
                    Some(
                        Ok(_)
                        | Err(
                            SendError::Skipped { .. }
                            | SendError::Invalid(_)
                            | SendError::Script { .. },
                        ),
                    ) => false,
                    Some(Err(error)) => !error.is_in_files(),
                    None => true,
                };
                (outcome, lacks_answer.then(|| address_of(&job)).flatten())
            }
        };
        sequence.turn += 1;
        let passed = outcome.as_ref().is_some_and(|it| self.run.passes(it));
        sequence
            .fates
            .insert(at, Fate::of(outcome.as_ref(), passed));
        let outcome = outcome.unwrap_or_else(|| {
            let problem = "the run was interrupted; the server may have got this request";
            Err(SendError::Invalid(format!("{problem}{last_failure}")))
        });
        let step = Step {
            path: self.run.requests[at].clone(),
            iteration: index,
            attempts: attempts.into_inner().max(1) as u32,
            passed,
            outcome: outcome.map_err(|error| self.names.blame_capture(error)),
            dead_end: None,
            teardown,
            unanswered: url,
        };
        (step, sequence.iteration.take_next())
    }

    async fn attempts(
        &self,
        job: &LoadedRequest,
        sequence: &mut Sequence,
        attempts: &AtomicUsize,
        last_failure: &mut String,
    ) -> Outcome {
        let run = self.run;
        let has_own = job.written().settings.retries.is_some();
        let mut left = if has_own { 0 } else { run.retries };
        loop {
            if std::mem::replace(&mut sequence.has_sent, true) && !run.delay.is_zero() {
                tokio::time::sleep(run.delay).await;
            }
            sequence.iteration.take_next();
            let note_failure = |exchange: std::sync::Arc<crate::send::Exchange>| {
                *last_failure = format!(". The last answer was {}", exchange.response.status);
                if let Some(check) = exchange.failed_checks().next() {
                    *last_failure +=
                        &format!(", and failed {}: {}", check.description, check.message);
                }
            };
            let outcome = job.send_watched(attempts, note_failure).await;
            let may_repeat = || match &outcome {
                Ok(exchange) => only_reads(job, Some(&exchange.sent.method)),
                Err(SendError::Redirect { .. } | SendError::TooManyRedirects(_)) => {
                    only_reads(job, None)
                }
                Err(error) => error.refusal().is_none() && !error.is_in_files(),
            };
            if left == 0 || run.passes(&outcome) || !may_repeat() {
                return outcome;
            }
            left -= 1;
        }
    }

    fn report(&self, step: Step) {
        let (totals, report) = &mut *lock(&self.outcome);
        totals.count(&step);
        report(step);
    }
}
