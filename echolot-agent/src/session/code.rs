//! Running `run_code`: each send and call of the code takes the road of any other call.

mod connections;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use echolot_core::body::Body;
use echolot_core::code::{CodeCallError, CodeHost, CodeOutcome, run_code};
use echolot_core::effect::Refusal;
use echolot_core::exchange::Message;
use echolot_core::send::Exchange;
use echolot_core::tool::{Tool, ToolContext};

use super::call::{MAX_ARGUMENTS, status_of};
use super::{Outcome, Session, Watcher};
use crate::gate::CallGate;
use crate::text::{clip, first_line};
use crate::tools::{CodeArgs, RunCode, auth_advice, masked_file, whole_response};
use crate::{Call, CallResult, CallStatus, Event, lock};

const MAX_VALUE_BYTES: usize = 8000;
const MAX_LOG_BYTES: usize = 4000;
/// How much is quoted of a body that may explain a result.
const MAX_QUOTE_BYTES: usize = 500;
/// The bodies that the outcome holds on to. Later exchanges are in it without theirs.
const MAX_KEPT_BYTES: u64 = 32 << 20;

impl Session {
    /// Runs the call if it is one of `run_code` and may begin. Any other takes the usual road,
    /// which also says what is wrong with it.
    pub(super) async fn call_code(
        &self,
        origin: &str,
        tool: &str,
        arguments: &str,
        watcher: Option<&Watcher>,
    ) -> Option<Outcome> {
        if tool != RunCode::NAME || arguments.len() > MAX_ARGUMENTS {
            return None;
        }
        let CodeArgs { code } = serde_json::from_str(arguments).ok()?;
        self.update_redactor().await.ok()?;
        self.gate().check_enabled().ok()?;
        let gate = self.gate().for_call(tool, arguments);
        let engine = self.engine().for_agent(origin, gate.clone());
        let run = CodeRun {
            session: self,
            origin,
            gate: &gate,
            context: &ToolContext::new(engine, self.state().clone()),
            watcher,
            progress: Mutex::default(),
            connections: Mutex::default(),
        };
        Some(run.run(&code).await)
    }
}

/// One run of code in a session.
struct CodeRun<'a> {
    session: &'a Session,
    origin: &'a str,
    /// The gate and the context of the `run_code` call itself, for reading earlier responses.
    gate: &'a CallGate,
    context: &'a ToolContext,
    watcher: Option<&'a Watcher>,
    progress: Mutex<Progress>,
    connections: Mutex<Vec<Arc<connections::OpenConnection>>>,
}

/// A call of the code that has begun.
struct Card {
    number: usize,
    tool: String,
    started: Instant,
}

#[derive(Default)]
struct Progress {
    /// The first call of a tool that failed, and why.
    first_failure: Option<String>,
    calls: usize,
    sent: Vec<Arc<Exchange>>,
    sent_bytes: u64,
    /// How often each other tool did its job.
    done: BTreeMap<String, usize>,
    refusals: Vec<Refusal>,
    has_leave_to_read: bool,
    /// The response that the code got last.
    last: Option<Arc<Exchange>>,
}

