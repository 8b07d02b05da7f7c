//! Conditions, and the mistakes that would make one true whatever the value.

use std::sync::LazyLock;

use regex::Regex;

use super::value::Packet;
use crate::script::Script;
use crate::template::variables_in;
use crate::workspace::typo_of;

/// Takes a condition's result, and refuses those that JavaScript counts as true by surprise.
const REFUSE_TRUTHY: &str = "((it) => { \
    if (typeof it === 'function') throw new Error('the condition is a function, which is always true; write an expression on `value`'); \
    if (Array.isArray(it) && !it.length) throw new Error('the condition is an empty list, which counts as true; test its `.length`'); \
    return it; })";

/// The script that decides `condition`.
pub(super) fn script(condition: &str) -> Script {
    let condition = condition.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
    Script::condition(format!("{REFUSE_TRUTHY}(await ({condition}\n))"))
}

/// Each `value.a.b` of a condition as `.a.b`, with the text behind it. Strings are passed over.
fn paths(condition: &str) -> impl Iterator<Item = (&str, &str)> {
    static PATH: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let strings = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
        Regex::new(&format!(
            r"{strings}|(?:^|[^.[:word:]])(?:value|response)((?:\.[[:word:]]+|\[[0-9]+\])+)"
        ))
        .ok()
    });
    let found = PATH
        .iter()
        .flat_map(move |path| path.captures_iter(condition));
    found
        .filter_map(|groups| groups.get(1))
        .map(move |path| (path.as_str(), &condition[path.end()..]))
}

/// Fails for what shows in the text alone: an assignment, and a token that nothing fills in.
pub(super) fn check_text(condition: &str) -> Result<(), String> {
    if let Some(name) = variables_in(condition).first() {
        return Err(format!(
            "{{{{{name}}}}} is not filled in here; a condition is JavaScript on `value`"
        ));
    }
    let assigns = |rest: &str| {
        rest.trim_start()
            .strip_prefix('=')
            .is_some_and(|rest| !rest.starts_with('='))
    };
    match paths(condition).find(|(_, rest)| assigns(rest)) {
        Some((path, _)) => Err(format!("`value{path} =` assigns; compare with `===`")),
        None => Ok(()),
    }
}

/// Fails if the condition reads a key of a response, such as `status`, in a wrong spelling.
pub(super) fn check_response_keys(condition: &str) -> Result<(), String> {
    for (path, _) in paths(condition) {
        let key = path.split(['.', '[']).nth(1).unwrap_or_default();
        if let Some(meant) = typo_of(key, ["status", "reason", "headers", "body", "time", "url"]) {
            return Err(format!(
                "a response has no `{key}`; did you mean `{meant}`?"
            ));
        }
    }
    Ok(())
}

/// Fails if the condition reads a key that `value` lacks, and has in another spelling.
pub(super) fn check_keys(condition: &str, value: &Packet) -> Result<(), String> {
    for (path, rest) in paths(condition) {
        let mut steps: Vec<&str> = path
            .split(['.', '[', ']'])
            .filter(|step| !step.is_empty())
            .collect();
        // The last step may be a method.
        steps.truncate(steps.len() - usize::from(rest.starts_with('(')));
        let mut at = value.clone();
        for step in steps {
            let mut children = at.children().unwrap_or_default();
            let by_key = children.iter().position(|(key, _)| key == step);
            let Some(index) =
                by_key.or_else(|| step.parse().ok().filter(|index| *index < children.len()))
            else {
                let keys = children
                    .iter()
                    .map(|(key, _)| key.as_str())
                    .filter(|key| !key.is_empty());
                match typo_of(step, keys) {
                    Some(meant) => {
                        return Err(format!(
                            "there is no `{step}`; did you mean `{meant}`? Write `?.{step}` if it may be absent"
                        ));
                    }
                    None => break,
                }
            };
            at = children.swap_remove(index).1;
        }
    }
    Ok(())
}
