//! A turn that a CLI agent takes. It owns the loop; we show it, and make the calls of our tools.

use std::collections::HashMap;
use std::time::Instant;

use agent_client_protocol::v1::schema::{
    self as acp, ContentBlock, ContentChunk, PlanEntryStatus, SessionUpdate, StopReason,
    ToolCallId, ToolCallUpdate, UsageUpdate,
};
use echolot_core::effect::Refusal;
use echolot_providers::{self as providers, Message, ToolCall, ToolResult};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot};

use super::OWN_TOOL;
use super::preview::paragraphs;
use super::running::{Running, STOPPED};
use super::steps::failed;
use crate::accounts::CliAgent;
use crate::acp::{Incoming, Link, OwnCall, Permission};
use crate::agent::Limits;
use crate::masked::Masked;
use crate::record::Entry;
use crate::session::{InnerEvent, Watcher, status_of};
use crate::{CallStatus, Ending, Event, Outcome, Session, Spend};

/// The most bytes of the conversation so far that a new process is told.
const MAX_EARLIER: usize = 100_000;

const TOOLS: &str = "Work in the workspace only through the tools of the MCP server echolot, never \
with a shell or file tools of your own.";

impl Running<'_> {
    /// Answers one message through `agent`, which the user has permitted.
    pub(super) async fn delegate(
        &mut self,
        agent: &CliAgent,
        text: &str,
        context: &[String],
    ) -> Result<(), Ending> {
        let overview = self.chat.overview().await;
        let is_ready = match &mut self.chat.link {
            Some(link) => link.is_ready_as(agent).await,
            None => false,
        };
        let mut prompt = Masked::fixed("").map(str::to_owned);
        if !is_ready {
            self.chat.link = None;
            let link = Link::start(agent, self.chat.session()).await;
            self.chat.link = Some(link.map_err(failed)?);
            prompt = self.briefing();
            let limits = self.chat.agent.limits();
            if limits.tokens.is_some() || limits.steps != Limits::default().steps {
                let text = "A CLI agent runs its own loop, so the limits on steps and tokens do not apply.";
                self.emit(Event::Notice { text: text.into() });
            }
        }
        self.chat
            .address(overview, text, context, Some(agent.identity()));
        prompt.add(self.chat.record.for_model(), |prompt, messages| {
            if let Some(Message::User { text }) = messages.last() {
                *prompt += text;
            }
        });
        let Some(link) = &mut self.chat.link else {
            return Ok(());
        };
        let (inbox, patience) = (link.prompt(prompt), link.patience());
        let (events, mut inner) = mpsc::unbounded_channel();
        let mut turn = Delegated {
            inner: events,
            session: self.chat.session().clone(),
            label: agent.kind.label(),
            running: self,
            cards: Vec::new(),
            own: HashMap::new(),
            work: FuturesUnordered::new(),
        };
        // Dropped before `turn`, so that the agent hears of a stop before its open calls fail.
        let mut inbox = inbox;
        let stop = loop {
            // The reader sees each call, and can stop it, before it does or asks anything.
            turn.running.outbox.taken().await;
            let incoming = tokio::select! {
                           biased;
                           Some(event) = inner.recv() => {
                               turn.running.show_inner(event).await;
                               continue;
                           }
                           Some(done) = turn.work.next() => {
                               while let Ok(event) = inner.try_recv() {
            turn.running.show_inner(event).await;
            }
                               turn.conclude(done);
                               continue;
                           }
                           Some(incoming) = inbox.next() => incoming,
                           () = tokio::time::sleep(patience), if turn.work.is_empty() => {
                               let link = turn.running.chat.link.take();
                               return Err(failed(link.map(|link| link.silence()).unwrap_or_default()));
                           }
                       };
            match incoming {
                Incoming::Update(update) => turn.show(*update),
                Incoming::Permission(call, permission) => turn.ask(*call, *permission),
                Incoming::Call {
                    tool,
                    arguments,
                    reply,
                } => turn.call(tool, arguments, reply),
                Incoming::Over(stop) => break stop.map_err(failed)?,
            }
        };
        turn.running.flush();
        let events = turn.running.chat.record.events().iter().rev();
        let mut of_turn = events.take_while(|event| !matches!(event, Event::Message { .. }));
        let has_acted =
            of_turn.any(|event| matches!(event, Event::Text { .. } | Event::CallStarted(_)));
        match stop {
            StopReason::EndTurn if !has_acted => Err(failed(format!(
                "{} ended its turn without an answer or a call",
                turn.label
            ))),
            StopReason::EndTurn => Ok(()),
            StopReason::MaxTokens => Err(Ending::CutOff),
            StopReason::Cancelled => Err(Ending::Cancelled),
            StopReason::Refusal => Err(Ending::Declined {
                message: format!("{} gave no reason", turn.label),
            }),
            _ => Err(failed(format!(
                "{} stopped at a limit of its own",
                turn.label
            ))),
        }
    }

    /// What a new process hears first: the instructions, and the conversation so far.
    fn briefing(&mut self) -> Masked<String> {
        let instructions = self.chat.fit.prompt(&self.chat.agent).instructions;
        let mut text =
            instructions.map(|it| format!("<instructions>\n{it}\n{TOOLS}\n</instructions>\n"));
        self.chat.record.mask_again();
        let earlier = self.chat.record.for_model();
        let earlier = earlier.map(|it| Vec::from_iter(it.iter().flat_map(paragraphs)).join("\n\n"));
        if earlier.len() > MAX_EARLIER {
            let kilobytes = MAX_EARLIER / 1000;
            let text =
                format!("The agent is told only the last {kilobytes} KB of this conversation.");
            self.emit(Event::Notice { text });
        }
        text.add(earlier, |text, earlier| {
            let start = earlier.ceil_char_boundary(earlier.len().saturating_sub(MAX_EARLIER));
            let cut = if start > 0 {
                "[The start is left out.]\n"
            } else {
                ""
            };
            if !earlier.is_empty() {
                *text += &format!("<earlier>\n{cut}{}\n</earlier>\n", &earlier[start..]);
            }
        });
        text
    }
}

