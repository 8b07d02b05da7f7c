//! Blocks joined by wires: which loop each runs in, and what each waits for.
//!
//! A loop and the blocks inside it count as one unit to the blocks around it. It starts when all
//! that it reads from outside has settled, so every round finds those values.

use std::collections::HashMap;

use super::model::split_end;
use super::problem::{Findings, Place};
use super::step::{Step, Typed};
use super::{Block, Flow};

/// An output: the index of a node, and of one of its ports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Port {
    pub node: usize,
    pub output: usize,
}

/// A block in its graph. It has the same index as the block in the flow.
#[derive(Debug, Clone)]
pub(super) struct Node {
    pub id: String,
    pub paused: bool,
    pub typed: Typed,
    /// What each input is wired to.
    pub sources: Vec<Option<Port>>,
    /// The nodes that each output is wired to.
    pub readers: Vec<Vec<usize>>,
    /// The innermost loop that it runs in.
    pub scope: Option<usize>,
    /// For a loop, the units directly inside it.
    pub body: Vec<usize>,
    /// The units of the same scope that wait for this one, once for each wire.
    pub followers: Vec<usize>,
    /// How often it stands among the followers of others.
    pub waits: usize,
}

impl Node {
    pub fn is_loop(&self) -> bool {
        !self.paused && matches!(self.typed.step, Step::Repeat { .. } | Step::ForEach {})
    }

    pub fn collects(&self) -> bool {
        !self.paused && matches!(self.typed.step, Step::Collect {})
    }

    /// Whether it runs although no wire leads to it.
    pub fn starts_alone(&self) -> bool {
        matches!(
            self.typed.step,
            Step::Start {} | Step::Value { .. } | Step::GetVariable { .. }
        )
    }

    /// Whether it runs without waiting for this input: `until` of Show and Wait.
    pub fn is_late(&self, input: usize) -> bool {
        input == 1 && matches!(self.typed.step, Step::ShowAndWait { .. })
    }

    /// Whether a value at one of its inputs is enough.
    pub fn merges(&self) -> bool {
        matches!(self.typed.step, Step::Merge {})
    }

    pub fn wired(&self) -> impl Iterator<Item = (usize, Port)> {
        self.sources
            .iter()
            .enumerate()
            .filter_map(|(input, source)| Some((input, (*source)?)))
    }
}

/// Loops nest at most this deep.
const MAX_NESTING: usize = 16;

#[derive(Debug, Clone, Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// The units outside all loops.
    pub top: Vec<usize>,
    /// The nodes, each after those that it reads from.
    pub order: Vec<usize>,
}

impl Graph {
    /// Joins `typed`, the understood blocks of `flow`. Only if nothing was found can it be run.
    pub fn new(flow: &Flow, typed: Vec<Typed>, found: &mut Findings) -> Self {
        let node = |(block, typed): (&Block, Typed)| Node {
            id: block.id.clone(),
            paused: block.paused,
            sources: vec![None; typed.inputs.len()],
            readers: vec![Vec::new(); typed.outputs.len()],
            typed,
            scope: None,
            body: Vec::new(),
            followers: Vec::new(),
            waits: 0,
        };
        let mut graph = Self {
            nodes: flow.blocks.iter().zip(typed).map(node).collect(),
            ..Self::default()
        };
        let ids: HashMap<&str, usize> = flow
            .blocks
            .iter()
            .enumerate()
            .map(|(at, block)| (&*block.id, at))
            .collect();
        for (at, wire) in flow.wires.iter().enumerate() {
            if let Err(problem) = graph.connect(&ids, &wire.from, &wire.to) {
                found.error(Place::Wire(at), problem);
            }
        }
        if let Err((node, problem)) = graph.arrange() {
            found.error(Place::Block(node), problem);
        }
        graph
    }

    fn connect(&mut self, ids: &HashMap<&str, usize>, from: &str, to: &str) -> Result<(), String> {
        let find = |id: &str| {
            let missing =
                || crate::workspace::WorkspaceError::not_found("block", id, ids.keys()).to_string();
            ids.get(id).copied().ok_or_else(missing)
        };
        let no_port = |side: &str, (id, port): (&str, &str), ports: &[String]| match ports {
            [] => format!("`{id}` has no {side}s"),
            ports => format!(
                "`{id}` has no {side} `{port}`; it has: {}",
                ports.join(", ")
            ),
        };
        let (from, to) = (split_end(from), split_end(to));
        let (node, reader) = (find(from.0)?, find(to.0)?);
        let (source, target) = (&self.nodes[node].typed, &self.nodes[reader].typed);
        let output = source
            .output(from.1)
            .ok_or_else(|| no_port("output", from, &source.outputs))?;
        let input = target
            .input(to.1)
            .ok_or_else(|| no_port("input", to, &target.inputs))?;
        if self.nodes[reader].sources[input].is_some() {
            return Err("an input takes one wire, and this one has another; join branches with a merge block".into());
        }
        self.nodes[reader].sources[input] = Some(Port { node, output });
        self.nodes[node].readers[output].push(reader);
        Ok(())
    }

