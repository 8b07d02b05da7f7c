//! A stand-in for a model, which plays a script.

mod step;

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use serde::Serialize;

use crate::{
    Destination, Error, ErrorKind, Event, EventStream, Identity, Message, Model, Price, Provider,
    Reply, Request, Stop, ToolCall, ToolResult, ToolSpec, Turn, Window,
};
use step::Part;
pub use step::{Pause, Step};

const PROVIDER: &str = "scripted";
const LABEL: &str = "Scripted (not a real model)";
const MODEL: &str = "script";

type Responder = Arc<dyn Fn(&Recorded) -> Step + Send + Sync>;

/// A provider for tests and demonstrations. It is no model, and says so in its [`Identity`]: it
/// answers each request with the next [`Step`] of a script, and records what it was sent.
///
/// Clones share the script and the record. Calls get the ids `call_1`, `call_2` and so on.
#[derive(Clone, Default)]
#[must_use]
pub struct Scripted {
    state: Arc<Mutex<State>>,
    window: Option<u64>,
    price: Option<Price>,
    remote: Option<String>,
}

#[derive(Default)]
struct State {
    script: VecDeque<Responder>,
    otherwise: Option<Responder>,
    requests: Vec<Recorded>,
    calls: usize,
}

/// A request that a [`Scripted`] model was sent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Recorded {
    /// The system prompt.
    pub instructions: String,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// The conversation.
    pub messages: Vec<Message>,
}

impl Recorded {
    /// Every tool result in the conversation, oldest first.
    pub fn results(&self) -> Vec<&ToolResult> {
        self.messages
            .iter()
            .flat_map(|message| match message {
                Message::Results { results } => results.as_slice(),
                _ => &[],
            })
            .collect()
    }

    /// The text of the newest tool result; empty if there is none.
    pub fn last_result(&self) -> &str {
        self.results().last().map_or("", |result| &result.content)
    }

    /// The whole request as JSON text, to search for what must or must not be in it.
    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Scripted {
    /// An empty script. A request past its end is an error.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a turn that is only text.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.then(Step::new().say(text))
    }

    /// Adds a turn that is one call. `arguments` is JSON text, or a `serde_json::Value`.
    pub fn call(self, name: impl Into<String>, arguments: impl Display) -> Self {
        self.then(Step::new().call(name, arguments))
    }

    /// Adds any turn.
    pub fn then(self, step: Step) -> Self {
        self.respond(move |_| step.clone())
    }

    /// Adds a turn that is worked out from the request it answers.
    pub fn respond(self, step: impl Fn(&Recorded) -> Step + Send + Sync + 'static) -> Self {
        self.state().script.push_back(Arc::new(step));
        self
    }

    /// Answers every request past the end of the script.
    pub fn otherwise(self, step: impl Fn(&Recorded) -> Step + Send + Sync + 'static) -> Self {
        self.state().otherwise = Some(Arc::new(step));
        self
    }

    /// Claims a window of this many tokens.
    pub fn with_window(mut self, tokens: u64) -> Self {
        self.window = Some(tokens);
        self
    }

    /// Claims this price.
    pub fn with_price(mut self, price: Price) -> Self {
        self.price = Some(price);
        self
    }

    /// Claims that messages go to `host`, to try asking for permission. Nothing goes anywhere.
    pub fn with_remote_host(mut self, host: impl Into<String>) -> Self {
        self.remote = Some(host.into());
        self
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<Recorded> {
        self.state().requests.clone()
    }

    /// The newest request; empty if there was none.
    pub fn last_request(&self) -> Recorded {
        self.state().requests.last().cloned().unwrap_or_default()
    }

    /// How many turns of the script are still to be played.
    pub fn remaining(&self) -> usize {
        self.state().script.len()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_step(&self, request: Recorded) -> Step {
        let responder = {
            let mut state = self.state();
            state.script.pop_front().or_else(|| state.otherwise.clone())
        };
        let step = match responder {
            Some(responder) => responder(&request),
            None => Step::new().fail(ErrorKind::Rejected, "the script has no more turns"),
        };
        self.state().requests.push(request);
        step
    }

    /// The parts of the next step, ending in its reply or its error.
    fn play(&self, request: Recorded) -> Vec<Part> {
        let step = self.next_step(request);
        let mut turn = Turn {
            raw: step.raw,
            ..Turn::default()
        };
        let mut parts = Vec::new();
        for part in step.parts {
            parts.push(part.clone());
            match part {
                Part::Event(Event::Text(text)) => turn.text += &text,
                Part::Event(Event::Restarted) => turn.text.clear(),
                Part::Call { name, arguments } => {
                    let mut state = self.state();
                    state.calls += 1;
                    turn.calls.push(ToolCall {
                        id: format!("call_{}", state.calls),
                        name,
                        arguments,
                    });
                }
                Part::Fail(_) => return parts,
                Part::Event(_) | Part::Pause(_) => {}
            }
        }
        let reply = Reply::new(turn, step.stop.unwrap_or(Stop::Finished), step.usage);
        parts.push(Part::Event(Event::Done(reply)));
        parts
    }
}

impl std::fmt::Debug for Scripted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scripted")
            .field("remaining", &self.remaining())
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Provider for Scripted {
    fn identity(&self) -> Identity {
        Identity {
            provider: PROVIDER.into(),
            label: LABEL.into(),
            model: MODEL.into(),
            destination: (self.remote.clone()).map_or(Destination::Local, Destination::Remote),
        }
    }

    fn stream(&self, request: Request<'_>) -> EventStream {
        let recorded = Recorded {
            instructions: request.instructions.into(),
            tools: request.tools.into(),
            messages: request.messages.into(),
        };
        let model = self.clone();
        stream::once(async move { stream::iter(model.play(recorded)) })
            .flatten()
            .filter_map(|part| async move {
                match part {
                    Part::Event(event) => Some(Ok(event)),
                    Part::Fail(error) => Some(Err(error)),
                    Part::Call { .. } => None,
                    Part::Pause(pause) => {
                        pause.hold().await;
                        None
                    }
                }
            })
            .boxed()
    }

    async fn models(&self) -> Result<Vec<Model>, Error> {
        let mut model = Model::new(MODEL);
        model.window = self.window;
        Ok(vec![model])
    }

    async fn window(&self) -> Option<Window> {
        self.window.map(Window::from)
    }

    fn price(&self) -> Option<Price> {
        self.price.clone()
    }
}
