//! A send with pre-request and test scripts.

mod host;
mod shape;
mod taint;
mod variables;

use std::sync::{Arc, Mutex};

use echolot_policy::Fingerprint;
use tokio::sync::mpsc;

use self::host::{Event, Outside, State};
use super::lineage::{Lineage, Phase};
use super::travel::Journey;
use super::{Exchange, Job, SendError, lock};
use crate::check::CheckResult;
use crate::effect::SendCause;
use crate::exchange::{Response, SentRequest};
use crate::script::Script;

/// What the scripts of one event did.
#[derive(Default)]
struct Trail {
    checks: Vec<CheckResult>,
    skipped_tests: Vec<String>,
    logs: Vec<String>,
    /// The job as a pre-request script changed it.
    changed: Option<Job>,
    skip: bool,
    /// Why the scripts could not do their work.
    problem: Option<SendError>,
}

impl Job {
    /// Pre-request scripts, the send, captures, test scripts and checks, in this order. Nothing is
    /// recorded before the test scripts have said which values are secret.
    pub(super) async fn send_scripted(&self) -> Result<Arc<Exchange>, SendError> {
        self.check_scripts_are_known()?;
        self.engine.learn_supplied(&self.lineage);
        let mut before = self.run_event(Phase::Pre, None).await;
        match before.problem {
            Some(SendError::Script { problem, .. }) => {
                let logs = before.logs;
                return Err(SendError::Script { problem, logs });
            }
            Some(error) => return Err(error),
            None if before.skip => {
                let Trail { checks, logs, .. } = before;
                return Err(SendError::Skipped { checks, logs });
            }
            None => {}
        }
        let job = before.changed.as_ref().unwrap_or(self);
        let journey = job.journey(SendCause::Request).await?;
        let large = journey.is_large();
        let mut exchange = self.aside(large, move |job| job.captured(journey)).await?;
        let seen = (exchange.sent.clone(), exchange.response.clone());
        let mut after = self.run_event(Phase::Test, Some(seen)).await;
        let broken = after.problem.map(|error| match error {
            SendError::Script { problem, .. } => Err(problem),
            other => Err(other.to_string()),
        });
        after
            .checks
            .extend(broken.map(|outcome| CheckResult::new("test scripts", outcome)));
        before.checks.append(&mut after.checks);
        exchange.checks = before.checks;
        exchange.skipped_tests = [before.skipped_tests, after.skipped_tests].concat();
        exchange.logs = [before.logs, after.logs].concat();
        self.aside(large, move |job| job.conclude(exchange)).await?
    }

    /// An agent with tools of its own can write files, so it runs only the code that was there first.
    fn check_scripts_are_known(&self) -> Result<(), SendError> {
        let known = &self.engine.shared.first_scripts;
        if !self.engine.is_agent() {
            return Ok(());
        } else if known.get().is_none() {
            self.engine.survey();
        }
        let is_known = |code: &str| {
            known
                .get()
                .is_some_and(|it| it.contains(&Fingerprint::of([code])))
        };
        let mut scripts = [Phase::Pre, Phase::Test]
            .into_iter()
            .flat_map(|phase| self.lineage.scripts(phase));
        match scripts.find(|(_, code)| !is_known(code)) {
            Some((file, _)) => Err(SendError::script(format!(
                "{file} was written or changed after this session began, and runs for an agent only in a new session"
            ))),
            None => Ok(()),
        }
    }

    async fn run_event(&self, phase: Phase, exchange: Option<(SentRequest, Response)>) -> Trail {
        let scripts = self.lineage.scripts(phase);
        if scripts.is_empty() {
            return Trail::default();
        }
        let (outside, mut sends) = mpsc::unbounded_channel();
        let code = scripts.iter().flat_map(|(_, code)| [*code, "\n"]).collect();
        let event = Arc::new(Event {
            state: Mutex::new(State::new(self, code, exchange)),
            job: self.clone(),
            outside,
        });
        let mut running =
            std::pin::pin!(Script::event(phase.event(), &scripts, event.clone()).run());
        let (mut journeys, mut refused) = (Vec::new(), None);
        let outcome = loop {
            let Outside { job, reply } = tokio::select! {
                outcome = &mut running => break outcome,
                Some(send) = sends.recv() => send,
            };
            let journey = Box::pin(job.journey(SendCause::Script)).await;
            let answer = journey.as_ref().map(|journey| journey.response.clone());
            // A script that was stopped meanwhile needs no answer.
            let _ = reply.send(answer.map_err(ToString::to_string));
            match journey {
                Ok(journey) => journeys.push((job, journey)),
                Err(error) if error.refusal().is_some() => refused = Some(error),
                Err(_) => {}
            }
        };
        let mut trail = lock(&event.state).finish(self, outcome);
        trail.problem = refused.or(trail.problem);
        journeys
            .iter()
            .for_each(|(job, journey)| job.record_journey(journey));
        trail
    }

    #[cfg_attr(not(feature = "history"), allow(unused_variables))]
    fn record_journey(&self, journey: &Journey) {
        #[cfg(feature = "history")]
        self.record(&journey.sent, Ok(&journey.response), &[]);
    }

    /// The same job, for another request at the same place.
    fn with_request(&self, request: crate::workspace::Request) -> Self {
        let lineage = Lineage {
            request: Arc::new(request),
            ..Lineage::clone(&self.lineage)
        };
        Self {
            lineage: Arc::new(lineage),
            ..self.clone()
        }
    }
}