impl CodeRun<'_> {
    async fn run(self, code: &str) -> Outcome {
        let ended = run_code(code, &self, self.session.engine().redactor()).await;
        self.end_all().await;
        let mut progress = std::mem::take(&mut *lock(&self.progress));
        (progress.sent).sort_by_key(|it| (it.handle.len(), it.handle.clone()));
        let status = match (&ended.value, progress.refusals.last()) {
            (Ok(_), _) => CallStatus::Done,
            (Err(_), Some(refusal)) => status_of(refusal),
            (Err(_), None) => CallStatus::Failed,
        };
        let outcome = self.session.outcome(status, &self.report(ended, &progress));
        Outcome {
            sent: progress.sent,
            refusals: progress.refusals,
            ..outcome
        }
    }

    /// The value or the error, the log, and what was sent and done on the way.
    fn report(&self, ended: CodeOutcome, progress: &Progress) -> String {
        let has_thrown = ended.value.is_err() && progress.refusals.is_empty();
        let failed = (progress.sent.iter()).find(|it| {
            let is_expected = it.has_status_check() && it.failed_checks().next().is_none();
            it.response.status.is_error() && !is_expected
        });
        // Code that returns an error's body has explained it.
        let is_told = |it: &&Arc<Exchange>| {
            let (gist, value) = (gist(it), ended.value.as_ref().ok().and_then(Option::as_ref));
            !gist.is_empty() && value.is_some_and(|value| value.contains(&gist))
        };
        let failed = failed.filter(|it| !is_told(it));
        let mut parts = Vec::from_iter(match ended.value {
            Ok(Some(value)) if value.is_empty() => Some("The code returned an empty text.".into()),
            Ok(Some(value)) => Some(self.bounded(&value, MAX_VALUE_BYTES)),
            Ok(None) if ended.log.is_empty() => Some("The code ended with no `return`.".into()),
            Ok(None) => None,
            Err(error) => Some(format!(
                "The code stopped: {}",
                self.bounded(&error, MAX_LOG_BYTES)
            )),
        });
        if !ended.log.is_empty() {
            let log = self.bounded(ended.log.trim_end(), MAX_LOG_BYTES);
            parts.push(format!("Log:\n{log}"));
        }
        let done = progress.done.iter();
        let done = done.map(|(tool, times)| format!("{tool} ×{times}"));
        let work: Vec<_> = sends(&progress.sent).into_iter().chain(done).collect();
        if !work.is_empty() {
            parts.push(format!("[Done: {}.]", work.join("; ")));
        }
        // Code that is stopped cannot return what it has caught.
        if let Some(failure) = progress
            .first_failure
            .as_ref()
            .filter(|_| !progress.refusals.is_empty())
        {
            parts.push(format!(
                "[Failed before that: {}]",
                self.bounded(failure, MAX_LOG_BYTES)
            ));
        }
        let last = progress.last.as_ref().filter(|_| has_thrown);
        if let Some(exchange) = last.or(failed) {
            let advice = auth_advice(exchange).unwrap_or_default();
            parts.push(format!(
                "[{} {}]{advice}",
                exchange.headline(),
                gist(exchange)
            ));
        }
        if ended.has_read_masks {
            parts.push("[Masked values were read as their masks, not as what they hide.]".into());
        }
        parts.join("\n")
    }

    fn bounded(&self, text: &str, most: usize) -> String {
        let text = self.session.engine().redactor().redact_result(text);
        if text.len() <= most {
            return text.into_string();
        }
        format!(
            "{}\n[Cut at {most} of {} bytes. Return less: response(handle) reads again without sending.]",
            clip(&text, most),
            text.len()
        )
    }

    /// Makes a call as any other is made, and shows it with as much of its result as `shown` picks.
    async fn make(
        &self,
        tool: &str,
        arguments: &str,
        shown: fn(&str) -> String,
    ) -> Result<Outcome, CodeCallError> {
        let card = self.begin_card(tool, arguments).await;
        let outcome = self.session.call_tool(self.origin, tool, arguments).await;
        self.end_card(card, outcome, shown).await
    }

    async fn begin_card(&self, tool: &str, arguments: &str) -> Card {
        let number = {
            let mut progress = lock(&self.progress);
            progress.calls += 1;
            progress.calls
        };
        if let Some(watcher) = self.watcher {
            let call = Call {
                id: watcher.id_of(number),
                tool: tool.into(),
                input: arguments.into(),
            };
            watcher.show(Event::CallStarted(call)).await;
        }
        Card {
            number,
            tool: tool.into(),
            started: Instant::now(),
        }
    }

    async fn end_card(
        &self,
        Card {
            number,
            tool,
            started,
        }: Card,
        outcome: Outcome,
        shown: fn(&str) -> String,
    ) -> Result<Outcome, CodeCallError> {
        lock(&self.progress).note(&outcome);
        if let Some(watcher) = self.watcher {
            let result = CallResult {
                id: watcher.id_of(number),
                tool: tool.clone(),
                status: outcome.status,
                output: shown(&outcome.output),
                diff: outcome.diff.clone(),
                elapsed_ms: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            };
            watcher.show(Event::CallFinished(result)).await;
        }
        if !outcome.refusals.is_empty() {
            Err(CodeCallError::Refused(outcome.output.into_string()))
        } else if !outcome.status.is_done() {
            // No earlier response explains this failure.
            lock(&self.progress).last = None;
            Err(CodeCallError::Failed(format!("{tool}: {}", outcome.output)))
        } else {
            Ok(outcome)
        }
    }

    /// Reading a response that another call got is a read, which the rules may restrict.
    async fn admit_read(&self, handle: &str) -> Result<(), CodeCallError> {
        let is_free = {
            let progress = lock(&self.progress);
            progress.has_leave_to_read || progress.sent.iter().any(|it| it.handle == handle)
        };
        if is_free {
            return Ok(());
        }
        let admitted = self.gate.begin(true).await;
        let mut progress = lock(&self.progress);
        progress.has_leave_to_read = admitted.is_ok();
        admitted.map_err(|refusal| {
            progress.refusals.push(refusal.clone());
            CodeCallError::Refused(refusal.to_string())
        })
    }
}

