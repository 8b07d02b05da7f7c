//! What makes two calls, or a foreseen effect and the real one, the same.

use std::collections::{BTreeMap, HashSet};

use echolot_core::effect::Effect;
use echolot_core::workspace::Workspace;
use echolot_policy::Fingerprint;
use serde_json::value::RawValue;

/// The tool and its arguments, in whatever order those were written.
pub(super) fn call_id(tool: &str, arguments: &str) -> Fingerprint {
    match serde_json::from_str::<BTreeMap<String, &RawValue>>(arguments) {
        Ok(fields) => {
            let parts = fields
                .iter()
                .flat_map(|(name, value)| [name.as_str(), value.get()]);
            Fingerprint::of(parts.chain([tool]))
        }
        Err(_) => Fingerprint::of([arguments, tool]),
    }
}

/// What makes an effect the one that was foreseen.
pub(super) fn key(effect: &Effect) -> Fingerprint {
    match effect {
        Effect::Send(send) => {
            let environment = send.environment.as_ref().map_or("", |it| &it.slug);
            let host = send.host.to_string();
            let parts = [&send.sent.method, &host, environment].map(str::as_bytes);
            Fingerprint::of(parts.into_iter().chain([send.definition.as_ref()]))
        }
        Effect::Change(changes) => Fingerprint::of(changes.files().iter().flat_map(|file| {
            let contents = [&file.before, &file.after].map(Fingerprint::of);
            contents.into_iter().chain([Fingerprint::of([&file.path])])
        })),
        Effect::Command(command) => command.fingerprint(),
        Effect::Flow(flow) => flow.version,
        Effect::Write(text) | Effect::Approval(text) => Fingerprint::of([text]),
        Effect::Other(other) => Fingerprint::of([other.action.name(), &other.description]),
    }
}

/// The variables that these sends capture. They differ from run to run, as dynamic values do.
pub(super) fn captured(effects: &[Effect], workspace: &Workspace) -> HashSet<String> {
    let requests = effects.iter().filter_map(|effect| match effect {
        Effect::Send(send) => workspace.request(send.request.as_ref()?).ok(),
        _ => None,
    });
    let mut names = HashSet::new();
    for request in requests {
        names.extend(request.captures.iter().map(|it| it.variable.clone()));
    }
    names
}

/// The values of a send's variables: with another id in its address it is not the same call.
/// A secret may be renewed, and what comes from another response is a dynamic value.
pub(super) fn values(effect: &Effect, captured: &HashSet<String>) -> Fingerprint {
    let Effect::Send(send) = effect else {
        return Fingerprint::default();
    };
    let values = send.values.iter();
    let fixed = values.filter(|(name, value)| !value.is_secret() && !captured.contains(*name));
    Fingerprint::of(fixed.flat_map(|(name, value)| [name, &value.text]))
}

/// The values of a send's variables, without the secrets.
pub(super) fn plain_values(effect: &Effect) -> BTreeMap<String, String> {
    let Effect::Send(send) = effect else {
        return BTreeMap::new();
    };
    let plain = send.values.iter().filter(|(_, value)| !value.is_secret());
    let texts = plain.map(|(name, value)| (name.clone(), value.text.clone()));
    texts.collect()
}
