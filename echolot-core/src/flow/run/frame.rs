//! One flow at work: which block runs when, and what the wires hold.
//!
//! A unit starts when all that it waits for has ended, and fires if its wired inputs then hold a
//! value. Rounds of a loop never overlap, so each output has one slot, emptied before each round.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Notify;

use super::lock;
use super::start::Running;
use super::variables::Variable;
use crate::flow::graph::{Graph, Node, Port};
use crate::flow::value::Packet;
use crate::flow::{Failure, Plan};
use crate::secret::Redactor;
use crate::send::{Engine, SendError};

/// Bytes of a value that a block puts together.
const MAX_VALUE: usize = 256 << 20;

pub(super) struct Frame<'a> {
    pub running: &'a Running<'a>,
    pub plan: &'a Plan,
    pub graph: &'a Graph,
    /// The Flow blocks that led here, each followed by a slash.
    pub prefix: String,
    /// The values of the flow's inputs.
    pub inputs: Vec<Packet>,
    states: Mutex<Vec<State>>,
    /// The variables of scope `run`.
    pub variables: Mutex<BTreeMap<String, Variable>>,
    pub output: Mutex<Option<Packet>>,
    fired: Notify,
}

#[derive(Default)]
struct State {
    outputs: Vec<Option<Packet>>,
    /// How many of the units that it waits for have not ended.
    waits: usize,
    /// For a Collect block, the items so far and their size.
    items: Vec<Packet>,
    bytes: usize,
    /// For a loop, the round, from 0, and that round's last response.
    round: usize,
    response: Option<Packet>,
}

/// What a block has to show for a run.
#[derive(Default)]
pub(super) struct Done {
    /// The outputs that fire, by index.
    pub outputs: Vec<(usize, Packet)>,
    pub summary: String,
    pub text: String,
}

/// Why a block failed.
#[derive(Default)]
pub(super) struct Fault {
    pub message: String,
    pub text: String,
    pub response: Option<Packet>,
    /// Whether the run ends even if `fail` is wired: after a refusal, and at a limit.
    pub fatal: bool,
    /// The failure of a block inside this loop or sub-flow.
    pub inner: Option<Box<Failure>>,
}

pub(super) type Outcome<T = Done> = Result<T, Box<Fault>>;

pub(super) fn fault(message: impl ToString) -> Box<Fault> {
    Box::new(Fault {
        message: message.to_string(),
        ..Fault::default()
    })
}

/// Fails if a block's value has grown past its limit.
pub(super) fn fits(bytes: usize) -> Outcome<()> {
    if bytes > MAX_VALUE {
        Err(fault(format!(
            "its value is larger than {} MB; select less before it",
            MAX_VALUE >> 20
        )))
    } else {
        Ok(())
    }
}

pub(super) fn fatal(message: impl ToString) -> Box<Fault> {
    Box::new(Fault {
        fatal: true,
        ..*fault(message)
    })
}

impl From<SendError> for Box<Fault> {
    fn from(error: SendError) -> Self {
        if error.refusal().is_some() {
            fatal(error)
        } else {
            fault(error)
        }
    }
}

impl From<crate::body::BodyError> for Box<Fault> {
    fn from(error: crate::body::BodyError) -> Self {
        fault(error)
    }
}

/// A block that is running, with the values at its inputs.
pub(super) struct Call<'a> {
    pub at: usize,
    pub node: &'a Node,
    pub inputs: Vec<Option<Packet>>,
}

impl Call<'_> {
    /// The value at the first input.
    pub fn value(&self) -> Packet {
        self.inputs
            .first()
            .cloned()
            .flatten()
            .unwrap_or_else(Packet::null)
    }

    pub fn fire(&self, port: &str, value: Packet) -> Done {
        Done {
            outputs: self
                .node
                .typed
                .output(port)
                .map(|port| (port, value))
                .into_iter()
                .collect(),
            ..Done::default()
        }
    }

    /// Passes the value on through `port`, and says so.
    pub fn branch(&self, port: &str) -> Done {
        Done {
            summary: format!("→ {port}"),
            ..self.fire(port, self.value())
        }
    }

    /// Whether the block's kind has this output, and a wire leaves it.
    pub fn is_wired(&self, port: &str) -> bool {
        self.node.typed.kind.outputs.contains(&port)
            && self
                .node
                .typed
                .output(port)
                .is_some_and(|port| !self.node.readers[port].is_empty())
    }
}

