//! A run from its inputs to its record.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;

use super::frame::Frame;
use super::recorder::Recorder;
use super::secrets::Withheld;
use super::{Person, announce, inputs, lock};
use crate::exchange::Response;
use crate::flow::value::Packet;
use crate::flow::{BlockRun, Failure, FlowError, InputType, Plan, Record, Records};
use crate::secret::Redactor;
use crate::send::{Engine, LoadedRequest, SendGroup, SendSpec};
use crate::usage::Usage;
use crate::workspace::{Content, ItemPath, WorkspaceError, WorkspaceReader};

/// Calls the built-in tools for Tool blocks, under the agent rules.
#[async_trait]
pub trait Tools: Send + Sync {
    /// Calls the tool `name` with a JSON object, and gives its result or why it failed.
    async fn call(&self, name: &str, arguments: &str) -> Result<String, String>;
}

/// Where a run is ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How often blocks may run, in sub-flows too; each try of a Poll counts. The default is 10,000.
    pub block_runs: usize,
    /// The default is one hour.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            block_runs: 10_000,
            time: Duration::from_secs(3600),
        }
    }
}

/// What a run gave.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finished {
    /// What happened.
    pub record: Record,
    /// All that reached the Output block, as JSON text with secrets masked.
    pub output: Option<String>,
}

type Progress<'a> = Box<dyn Fn(&BlockRun) + Send + Sync + 'a>;

/// A run of a flow that is yet to start. For an agent it costs one question, which lists what the
/// flow will send and write.
#[must_use]
pub struct Run<'a> {
    pub(super) engine: Engine,
    plan: &'a Plan,
    pub(super) inputs: Vec<(String, Packet)>,
    pub(super) offered: bool,
    records: Option<Records>,
    pub(super) limits: Limits,
    pub(super) person: Option<Arc<dyn Person>>,
    pub(super) tools: Option<Arc<dyn Tools>>,
    pub(super) progress: Option<Progress<'a>>,
}

/// What all frames of a started run share.
pub(super) struct Running<'a> {
    pub run: Run<'a>,
    /// The requests, as they were when the question was asked.
    pub jobs: HashMap<ItemPath, Mutex<LoadedRequest>>,
    /// The last response of each request from which a secret is computed.
    pub secret_sources: Mutex<HashMap<ItemPath, Arc<Response>>>,
    /// The variables that each request and its folders name.
    pub usages: HashMap<ItemPath, Usage>,
    /// The first failure after which the run went on.
    pub handled: Mutex<Option<Box<Failure>>>,
    pub withheld: Withheld,
    pub recorder: Mutex<Recorder>,
    /// Held while the person is being asked something.
    pub turn: tokio::sync::Mutex<()>,
}

impl<'a> Run<'a> {
    /// A run in the engine's active environment.
    pub fn new(engine: &Engine, plan: &'a Plan) -> Self {
        Self {
            engine: engine.named("flow"),
            plan,
            inputs: Vec::new(),
            offered: false,
            records: None,
            limits: Limits::default(),
            person: None,
            tools: None,
            progress: None,
        }
    }

    /// Gives an input as text, which is converted to the input's type. For one of type `any`,
    /// text that is JSON counts as that JSON.
    pub fn input(mut self, name: &str, text: &str) -> Self {
        let is_any = self
            .plan
            .flow()
            .inputs
            .iter()
            .any(|input| input.name == name && input.kind == InputType::Any);
        self.inputs.push((
            name.to_owned(),
            if is_any {
                Packet::guess(text)
            } else {
                Packet::string(text)
            },
        ));
        self
    }

    /// Gives inputs as the keys of a JSON object.
    pub fn inputs(mut self, json: &str) -> Result<Self, FlowError> {
        let object = Packet::guess(json)
            .convert(InputType::Object)
            .ok()
            .and_then(|object| object.fields().ok());
        self.inputs.extend(
            object.ok_or_else(|| FlowError::Input("the inputs must be a JSON object".into()))?,
        );
        Ok(self)
    }

    /// The redactor through which blocks see values. The user's runs, and those of a flow that the
    /// user permitted, compute on the real ones.
    pub(super) fn view(&self) -> Option<&Redactor> {
        self.engine.view().filter(|_| !self.offered)
    }

    /// Says that the user has permitted this version of the flow for agents. Its blocks then
    /// compute on real values, as they do for the user, and only what leaves the run is masked.
    pub fn offered(mut self, offered: bool) -> Self {
        self.offered = offered;
        self
    }