    fn arrange(&mut self) -> Result<(), (usize, String)> {
        let readers: Vec<Vec<usize>> = self
            .nodes
            .iter()
            .map(|node| node.readers.concat())
            .collect();
        self.order = sorted(&readers).map_err(|cycle| {
            (
                cycle[0],
                format!(
                    "the wires form a cycle ({}); to run blocks again, use a repeat block",
                    self.names(&cycle)
                ),
            )
        })?;
        for at in self.order.clone() {
            self.nodes[at].scope = self.scope_for(at).map_err(|problem| (at, problem))?;
            match self.nodes[at].scope {
                Some(around) => self.nodes[around].body.push(at),
                None => self.top.push(at),
            }
            for (input, source) in self.nodes[at].wired().collect::<Vec<_>>() {
                let scope = self.scope_of(source);
                if scope != Some(source.node) && !self.nodes[at].is_late(input) {
                    let (first, then) = (self.unit(source.node, scope), self.unit(at, scope));
                    self.nodes[first].followers.push(then);
                    self.nodes[then].waits += 1;
                }
            }
        }
        let followers: Vec<Vec<usize>> = self
            .nodes
            .iter()
            .map(|node| node.followers.clone())
            .collect();
        sorted(&followers).map(drop).map_err(|cycle| {
            let problem = format!(
                "a block inside a loop needs a value that exists only after that loop ({})",
                self.names(&cycle)
            );
            (cycle[0], problem)
        })
    }

    /// The innermost of the loops that the node's inputs come from.
    fn scope_for(&self, at: usize) -> Result<Option<usize>, String> {
        let mut scope = None;
        for other in self.nodes[at]
            .wired()
            .filter_map(|(_, source)| self.scope_of(source))
        {
            match scope {
                Some(inner) if self.within(inner).any(|around| around == other) => {}
                Some(outer) if !self.within(other).any(|around| around == outer) => {
                    let (a, b) = (&self.nodes[outer].id, &self.nodes[other].id);
                    return Err(format!(
                        "it reads from inside two separate loops, `{a}` and `{b}`; put a collect block behind one"
                    ));
                }
                _ => scope = Some(other),
            }
        }
        if scope.is_some_and(|scope| self.within(scope).count() > MAX_NESTING) {
            return Err(format!("loops nest at most {MAX_NESTING} deep"));
        }
        Ok(scope)
    }

    /// The node, and then the loops around it from the inside out.
    pub fn within(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].scope)
    }

    /// The loop in each of whose rounds the port gets a new value.
    fn scope_of(&self, port: Port) -> Option<usize> {
        let node = &self.nodes[port.node];
        if node.is_loop() && node.typed.outputs[port.output] != "done" {
            Some(port.node)
        } else if node.collects() {
            self.nodes[node.scope?].scope
        } else {
            node.scope
        }
    }

    /// What stands for the node in `scope`: itself, or a loop around it.
    fn unit(&self, node: usize, scope: Option<usize>) -> usize {
        self.within(node)
            .find(|&unit| self.nodes[unit].scope == scope)
            .unwrap_or(node)
    }

    fn names(&self, cycle: &[usize]) -> String {
        let ids = cycle
            .iter()
            .chain(cycle.first())
            .map(|&at| &*self.nodes[at].id);
        ids.collect::<Vec<_>>().join(" → ")
    }
}

/// The nodes, each before those that it points to; or else a cycle.
fn sorted(edges: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut waits = vec![0_usize; edges.len()];
    edges.iter().flatten().for_each(|&to| waits[to] += 1);
    let mut order: Vec<usize> = (0..edges.len()).filter(|&at| waits[at] == 0).collect();
    let mut done = 0;
    while let Some(&from) = order.get(done) {
        done += 1;
        for &to in &edges[from] {
            waits[to] -= 1;
            order.extend((waits[to] == 0).then_some(to));
        }
    }
    // Every node that is left waits for another that is left, so walking back finds a cycle.
    let mut at = waits.iter().position(|&waits| waits > 0);
    let mut trail: Vec<usize> = Vec::new();
    while let Some(node) = at {
        if let Some(start) = trail.iter().position(|&seen| seen == node) {
            trail.drain(..start);
            trail[1..].reverse();
            return Err(trail);
        }
        trail.push(node);
        at = (0..edges.len()).find(|&from| waits[from] > 0 && edges[from].contains(&node));
    }
    Ok(order)
}
