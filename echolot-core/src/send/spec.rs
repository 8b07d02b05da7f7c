//! What to send.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use crate::send::Exchange;
use crate::send::iteration::Position;
use crate::send::variables::Found;
use crate::template::Value;
use crate::workspace::{ItemPath, Request};

/// A request to send, and what differs for this one send.
#[derive(Debug, Clone)]
pub struct SendSpec {
    pub(in crate::send) source: RequestToSend,
    pub(in crate::send) environment: Option<String>,
    pub(in crate::send) variables: BTreeMap<String, Value>,
    pub(in crate::send) group: SendGroup,
}

#[derive(Debug, Clone)]
pub(in crate::send) enum RequestToSend {
    Saved(ItemPath),
    Unsaved(Arc<Request>),
}

impl SendSpec {
    /// The saved request at `path`.
    pub fn saved(path: ItemPath) -> Self {
        Self::new(RequestToSend::Saved(path))
    }

    /// A request that has no file. It sees the variables of the environment and the workspace,
    /// and inherits neither auth nor scripts.
    pub fn unsaved(request: Request) -> Self {
        Self::new(RequestToSend::Unsaved(Arc::new(request)))
    }

    fn new(source: RequestToSend) -> Self {
        Self {
            source,
            environment: None,
            variables: BTreeMap::new(),
            group: SendGroup::default(),
        }
    }

    /// Sends in this environment, by slug or name. `None` is the engine's active one.
    #[must_use]
    pub fn environment(mut self, environment: Option<&str>) -> Self {
        self.environment = environment.map(str::to_owned);
        self
    }

    /// Sets a variable that beats all saved ones.
    #[must_use]
    pub fn variable(mut self, name: impl Into<String>, value: Value) -> Self {
        self.variables.insert(name.into(), value);
        self
    }

    /// Makes the send part of a round with others.
    #[must_use]
    pub fn round(mut self, group: &SendGroup) -> Self {
        self.group = group.clone();
        self
    }
}

/// Sends that belong together, such as one iteration of a run. They share their `$sameUUID`
/// values, and a response that they want `'fresh'` is fetched once.
#[derive(Debug, Clone)]
pub struct SendGroup {
    pub(in crate::send) seed: u64,
    pub(in crate::send) responses: Arc<Mutex<HashMap<ItemPath, Arc<Exchange>>>>,
    /// Set where `$response…` values see only what this round has sent.
    pub(in crate::send) lane: Option<u64>,
    pub(in crate::send) iteration: Arc<Position>,
    /// What scripts set with `pm.variables.set`.
    pub(in crate::send) locals: Arc<Mutex<HashMap<String, Found>>>,
    /// What a script last gave to `setNextRequest`.
    pub(in crate::send) next: Arc<Mutex<Option<String>>>,
    /// Whether the timers of scripts wait.
    pub(crate) real_timers: bool,
    /// Is dropped when the run, flow or single send is over.
    pub(in crate::send) alive: Arc<()>,
}

impl Default for SendGroup {
    fn default() -> Self {
        Self {
            seed: rand::random(),
            responses: Arc::default(),
            lane: None,
            iteration: Arc::new(Position {
                index: 0,
                count: 1,
                typed: Default::default(),
            }),
            locals: Arc::default(),
            next: Arc::default(),
            real_timers: false,
            alive: Arc::default(),
        }
    }
}
