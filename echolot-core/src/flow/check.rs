//! The checks that need only the flow itself.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::graph::{Graph, Node};
use super::kinds::Kind;
use super::problem::{Findings, Place};
use super::run::{Amount, default_of};
use super::step::{Scope, Step, Text, Typed};
use super::{Block, Flow, InputType};
use crate::script::Script;
use crate::workspace::typo_of;

const MAX_BLOCKS: usize = 2_000;
const MAX_WIRES: usize = 10_000;

pub(super) fn is_too_large(flow: &Flow) -> bool {
    flow.blocks.len() > MAX_BLOCKS || flow.wires.len() > MAX_WIRES
}

/// Checks a flow, and gives its graph if every block was understood.
pub(super) fn check(flow: &Flow, found: &mut Findings) -> Option<Graph> {
    if is_too_large(flow) {
        found.error(Place::Flow, format!("a flow has at most {MAX_BLOCKS} blocks and {MAX_WIRES} wires; split it into sub-flows"));
        return None;
    }
    interface(flow, found);
    let mut ids = HashSet::new();
    let mut understood = Vec::new();
    for (at, block) in flow.blocks.iter().enumerate() {
        let place = Place::Block(at);
        if block.id.is_empty() || block.id.contains('.') {
            found.error(place, "an id must not be empty or hold a dot");
        } else if !ids.insert(&block.id) {
            found.error(place, "another block has this id; give each its own");
        }
        match Typed::new(block, &flow.inputs) {
            Ok(typed) => {
                settings(block, &typed, place, found);
                understood.push(typed);
            }
            Err(problem) => found.error(place, problem),
        }
    }
    if understood.len() < flow.blocks.len() {
        return None;
    }
    let graph = Graph::new(flow, understood, found);
    shape(&graph, found);
    Some(graph)
}

fn interface(flow: &Flow, found: &mut Findings) {
    let fits = |name: &str| {
        name.len() <= 64
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
    };
    if flow.tool_name().is_some_and(|name| !fits(&name)) {
        found.error(
            Place::Flow,
            "`tool` under [mcp] must be up to 64 letters, digits, `_` and `-`",
        );
    }
    for (at, input) in flow.inputs.iter().enumerate() {
        if let Err(wanted) = default_of(input) {
            found.error(Place::Input(at), format!("its default must be {wanted}"));
        } else if input.kind == InputType::Secret
            && input.default.as_ref().is_some_and(|value| value != "")
        {
            found.error(Place::Input(at), "a secret has no default in the file; without a value it takes the secret variable of its name");
        }
    }
}

fn settings(block: &Block, typed: &Typed, place: Place, found: &mut Findings) {
    for ports in [&typed.inputs, &typed.outputs] {
        let mut seen = HashSet::new();
        if let Some(port) = ports
            .iter()
            .find(|port| port.is_empty() || !seen.insert(*port))
        {
            found.error(
                place,
                format!("the name `{port}` is empty or is that of another port; choose another"),
            );
        }
    }
    if block.paused {
        if matches!(typed.step, Step::Start {}) {
            found.error(place, "a start block cannot be paused");
        }
        return;
    }
    let is_empty = |value: &Value| match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty() && typed.kind.name != "value",
        _ => false,
    };
    for key in typed
        .kind
        .required()
        .filter(|key| block.settings.get(*key).is_none_or(is_empty))
    {
        found.error(place, format!("the setting `{key}` is empty; fill it in"));
    }
    for problem in unknown_settings(block, typed.kind) {
        // An option that we do not know could be the one that keeps a file from being overwritten.
        match typed.step {
            Step::WriteFile { .. } => found.error(place, problem),
            _ => found.warn(place, problem),
        }
    }
    let mut checks = Vec::new();
    match &typed.step {
        Step::If { condition } => checks.push(condition_code("condition", condition)),
        Step::Evaluate { code: text, .. } => checks.push(code("code", text, Script::program)),
        Step::Switch { cases: all } | Step::Assert { checks: all } => {
            checks.extend(all.iter().map(|one| match one.condition.given() {
                Some(_) => condition_code(&one.name, &one.condition),
                None => Err(format!("`{}` has no condition", one.name)),
            }));
        }
        Step::Repeat { count, until } => {
            checks.extend([Amount::COUNT.check(count), condition_code("until", until)])
        }
        Step::WriteFile { path, .. }
            if !block.settings.contains_key("format")
                && path.trim().to_lowercase().ends_with(".csv") =>
        {
            checks.push(Err(
                "it would write JSON into a .csv file; set `format`".into()
            ));
        }
        Step::Delay { milliseconds } => checks.push(Amount::MILLISECONDS.check(milliseconds)),
        Step::Poll {
            until,
            interval,
            deadline,
            ..
        } => {
            checks.extend([
                condition_code("until", until),
                Amount::INTERVAL.check(interval),
                Amount::DEADLINE.check(deadline),
            ]);
        }
        Step::SetVariable { variables }
            if variables
                .iter()
                .any(|variable| variable.name.trim().is_empty()) =>
        {
            checks.push(Err("a variable has no name".into()));
        }
        Step::SetVariable { variables }
            if variables
                .iter()
                .any(|variable| variable.scope == Scope::Global) =>
        {
            found.warn(place, super::run::NO_GLOBALS);
        }
        _ => {}
    }
    checks
        .into_iter()
        .filter_map(Result::err)
        .for_each(|problem| found.error(place, problem));
}

