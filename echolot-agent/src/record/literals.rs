//! Credentials that were written out in a request that was sent. A record holds only their masks.

use echolot_core::secret::{MASK, Redactor, SecretId, find_credentials, mask_for};
use echolot_core::send::Engine;
use echolot_core::workspace::Request;
use serde_json::{Value, json};

use crate::masked::Mask;

/// Writes `{{name}}` wherever `request` has the very value of that secret variable.
pub(crate) fn name_variables(request: &mut Request, engine: &Engine, environment: Option<&str>) {
    let (redactor, mut json) = (engine.redactor(), json!(request));
    let mut is_changed = false;
    each_text(&mut json, &Value::Null, &mut |text, _| {
        let ids = redactor.secrets_in(text);
        if ids.is_empty() {
            return;
        }
        let mut masked = redactor.redact(text).into_string();
        for (id, name) in ids
            .iter()
            .filter_map(|id| Some((*id, redactor.name_of(*id)?)))
        {
            let value = engine.variable(environment, &name).ok().flatten();
            let mask = mask_for(&name);
            // A mask can also stand for an encoded form, or for another value of the same name.
            if value.is_some_and(|it| {
                SecretId::of(&it.text) == id
                    && text.matches(&it.text).count() == masked.matches(&mask).count()
            }) {
                masked = masked.replace(&mask, &format!("{{{{{name}}}}}"));
            }
        }
        if !masked.contains(MASK) {
            (*text, is_changed) = (masked, true);
        }
    });
    if is_changed && let Ok(named) = serde_json::from_value(json) {
        *request = named;
    }
}

/// Masks the credentials that `request` has written out, and says whether there were any.
pub(crate) fn mask_written_out(request: &mut Request) -> bool {
    let (found, mut json) = (Redactor::new(), json!(request));
    let learn = |text: &str| {
        for credential in find_credentials(text) {
            found.learn(&credential.name, &text[credential.range]);
        }
    };
    // The whole has the names of headers and fields, and a body is read best by itself.
    learn(&json.to_string());
    each_text(&mut json, &Value::Null, &mut |text, _| learn(text));
    let mut is_changed = false;
    each_text(&mut json, &Value::Null, &mut |text, _| {
        is_changed |= text.mask(&found)
    });
    if is_changed {
        *request = serde_json::from_value(json).unwrap_or_default();
    }
    is_changed
}

/// `recorded` without masks, and the names of the secret variables that it now needs.
///
/// A text is taken from `original`, the request as the workspace has it, if that has a credential
/// written out in place of the masks. Any other mask becomes a variable whose name starts with
/// `prefix`: a variable that is merely named like the mask may hold quite another secret.
pub(crate) fn unmask(
    recorded: &Request,
    original: &Request,
    prefix: &str,
) -> (Request, Vec<String>) {
    let (mut json, mut names) = (json!(recorded), Vec::new());
    let opening = format!("{MASK}(");
    each_text(&mut json, &json!(original), &mut |text, original| {
        let mut parts = text.split(&opening);
        let start = parts.next().unwrap_or_default();
        let masks: Vec<_> = parts
            .map(|part| part.split_once(')').unwrap_or((part, "")))
            .collect();
        let Some((_, end)) = masks.last() else {
            return;
        };
        let fits = |original: &&str| {
            let after =
                |rest: Option<_>, (_, plain): &(&str, &str)| Some(str::split_once(rest?, plain)?.1);
            original.ends_with(end)
                && masks
                    .iter()
                    .fold(original.strip_prefix(start), after)
                    .is_some()
        };
        *text = original.filter(fits).map(str::to_owned).unwrap_or_else(|| {
            let mut unmasked = start.to_owned();
            for (name, plain) in &masks {
                let name = format!("{prefix}_{}_{name}", names.len() + 1);
                unmasked.extend(["{{", &name, "}}", plain]);
                names.push(name);
            }
            unmasked
        });
    });
    (
        serde_json::from_value(json).unwrap_or_else(|_| recorded.clone()),
        names,
    )
}

/// Visits each text of `value`, with the text at the same place in `other`.
fn each_text(value: &mut Value, other: &Value, visit: &mut impl FnMut(&mut String, Option<&str>)) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                each_text(field, &other[key], visit);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let other = Some(&other[index]).filter(|other| other["name"] == item["name"]);
                each_text(item, other.unwrap_or(&Value::Null), visit);
            }
        }
        Value::String(text) => visit(text, other.as_str()),
        _ => {}
    }
}