    /// Keeps the record there, also when the run is dropped before its end.
    pub fn records(mut self, records: Records) -> Self {
        self.records = Some(records);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Who answers Ask, Show and Wait and Approve blocks. For an agent, an Approve block goes to
    /// the gate instead.
    pub fn person(mut self, person: Option<Arc<dyn Person>>) -> Self {
        self.person = person;
        self
    }

    /// What Tool blocks call. Without it they fail.
    pub fn tools(mut self, tools: Option<Arc<dyn Tools>>) -> Self {
        self.tools = tools;
        self
    }

    /// Is told of each block that has run.
    pub fn progress(mut self, progress: impl Fn(&BlockRun) + Send + Sync + 'a) -> Self {
        self.progress = Some(Box::new(progress));
        self
    }

    /// Runs the flow. Dropping the future stops it. An error means that no block has run.
    pub async fn start(mut self) -> Result<Finished, FlowError> {
        let plan = self.plan;
        plan.runnable()?;
        let flows = plan.family().into_iter().map(|plan| &*plan.flow().slug);
        self.engine = self.engine.for_flows(flows)?;
        let environment = self
            .engine
            .environment()?
            .map(|environment| environment.slug.clone());
        if self.engine.is_agent() {
            inputs::refuse_secrets(plan.flow(), &self.inputs).map_err(FlowError::Input)?;
            self.engine.learn_secrets().await;
        }
        let inputs = inputs::resolve(&self.engine, plan.flow(), self.inputs.clone(), self.view())
            .map_err(FlowError::Input)?;
        let family = plan.family();
        let requests = || family.iter().flat_map(|plan| plan.requests.values());
        self.engine.workspace().check_file_names(requests())?;
        let usages =
            requests().map(|path| Ok((path.clone(), usage_of(self.engine.workspace(), path)?)));
        let usages = usages.collect::<Result<_, WorkspaceError>>()?;
        let (mut jobs, round) = (HashMap::new(), SendGroup::default());
        for path in requests() {
            jobs.insert(
                path.clone(),
                self.engine
                    .load(SendSpec::saved(path.clone()).group(&round))?,
            );
        }
        if self.engine.is_agent() {
            let (engine, offered) = (&self.engine, self.offered);
            let effects = || announce::effects(engine, plan, &jobs, offered);
            let all: Vec<_> = jobs.values().cloned().collect();
            engine.announce_jobs(&all, effects).await?;
            engine.admit(&effects()[0]).await?;
        }
        let recorder = Recorder::new(plan, &self.engine, environment, self.records.take());
        let jobs = jobs
            .into_iter()
            .map(|(path, job)| (path, Mutex::new(job)))
            .collect();
        let engine = self.engine.clone();
        let running = Running {
            run: self,
            jobs,
            usages,
            handled: Mutex::default(),
            secret_sources: Mutex::default(),
            withheld: Withheld::new(engine.redactor()),
            recorder: Mutex::new(recorder),
            turn: tokio::sync::Mutex::default(),
        };
        let time = running.run.limits.time;
        let ended =
            tokio::time::timeout(time, Frame::run(&running, plan, String::new(), inputs)).await;
        let ended = ended.unwrap_or_else(|_| {
            let message = format!(
                "the run took longer than its limit of {} s",
                time.as_secs_f64()
            );
            Err(Box::new(Failure {
                message,
                ..Failure::default()
            }))
        });
        let ended = ended.and_then(|output| running.concluded(plan, output));
        let output = ended.as_ref().ok().and_then(Option::as_ref).map(|output| {
            if engine.is_agent() {
                running.withheld.value(output)
            } else {
                output.without_secrets(engine.redactor()).json.to_string()
            }
        });
        let preview = ended.map(|output| output.map(|output| running.withheld.value(&output)));
        let record = lock(&running.recorder).finish(preview);

        Ok(Finished { record, output })
    }
}

fn usage_of(workspace: &WorkspaceReader, path: &ItemPath) -> Result<Usage, WorkspaceError> {
    let mut usage = Usage::default();
    usage.add(&Content::Request(workspace.request(path)?));
    for folder in path.ancestors() {
        usage.add(&Content::Folder(workspace.folder(&folder)?));
    }
    Ok(usage)
}

impl Running<'_> {
    /// A run does not pass if it did nothing, or if a failure kept it from its output and its tests.
    fn concluded(
        &self,
        plan: &Plan,
        output: Option<Packet>,
    ) -> Result<Option<Packet>, Box<Failure>> {
        let mut recorder = lock(&self.recorder);
        if recorder.block_runs() <= 1 {
            return Err(Box::new(Failure {
                message: "no block ran after the start block; wire one to it".to_owned(),
                ..Failure::default()
            }));
        }
        let has = |kind: &str| plan.active().any(|(_, node)| node.typed.kind.name == kind);
        let has_result = output.is_some() || recorder.has_tests();
        if !has_result
            && (has("output") || has("assert"))
            && let Some(failure) = lock(&self.handled).take()
        {
            return Err(failure);
        }
        if has("output") && output.is_none() {
            recorder.warn("no value reached the output block".to_owned());
        }
        if has("assert") && !recorder.has_tests() {
            recorder.warn("no test ran".to_owned());
        }
        Ok(output)
    }
}
