//! Whether an agent wrote or supplied a part of a send.
//!
//! What the user wrote works on real values. What an agent wrote works on masked ones and never
//! decides what is masked, or the agent could piece a secret together from the results.

use std::collections::BTreeMap;

use super::SendContext;
use crate::marks::{Written, request_at};
use crate::resolved::ResolvedRequest;
use crate::send::state::Found;
use crate::template::{Value, has_token};
use crate::workspace::Dialect;

/// Every answer is no when the user sends.
pub(crate) struct Authorship<'a>(pub(super) &'a SendContext);

impl Authorship<'_> {
    fn is_agents(&self, test: impl FnOnce() -> bool) -> bool {
        self.0.engine.is_agent() && test()
    }

    /// Whether an agent wrote this at a place that `is_place` accepts. Marks that cannot be read
    /// count as a yes.
    pub fn wrote_at(&self, written: Written<'_>, is_place: impl Fn(&str) -> bool) -> bool {
        let marks = || self.0.engine.shared.marks.marks();
        self.is_agents(|| marks().map_or(true, |marks| written.is_marked(&marks, is_place)))
    }

    /// Whether an agent wrote this in the request. A mark on a request that is gone counts for
    /// every request, since the user may have moved it.
    pub fn wrote(&self, written: Written<'_>) -> bool {
        let Some(path) = &self.0.resolved.path else {
            return self.typed(&self.0.resolved);
        };
        self.wrote_at(written, |place| {
            let item = place.strip_prefix("requests/");
            let folder = item.and_then(|item| item.strip_suffix("_folder"));
            item == Some(path.as_str())
                || folder.is_some_and(|folder| path.as_str().starts_with(folder))
                || !matches!(written, Written::Content)
                    && request_at(self.0.engine.workspace(), place).is_none()
        })
    }

    /// Whether `request` has no file, and so is an agent's own text.
    pub fn typed(&self, request: &ResolvedRequest) -> bool {
        self.is_agents(|| request.path.is_none())
    }

    /// Whether an agent can have chosen what `template` gives.
    pub fn may_have_chosen(&self, template: &str) -> bool {
        let resolved = &self.0.resolved;
        // In another tool's dialect, any text between braces may name a variable.
        let is_foreign = resolved.request.settings.dialect != Dialect::Echolot;
        let has_token = || has_token(template) || is_foreign && template.contains("{{");
        self.is_agents(|| resolved.path.is_none() || has_token())
    }

    /// Whether an agent gave this value for the send.
    pub fn gave(&self, name: &str, value: &Value) -> bool {
        let late = self.0.late_variables.as_ref();
        self.is_agents(|| !value.is_secret() && !late.is_some_and(|it| it.from_user.contains(name)))
    }

    /// Whether an agent supplied the value of the variable `name`: for this send, in a file, or
    /// through a response.
    pub fn supplied(&self, name: &str, found: &Found) -> bool {
        let text = &found.value.text;
        found.steered
            || self
                .is_agents(|| self.0.engine.variables.session().from_agent.get(name) == Some(text))
            || self.wrote_at(Written::Variable(name, text), |_| true)
    }

    /// Whether `text`, a value of the response, may be an echo of what an agent put in the request.
    pub fn echoes(&self, text: &str) -> bool {
        let mut given = self.0.variables.iter();
        given.any(|(name, value)| self.gave(name, value) && may_echo(text, &value.text))
            || self.wrote(Written::Content)
    }

    /// The same for a value of an earlier response, whose send was `given` these variables.
    pub fn echoed(&self, text: &str, given: &BTreeMap<String, String>) -> bool {
        self.is_agents(|| given.values().any(|given| may_echo(text, given)))
    }
}

/// Whether `text` may have been made from what an agent has `given`.
pub(crate) fn may_echo(text: &str, given: &str) -> bool {
    !given.is_empty() && (given.contains("{{") || given.contains(text) || text.contains(given))
}