#[async_trait]
impl CodeHost for CodeRun<'_> {
    async fn send(&self, arguments: &str) -> Result<Arc<Exchange>, CodeCallError> {
        let outcome = self.make("send_request", arguments, without_body).await?;
        // Requests that it needed, or that its scripts made, are among those sent too.
        let handle = outcome.output.split(':').next().unwrap_or_default();
        let own = outcome.sent.iter().find(|it| it.handle == handle);
        let own = own.or(outcome.sent.last()).cloned();
        lock(&self.progress).last.clone_from(&own);
        own.ok_or_else(|| CodeCallError::Failed(outcome.output.into_string()))
    }

    async fn call(&self, tool: &str, arguments: &str) -> Result<String, CodeCallError> {
        if tool == RunCode::NAME {
            let problem = "code cannot start more code; write a function";
            return Err(CodeCallError::Failed(problem.into()));
        }
        let outcome = self.make(tool, arguments, str::to_owned).await;
        let outcome = outcome.inspect_err(|error| {
            if let CodeCallError::Failed(problem) = error {
                let failure = || format!("{tool}: {}", first_line(problem));
                lock(&self.progress)
                    .first_failure
                    .get_or_insert_with(failure);
            }
        })?;
        *lock(&self.progress).done.entry(tool.into()).or_default() += 1;
        Ok(outcome.output.into_string())
    }

    async fn connect(&self, arguments: &str) -> Result<usize, CodeCallError> {
        self.open(arguments).await
    }

    async fn send_message(&self, connection: usize, message: Message) -> Result<(), CodeCallError> {
        self.send_on(connection, message).await
    }

    async fn receive(
        &self,
        connection: usize,
        patience: Duration,
    ) -> Result<Option<Vec<Message>>, CodeCallError> {
        self.receive_on(connection, patience).await
    }

    async fn close(&self, connection: usize, waits: bool) -> Result<Arc<Exchange>, CodeCallError> {
        self.end(connection, waits).await
    }

    async fn response(&self, handle: &str) -> Result<Arc<Exchange>, CodeCallError> {
        self.admit_read(handle).await?;
        let found = whole_response(self.context, handle).await;
        let found = found.map_err(|error| CodeCallError::Failed(error.to_string()))?;
        lock(&self.progress).last = Some(found.clone());
        Ok(found)
    }

    async fn file(&self, path: &str) -> Result<Body, CodeCallError> {
        // As a call, it shows, and is judged and offered as `read_file` is.
        let arguments = serde_json::json!({"path": path}).to_string();
        self.make("read_file", &arguments, |text| first_line(text).to_owned())
            .await?;
        let (engine, path) = (self.context.engine().clone(), path.to_owned());
        let read = tokio::task::spawn_blocking(move || {
            masked_file(engine.workspace(), &path, engine.redactor())
        });
        let body = read.await.unwrap_or_else(|error| Err(error.into()));
        body.map_err(|error| CodeCallError::Failed(error.to_string()))
    }
}

impl Progress {
    fn note(&mut self, outcome: &Outcome) {
        self.refusals.extend_from_slice(&outcome.refusals);
        for exchange in &outcome.sent {
            let mut exchange = exchange.clone();
            self.sent_bytes += exchange.response.body.len();
            if self.sent_bytes > MAX_KEPT_BYTES {
                Arc::make_mut(&mut exchange).response.body = Body::default();
            }
            self.sent.push(exchange);
        }
    }
}

/// The headline of a send, its failed checks and its messages. The body went to the code.
fn without_body(summary: &str) -> String {
    let mut lines = summary.lines();
    let first = lines.next();
    let head = lines.take_while(|line| !line.starts_with("Body"));
    let kept = ["  FAILED", "Messages: ", "  ["];
    let kept = head.filter(|line| kept.iter().any(|start| line.starts_with(start)));
    Vec::from_iter(first.into_iter().chain(kept)).join("\n")
}

/// Such as `12 sends, r1 to r12: 200 ×11, 404 ×1`.
fn sends(sent: &[Arc<Exchange>]) -> Option<String> {
    let (first, last) = (sent.first()?, sent.last()?);
    let mut statuses = BTreeMap::<String, usize>::new();
    for exchange in sent {
        *statuses
            .entry(exchange.response.status.brief())
            .or_default() += 1;
    }
    let statuses = statuses.iter().map(|(it, times)| format!("{it} ×{times}"));
    let mut text = match sent.len() {
        1 => format!(
            "1 send, {}: {}",
            first.handle,
            first.response.status.brief()
        ),
        count => format!(
            "{count} sends, {} to {}: {}",
            first.handle,
            last.handle,
            Vec::from_iter(statuses).join(", ")
        ),
    };
    let mut failing = sent.iter().filter(|it| it.failed_checks().next().is_some());
    if let Some(first) = failing.next() {
        let count = failing.count() + 1;
        let request = first
            .path
            .iter()
            .map(|it| format!(" {it}"))
            .collect::<String>();
        let failures = Vec::from_iter(first.failures()).join("; ");
        let failures = clip(&failures, MAX_QUOTE_BYTES / 3);
        text += &format!(
            ", failed checks in {count} (first {}{request}: {failures})",
            first.handle
        );
    }
    Some(text)
}

/// A short body, or else its outline or its start.
fn gist(exchange: &Exchange) -> String {
    let body = &exchange.response.body;
    let outline = body.outline(MAX_QUOTE_BYTES).ok().flatten();
    let outline = outline.filter(|_| body.len() > MAX_QUOTE_BYTES as u64);
    let start = || {
        let start = body.slice(0, MAX_QUOTE_BYTES).ok()?.text;
        let words = Vec::from_iter(start.split_whitespace()).join(" ");
        (!body.is_binary().ok()?).then_some(words)
    };
    outline.or_else(start).unwrap_or_default()
}
