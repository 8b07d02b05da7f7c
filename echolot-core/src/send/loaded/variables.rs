//! Where the values of a request's variables come from, for a run that must not act on old ones.

use std::collections::HashSet;

use super::LoadedRequest;
use crate::lock;
use crate::resolved::declared;
use crate::send::resolve::NewValue;
use crate::template::variables_in;
use crate::workspace::Scripts;

impl LoadedRequest {
    /// Whether the caller or a row of data gave the variable its value.
    pub(crate) fn is_given(&self, name: &str) -> bool {
        self.context.variables.contains_key(name)
            && self
                .set_by_iteration(name)
                .is_none_or(|it| !self.sees_value(name, &it.text))
    }

    /// What a capture or a script of the request's own iteration last gave the variable.
    pub(crate) fn set_by_iteration(&self, name: &str) -> Option<NewValue> {
        lock(&self.context.group.new_values).get(name).cloned()
    }

    /// Whether the request would get `text` for the variable.
    pub(crate) fn sees_value(&self, name: &str, text: &str) -> bool {
        let context = &self.context;
        let saved = || {
            context
                .engine
                .variables
                .find(&context.resolved, name, None)
                .ok()?
        };
        context
            .own(name)
            .or_else(saved)
            .is_some_and(|it| it.value.text == text)
    }

    /// The variables that its own and its folders' pre-request scripts set.
    pub(crate) fn names_set_before_sending(&self) -> HashSet<String> {
        let folders = self
            .context
            .resolved
            .folders
            .iter()
            .map(|(_, it)| &it.scripts);
        let mut names = HashSet::new();
        for scripts in folders.chain([&self.written().scripts]) {
            let pre = Scripts {
                test: None,
                ..scripts.clone()
            };
            names.extend(pre.assigned_names().map(str::to_owned));
        }
        names
    }

    /// `names`, and the variables that their saved values are made of.
    pub(crate) fn with_variables_inside(&self, names: Vec<&str>) -> Vec<String> {
        let (mut all, mut waiting) = (Vec::<String>::new(), names);
        while let Some(name) = waiting.pop() {
            if all.iter().any(|it| it == name) {
                continue;
            }
            all.push(name.to_owned());
            let mut levels = self.context.resolved.levels();
            let saved = levels.find_map(|(_, variables)| declared(variables, name));
            let saved =
                saved.filter(|_| !self.is_given(name) && self.set_by_iteration(name).is_none());
            waiting.extend(saved.into_iter().flat_map(|it| variables_in(&it.value)));
        }
        all
    }
}