/// A call that was shown and is not over.
struct Card {
    id: String,
    call: ToolCall,
    started: Instant,
}

enum Done {
    Call(String, Outcome),
    Refused(ToolCallId, Refusal),
    Allowed,
}

/// However the turn ends, each card gets its result.
struct Delegated<'a, 'b> {
    running: &'a mut Running<'b>,
    session: Session,
    label: &'static str,
    cards: Vec<Card>,
    inner: mpsc::UnboundedSender<InnerEvent>,
    /// The agent's own calls, each with the id of its card once it has one.
    own: HashMap<ToolCallId, (OwnCall, Option<String>)>,
    work: FuturesUnordered<BoxFuture<'static, Done>>,
}

impl Delegated<'_, '_> {
    fn show(&mut self, update: SessionUpdate) {
        let running = &mut *self.running;
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => running.push_text(&text_of(chunk)),
            SessionUpdate::AgentThoughtChunk(chunk) => running.push_reasoning(&text_of(chunk)),
            SessionUpdate::ToolCall(call) => self.follow(call.into(), false),
            SessionUpdate::ToolCallUpdate(update) => self.follow(update, false),
            SessionUpdate::Plan(plan) => {
                let steps = plan.entries.iter().map(|step| {
                    let is_done = step.status == PlanEntryStatus::Completed;
                    format!("\n- [{}] {}", if is_done { 'x' } else { ' ' }, step.content)
                });
                running.push_reasoning(&format!("\nPlan:{}\n", steps.collect::<String>()));
            }
            SessionUpdate::UsageUpdate(usage) => self.count(usage),
            _ => {}
        }
    }

    /// Agents report the size of their context, which stands in for the tokens that they spent.
    fn count(&mut self, usage: UsageUpdate) {
        let Some(link) = &mut self.running.chat.link else {
            return;
        };
        let (tokens, dollars) = link.used;
        let cost = usage.cost.filter(|cost| cost.currency == "USD");
        let cost = cost.map(|cost| cost.amount);
        link.used = (usage.used, cost.unwrap_or(dollars));
        self.running.count(Spend {
            input_tokens: usage.used.saturating_sub(tokens),
            estimated: true,
            cost_usd: cost.map(|cost| (cost - dollars).max(0.0)),
            ..Spend::default()
        });
    }

    /// Takes in news of one of the agent's own calls, and shows what is new.
    fn follow(&mut self, update: ToolCallUpdate, is_asking: bool) {
        let key = update.tool_call_id.clone();
        let (mut call, mut card) = (self.own.remove(&key))
            .unwrap_or_else(|| (OwnCall(acp::ToolCall::new(key.clone(), "")), None));
        call.update(update);
        let is_news = is_asking || call.has_begun() && !call.is_about_our_settings();
        if card.is_none() && is_news && !call.is_ours(&self.session) {
            card = Some(self.open(format!("{OWN_TOOL}{}", call.kind()), call.input()));
        }
        if let Some((card, (status, output))) = card.as_ref().zip(call.result()) {
            self.close(card, self.session.outcome(status, &output));
        }
        self.own.insert(key, (call, card));
    }

    fn ask(&mut self, update: ToolCallUpdate, permission: Permission) {
        let key = update.tool_call_id.clone();
        self.follow(update, true);
        let Some((call, _)) = self.own.get(&key) else {
            return;
        };
        if call.is_ours(&self.session) {
            // Our own gate judges it when it arrives.
            return permission.answer(true);
        }
        let mut reasons = vec![format!(
            "{} does this itself: the rules, masking and undo do not apply",
            self.label
        )];
        if permission.is_lasting() {
            reasons.push("it takes a yes as one for always".into());
        }
        let (gate, tool) = (
            self.session.gate().clone(),
            format!("{OWN_TOOL}{}", call.kind()),
        );
        let (input, title, details) = (call.input(), call.0.title.clone(), call.details());
        let asking = async move {
            let answer = gate
                .approve_outside(&tool, &input, &title, &details, reasons)
                .await;
            permission.answer(answer.is_ok());
            answer.map_or_else(|refusal| Done::Refused(key, refusal), |()| Done::Allowed)
        };
        self.work.push(asking.boxed());
    }

    fn call(&mut self, tool: String, arguments: String, mut reply: oneshot::Sender<Outcome>) {
        let (id, session) = (
            self.open(tool.clone(), arguments.clone()),
            self.session.clone(),
        );
        let (origin, events) = (self.label, self.inner.clone());
        let watcher = Watcher { id, events };
        let calling = async move {
            let outcome = tokio::select! {
                biased;
                () = reply.closed() => session.outcome(CallStatus::Cancelled, STOPPED),
                outcome = session.call_watched(origin, &tool, &arguments, Some(&watcher)) => outcome,
            };
            reply.send(outcome.clone()).ok();
            Done::Call(watcher.id, outcome)
        };
        self.work.push(calling.boxed());
    }

    fn conclude(&mut self, done: Done) {
        match done {
            Done::Call(id, outcome) => self.close(&id, outcome),
            Done::Refused(key, refusal) => {
                let outcome = self
                    .session
                    .outcome(status_of(&refusal), &refusal.to_string());
                if let Some(id) = self.own.get(&key).and_then(|(_, card)| card.clone()) {
                    self.close(&id, outcome);
                }
            }
            Done::Allowed => {}
        }
    }

    fn open(&mut self, name: String, arguments: String) -> String {
        self.running.flush();
        let id = format!("call_{}", uuid::Uuid::new_v4().simple());
        let call = ToolCall {
            id,
            name,
            arguments,
        };
        let (id, started) = (self.running.start(&call), Instant::now());
        self.cards.push(Card {
            id: id.clone(),
            call,
            started,
        });
        id
    }

    /// Shows a call's result, and keeps both as a model would have them, for whoever answers next.
    fn close(&mut self, id: &str, outcome: Outcome) {
        let Some(place) = self.cards.iter().position(|card| card.id == id) else {
            return;
        };
        let Card { id, call, started } = self.cards.remove(place);
        let results = vec![ToolResult {
            is_error: !outcome.status.is_done(),
            ..ToolResult::ok(&call, &*outcome.output)
        }];
        self.running.flush();
        self.running.finish(id, &call, outcome, started);
        let reply = providers::Turn {
            text: std::mem::take(&mut self.running.partial),
            calls: vec![call],
            raw: None,
        };
        for message in [Message::Assistant(reply), Message::Results { results }] {
            self.running.chat.record.add(Entry::Message(message));
        }
    }
}

impl Drop for Delegated<'_, '_> {
    fn drop(&mut self) {
        self.work.clear();
        while let Some(id) = self.cards.first().map(|card| card.id.clone()) {
            self.close(&id, self.session.outcome(CallStatus::Cancelled, STOPPED));
        }
    }
}

fn text_of(chunk: ContentChunk) -> String {
    match chunk.content {
        ContentBlock::Text(text) => text.text,
        ContentBlock::ResourceLink(link) => link.uri,
        _ => "[an image, audio or file, which cannot be shown here]".into(),
    }
}
