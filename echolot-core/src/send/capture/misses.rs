//! Captures that found nothing. For the rest of their run or flow the variable has no value, so
//! that no later request acts on what an earlier row or session left there.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use crate::lock;
use crate::resolved::declared;
use crate::secret::Level;
use crate::send::variables::Tier;
use crate::send::{SendContext, SendError};
use crate::template::TemplateError;
use crate::workspace::{Capture, CaptureScope, ItemPath, Request};

/// By the variable's name.
#[derive(Clone, Default)]
pub(in crate::send) struct Misses(HashMap<String, Miss>);

#[derive(Clone)]
pub(in crate::send) struct Miss {
    request: ItemPath,
    environment: Option<String>,
    scope: CaptureScope,
    reason: String,
    /// The miss counts for as long as the round that it happened in is going on.
    group: Weak<()>,
}

impl Misses {
    fn get(&self, name: &str, environment: &Option<String>) -> Option<&Miss> {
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

impl SendError {
    /// Whether the request could not be made of its files and variables, and so was not sent.
    pub(crate) fn is_in_files(&self) -> bool {
        matches!(
            self,
            Self::Template { .. } | Self::Workspace(_) | Self::Unsupported(_)
        )
    }
}

impl SendContext {
    /// The request as it is written.
    pub(crate) fn written(&self) -> &Request {
        &self.resolved.request
    }

    /// The variables that the request captures, and those that it or its folders declare.
    pub(crate) fn names_set(&self) -> Vec<&str> {
        let request = &self.resolved.request;
        let folders = self.resolved.folders.iter();
        let declared = (request.variables.iter()).chain(folders.flat_map(|(_, it)| &it.variables));
        let captures = request.captures.iter().filter(|it| it.enabled);
        let declared = declared.filter(|it| it.enabled).map(|it| &*it.name);
        declared.chain(captures.map(|it| &*it.variable)).collect()
    }

    /// A line for each capture whose value a saved variable of a stronger level beats, so that the
    /// requests beside this one go on getting the saved value.
    pub(crate) fn hidden_captures(&self) -> Vec<String> {
        let captures = self.resolved.request.captures.iter();
        let hidden = captures.filter(|it| it.enabled).filter_map(|capture| {
            let name = &capture.variable;
            let is_stronger = |level: &Level| match level {
                Level::Environment(_) => capture.scope == CaptureScope::Workspace,
                level => *level != Level::Workspace,
            };
            let above = self.resolved.levels().skip(1);
            let (level, _) = above
                .take_while(|(level, _)| is_stronger(level))
                .find(|(_, variables)| declared(variables, name).is_some())?;
            let level = match level {
                Level::Folder(path) if path.is_empty() => "top folder".to_owned(),
                level => level.to_string(),
            };
            Some(format!(
                "the captured `{name}` is not used where the variable of that name in the {level} applies; remove that variable"
            ))
        });
        hidden.collect()
    }

    pub(super) fn note_miss(&self, capture: &Capture, reason: &str) {
        let Some(request) = self.resolved.path.clone() else {
            return;
        };
        let miss = Miss {
            request,
            environment: self.resolved.environment_slug(),
            scope: capture.scope,
            reason: reason.to_owned(),
            group: Arc::downgrade(&self.group.alive),
        };
        let misses = &mut lock(self.engine.held_values()).misses;
        misses.0.insert(capture.variable.clone(), miss);
    }

    /// Names the capture behind a variable that `error` only calls undefined.
    pub(in crate::send) fn blame_miss(&self, mut error: SendError) -> SendError {
        let held = lock(self.engine.held_values());
        if let SendError::Template { error, .. } = &mut error
            && let TemplateError::Unresolved { name, .. } = &**error
            && let Some(miss) = held.misses.get(name, &self.resolved.environment_slug())
        {
            **error = TemplateError::Unavailable(format!(
                "the variable `{name}` has no value, as {} did not capture it: {}",
                miss.request, miss.reason
            ));
        }
        error
    }

    /// Takes back this request's own misses before it is sent again. It may need the old value to
    /// get a new one, as with a refresh token.
    pub(in crate::send) fn take_own_misses(&self) -> Vec<(String, Miss)> {
        if self.resolved.request.captures.is_empty() {
            return Vec::new();
        }
        let is_own =
            |_: &String, miss: &mut Miss| Some(&miss.request) == self.resolved.path.as_ref();
        let misses = &mut lock(self.engine.held_values()).misses;
        misses.0.extract_if(is_own).collect()
    }

    /// Without a response every capture misses. A request that was left out on purpose changes
    /// nothing, so its `earlier` misses count again.
    pub(in crate::send) fn note_no_response(
        &self,
        error: &SendError,
        earlier: Vec<(String, Miss)>,
    ) {
        if matches!(error, SendError::Skipped { .. }) {
            return lock(self.engine.held_values()).misses.0.extend(earlier);
        }
        let reason = if error.is_in_files() {
            "it was not sent"
        } else {
            "it got no response"
        };
        let captures = self.resolved.request.captures.iter();
        for capture in captures.filter(|capture| capture.enabled) {
            self.note_miss(capture, reason);
        }
    }
}
