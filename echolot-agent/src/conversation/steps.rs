//! The loop: ask the model, make its calls, and ask again.

use std::collections::HashSet;
use std::time::Instant;

use echolot_core::hint::Hint;
use echolot_providers::{
    self as providers, ErrorKind, Message, Provider, Reply, Stop, ToolCall, Usage,
};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::prompt::{OPEN_TOOLSET, Prompt};
use super::running::Running;
use super::unfinished::{Unfinished, window_advice};
use super::{Conversation, tokens};
use crate::accounts::ChatBackend;
use crate::record::Entry;
use crate::session::{Order, Watcher};
use crate::{CallResult, CallStatus, Ending, Error, Event, Outcome, Spend, masked};

/// How often one request is shortened and sent again after the provider found it too long.
const OVERFLOW_RETRIES: usize = 4;

/// The most read-only calls that run at once.
const CONCURRENT_CALLS: usize = 8;

/// What a reply calls for.
enum Next {
    /// The calls as the model wrote them, unmasked; none if the provider only paused.
    Calls(Vec<ToolCall>),
    Reminder(Unfinished),
    End(Result<(), Ending>),
}

impl Next {
    fn after(turn: &providers::Turn, stop: &Stop) -> Self {
        match stop {
            Stop::Finished if is_blank(turn) => Self::Reminder(Unfinished::Empty),
            Stop::Finished if turn.calls.is_empty() => Self::End(Ok(())),
            Stop::Finished | Stop::Paused => Self::Calls(turn.calls.clone()),
            Stop::Length => Self::Reminder(Unfinished::CutOff),
            Stop::MalformedCall => Self::Reminder(Unfinished::MalformedCall),
            Stop::Refused(message) => Self::End(Err(Ending::Declined {
                message: message.clone(),
            })),
            Stop::Other(reason) => Self::End(Err(failed(format!(
                "the provider stopped the reply early, with the reason `{reason}`; ask again, or try another model"
            )))),
            _ => Self::End(Err(failed("the model stopped early"))),
        }
    }
}

fn is_blank(turn: &providers::Turn) -> bool {
    turn.text.trim().is_empty() && turn.calls.is_empty()
}

/// Whether the server gave no sign of having read the prompt.
fn is_unread(answer: &Result<Reply, providers::Error>) -> bool {
    match answer {
        Ok(reply) => {
            let counted = reply.usage.unwrap_or_default().prompt();
            reply.stop == Stop::Finished && is_blank(&reply.turn) && counted == 0
        }
        Err(error) => error.kind == ErrorKind::Empty,
    }
}

