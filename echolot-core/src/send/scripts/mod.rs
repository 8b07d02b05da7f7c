//! A send with pre-request and test scripts.

mod cookies;
mod host;
mod modules;
mod shape;
mod taint;
mod trial;
mod variables;
mod xml;

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

pub use self::trial::ScriptTrial;
pub(crate) use self::trial::{TrialSubject, TrialValues, try_script};

use self::host::{Event, Outside, State};
use crate::check::CheckResult;
use crate::effect::SendCause;
use crate::exchange::{Response, SentRequest};
use crate::lock;
use crate::resolved::Phase;
use crate::script::{Kept, Script};
use crate::send::approve::{Prepare, perform};
use crate::send::outcome::Exchange;
use crate::send::resolve::SendContext;
use crate::send::{SendError, record};

/// Sends a saved request with its scripts, captures and checks.
type SendWhole = fn(&SendContext) -> BoxFuture<'_, Result<Arc<Exchange>, SendError>>;

/// What the scripts of one event did.
#[derive(Default)]
struct Trail {
    checks: Vec<CheckResult>,
    skipped_tests: Vec<String>,
    logs: Vec<String>,
    /// The job as a pre-request script changed it.
    changed: Option<SendContext>,
    skip: bool,
    /// Why the scripts could not do their work.
    problem: Option<SendError>,
}

/// Where the scripts of an event run. Test scripts take over that of pre-request scripts which
/// left globals, and so also the knowledge of which secrets those may hold.
struct Stage {
    event: Arc<Event>,
    waits: mpsc::UnboundedReceiver<Outside>,
    kept: Option<Kept>,
}

impl Stage {
    fn new(context: &SendContext) -> Self {
        let (outside, waits) = mpsc::unbounded_channel();
        let event = Arc::new(Event {
            state: Mutex::new(State::new(context)),
            context: context.clone(),
            outside,
        });
        Self {
            event,
            waits,
            kept: None,
        }
    }
}

/// The scripts of one send, with what they keep from before the request to after it.
pub(super) struct Scripts<'a> {
    context: &'a SendContext,
    prepare: Prepare,
    send: SendWhole,
    stage: Option<Stage>,
    before: Option<Box<Trail>>,
}

impl<'a> Scripts<'a> {
    pub fn new(context: &'a SendContext, prepare: Prepare, send: SendWhole) -> Self {
        Self {
            context,
            prepare,
            send,
            stage: None,
            before: None,
        }
    }

    /// Runs the pre-request scripts, and gives the request if they changed it.
    pub async fn pre_request(&mut self) -> Result<Option<Box<SendContext>>, SendError> {
        if !self.context.resolved.has_scripts() {
            return Ok(None);
        }
        self.check_are_known()?;
        let mut before = Box::new(Box::pin(self.run_event(Phase::Pre, None)).await);
        match before.problem.take() {
            Some(SendError::Script { problem, .. }) => Err(SendError::Script {
                problem,
                logs: before.logs,
            }),
            Some(error) => Err(error),
            None if before.skip => Err(SendError::Skipped {
                checks: before.checks,
                logs: before.logs,
            }),
            None => Ok(self.before.insert(before).changed.take().map(Box::new)),
        }
    }

    /// Runs the test scripts, and adds the tests and logs of all scripts to `exchange`.
    pub async fn test(&mut self, exchange: &mut Exchange) {
        let Some(mut before) = self.before.take() else {
            return;
        };
        let seen = (exchange.sent.clone(), exchange.response.clone());
        let mut after = Box::pin(self.run_event(Phase::Test, Some(seen))).await;
        let broken = after.problem.map(|error| match error {
            SendError::Script { problem, .. } => problem,
            other => other.to_string(),
        });
        let is_new = |problem: &String| !after.checks.iter().any(|it| it.message.contains(problem));
        let broken = broken.filter(is_new);
        after
            .checks
            .extend(broken.map(|problem| CheckResult::new("test scripts", Err(problem))));
        before.checks.append(&mut after.checks);
        exchange.checks = before.checks;
        exchange.skipped_tests = [before.skipped_tests, after.skipped_tests].concat();
        exchange.logs = [before.logs, std::mem::take(&mut exchange.logs), after.logs].concat();
    }

    fn check_are_known(&self) -> Result<(), SendError> {
        let phases = [Phase::Pre, Phase::Test].into_iter();
        let mut scripts = phases.flat_map(|phase| self.context.resolved.scripts(phase));
        match scripts.find(|(_, code)| !self.context.access().may_run_script(code)) {
            Some((file, _)) => Err(SendError::script(format!(
                "{file} was written or changed after this session began, and runs for an agent only in a new session"
            ))),
            None => Ok(()),
        }
    }

    async fn run_event(
        &mut self,
        phase: Phase,
        exchange: Option<(SentRequest, Response)>,
    ) -> Trail {
        let (context, stage) = (self.context, &mut self.stage);
        let scripts = context.resolved.scripts(phase);
        if scripts.is_empty() {
            return Trail::default();
        }
        let joined = |scripts: &[(String, &str)]| -> String {
            scripts.iter().flat_map(|(_, code)| [*code, "\n"]).collect()
        };
        stage.take_if(|stage| stage.kept.is_none());
        let Stage { event, waits, kept } = stage.get_or_insert_with(|| Stage::new(context));
        // The names of the files stand in messages, and are no secret either.
        let files = scripts.iter().flat_map(|(file, _)| [&**file, "\n"]);
        lock(&event.state).begin(&(joined(&scripts) + &files.collect::<String>()), exchange);
        let mut script = Script::event(phase.event(), &scripts, event.clone());
        if phase == Phase::Pre {
            script = script.before(joined(&context.resolved.scripts(Phase::Test)));
        }
        let mut running = std::pin::pin!(script.resume(kept.take()));
        let (mut replies, mut refused) = (Vec::new(), None);
        let (outcome, left) = loop {
            let (context, waiting) = tokio::select! {
                ended = &mut running => break ended,
                Some(wait) = waits.recv() => match wait {
                    Outside::Send(context, reply) => (context, reply),
                    Outside::Run(context, reply) => {
                        let sent = (self.send)(&context).await;
                        let response = sent.as_ref().map(|it| it.response.clone());
                        let _ = reply.send(response.map_err(ToString::to_string));
                        refused = sent.err().filter(|it| it.refusal().is_some()).or(refused);
                        continue;
                    }
                    Outside::Pause(time, over) => {
                        tokio::time::sleep(time).await;
                        let _ = over.send(());
                        continue;
                    }
                },
            };
            let reply =
                async { perform((self.prepare)(&context, SendCause::Script).await?).await }.await;
            let answer = reply.as_ref().map(|reply| reply.response.clone());
            // A script that was stopped meanwhile needs no answer.
            let _ = waiting.send(answer.map_err(ToString::to_string));
            match reply {
                Ok(reply) => replies.push((context, reply)),
                Err(error) if error.refusal().is_some() => refused = Some(error),
                Err(_) => {}
            }
        };
        *kept = left;
        let mut trail = lock(&event.state).finish(context, outcome);
        trail.problem = refused.or(trail.problem);
        for (context, reply) in &replies {
            record::history(context, &reply.sent, Ok(&reply.response), None);
        }
        trail
    }
}
