//! A flow, checked together with the requests and flows that it uses.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use echolot_policy::Fingerprint;
use serde_json::Value;

use super::check::check;
use super::graph::{Graph, Node};
use super::problem::{Findings, Place};
use super::step::{Scope, Step};
use super::version::Version;
use super::{Flow, FlowError, store};
use crate::check::Diagnostic;
use crate::workspace::{ItemPath, WorkspaceError, WorkspaceReader, canonical};

/// How deep flows may call each other.
const MAX_DEPTH: usize = 8;

/// A checked flow, with its sub-flows as they were when it was loaded.
#[derive(Debug, Clone)]
pub struct Plan {
    flow: Flow,
    problems: Vec<Diagnostic>,
    version: Fingerprint,
    pub(super) graph: Graph,
    /// The request of each Request and Poll block, by the block's index.
    pub(super) requests: HashMap<usize, ItemPath>,
    /// The flow of each Flow block, by the block's index.
    pub(super) flows: HashMap<usize, Arc<Plan>>,
    /// How many levels of flows lie below this one.
    depth: usize,
}

impl Plan {
    /// Reads and checks the flow with this slug or display name. An error means that its file
    /// cannot be read; what is wrong with its blocks is in [`problems`](Self::problems).
    pub fn load(workspace: &WorkspaceReader, slug_or_name: &str) -> Result<Self, WorkspaceError> {
        let (flow, text) = store::read(workspace, &Flow::locate(workspace, slug_or_name)?)?;
        Ok(Loader::new(workspace).plan(flow, &text))
    }

    /// Checks a flow that need not have been saved.
    pub fn new(workspace: &WorkspaceReader, flow: Flow) -> Self {
        Loader::new(workspace).plan(flow, "")
    }

    /// The flow.
    pub fn flow(&self) -> &Flow {
        &self.flow
    }

    /// Its errors, and then its warnings.
    pub fn problems(&self) -> &[Diagnostic] {
        &self.problems
    }

    /// Its errors as one, if it has any.
    pub fn runnable(&self) -> Result<(), FlowError> {
        let errors: Vec<Diagnostic> = self
            .problems
            .iter()
            .filter(|problem| problem.is_error())
            .cloned()
            .collect();
        if errors.is_empty() {
            Ok(())
        } else {
            Err(FlowError::Invalid(errors))
        }
    }

    /// A digest of all that decides what a run does: the flow, its requests with their folders,
    /// the requests that `$response…` and `$request…` values name, its sub-flows, and the
    /// workspace's variables, auth, proxy and certificates. Positions,
    /// environments and the variables that the flow itself sets are not part of it.
    pub fn version(&self) -> Fingerprint {
        self.version
    }

    /// Whether a run needs [`Tools`](super::Tools).
    pub fn calls_tools(&self) -> bool {
        let mut nodes = self.family().into_iter().flat_map(Self::active);
        nodes.any(|(_, node)| matches!(node.typed.step, Step::Tool { .. }))
    }

    /// The names under which the flow may hand variables to its requests.
    pub(crate) fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.active().flat_map(|(_, node)| -> Vec<&str> {
            match &node.typed.step {
                Step::SetVariable { variables } => variables.iter().map(|it| &*it.name).collect(),
                Step::Request { .. } | Step::Poll { .. } => {
                    let ports = node.typed.inputs.iter().skip(1);
                    ports.map(String::as_str).collect()
                }
                Step::Select { fields } => fields.iter().map(|it| &*it.name).collect(),
                Step::Ask { fields, .. } => fields.iter().map(|it| &*it.name).collect(),
                Step::Start {} => self.flow.inputs.iter().map(|it| &*it.name).collect(),
                _ => Vec::new(),
            }
        })
    }

    /// The requests whose `send` may get an object, each key of which is then a variable.
    pub(crate) fn requests_given_objects(&self) -> impl Iterator<Item = &ItemPath> {
        self.active().filter_map(|(at, node)| {
            let source = &self.graph.nodes[node.sources.first()?.as_ref()?.node];
            let is_known = match &source.typed.step {
                Step::Start {} => self.flow.inputs.is_empty(),
                step => matches!(step, Step::Request { .. } | Step::Poll { .. }),
            };
            self.requests.get(&at).filter(|_| !is_known)
        })
    }

    /// The blocks that are not paused, with their indexes, each after those that it reads from.
    pub(super) fn active(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.graph
            .order
            .iter()
            .map(|&at| (at, &self.graph.nodes[at]))
            .filter(|(_, node)| !node.paused)
    }

    /// This plan and those below it, each once.
    pub(super) fn family(&self) -> Vec<&Self> {
        let mut family = vec![self];
        let mut next = 0;
        while let Some(plan) = family.get(next).copied() {
            next += 1;
            for sub in plan.active().filter_map(|(at, _)| plan.flows.get(&at)) {
                if !family.iter().any(|known| std::ptr::eq(*known, &**sub)) {
                    family.push(sub);
                }
            }
        }
        family
    }
}