impl Running<'_> {
    /// Answers one message.
    pub(super) async fn answer(&mut self, text: String) -> Result<(), Ending> {
        let agent = self.chat.agent.clone();
        let context = self.begin(&text, Conversation::context).await?;
        let backend = agent.backend().ok_or_else(|| failed(Error::NoProvider))?;
        if let (ChatBackend::Cli(_), Some(home)) = (&backend, agent.session().home())
            && !home.settings().map_err(failed)?.assistant.allow_cli_agents
        {
            return Err(failed(format!(
                "CLI agents are turned off; allow them{}",
                Hint::AllowCliAgents
            )));
        }
        let model = backend.identity();
        self.outbox.taken().await;
        if !agent.permit(&model).await.map_err(failed)? {
            return Err(Ending::NotPermitted {
                provider: model.label,
            });
        }
        let provider = match backend {
            ChatBackend::Model(provider) => provider,
            #[cfg(feature = "acp")]
            ChatBackend::Cli(cli_agent) => return self.delegate(&cli_agent, &text, &context).await,
            #[cfg(not(feature = "acp"))]
            ChatBackend::Cli(_) => return Err(failed("a CLI agent needs the feature `acp`")),
        };
        #[cfg(feature = "acp")]
        drop(self.chat.link.take());
        let overview = self.chat.overview().await;
        let is_new_model = self.chat.address(overview, &text, &context, Some(model));
        self.chat.fit.learn_window(provider.window().await);
        let mut prompt = self.chat.fit.prompt(&agent);
        if is_new_model && prompt.lean {
            self.tell_of_small_window();
        }

        let limits = agent.limits();
        let mut reminders = 0;
        for _ in 0..limits.steps {
            let next = self.step(&*provider, &mut prompt).await?;
            let budget = limits.tokens.filter(|limit| self.spend.tokens() >= *limit);
            let calls = match (next, budget) {
                (Next::End(outcome), _) => return outcome,
                (_, Some(limit)) => return Err(Ending::TokenBudget { limit }),
                (Next::Reminder(reply), None) => {
                    self.remind(reply, reminders)?;
                    reminders += 1;
                    continue;
                }
                (Next::Calls(calls), None) => calls,
            };
            reminders = 0;
            if self.make_calls(&calls).await {
                prompt = self.chat.fit.prompt(&agent);
            }
            self.repeats.end_reply()?;
        }
        Err(Ending::StepLimit {
            limit: limits.steps,
        })
    }

    /// Opens a turn with the user's message, and gives the context that goes along.
    pub(super) async fn begin(
        &mut self,
        text: &str,
        context: fn(&Conversation) -> Vec<String>,
    ) -> Result<Vec<String>, Ending> {
        let session = self.chat.session().clone();
        // A message may hold any secret, so it goes nowhere until they are all known.
        session.engine().refresh_secrets().await;
        let invalid_patterns = session.update_redactor().await.map_err(failed)?;
        let pasted = self.chat.hold_pasted(text);
        let context = context(self.chat);
        self.has_begun = true;
        self.emit(Event::Message {
            text: text.to_owned(),
            context: context.clone(),
        });
        if let Some(variables) = pasted {
            let text = format!(
                "The model knows what looks like a credential here only as {variables}. That lasts for this session; keep one as a secret{}.",
                Hint::SetSecret("NAME")
            );
            self.emit(Event::Notice { text });
        }
        for pattern in invalid_patterns {
            self.emit(Event::Notice {
                text: pattern.to_string(),
            });
        }
        session.gate().check_enabled().map_err(failed)?;
        session.gate().begin_turn(&self.chat.record.title_for(text));
        Ok(context)
    }

    fn tell_of_small_window(&mut self) {
        let Some(window) = &self.chat.fit.window else {
            return;
        };
        let text = format!(
            "The model reads only {} tokens, so it starts with the request tools and opens others as it needs them. {}",
            window.tokens,
            window.advice.as_deref().unwrap_or_default(),
        );
        self.emit(Event::Notice {
            text: text.trim_end().into(),
        });
    }

    /// Gets and records one reply.
    async fn step(&mut self, provider: &dyn Provider, prompt: &mut Prompt) -> Result<Next, Ending> {
        let fit_before = self.chat.fit.clone();
        let (mut size, mut events) = self.chat.fit.prepare(prompt, &mut self.chat.record);
        let mut retries = 0..OVERFLOW_RETRIES;
        let reply = loop {
            for event in events {
                if matches!(event, Event::Compacted { .. }) {
                    // The message that named the environment may be gone.
                    self.chat
                        .told_environment
                        .iter_mut()
                        .for_each(String::clear);
                }
                self.emit(event);
            }
            let error = match self.read_reply(provider, prompt).await {
                // Some servers answer a prompt that is too long with success and no content.
                answer if is_unread(&answer) && self.chat.fit.is_near_window(size) => {
                    self.restart_reply();
                    let detail = "that is the likely cause of an empty answer";
                    providers::Error::new(provider.identity().label, ErrorKind::Overflow, detail)
                }
                Ok(reply) => break reply,
                Err(error) if error.kind == ErrorKind::Empty => {
                    return Err(failed(format!("{error}; {}", window_advice())));
                }
                Err(error) => error,
            };
            let (too_long, was_lean) = (size, prompt.lean);
            events = Vec::new();
            if error.kind == ErrorKind::Overflow
                && self.partial.is_empty()
                && retries.next().is_some()
            {
                self.chat.fit.overflowed(size);
                *prompt = self.chat.fit.prompt(&self.chat.agent);
                (size, events) = self.chat.fit.prepare(prompt, &mut self.chat.record);
                events.retain(|event| matches!(event, Event::Compacted { .. }));
                if events.is_empty() && prompt.lean != was_lean {
                    events.push(Event::Compacted {
                        before: too_long,
                        after: size,
                    });
                }
            }
            if size >= too_long {
                self.chat.fit = fit_before;
                return Err(failed(error));
            }
        };
        Ok(self.accept(provider, reply, size))
    }

    async fn read_reply(
        &mut self,
        provider: &dyn Provider,
        prompt: &Prompt,
    ) -> Result<Reply, providers::Error> {
        self.outbox.taken().await;
        let mut events = masked::ask(
            provider,
            prompt.instructions.as_ref().map(String::as_str),
            &prompt.tools,
            self.chat.record.for_model(),
        );
        while let Some(event) = events.next().await {
            match event? {
                providers::Event::Text(text) => self.push_text(&text),
                providers::Event::Reasoning(text) => self.push_reasoning(&text),
                providers::Event::Retrying { wait, reason, .. } => self.emit(Event::Retrying {
                    reason: reason.to_string(),
                    wait_ms: wait.as_millis().try_into().unwrap_or(u64::MAX),
                }),
                providers::Event::Restarted => self.restart_reply(),
                providers::Event::Done(reply) => return Ok(reply),
                _ => {}
            }
        }
        let label = provider.identity().label;
        Err(providers::Error::new(
            label,
            ErrorKind::Protocol,
            "it ended early",
        ))
    }

    fn accept(&mut self, provider: &dyn Provider, reply: Reply, size: u64) -> Next {
        // An embedder's provider may have left in the calls of a reply that was cut short.
        let Reply {
            mut turn,
            stop,
            usage,
        } = Reply::new(reply.turn, reply.stop, reply.usage);
        let output = tokens::of_message(&Message::Assistant(turn.clone()));
        if stop == Stop::MalformedCall {
            // The text led up to the call, and will be written again with it.
            self.restart_reply();
            turn.text.clear();
        }
        self.flush();
        if self.partial.is_empty() {
            self.emit_text(self.chat.session().engine().redactor().redact(&turn.text));
        }
        self.partial.clear();
        self.make_ids_unique(&mut turn);
        let next = Next::after(&turn, &stop);
        if !is_blank(&turn) || stop == Stop::Paused {
            (self.chat.record).add(Entry::Message(Message::Assistant(turn)));
        }
        let counted = usage.unwrap_or_else(|| Usage::new(size, output));
        self.chat.fit.calibrate(size, counted.prompt());
        let spent = Spend {
            input_tokens: counted.prompt(),
            cached_tokens: counted.cache_read,
            output_tokens: counted.output,
            estimated: usage.is_none(),
            cost_usd: provider.price().map(|price| price.cost(&counted)),
        };
        self.count(spent);
        next
    }

    /// Some servers number each reply's calls anew, and other providers refuse such a history.
    fn make_ids_unique(&self, turn: &mut providers::Turn) {
        let earlier = self
            .chat
            .record
            .messages()
            .iter()
            .flat_map(|message| match message {
                Message::Assistant(turn) => turn.calls.as_slice(),
                _ => &[],
            });
        let mut taken: HashSet<String> = earlier.map(|call| call.id.clone()).collect();
        // The provider's own form holds the ids that it chose, and it must be answered with them.
        for call in turn.calls.iter_mut().filter(|_| turn.raw.is_none()) {
            while !taken.insert(call.id.clone()) {
                call.id = format!("call_{}", uuid::Uuid::new_v4().simple());
            }
        }
    }

    /// Makes a reply's calls: neighbours that change nothing at once, all others one by one.
    /// Says whether the tools on offer may have changed.
    async fn make_calls(&mut self, calls: &[ToolCall]) -> bool {
        let session = self.chat.session().clone();
        let mut tools_changed = false;
        let mut rest = calls;
        while let [first, others @ ..] = rest {
            let order = |call: &ToolCall| session.order_of(&call.name, &call.arguments);
            let kind = order(first);
            let alike = others.iter().take(CONCURRENT_CALLS - 1);
            let alike = alike.take_while(|call| kind.is_concurrent() && order(call) == kind);
            let (batch, later) = rest.split_at(1 + alike.count());
            let _waiting = session.gate().count_waiting(later.len());
            self.make_batch(batch, !kind.is_concurrent()).await;
            tools_changed |= kind == Order::Write || first.name == OPEN_TOOLSET;
            rest = later;
        }
        self.settle();
        tools_changed
    }

    /// Makes calls at once. With `counted`, a model that keeps repeating them is told so.
    pub(super) async fn make_batch(&mut self, calls: &[ToolCall], counted: bool) {
        self.outbox.taken().await;
        let session = &self.chat.session().clone();
        let started = Instant::now();
        let mut running = FuturesUnordered::new();
        let (events, mut inner) = tokio::sync::mpsc::unbounded_channel();
        for call in calls {
            let id = self.start(call);
            let opened = (call.name == OPEN_TOOLSET)
                .then(|| self.chat.fit.open(&call.arguments, &session.toolsets()));
            let watcher = Watcher {
                id,
                events: events.clone(),
            };
            running.push(async move {
                let outcome = match opened {
                    Some(Ok(text)) => session.outcome(CallStatus::Done, &text),
                    Some(Err(text)) => session.outcome(CallStatus::Failed, &text),
                    None => {
                        let (tool, arguments) = (&call.name, &call.arguments);
                        session
                            .call_watched(session.origin(), tool, arguments, Some(&watcher))
                            .await
                    }
                };
                (watcher.id, call, outcome)
            });
        }
        // The reader sees each call, and can stop it, before it does or asks anything.
        self.outbox.taken().await;
        loop {
            let ended = tokio::select! {
                biased;
                Some(event) = inner.recv() => {
                    self.show_inner(event).await;
                    continue;
                }
                ended = running.next() => ended,
            };
            // Code that ended just now may have begun a call that nobody has seen yet.
            while let Ok(event) = inner.try_recv() {
                self.show_inner(event).await;
            }
            let Some((id, call, mut outcome)) = ended else {
                break;
            };
            if counted && let Some(remark) = self.repeats.count(call, &outcome) {
                let text = format!("{}\n{remark}", outcome.output);
                outcome.output = session.engine().redactor().redact(&text);
            }
            self.finish(id, call, outcome, started);
        }
    }

    pub(super) fn finish(
        &mut self,
        id: String,
        call: &ToolCall,
        outcome: Outcome,
        started: Instant,
    ) {
        self.stop_inner(&id);
        self.chat.note_outcome(&id, &call.name, &outcome);
        self.emit(Event::CallFinished(CallResult {
            id,
            tool: call.name.clone(),
            status: outcome.status,
            output: outcome.output.into(),
            diff: outcome.diff,
            elapsed_ms: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        }));
    }
}

pub(super) fn failed(error: impl ToString) -> Ending {
    Ending::Failed {
        message: error.to_string(),
    }
}
