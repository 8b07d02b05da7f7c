//! The secrets that a flow takes from responses, known as early as they can be.

use std::collections::HashSet;
use std::sync::Arc;

use crate::body::{JsonPath, Kind};
use crate::exchange::Response;
use crate::flow::graph::{Graph, Port};
use crate::flow::step::Step;
use crate::flow::value::{Packet, Path};
use crate::secret::Redactor;
use crate::send::SHORTEST_CREDENTIAL;

/// The name of a secret variable, and the paths that lead to its value, one after the other.
type Secret = (String, Vec<Path>);

/// What Set Variable blocks are going to take from a request's response as secrets. These are
/// learnt as the response arrives, so that the history and the blocks in between never show them.
pub(super) fn secrets_ahead(graph: &Graph, request: usize) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut trails = vec![(request, 0, Vec::new())];
    while let Some((node, output, paths)) = trails.pop() {
        let further = |path: &Path| [&paths[..], std::slice::from_ref(path)].concat();
        let port = Some(Port { node, output });
        for &at in graph.nodes[node].readers[output]
            .iter()
            .filter(|&&at| graph.nodes[at].sources[0] == port)
        {
            let typed = &graph.nodes[at].typed;
            match &typed.step {
                Step::Select { fields } => trails.extend(
                    fields
                        .iter()
                        .enumerate()
                        .map(|(output, field)| (at, output, further(&field.path))),
                ),
                Step::SetVariable { variables } => {
                    secrets.extend(
                        variables
                            .iter()
                            .filter(|it| it.secret)
                            .map(|it| (it.name.clone(), further(&it.path))),
                    );
                    trails.push((at, 0, paths.clone()));
                }
                step if step.passes_on() => {
                    trails
                        .extend((0..typed.outputs.len()).map(|output| (at, output, paths.clone())));
                }
                _ => {}
            }
        }
    }
    secrets
}

pub(super) fn learn(secrets: &[Secret], response: &Arc<Response>, redactor: &Redactor) {
    if secrets.is_empty() || response.status >= 300 {
        return;
    }
    let Ok(response) = Packet::of_response(response, None) else {
        return;
    };
    // A filter is left to the Set Variable block, which runs it on what the actor may see.
    for (name, paths) in secrets
        .iter()
        .filter(|(_, paths)| paths.iter().all(Path::is_singular))
    {
        let found = paths
            .iter()
            .try_fold(response.clone(), |value, path| value.at(path).ok()?);
        if let Some(value) = found.filter(|value| value.kind() == Kind::String) {
            redactor.learn(name, &value.text());
        }
    }
}

/// The name of a secret that is computed from a request's response: by code, a template or a
/// filter. Which part of the response is secret cannot be told when it arrives.
pub(super) fn computed_from(graph: &Graph, request: usize) -> Option<&str> {
    let readers = graph.nodes[request].readers[0].iter();
    let mut waiting: Vec<_> = readers.map(|&at| (at, false)).collect();
    let mut seen = HashSet::new();
    while let Some((at, computed)) = waiting.pop() {
        let node = &graph.nodes[at];
        let computes = match &node.typed.step {
            Step::Request { .. } | Step::Poll { .. } => continue,
            _ if !seen.insert((at, computed)) => continue,
            Step::SetVariable { variables } => {
                let mut secrets = variables.iter().filter(|it| it.secret);
                match secrets.find(|it| computed || !it.path.is_singular()) {
                    Some(secret) => return Some(&secret.name),
                    None => false,
                }
            }
            Step::Select { fields } => !fields.iter().all(|it| it.path.is_singular()),
            step => !step.passes_on(),
        };
        let readers = node.readers.iter().flatten();
        waiting.extend(readers.map(|&at| (at, computed || computes)));
    }
    None
}

/// Learns the values of `response` that went into `secret`, as a token goes into `Bearer <token>`.
pub(super) fn learn_parts(name: &str, secret: &str, response: &Response, redactor: &Redactor) {
    let learn = |value: &str| {
        if value.len() >= SHORTEST_CREDENTIAL && secret.contains(value) {
            redactor.learn(name, value);
        }
    };
    response.headers.iter().for_each(|(_, value)| learn(value));
    let Ok(everything) = JsonPath::parse("$..*") else {
        return;
    };
    let scanned = response.body.scan(&everything, |found| {
        if found.value.kind() == Kind::String {
            learn(&found.value.text()?);
        }
        Ok(())
    });
    if scanned.is_err() {
        learn(response.body.text().unwrap_or_default().trim());
    }
}