struct Loader<'a> {
    workspace: &'a WorkspaceReader,
    /// The slugs of the flows that are being loaded, outermost first.
    open: Vec<String>,
    done: HashMap<String, Arc<Plan>>,
}

impl<'a> Loader<'a> {
    fn new(workspace: &'a WorkspaceReader) -> Self {
        Self {
            workspace,
            open: Vec::new(),
            done: HashMap::new(),
        }
    }

    fn plan(&mut self, flow: Flow, text: &str) -> Plan {
        let mut found = Findings::default();
        let graph = check(&flow, &mut found).unwrap_or_default();
        let (mut requests, mut flows) = (HashMap::new(), HashMap::new());
        let mut version = Version::new(self.workspace);
        self.open.push(flow.slug.clone());
        for (at, node) in graph
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| !node.paused)
        {
            let used = match &node.typed.step {
                Step::Request { request, .. } | Step::Poll { request, .. }
                    if request.given().is_some() =>
                {
                    version
                        .add_request(request)
                        .map(|path| drop(requests.insert(at, path)))
                        .map_err(|error| error.to_string())
                }
                Step::Flow { flow } if flow.given().is_some() => self.sub_flow(flow).map(|plan| {
                    version.add(canonical(plan.version));
                    flows.insert(at, plan);
                }),
                _ => Ok(()),
            };
            used.unwrap_or_else(|problem| found.error(Place::Block(at), problem));
        }
        self.open.pop();
        let depth = flows
            .values()
            .map(|plan| plan.depth + 1)
            .max()
            .unwrap_or_default();
        let mut plan = Plan {
            flow,
            problems: Vec::new(),
            version: Fingerprint::default(),
            graph,
            requests,
            flows,
            depth,
        };
        match self.surroundings(&plan) {
            Ok(part) => version.add(part),
            Err(error) => found.error(Place::Flow, error.to_string()),
        }
        let mut unplaced = plan.flow.clone();
        unplaced
            .blocks
            .iter_mut()
            .for_each(|block| block.position = None);
        version.add(canonical((&unplaced.slug, &unplaced)));
        plan.version = version.finish();
        plan.problems = found.locate(&plan.flow, text);
        plan
    }

    fn sub_flow(&mut self, name: &str) -> Result<Arc<Plan>, String> {
        let slug = Flow::locate(self.workspace, name).map_err(|error| error.to_string())?;
        let too_deep = || format!("flows call each other at most {MAX_DEPTH} deep");
        if self.open.contains(&slug) {
            return Err(format!(
                "the flows call each other in a cycle: {} → {slug}",
                self.open.join(" → ")
            ));
        } else if self.open.len() > MAX_DEPTH {
            return Err(too_deep());
        }
        if !self.done.contains_key(&slug) {
            let (flow, text) =
                store::read(self.workspace, &slug).map_err(|error| error.to_string())?;
            let plan = Arc::new(self.plan(flow, &text));
            self.done.insert(slug.clone(), plan);
        }
        let plan = self.done[&slug].clone();
        match plan.problems.first().filter(|problem| problem.is_error()) {
            Some(problem) => Err(format!("its flow has an error: {problem}")),
            None if self.open.len() + plan.depth > MAX_DEPTH => Err(too_deep()),
            None => Ok(plan),
        }
    }

    /// The workspace's share of the version. A sub-flow leaves it to the outermost one.
    fn surroundings(&self, plan: &Plan) -> Result<Value, WorkspaceError> {
        if !self.open.is_empty() {
            return Ok(Value::Null);
        }
        let mut own = BTreeSet::new();
        for (_, node) in plan.family().into_iter().flat_map(Plan::active) {
            if let Step::SetVariable { variables } = &node.typed.step {
                own.extend(
                    variables
                        .iter()
                        .filter(|it| it.scope == Scope::Workspace)
                        .map(|it| &it.name),
                );
            }
        }
        let manifest = self.workspace.manifest()?;
        let variables: Vec<_> = manifest
            .variables
            .iter()
            .filter(|variable| !own.contains(&variable.name))
            .collect();
        Ok(canonical((
            variables,
            &manifest.auth,
            &manifest.proxy,
            &manifest.certificates,
        )))
    }
}
