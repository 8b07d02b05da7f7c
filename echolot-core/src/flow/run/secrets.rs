//! The secrets that a flow takes from responses, known as early as they can be.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use super::frame::Frame;
use super::lock;
use crate::body::{BodyError, JsonPath, Kind};
use crate::exchange::MaskedValues;
use crate::exchange::Response;
use crate::flow::graph::{Graph, Port};
use crate::flow::step::{Assignment, Step};
use crate::flow::value::{Packet, Path};
use crate::masks::has_mask;
use crate::secret::{Masking, Redactor};
use crate::send::MIN_CREDENTIAL_LENGTH;

/// Masks what leaves a run for a log, a record or an agent.
pub(super) struct Withheld {
    redactor: Redactor,
    /// What is masked in the run's responses, wherever blocks have moved it.
    values: MaskedValues,
    /// By the name of a secret that is yet to be computed, all values that may go into it.
    candidates: Mutex<BTreeMap<String, MaskedValues>>,
}

impl Withheld {
    pub fn new(redactor: &Redactor) -> Self {
        Self {
            redactor: redactor.clone(),
            values: MaskedValues::default(),
            candidates: Mutex::default(),
        }
    }

    /// Notes a response, and the name of a secret that will be computed from it.
    pub fn add(&self, response: &Response, secret: Option<&str>) -> Result<(), BodyError> {
        if let Some(name) = secret {
            let mut candidates = lock(&self.candidates);
            let candidates = candidates.entry(name.to_owned()).or_default();
            each_value(response, |value| {
                let words = value.split_whitespace();
                words
                    .filter(|word| word.len() >= MIN_CREDENTIAL_LENGTH)
                    .for_each(|word| candidates.add(name, word));
            });
        }
        self.values.add_response(response, &self.redactor)
    }

    /// The secret `name` is known now, so the other candidates are ordinary values.
    pub fn release(&self, name: &str) {
        lock(&self.candidates).remove(name);
    }

    pub fn text(&self, text: &str) -> String {
        if text.is_empty() {
            return String::new();
        }
        let text = self.redactor.redact_with(text, Masking::CREDENTIALS);
        let candidates = lock(&self.candidates);
        candidates
            .values()
            .fold(self.values.mask(&text), |text, values| values.mask(&text))
    }

    /// The value as JSON text.
    pub fn value(&self, value: &Packet) -> String {
        let json = self.values.mask_json(&value.for_record(&self.redactor));
        lock(&self.candidates)
            .values()
            .fold(json, |json, values| values.mask_json(&json))
    }
}

/// The name of a secret variable, and the paths that lead to its value, one after the other.
type Secret = (String, Vec<Path>);

impl Frame<'_> {
    /// What Set Variable blocks are going to take as secrets from the value at `port`, by paths to
    /// single places. A filter is left to the block, which runs it on what the actor may see.
    pub fn secrets_ahead(&self, port: Port) -> Vec<Secret> {
        let mut secrets = secrets_ahead(self.graph, port, |it| self.will_be_secret(it));
        secrets.retain(|(_, paths)| paths.iter().all(Path::is_singular));
        secrets
    }

    /// Learns the secrets in a value as soon as a block gives it, so that no block on the way to
    /// the Set Variable block shows them. An agent must not choose what is masked.
    pub fn learn_ahead(&self, port: Port, value: &Packet) {
        if value.response.is_none() && (self.view().is_none() || value.received) {
            let value = value.unmasked().unwrap_or_else(|| value.clone());
            learn(&self.secrets_ahead(port), &value, self.engine().redactor());
        }
    }

    /// The name of a secret that is computed from a request's response.
    pub fn secret_computed_from(&self, request: usize) -> Option<&str> {
        computed_from(self.graph, request, |it| self.will_be_secret(it))
    }

    fn will_be_secret(&self, assignment: &Assignment) -> bool {
        assignment.secret || self.is_declared_secret(&assignment.name).unwrap_or(false)
    }
}

fn secrets_ahead(
    graph: &Graph,
    from: Port,
    is_secret: impl Fn(&Assignment) -> bool,
) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut trails = vec![(from.node, from.output, Vec::new())];
    while let Some((node, output, paths)) = trails.pop() {
        let further = |path: &Path| [&paths[..], std::slice::from_ref(path)].concat();
        let port = Some(Port { node, output });
        for &at in graph.nodes[node].readers[output]
            .iter()
            .filter(|&&at| graph.nodes[at].sources[0] == port || graph.nodes[at].merges())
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
                            .filter(|it| is_secret(it))
                            .map(|it| (it.name.clone(), further(&it.path))),
                    );
                    trails.push((at, 0, paths.clone()));
                }
                step if step.passes_on() || graph.nodes[at].merges() => {
                    trails
                        .extend((0..typed.outputs.len()).map(|output| (at, output, paths.clone())));
                }
                _ => {}
            }
        }
    }
    secrets
}

/// Learns the secrets of a response as it arrives, before the history records it.
pub(super) fn learn_from_response(
    secrets: &[Secret],
    response: &Arc<Response>,
    redactor: &Redactor,
) {
    if !secrets.is_empty()
        && let Ok(value) = Packet::of_response(response, None)
    {
        learn(secrets, &value, redactor);
    }
}

fn learn(secrets: &[Secret], value: &Packet, redactor: &Redactor) {
    for (name, paths) in secrets {
        let found = paths
            .iter()
            .try_fold(value.clone(), |value, path| value.at(path).ok()?);
        if let Some(found) =
            found.filter(|found| matches!(found.kind(), Kind::String | Kind::Number))
            && !has_mask(&found.json)
        {
            redactor.learn(name, &found.text());
        }
    }
}

/// The name of a secret that is computed from a request's response: by code, a template or a
/// filter. Which part of the response is secret cannot be told when it arrives.
fn computed_from(
    graph: &Graph,
    request: usize,
    is_secret: impl Fn(&Assignment) -> bool,
) -> Option<&str> {
    let readers = graph.nodes[request].readers[0].iter();
    let mut waiting: Vec<_> = readers.map(|&at| (at, false)).collect();
    let mut seen = HashSet::new();
    while let Some((at, computed)) = waiting.pop() {
        let node = &graph.nodes[at];
        let computes = match &node.typed.step {
            Step::Request { .. } | Step::Poll { .. } => continue,
            _ if !seen.insert((at, computed)) => continue,
            Step::SetVariable { variables } => {
                let mut secrets = variables.iter().filter(|it| is_secret(it));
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
    each_value(response, |value| {
        let parts = std::iter::once(value).chain(value.split_whitespace());
        let parts =
            parts.filter(|part| part.len() >= MIN_CREDENTIAL_LENGTH && secret.contains(part));
        parts.for_each(|part| redactor.learn(name, part));
    });
}

/// Visits the headers that may hold a secret, and the strings of a JSON body or else its text.
fn each_value(response: &Response, mut visit: impl FnMut(&str)) {
    let headers = response.headers.iter();
    let headers = headers.filter(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
    headers.for_each(|(_, value)| visit(value));
    let mut is_json = false;
    for path in ["$", "$..*"].into_iter().flat_map(JsonPath::parse) {
        let scanned = response.body.scan(&path, |found| {
            if found.value.kind() == Kind::String {
                visit(&found.value.text()?);
            }
            Ok(())
        });
        is_json = scanned.is_ok();
    }
    if !is_json {
        let text = response.body.text().unwrap_or_default();
        text.split(['<', '>', '"', '&', '='])
            .for_each(|part| visit(part.trim()));
    }
}
