//! What the sends of one run, iteration or flow share.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crate::send::outcome::Exchange;
use crate::send::state::Found;
use crate::workspace::ItemPath;

/// Sends that belong together, such as one iteration of a run. They share their `$sameUUID`
/// values, and a response that they want `'fresh'` is fetched once.
#[derive(Debug, Clone)]
pub struct SendGroup {
    pub(crate) seed: u64,
    pub(crate) responses: Arc<Mutex<HashMap<ItemPath, Arc<Exchange>>>>,
    /// Set where `$response…` values see only what this group has sent.
    pub(crate) lane: Option<u64>,
    pub(crate) iteration: Arc<Position>,
    /// What scripts set with `pm.variables.set`.
    pub(crate) locals: Arc<Mutex<HashMap<String, Found>>>,
    /// What a script last gave to `setNextRequest`.
    pub(crate) next: Arc<Mutex<Option<String>>>,
    /// Whether the timers of scripts wait.
    pub(crate) real_timers: bool,
    /// Is dropped when the run, flow or single send is over.
    pub(crate) alive: Arc<()>,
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

/// Where a group of sends stands in its run.
#[derive(Debug)]
#[cfg_attr(not(feature = "scripts"), allow(dead_code, reason = "scripts read it"))]
pub(crate) struct Position {
    /// From 0.
    pub index: usize,
    pub count: usize,
    pub typed: HashSet<String>,
}
