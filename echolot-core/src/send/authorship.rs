//! Whether an agent wrote or supplied a part of a send.

use crate::lock;
use crate::marks::{Written, request_at};
use crate::send::variables::Found;
use crate::send::{Captured, Engine, SendContext};

impl Engine {
    /// Whether an agent wrote this at a place that `is_place` accepts. Only an agent's engine needs
    /// to know. Marks that cannot be read count as a yes.
    pub(in crate::send) fn agent_wrote(
        &self,
        written: Written<'_>,
        is_place: impl Fn(&str) -> bool,
    ) -> bool {
        self.is_agent()
            && self
                .agent_marks()
                .map_or(true, |marks| written.is_marked(&marks, is_place))
    }
}

impl SendContext {
    /// Whether an agent wrote this in the request. A mark on a request that is gone counts for
    /// every request, since the user may have moved it.
    pub(in crate::send) fn agent_wrote(&self, written: Written<'_>) -> bool {
        let Some(path) = &self.resolved.path else {
            return self.engine.is_agent();
        };
        self.engine.agent_wrote(written, |place| {
            let item = place.strip_prefix("requests/");
            let folder = item.and_then(|item| item.strip_suffix("_folder"));
            item == Some(path.as_str())
                || folder.is_some_and(|folder| path.as_str().starts_with(folder))
                || !matches!(written, Written::Content)
                    && request_at(self.engine.workspace(), place).is_none()
        })
    }

    /// Whether an agent supplied the value of the variable `name`: for this send, in a file, or
    /// through a response.
    pub(in crate::send) fn agent_supplied(&self, name: &str, found: &Found) -> bool {
        let text = &found.value.text;
        found.steered
            || self.engine.is_agent()
                && (lock(self.engine.held_values()).from_agent.get(name) == Some(text)
                    || self
                        .engine
                        .agent_wrote(Written::Variable(name, text), |_| true))
    }

    /// Whether `text`, a value of the response, may be an echo of what an agent put in the request.
    pub(in crate::send) fn echoes_agent(&self, text: &str) -> bool {
        let given = self.variables.keys().filter_map(|name| self.given(name));
        let mut given = given
            .filter(|found| found.steered)
            .map(|found| found.value.text);
        given.any(|given| may_echo(text, &given)) || self.agent_wrote(Written::Content)
    }
}

impl Engine {
    /// Notes whether an agent chose the value that the session holds for a variable.
    pub(crate) fn note_author(&self, captured: &Captured, is_agents: bool) {
        let from_agent = &mut lock(self.held_values()).from_agent;
        if is_agents && !captured.secret {
            from_agent.insert(captured.variable.clone(), captured.value.clone());
        } else {
            from_agent.remove(&captured.variable);
        }
    }
}

/// Whether `text` may have been made from what an agent has `given`.
pub(crate) fn may_echo(text: &str, given: &str) -> bool {
    !given.is_empty() && (given.contains("{{") || given.contains(text) || text.contains(given))
}
