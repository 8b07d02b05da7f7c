//! Captures that found nothing. For the rest of their run or flow the variable has no value, so
//! that no later request acts on what an earlier row or session left there.

use std::collections::HashMap;
use std::sync::Weak;

use super::Tier;
use crate::workspace::{CaptureScope, ItemPath};

/// By the variable's name.
#[derive(Clone, Default)]
pub(crate) struct Misses(pub HashMap<String, Miss>);

#[derive(Clone)]
pub(crate) struct Miss {
    pub request: ItemPath,
    pub environment: Option<String>,
    pub scope: CaptureScope,
    pub reason: String,
    /// The miss counts for as long as the group of sends that it happened in is going on.
    pub group: Weak<()>,
}

impl Misses {
    pub fn get(&self, name: &str, environment: &Option<String>) -> Option<&Miss> {
        let miss = self.0.get(name)?;
        (miss.environment == *environment && miss.group.strong_count() > 0).then_some(miss)
    }

    pub fn hides(&self, name: &str, environment: &Option<String>) -> bool {
        self.get(name, environment).is_some()
    }

    /// `name` has got a value at `tier`, which ends a miss unless an old value beats the new one.
    pub fn replaced(&mut self, name: &str, tier: Tier) {
        let ends = |miss: &Miss| {
            tier == Tier::Environment
                || (tier == Tier::Workspace && miss.scope == CaptureScope::Workspace)
        };
        if self.0.get(name).is_some_and(ends) {
            self.0.remove(name);
        }
    }
}
