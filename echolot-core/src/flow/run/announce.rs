//! What a run will do, for the one question before it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::convert::Infallible;

use super::text::replace_tokens;
use crate::effect::{Effect, FlowEffect};
use crate::flow::Plan;
use crate::flow::graph::Node;
use crate::flow::step::{Scope, Step};
use crate::secret::{Level, is_credential_name};
use crate::send::{Engine, LoadedRequest, PlannedEffects, stores_secret};

use crate::workspace::ItemPath;

/// The flow itself, and then its sends and writes.
pub(super) fn effects(
    engine: &Engine,
    plan: &Plan,
    jobs: &HashMap<ItemPath, LoadedRequest>,
    offered: bool,
) -> Vec<Effect> {
    let environment = engine.environment().ok().flatten();
    let (mut steps, mut files, mut effects) = (Vec::new(), BTreeSet::new(), Vec::new());
    let family = plan.family();
    let assigned =
        family
            .iter()
            .flat_map(|member| member.active())
            .flat_map(|(_, node)| match &node.typed.step {
                Step::SetVariable { variables } => &variables[..],
                _ => &[],
            });
    let assigned: BTreeSet<String> = assigned.map(|variable| variable.name.clone()).collect();
    for (depth, member) in family.into_iter().enumerate() {
        for (at, node) in member.active() {
            match &node.typed.step {
                Step::Request { .. } | Step::Poll { .. } => {
                    let path = &member.requests[&at];
                    let mut gaps = assigned.clone();
                    gaps.extend(node.typed.inputs[1..].iter().cloned());
                    match keys_at_send(member, node) {
                        Ok(keys) => gaps.extend(keys),
                        Err(block) => steps.push(format!(
                            "Sends {path} with variables from the block {block}"
                        )),
                    }
                    let repeats = depth > 0
                        || node.scope.is_some()
                        || matches!(node.typed.step, Step::Poll { .. });
                    let others = jobs.iter().filter(|(other, _)| repeats || *other != path);
                    let others = others.map(|(_, job)| job);
                    let mut sends =
                        PlannedEffects::after(others, &jobs[path].with_gaps(gaps)).effects;
                    steps.extend(
                        sends
                            .is_empty()
                            .then(|| format!("Sends {path}, to an address that is not known yet")),
                    );
                    for effect in &mut sends {
                        if let Effect::Send(send) = effect {
                            send.repeats = repeats;
                        }
                    }
                    // A program is started once, however many blocks call it.
                    sends.retain(|effect| !effects.iter().any(|it| is_same_start(it, effect)));
                    effects.extend(sends);
                }
                Step::WriteFile { path, .. } => {
                    let Ok(pattern) =
                        replace_tokens(path.trim(), |_, _| Ok::<_, Infallible>(Some("*".into())));
                    files.insert(engine.workspace().relative(&pattern).unwrap_or(pattern));
                }
                Step::SetVariable { variables } => {
                    for variable in variables {
                        let (file, level) = match (variable.scope, &environment) {
                            (Scope::Environment, Some(it)) => (
                                format!("environments/{}.toml", it.slug),
                                Level::Environment(it.slug.clone()),
                            ),
                            (Scope::Workspace, _) => {
                                ("workspace.toml".to_owned(), Level::Workspace)
                            }
                            _ => continue,
                        };
                        if variable.secret || is_credential_name(&variable.name) {
                            effects.push(stores_secret(&variable.name, &level))
                        } else {
                            steps.push(format!("Saves the variable {} in {file}", variable.name))
                        }
                        files.insert(file);
                    }
                }
                Step::Tool { tool, .. } => steps.push(format!(
                    "Calls the tool {}, which asks for itself",
                    tool.trim()
                )),
                Step::Flow { .. } => {
                    steps.push(format!("Runs the flow {}", member.flows[&at].flow().slug))
                }
                Step::Approve { message } | Step::ShowAndWait { message, .. } => {
                    steps.push(format!("Asks: {}", message.trim()))
                }
                Step::Ask { fields, .. } => {
                    steps.push(format!(
                        "Asks for {}",
                        fields
                            .iter()
                            .map(|field| &*field.name)
                            .collect::<Vec<_>>()
                            .join(", ")
                    ));
                }
                _ => {}
            }
        }
    }
    let mut seen = HashSet::new();
    let steps = steps
        .iter()
        .map(|step| step.replace(['\n', '\r'], " "))
        .filter(|step| seen.insert(step.clone()));
    let flow = FlowEffect {
        slug: plan.flow().slug.clone(),
        version: plan.version(),
        offered,
        steps: steps.collect(),
    };
    [Effect::Flow(flow)]
        .into_iter()
        .chain(effects)
        .chain(files.into_iter().map(Effect::Write))
        .collect()
}

fn is_same_start(one: &Effect, other: &Effect) -> bool {
    matches!((one, other), (Effect::Command(one), Effect::Command(other)) if one == other)
}

/// The keys of the object that reaches `send`, which become variables; or else the id of the
/// block that makes them up as it runs.
fn keys_at_send<'a>(plan: &'a Plan, request: &Node) -> Result<Vec<String>, &'a str> {
    let mut source = request.sources[0];
    while let Some(port) = source {
        let node = &plan.graph.nodes[port.node];
        let (typed, output) = (&node.typed, &*node.typed.outputs[port.output]);
        match &typed.step {
            _ if node.paused => return Err(&node.id),
            step if step.passes_on() || (node.is_loop() && output == "done") => {
                source = node.sources[0]
            }
            Step::Start {} | Step::Ask { .. } if port.output == 0 => {
                return Ok(typed.outputs[1..].to_vec());
            }
            Step::Select { fields } if output == "all" => {
                return Ok(fields.iter().map(|field| field.name.clone()).collect());
            }
            Step::Request { .. }
            | Step::Poll { .. }
            | Step::Repeat { .. }
            | Step::Collect {}
            | Step::Template { .. }
            | Step::WriteFile { .. } => break,
            _ => return Err(&node.id),
        }
    }
    Ok(Vec::new())
}