/// Each key in a block's settings, and in the entries of its lists, with the keys that its kind
/// has at that place.
fn keys_of<'a>(block: &'a Block, kind: &Kind) -> Vec<(&'a str, Vec<&'static str>)> {
    let mut keys = Vec::new();
    for (key, value) in &block.settings {
        keys.push((key.as_str(), kind.keys().collect()));
        if !kind.entry_keys().is_empty() && kind.required().any(|list| list == key) {
            let entries = value
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_object);
            keys.extend(
                entries
                    .flat_map(Map::keys)
                    .map(|key| (key.as_str(), kind.entry_keys().to_vec())),
            );
        }
    }
    keys
}

/// Fails for a key that is a typing mistake for one of the kind's, which would be ignored.
pub(super) fn check_spelling(block: &Block, kind: &Kind) -> Result<(), String> {
    for (key, known) in keys_of(block, kind) {
        if let Some(meant) = typo_of(key, known) {
            return Err(format!(
                "{} has no setting `{key}`; did you mean `{meant}`?",
                kind.name
            ));
        }
    }
    Ok(())
}

/// A complaint about each setting that the block's kind does not have.
pub(super) fn unknown_settings<'a>(
    block: &'a Block,
    kind: &'a Kind,
) -> impl Iterator<Item = String> {
    let unknown = keys_of(block, kind)
        .into_iter()
        .filter(|(key, known)| !known.contains(key));
    unknown.map(|(key, known)| match known.join(", ").as_str() {
        "" => format!("{} has no setting `{key}`, nor any other", kind.name),
        known => format!("{} has no setting `{key}`; it has: {known}", kind.name),
    })
}

fn condition_code(name: &str, text: &Text) -> Result<(), String> {
    code(name, text, Script::condition)?;
    super::condition::check_text(text).map_err(|problem| format!("`{name}`: {problem}"))
}

fn code(name: &str, text: &Text, form: fn(String) -> Script) -> Result<(), String> {
    let Some(text) = text.given() else {
        return Ok(());
    };
    form(text.to_owned())
        .check()
        .map_err(|error| format!("`{name}`: {error}"))?;
    match rounded_integer(text) {
        Some(digits) => Err(format!(
            "`{name}`: JavaScript would round {digits}; write {digits}n"
        )),
        None => Ok(()),
    }
}

/// An integer that is compared with something and is too large for a JavaScript number.
fn rounded_integer(code: &str) -> Option<&str> {
    let operands = code.split(['=', '<', '>']).skip(1).map(str::trim_start);
    let words = operands.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next());
    words
        .into_iter()
        .find(|word| word.parse::<u128>().is_ok_and(|number| number >= 1 << 53))
}

fn shape(graph: &Graph, found: &mut Findings) {
    for kind in ["start", "output"] {
        let mut all = (0..graph.nodes.len()).filter(|&at| graph.nodes[at].typed.kind.name == kind);
        if all.next().is_none() && kind == "start" {
            found.error(Place::Flow, "there is no start block; add one");
        }
        all.for_each(|at| {
            found.error(
                Place::Block(at),
                format!("a flow has only one {kind} block; remove the others"),
            )
        });
    }
    let mut never_runs = vec![false; graph.nodes.len()];
    for &at in &graph.order {
        let node = &graph.nodes[at];
        let mut needed = node
            .sources
            .iter()
            .enumerate()
            .filter(|(input, _)| !node.is_late(*input));
        never_runs[at] = if node.merges() {
            node.wired().all(|(_, port)| never_runs[port.node])
        } else {
            node.sources.iter().all(Option::is_none) && !node.starts_alone()
                || needed.any(|(_, source)| source.is_some_and(|port| never_runs[port.node]))
        };
    }
    for (at, fork) in super::branches::impossible_joins(graph) {
        let fork = &graph.nodes[fork].id;
        let problem = format!(
            "it waits for two branches of `{fork}`, so it never runs; join them with a merge block"
        );
        found.warn(Place::Block(at), problem);
    }
    for (at, node) in graph.nodes.iter().enumerate() {
        let is_unwired = node.sources.iter().all(Option::is_none) && !node.starts_alone();
        if never_runs[at] && !node.paused && matches!(node.typed.step, Step::Assert { .. }) {
            found.error(
                Place::Block(at),
                "no wires lead to it from the start, so its tests would never run; add the missing one, or pause it",
            );
        } else if is_unwired {
            found.warn(Place::Block(at), "nothing leads to it, so it never runs");
        } else if let Some(port) = unwired_input(node) {
            found.warn(
                Place::Block(at),
                format!("no wire leads to its input `{port}`"),
            );
        } else if node.collects() && node.scope.is_none() && graph.top.contains(&at) {
            found.warn(
                Place::Block(at),
                "it is in no loop, so its list has one item",
            );
        }
    }
}

/// An input that a block declares for itself, and that gets no value.
fn unwired_input(node: &Node) -> Option<&str> {
    let ports = node.typed.inputs.iter().zip(&node.sources);
    let mut declared = ports.skip(node.typed.kind.inputs.len());
    declared
        .find(|(name, source)| source.is_none() && *name != "value")
        .map(|(name, _)| name.as_str())
}
