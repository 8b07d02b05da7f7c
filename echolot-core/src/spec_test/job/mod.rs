//! The options of a test, and its course from the question to the cleanup.

mod question;
mod summary;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio_util::sync::CancellationToken;

use super::confirm::SENDS_TO_CONFIRM;
use super::levels;
use super::plan::{Plan, Role, is_named};
use super::sender::{Sender, Stop};
use super::session::{Session, Tally};
use super::target::Target;
use super::{Results, Waivers};
use crate::effect::Effect;
use crate::send::{Engine, SendError};
use crate::spec::{Spec, Version};
use crate::workspace::{Pair, WorkspaceError};

/// The most requests for each selected operation, where no limit is given.
const SENDS_PER_OPERATION: usize = 1_000;
/// How long a server may take until a read agrees with a write: on this machine, and elsewhere.
const LOCAL_PATIENCE: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_secs(3);

const UNSAFE_METHOD: &str = "only safe methods were allowed";

/// Why a test could not begin. Pass its text through the engine's redactor.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SpecTestError {
    /// Neither the caller, the workspace nor the spec says where the API is.
    #[error("the spec names no server, and the workspace has no address for it")]
    NoAddress,
    /// The API is that of a protected environment.
    #[error("{0} is a protected environment, and a test sends many requests with bad input")]
    Protected(String),
    /// No selected operation may be sent.
    #[error("the selected operations have only methods that may change data")]
    OnlyUnsafe,
    /// The filters leave nothing, or the spec has no operation.
    #[error("there is no operation to test")]
    NoOperations,
    /// The file of waivers is malformed.
    #[error("{file}: {problem}")]
    Waivers {
        /// The file.
        file: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A tag or an operation is unknown, or a file of the workspace is broken.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The first request could not be sent, or the gate said no.
    #[error(transparent)]
    Send(#[from] SendError),
}

/// A test of a server against its spec.
#[derive(Debug, Clone)]
#[must_use]
pub struct SpecTest {
    engine: Engine,
    spec: Spec,
    base_url: Option<String>,
    environment: Option<String>,
    headers: Vec<Pair>,
    seed: u64,
    all_methods: bool,
    change_existing: bool,
    allowed_changes: Vec<String>,
    allow_protected: bool,
    tags: Vec<String>,
    operations: Vec<String>,
    excluded: Vec<String>,
    rate: Option<f64>,
    max_requests: Option<usize>,
    random_inputs: usize,
    timeout: f64,
    waivers: Waivers,
    announced: Vec<Effect>,
}

impl SpecTest {
    /// The seconds for each request, unless [`timeout`](Self::timeout) says otherwise.
    pub(crate) const TIMEOUT: f64 = 5.0;
    /// The random inputs for each operation, unless [`random_inputs`](Self::random_inputs) says otherwise.
    pub const RANDOM_INPUTS: usize = 10;

    /// A test of every operation with a safe method, with a random seed.
    pub fn new(engine: &Engine, spec: Spec) -> Self {
        Self {
            engine: engine.clone(),
            spec,
            base_url: None,
            environment: None,
            headers: Vec::new(),
            seed: rand::random_range(1..1_000_000),
            all_methods: false,
            change_existing: false,
            allowed_changes: Vec::new(),
            allow_protected: false,
            tags: Vec::new(),
            operations: Vec::new(),
            excluded: Vec::new(),
            rate: None,
            max_requests: None,
            random_inputs: Self::RANDOM_INPUTS,
            timeout: Self::TIMEOUT,
            waivers: Waivers::default(),
            announced: Vec::new(),
        }
    }

    /// The API's address, a template. One without any path gets that of the spec's server.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// Sends in this environment, by slug or name. `None` is the engine's active one.
    pub fn environment(mut self, environment: Option<&str>) -> Self {
        self.environment = environment.map(str::to_owned);
        self
    }

    /// Headers for every request. Their values are templates.
    pub fn headers(mut self, headers: Vec<Pair>) -> Self {
        self.headers = headers;
        self
    }

    /// The same seed gives the same inputs, as long as the server gives the same answers.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Also sends POST, PUT, PATCH and DELETE, to create resources and to change and delete those.
    pub fn all_methods(mut self, on: bool) -> Self {
        self.all_methods = on;
        self
    }

    /// With [`all_methods`](Self::all_methods), also changes and deletes what the test did not create.
    pub fn change_existing(mut self, on: bool) -> Self {
        self.change_existing = on;
        self
    }

    /// As [`change_existing`](Self::change_existing), but only for these operations, which are
    /// named as for [`operations`](Self::operations).
    pub fn allow_changes(mut self, names: Vec<String>) -> Self {
        self.allowed_changes = names;
        self
    }

    /// Lets the user test a protected environment. For an agent, the gate decides that.
    pub fn allow_protected(mut self, on: bool) -> Self {
        self.allow_protected = on;
        self
    }

    /// Tests only operations with one of these tags.
    pub fn tags(mut self, tags: Vec<String>) -> Self {
        self.tags = tags;
        self
    }

    /// Tests only these operations, each named by its key, path or id, with `*` for any text.
    /// Others are still sent to list, create, read and remove what these need.
    pub fn operations(mut self, names: Vec<String>) -> Self {
        self.operations = names;
        self
    }

    /// Never sends these operations, which are named in the same way or by a tag.
    pub fn exclude(mut self, names: Vec<String>) -> Self {
        self.excluded = names;
        self
    }

    /// The most requests in a second.
    pub fn rate(mut self, per_second: Option<f64>) -> Self {
        self.rate = per_second;
        self
    }

    /// The most requests in all, the cleanup included. The default is 1,000 for each operation.
    pub fn max_requests(mut self, count: Option<usize>) -> Self {
        self.max_requests = count;
        self
    }

    /// How many random inputs each operation gets after the systematic ones.
    pub fn random_inputs(mut self, count: usize) -> Self {
        self.random_inputs = count;
        self
    }

    /// The seconds for each request. An operation that takes longer is noted and left.
    pub fn timeout(mut self, seconds: f64) -> Self {
        self.timeout = seconds;
        self
    }

    /// The findings that are known.
    pub fn waivers(mut self, waivers: Waivers) -> Self {
        self.waivers = waivers;
        self
    }

    /// What the caller will do with the results, so that the gate's one question covers that too.
    pub fn announcing(mut self, effects: Vec<Effect>) -> Self {
        self.announced = effects;
        self
    }

    /// Runs the test to its end.
    pub async fn start(self) -> Result<Results, SpecTestError> {
        self.start_until(std::future::pending(), |_, _| {}).await
    }

    /// Runs the test. When `interrupt` completes, it removes what it created and gives what it has.
    /// `progress` is told how many operations are done, and of how many.
    pub async fn start_until(
        self,
        interrupt: impl Future<Output = ()> + Send,
        progress: impl FnMut(usize, usize) + Send,
    ) -> Result<Results, SpecTestError> {
        let token = CancellationToken::new();
        let watch = async {
            interrupt.await;
            token.cancel();
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = watch => never,
            results = self.run(token.clone(), progress) => results,
        }
    }

    async fn run(
        &self,
        interrupt: CancellationToken,
        mut progress: impl FnMut(usize, usize) + Send,
    ) -> Result<Results, SpecTestError> {
        let started = Instant::now();
        let (environment, headers) = (self.environment.clone(), self.headers.clone());
        let target = Target::new(
            &self.engine,
            &self.spec,
            self.base_url.as_deref(),
            environment,
            headers,
        )?;
        let mut plans = self.plans(&target)?;
        let levels = levels::infer(&self.spec, &mut plans);
        let mut order: Vec<usize> = (0..plans.len())
            .filter(|it| plans[*it].is_selected && plans[*it].barred.is_none())
            .collect();
        if order.is_empty() {
            let is_unsafe = plans
                .iter()
                .any(|it| it.is_selected && it.barred == Some(UNSAFE_METHOD));
            return Err(if is_unsafe {
                SpecTestError::OnlyUnsafe
            } else {
                SpecTestError::NoOperations
            });
        }
        order.sort_by_key(|it| {
            (
                plans[*it].role as u8,
                plans[*it].pattern.matches("{}").count(),
            )
        });
        let limit = self
            .max_requests
            .unwrap_or(SENDS_PER_OPERATION * order.len());
        let host = self.announce(&target, &plans, order.len(), limit).await?;
        let mut session = Session {
            plans: &plans,
            levels: &levels,
            target: &target,
            waivers: &self.waivers,
            sender: Sender::new(&target, self.rate, self.timeout),
            random: StdRng::seed_from_u64(self.seed),
            seed: self.seed,
            has_nullable: self.spec.version() != Version::Swagger2,
            tallies: vec![Tally::default(); plans.len()],
            resources: Default::default(),
            field_values: Default::default(),
            found: Vec::new(),
        };
        session.sender.interrupt = interrupt;
        let mut stop = None;
        for (done, &index) in order.iter().enumerate() {
            progress(done, order.len());
            // What is left over goes to later operations. Enough stays to remove what was created.
            let kept = session.resources.owned.len() + if self.all_methods { 8 } else { 0 };
            let unconfirmed = session.found.iter().filter(|it| !it.history.is_empty());
            let to_confirm = (SENDS_TO_CONFIRM * unconfirmed.count()).min(limit / 10);
            let left = limit.saturating_sub(session.sender.sends + kept + to_confirm);
            session.sender.limit =
                session.sender.sends + (2 * left).div_ceil(order.len() - done + 1);
            match session.test(index, self.random_inputs).await {
                Ok(()) => {}
                Err(Stop::Share) => {
                    session.tallies[index].note =
                        Some("the limit of requests was reached".to_owned())
                }
                Err(Stop::Failed(error)) if session.tallies.iter().all(|it| it.answers == 0) => {
                    return Err(error.into());
                }
                Err(other) => {
                    stop = Some(other);
                    break;
                }
            }
        }
        session.sender.limit = limit;
        if stop.is_none() {
            let is_local = matches!(host.name(), "localhost" | "127.0.0.1" | "::1" | "[::1]");
            stop = session
                .settle_suspects(if is_local { LOCAL_PATIENCE } else { PATIENCE })
                .await
                .err();
        }
        if stop.is_none() {
            let kept = session.resources.owned.len() + SENDS_TO_CONFIRM / 2;
            session.sender.limit = limit.saturating_sub(kept);
            stop = session.confirm_findings().await.err();
            session.sender.limit = limit;
        }
        session.show_short_histories();
        session.clean_up().await;
        Ok(self.results(&session, stop, started.elapsed()))
    }

    fn plans(&self, target: &Target) -> Result<Vec<Plan<'_>>, SpecTestError> {
        let all = self.spec.operations();
        let has_tag = |operation: &crate::spec::Operation, tag: &String| {
            operation.tags.iter().any(|it| it.eq_ignore_ascii_case(tag))
        };
        if let Some(unknown) = self
            .tags
            .iter()
            .find(|tag| !all.iter().any(|it| has_tag(it, tag)))
        {
            let tags: BTreeSet<&String> = all.iter().flat_map(|it| &it.tags).collect();
            return Err(
                WorkspaceError::not_found("tag", unknown, tags.into_iter().cloned()).into(),
            );
        }
        let selected = self
            .operations
            .iter()
            .chain(&self.allowed_changes)
            .filter(|name| !all.iter().any(|it| is_named(it, name)));
        let excluded = self
            .excluded
            .iter()
            .filter(|name| !all.iter().any(|it| is_named(it, name) || has_tag(it, name)));
        if let Some(unknown) = selected.chain(excluded).next() {
            return Err(WorkspaceError::not_found(
                "operation",
                unknown,
                all.iter().map(|it| it.key()),
            )
            .into());
        }
        let plan = |operation| {
            let mut plan = Plan::new(operation, target.access(operation));
            let is_excluded = self
                .excluded
                .iter()
                .any(|it| is_named(operation, it) || has_tag(operation, it));
            plan.is_selected = !is_excluded
                && (self.tags.is_empty() || self.tags.iter().any(|it| has_tag(operation, it)))
                && (self.operations.is_empty()
                    || self.operations.iter().any(|it| is_named(operation, it)));
            plan.changes_existing = self.change_existing
                || self
                    .allowed_changes
                    .iter()
                    .any(|it| is_named(operation, it));
            plan.barred = match operation.method.as_str() {
                _ if is_excluded => Some("it is excluded"),
                _ if operation.server.is_some() => Some("it has a server of its own"),
                _ if plan.role != Role::Reads && !self.all_methods => Some(UNSAFE_METHOD),
                "GET" | "HEAD" | "OPTIONS" | "POST" | "PUT" | "PATCH" | "DELETE" => None,
                _ => Some("its method is not supported"),
            };
            plan
        };
        Ok(all.iter().map(plan).collect())
    }
}

impl Session<'_> {
    /// Removes what is left of the run's resources, the newest first.
    async fn clean_up(&mut self) {
        self.sender.interrupt = CancellationToken::new();
        while let Some(owned) = self.resources.owned.last().cloned() {
            if self.remove(&owned.instance).await.is_err() {
                for owned in std::mem::take(&mut self.resources.owned) {
                    self.leave_behind(&owned);
                }
            }
        }
    }
}
