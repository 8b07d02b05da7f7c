//! What the sends of one run, iteration or flow share.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crate::send::outcome::Exchange;
use crate::send::state::Found;
use crate::workspace::ItemPath;

/// Sends that belong together, such as one iteration of a run. They share their `$sameUUID`
/// values, and a response that they want `'fresh'` is fetched once.
#[derive(Debug, Clone)]
pub(crate) struct SendGroup {
    pub(crate) seed: u64,
    pub(crate) responses: Arc<Mutex<HashMap<ItemPath, Arc<Exchange>>>>,
    /// Set where `$response…` values see only what this group has sent.
    pub(crate) lane: Option<u64>,
    pub(crate) iteration: Arc<Position>,
    /// What scripts set with `pm.variables.set`.
    pub(crate) locals: Arc<Mutex<HashMap<String, Found>>>,
    /// What captures and scripts have set, by the variables' names.
    pub(crate) new_values: Arc<Mutex<HashMap<String, NewValue>>>,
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
            new_values: Arc::default(),
            next: Arc::default(),
            real_timers: false,
            alive: Arc::default(),
        }
    }
}

impl SendGroup {
    pub(crate) fn note_new_value(&self, name: &str, text: &str, is_from_response: bool) {
        let text = text.to_owned();
        let value = NewValue {
            text,
            is_from_response,
        };
        crate::lock(&self.new_values).insert(name.to_owned(), value);
    }
}

/// A value that a send of the group gave a variable.
#[derive(Clone)]
pub(crate) struct NewValue {
    pub text: String,
    /// Whether it was set after a response that is no error.
    pub is_from_response: bool,
}

/// It may be a secret.
impl std::fmt::Debug for NewValue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NewValue").finish_non_exhaustive()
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
