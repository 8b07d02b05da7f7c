//! The short form of a flow, which models write and read, and its layout on the canvas.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::check::unknown_settings;
use super::graph::Graph;
use super::model::split_end;
use super::problem::Findings;
use super::step::{Step, Typed};
use super::{Block, Flow, FlowError, Input, Wire};
use crate::workspace::fields::is_default;

pub(super) const COLUMN: i64 = 300;
const ROW: i64 = 180;

/// A flow's inputs and blocks without positions, each block naming what it reads from. The start
/// block, `start`, need not be listed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outline {
    /// What a run is given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inputs: Vec<Input>,
    /// The blocks.
    pub blocks: Vec<OutlineBlock>,
}

/// A block with the wires that lead to it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OutlineBlock {
    /// What other blocks call it.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Its wires, each `[input=]block[.output]`. A port that is left out is the first. Naming an
    /// input of a request, poll or evaluate block declares it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Vec<String>,
    /// The settings of its kind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: Map<String, Value>,
}

impl Outline {
    /// The outline of a flow. Applying it to that flow changes nothing.
    pub fn of(flow: &Flow) -> Self {
        let typed: HashMap<&str, Typed> = flow
            .blocks
            .iter()
            .filter_map(|block| Some((&*block.id, Typed::new(block, &flow.inputs).ok()?)))
            .collect();
        let short = |wire: &Wire| {
            let ((source, output), (target, input)) = (split_end(&wire.from), split_end(&wire.to));
            let from = if typed
                .get(source)
                .is_some_and(|it| it.output(output) == Some(0))
            {
                source
            } else {
                &wire.from
            };
            let first = typed
                .get(target)
                .and_then(|it| it.inputs.first())
                .is_some_and(|first| first == input);
            if first {
                from.to_owned()
            } else {
                format!("{input}={from}")
            }
        };
        let blocks = flow
            .blocks
            .iter()
            .filter(|block| block.id != "start" || block.kind != "start");
        let block = |block: &Block| OutlineBlock {
            id: block.id.clone(),
            kind: block.kind.clone(),
            from: flow
                .wires
                .iter()
                .filter(|wire| split_end(&wire.to).0 == block.id)
                .map(short)
                .collect(),
            settings: block.settings.clone(),
        };
        Self {
            inputs: flow.inputs.clone(),
            blocks: blocks.map(block).collect(),
        }
    }

    /// `base` with these inputs, blocks and wires. Blocks that keep their id keep their place,
    /// title and pause; new ones are laid out from left to right.
    pub fn apply(&self, base: &Flow) -> Result<Flow, FlowError> {
        let mut flow = Flow {
            inputs: self.inputs.clone(),
            blocks: Vec::new(),
            wires: Vec::new(),
            ..base.clone()
        };
        flow.inputs
            .iter_mut()
            .for_each(|input| input.default = input.default.take().and_then(storable));
        let start = OutlineBlock {
            id: "start".into(),
            kind: "start".into(),
            ..OutlineBlock::default()
        };
        let has_start = self
            .blocks
            .iter()
            .any(|block| block.kind.eq_ignore_ascii_case("start"));
        let outlined: Vec<_> = (!has_start)
            .then_some(&start)
            .into_iter()
            .chain(&self.blocks)
            .collect();
        let mut typed = HashMap::new();
        for outline in &outlined {
            let (block, understood) = outline.block(base, &flow.inputs).map_err(|problem| {
                FlowError::Outline(format!("block `{}`: {problem}", outline.id))
            })?;
            typed.extend(understood.map(|understood| (&*outline.id, understood)));
            flow.blocks.push(block);
        }
        for outline in &outlined {
            let own = typed.get(&*outline.id);
            let merges = own.is_some_and(|it| matches!(it.step, Step::Merge {}));
            for (position, (input, source)) in outline.sources().enumerate() {
                let first = |ports: Option<&Vec<String>>| {
                    ports
                        .and_then(|ports| ports.first())
                        .cloned()
                        .unwrap_or_default()
                };
                let next = own
                    .and_then(|it| it.inputs.get(position))
                    .filter(|_| merges);
                let input = (input.or(next.map(String::as_str)))
                    .map_or_else(|| first(own.map(|it| &it.inputs)), str::to_owned);
                let from = match split_end(source) {
                    (id, "") => format!("{id}.{}", first(typed.get(id).map(|it| &it.outputs))),
                    _ => source.to_owned(),
                };
                flow.wires.push(Wire {
                    from,
                    to: format!("{}.{input}", outline.id),
                });
            }
        }
        flow.wires.sort_by_cached_key(|wire| {
            base.wires
                .iter()
                .position(|old| old == wire)
                .unwrap_or(usize::MAX)
        });
        let all: Option<Vec<Typed>> = flow
            .blocks
            .iter()
            .map(|block| typed.get(&*block.id).cloned())
            .collect();
        let graph = all.map(|all| Graph::new(&flow, all, &mut Findings::default()));
        lay_out(&mut flow.blocks, &graph.unwrap_or_default());
        Ok(flow)
    }
}