impl<'a> Frame<'a> {
    /// Runs a whole flow, and gives what reached its Output block.
    pub async fn run(
        running: &'a Running<'a>,
        plan: &'a Plan,
        prefix: String,
        inputs: Vec<Packet>,
    ) -> Result<Option<Packet>, Box<Failure>> {
        Self::call(running, plan, prefix, inputs)
            .await
            .map_err(|fault| fault.inner.unwrap_or_default())
    }

    /// As [`run`](Self::run), for a Flow block.
    pub async fn call(
        running: &'a Running<'a>,
        plan: &'a Plan,
        prefix: String,
        inputs: Vec<Packet>,
    ) -> Outcome<Option<Packet>> {
        let graph = &plan.graph;
        let state = |node: &Node| State {
            outputs: vec![None; node.typed.outputs.len()],
            ..State::default()
        };
        let states = Mutex::new(graph.nodes.iter().map(state).collect());
        let frame = Frame {
            running,
            plan,
            graph,
            prefix,
            inputs,
            states,
            variables: Mutex::default(),
            output: Mutex::default(),
            fired: Notify::new(),
        };
        frame.keep_secret_inputs();
        frame.units(&graph.top).await?;
        Ok(lock(&frame.output).take())
    }

    pub fn engine(&self) -> &'a Engine {
        &self.running.run.engine
    }

    /// The redactor through which blocks see values, unless they see the real ones.
    pub fn view(&self) -> Option<&'a Redactor> {
        self.running.run.view()
    }

    /// Runs the units of one scope, at the same time where they do not depend on each other.
    fn units<'b>(&'b self, units: &'b [usize]) -> BoxFuture<'b, Outcome<()>> {
        Box::pin(async move {
            let mut ready = Vec::new();
            for &at in units.iter().rev() {
                let state = &mut lock(&self.states)[at];
                state.outputs.fill(None);
                state.waits = self.graph.nodes[at].waits;
                ready.extend((state.waits == 0).then_some(at));
            }
            let mut running = FuturesUnordered::new();
            loop {
                running.extend(ready.drain(..).rev().map(|at| self.unit(at)));
                let Some(ended) = running.next().await else {
                    return Ok(());
                };
                let (followers, mut states) =
                    (&self.graph.nodes[ended?].followers, lock(&self.states));
                for &follower in followers.iter().rev() {
                    states[follower].waits -= 1;
                    ready.extend((states[follower].waits == 0).then_some(follower));
                }
            }
        })
    }

    async fn unit(&self, at: usize) -> Outcome<usize> {
        let node = &self.graph.nodes[at];
        if node.is_loop() {
            self.forget_collected(node);
        }
        let mut inputs: Vec<_> = node
            .sources
            .iter()
            .map(|source| self.read((*source)?))
            .collect();
        let mut needed = (0..inputs.len())
            .filter(|&input| node.sources[input].is_some() && !node.is_late(input))
            .peekable();
        let leads_here = needed.peek().is_some() || node.starts_alone();
        let is_ready = leads_here && needed.all(|input| inputs[input].is_some());
        if node.merges() {
            inputs.retain(Option::is_some);
        }
        if !(is_ready || node.merges() && !inputs.is_empty()) {
            return Ok(at);
        }
        let (call, start) = (Call { at, node, inputs }, Instant::now());
        let outcome = match self.count() {
            Ok(()) => self.block(&call).await,
            Err(limit) => Err(limit),
        };
        match outcome {
            Ok(done) => {
                done.outputs
                    .into_iter()
                    .for_each(|(output, value)| self.write(Port { node: at, output }, value));
                self.report(&call, start, true, &done.summary, &done.text);
            }
            Err(mut fault) => {
                self.report(&call, start, false, &fault.message, &fault.text);
                match node
                    .typed
                    .output("fail")
                    .filter(|_| !fault.fatal && call.is_wired("fail"))
                {
                    Some(output) => {
                        self.warn(&call, "it failed, and the run went on through `fail`");
                        lock(&self.running.handled)
                            .get_or_insert_with(|| self.failure(&call, &fault));
                        let error = || {
                            Packet::object(&[(
                                "error",
                                Packet::string(&self.masked(&fault.message)),
                            )])
                        };
                        self.write(
                            Port { node: at, output },
                            fault.response.clone().unwrap_or_else(error),
                        );
                    }
                    None => {
                        fault.inner = fault
                            .inner
                            .take()
                            .or_else(|| Some(self.failure(&call, &fault)));
                        return Err(fault);
                    }
                }
            }
        }
        Ok(at)
    }

    /// Counts a block run against the limit.
    pub fn count(&self) -> Outcome<()> {
        let limit = self.running.run.limits.block_runs;
        if lock(&self.running.recorder).count(limit) {
            Ok(())
        } else {
            Err(fatal(format!(
                "the run reached its limit of {limit} block runs"
            )))
        }
    }

    /// What an output holds. A masked view never shows what has become a secret since.
    fn read(&self, port: Port) -> Option<Packet> {
        let mut states = lock(&self.states);
        let value = states[port.node].outputs[port.output].as_mut()?;
        self.view().inspect(|redactor| value.mask(redactor));
        Some(value.clone())
    }

    fn write(&self, port: Port, value: Packet) {
        self.learn_ahead(port, &value);
        let mut states = lock(&self.states);
        if let Some(around) = self.graph.nodes[port.node]
            .scope
            .filter(|_| self.plan.requests.contains_key(&port.node))
        {
            states[around].response = Some(value.clone());
        }
        states[port.node].outputs[port.output] = Some(value);
        self.fired.notify_waiters();
    }

    /// Waits until an output holds a value, which may be never.
    pub async fn arrival(&self, port: Option<Port>) {
        loop {
            let fired = self.fired.notified();
            if port.is_some_and(|port| lock(&self.states)[port.node].outputs[port.output].is_some())
            {
                return;
            }
            fired.await;
        }
    }

    /// Runs one round of a loop with these values at its first outputs, and gives the round's last
    /// response.
    pub async fn round(
        &self,
        call: &Call<'_>,
        round: usize,
        values: impl IntoIterator<Item = Packet>,
    ) -> Outcome<Option<Packet>> {
        tokio::task::coop::consume_budget().await;
        lock(&self.states)[call.at].round = round;
        for (output, value) in values.into_iter().enumerate() {
            self.write(
                Port {
                    node: call.at,
                    output,
                },
                value,
            );
        }
        if let Err(fault) = self.units(&call.node.body).await {
            return Err(Box::new(Fault {
                message: format!("round {} failed", round + 1),
                text: String::new(),
                ..*fault
            }));
        }
        let mut response = lock(&self.states)[call.at].response.take();
        if let (Some(response), Some(redactor)) = (&mut response, self.view()) {
            response.mask(redactor);
        }
        Ok(response)
    }

    /// Adds the value of a Collect block to its list.
    pub fn collect(&self, call: &Call<'_>) -> Outcome<usize> {
        let (state, mut item) = (&mut lock(&self.states)[call.at], call.value());
        item.response = None;
        state.bytes += item.json.len();
        state.items.push(item);
        fits(state.bytes).map(|()| state.items.len())
    }

    fn collectors(&self, around: &'a Node) -> impl Iterator<Item = usize> {
        around
            .body
            .iter()
            .copied()
            .filter(|&at| self.graph.nodes[at].collects())
    }

    /// A loop that does not run this time must not leave the lists of the last time.
    fn forget_collected(&self, around: &'a Node) {
        self.collectors(around)
            .for_each(|at| lock(&self.states)[at].outputs.fill(None));
    }

    /// Ends a loop: its Collect blocks give their lists.
    pub fn end_loop(&self, call: &Call<'_>, rounds: usize) -> Done {
        for at in self.collectors(&self.graph.nodes[call.at]) {
            let items = {
                let state = &mut lock(&self.states)[at];
                state.bytes = 0;
                std::mem::take(&mut state.items)
            };
            self.write(
                Port {
                    node: at,
                    output: 0,
                },
                Packet::list(&items),
            );
        }
        for &at in &call.node.body {
            self.reached(at, false);
        }
        Done {
            summary: format!("{rounds} round{}", if rounds == 1 { "" } else { "s" }),
            ..call.fire("done", call.value())
        }
    }

    /// The block's name in a record.
    pub fn name(&self, call: &Call<'_>) -> String {
        let mut name = format!("{}{}", self.prefix, call.node.id);
        let loops: Vec<usize> = self.graph.within(call.at).skip(1).collect();
        let states = lock(&self.states);
        for (depth, &around) in loops.iter().rev().enumerate() {
            let _ = write!(
                name,
                "{}{}",
                if depth == 0 { " #" } else { "." },
                states[around].round + 1
            );
        }
        name
    }
}
