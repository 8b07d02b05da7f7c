//! What the earlier sends of a call will have replaced by the time that a later one goes out.

use std::collections::{BTreeMap, BTreeSet};

use crate::resolved::declared;
use crate::secret::Level;
use crate::send::resolve::SendContext;
use crate::workspace::{CaptureScope, ItemPath};

/// A question shows these as placeholders, since their present values are not what will be sent.
#[derive(Debug, Default)]
pub(crate) struct EarlierSends {
    variables: BTreeMap<String, Setter>,
    responses: BTreeSet<ItemPath>,
}

#[derive(Debug)]
struct Setter {
    /// The request's path or name.
    request: String,
    /// `None` for a script, which may set any level.
    scope: Option<CaptureScope>,
}

impl EarlierSends {
    /// Notes what the scripts of `context` set.
    pub fn add_scripts(&mut self, context: &SendContext) {
        let folders = context.resolved.folders.iter().map(|(_, it)| &it.scripts);
        let scripts = folders.chain([&context.resolved.request.scripts]);
        for name in scripts.flat_map(|scripts| scripts.assigned_names()) {
            self.add_variable(name, context, None);
        }
    }

    /// Notes the response of `context`, and what it captures.
    pub fn add_response(&mut self, context: &SendContext) {
        self.responses.extend(context.resolved.path.clone());
        for capture in context
            .resolved
            .request
            .captures
            .iter()
            .filter(|it| it.enabled)
        {
            self.add_variable(&capture.variable, context, Some(capture.scope));
        }
    }

    fn add_variable(&mut self, name: &str, context: &SendContext, scope: Option<CaptureScope>) {
        let path = context.resolved.path.as_ref();
        let request = path
            .map_or(&*context.resolved.request.name, ItemPath::as_str)
            .to_owned();
        self.variables
            .insert(name.to_owned(), Setter { request, scope });
    }

    /// The request that will set the value which `context` gets for `name`.
    pub fn setter_of(&self, context: &SendContext, name: &str) -> Option<&str> {
        let setter = self.variables.get(name)?;
        let beats_capture = |scope: CaptureScope| {
            let mut levels = context.resolved.levels().filter(|(level, _)| match level {
                Level::Request(_) => true,
                Level::Folder(path) => !context.resolved.environment_wins(path),
                Level::Environment(_) => scope == CaptureScope::Workspace,
                Level::Workspace => false,
            });
            context.own(name).is_some()
                || levels.any(|(_, own)| declared(own, name).is_some_and(|it| !it.fallback))
        };
        (!setter.scope.is_some_and(beats_capture)).then_some(&*setter.request)
    }

    pub fn has_response(&self, path: &ItemPath) -> bool {
        self.responses.contains(path)
    }
}