impl OutlineBlock {
    fn sources(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.from.iter().map(|wire| match wire.split_once('=') {
            Some((input, source)) => (Some(input.trim()), source.trim()),
            None => (None, wire.trim()),
        })
    }

    /// The block, and what it means. One that `base` has just so may be one that we do not know.
    fn block(&self, base: &Flow, inputs: &[Input]) -> Result<(Block, Option<Typed>), String> {
        let old = base.block(&self.id).filter(|old| old.kind == self.kind);
        let settings = self
            .settings
            .iter()
            .filter_map(|(key, value)| Some((key.clone(), storable(value.clone())?)));
        let mut block = Block {
            id: self.id.clone(),
            kind: self.kind.clone(),
            settings: settings.collect(),
            ..old.cloned().unwrap_or_default()
        };
        let typed = match Typed::new(&block, inputs) {
            Err(_) if old == Some(&block) => return Ok((block, None)),
            typed => typed?,
        };
        let known: Vec<String> = old
            .iter()
            .flat_map(|old| unknown_settings(old, typed.kind))
            .collect();
        if let Some(problem) =
            unknown_settings(&block, typed.kind).find(|problem| !known.contains(problem))
        {
            return Err(problem);
        }
        let (key, mut names) = match &typed.step {
            Step::Request { variables, .. } | Step::Poll { variables, .. } => {
                ("variables", variables.0.clone())
            }
            Step::Evaluate { .. } => ("inputs", typed.inputs.clone()),
            _ => return Ok((block, Some(typed))),
        };
        let declared = names.len();
        names.extend(
            self.sources()
                .filter_map(|(input, _)| input)
                .filter(|input| typed.input(input).is_none())
                .map(str::to_owned),
        );
        if names.len() > declared {
            block.settings.insert(key.into(), names.join(", ").into());
        }
        let typed = Typed::new(&block, inputs)?;
        Ok((block, Some(typed)))
    }
}

/// The value as TOML can hold it: none for `null`, and JSON text for what has one inside.
fn storable(value: Value) -> Option<Value> {
    fn fits(value: &Value) -> bool {
        match value {
            Value::Null => false,
            Value::Number(number) => number.is_i64() || number.is_f64(),
            Value::Array(items) => items.iter().all(fits),
            Value::Object(fields) => fields.values().all(fits),
            _ => true,
        }
    }
    (!value.is_null()).then(|| {
        if fits(&value) {
            value
        } else {
            value.to_string().into()
        }
    })
}

/// Puts each block that has no place one column right of what it reads, in the first free row.
fn lay_out(blocks: &mut [Block], graph: &Graph) {
    let cell = |block: &Block| {
        let [x, y] = block.position.as_ref()?;
        Some((
            (x.as_f64()? / COLUMN as f64).round() as i64,
            (y.as_f64()? / ROW as f64).round() as i64,
        ))
    };
    let mut taken: HashSet<(i64, i64)> = blocks.iter().filter_map(cell).collect();
    for at in graph.order.iter().copied().chain(0..blocks.len()) {
        if blocks[at].position.is_none() {
            let sources = graph
                .nodes
                .get(at)
                .into_iter()
                .flat_map(|node| node.sources.iter().flatten());
            let rightmost = sources
                .filter_map(|source| cell(&blocks[source.node]))
                .max();
            let (column, mut row) = rightmost.map_or((0, 0), |(column, row)| {
                (column.min(1 << 32) + 1, row.min(1 << 32))
            });
            while !taken.insert((column, row)) {
                row += 1;
            }
            blocks[at].position = Some([
                column.saturating_mul(COLUMN).into(),
                row.saturating_mul(ROW).into(),
            ]);
        }
    }
}
