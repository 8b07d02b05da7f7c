//! A send with pre-request and test scripts.

mod cookies;
mod host;
mod modules;
mod shape;
mod taint;
mod variables;
mod xml;

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use tokio::sync::mpsc;

use self::host::{Event, Outside, State};
use crate::check::CheckResult;
use crate::effect::SendCause;
use crate::exchange::{Response, SentRequest};
use crate::lock;
use crate::resolved::{Phase, ResolvedRequest};
use crate::script::{Kept, Script};
use crate::send::protocol::http::transfer::Reply;
use crate::send::{Exchange, SendContext, SendError};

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

impl SendContext {
    /// Pre-request scripts, the send, captures, test scripts and checks, in this order. Nothing is
    /// recorded before the test scripts have said which values are secret.
    pub(super) async fn send_scripted(&self) -> Result<Arc<Exchange>, SendError> {
        self.check_scripts_are_known()?;
        self.engine.learn_supplied(&self.resolved);
        let mut stage = None;
        let mut before = self.run_event(Phase::Pre, None, &mut stage).await;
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
        let (context, reply) = match (&self.resolved.request.kind, &before.changed) {
            #[cfg(feature = "mcp")]
            (crate::workspace::RequestKind::Mcp(call), _) => {
                let (context, reply) = Box::pin(self.mcp_journey(call)).await?;
                (Cow::Owned(context), reply)
            }
            (_, changed) => {
                let context = changed.as_ref().unwrap_or(self);
                (
                    Cow::Borrowed(self),
                    context.reply(SendCause::Request).await?,
                )
            }
        };
        let large = reply.is_large();
        let mut exchange = context
            .aside(large, move |context| context.captured(reply))
            .await?;
        let seen = (exchange.sent.clone(), exchange.response.clone());
        let mut after = self.run_event(Phase::Test, Some(seen), &mut stage).await;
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
        exchange.logs = [before.logs, exchange.logs, after.logs].concat();
        context
            .aside(large, move |context| context.conclude(exchange))
            .await?
    }

    /// An agent with tools of its own can write files, so it runs only the code that was there first.
    fn check_scripts_are_known(&self) -> Result<(), SendError> {
        if !self.engine.is_agent() {
            return Ok(());
        }
        let is_known = |code: &str| self.engine.shared.marks.had_script(code);
        let mut scripts = [Phase::Pre, Phase::Test]
            .into_iter()
            .flat_map(|phase| self.resolved.scripts(phase));
        match scripts.find(|(_, code)| !is_known(code)) {
            Some((file, _)) => Err(SendError::script(format!(
                "{file} was written or changed after this session began, and runs for an agent only in a new session"
            ))),
            None => Ok(()),
        }
    }

    async fn run_event(
        &self,
        phase: Phase,
        exchange: Option<(SentRequest, Response)>,
        stage: &mut Option<Stage>,
    ) -> Trail {
        let scripts = self.resolved.scripts(phase);
        if scripts.is_empty() {
            return Trail::default();
        }
        let joined = |scripts: &[(String, &str)]| -> String {
            scripts.iter().flat_map(|(_, code)| [*code, "\n"]).collect()
        };
        stage.take_if(|stage| stage.kept.is_none());
        let Stage { event, waits, kept } = stage.get_or_insert_with(|| Stage::new(self));
        lock(&event.state).begin(&joined(&scripts), exchange);
        let mut script = Script::event(phase.event(), &scripts, event.clone());
        if phase == Phase::Pre {
            script = script.before(joined(&self.resolved.scripts(Phase::Test)));
        }
        let mut running = std::pin::pin!(script.resume(kept.take()));
        let (mut journeys, mut refused) = (Vec::new(), None);
        let (outcome, left) = loop {
            let (context, waiting) = tokio::select! {
                ended = &mut running => break ended,
                Some(wait) = waits.recv() => match wait {
                    Outside::Send(context, reply) => (context, reply),
                    Outside::Pause(time, over) => {
                        tokio::time::sleep(time).await;
                        let _ = over.send(());
                        continue;
                    }
                },
            };
            let reply = Box::pin(context.reply(SendCause::Script)).await;
            let answer = reply.as_ref().map(|reply| reply.response.clone());
            // A script that was stopped meanwhile needs no answer.
            let _ = waiting.send(answer.map_err(ToString::to_string));
            match reply {
                Ok(reply) => journeys.push((context, reply)),
                Err(error) if error.refusal().is_some() => refused = Some(error),
                Err(_) => {}
            }
        };
        *kept = left;
        let mut trail = lock(&event.state).finish(self, outcome);
        trail.problem = refused.or(trail.problem);
        journeys
            .iter()
            .for_each(|(context, reply)| context.record_journey(reply));
        trail
    }

    #[cfg_attr(not(feature = "history"), allow(unused_variables))]
    fn record_journey(&self, reply: &Reply) {
        #[cfg(feature = "history")]
        self.record(&reply.sent, Ok(&reply.response), &[]);
    }

    /// The same job, for another request at the same place.
    fn with_request(&self, request: crate::workspace::Request) -> Self {
        let resolved = ResolvedRequest {
            request: Arc::new(request),
            ..ResolvedRequest::clone(&self.resolved)
        };
        Self {
            resolved: Arc::new(resolved),
            ..self.clone()
        }
    }
}
