//! Conditions, and the mistakes that would make one true whatever the value.

use std::sync::LazyLock;

use regex::Regex;

use super::value::{Packet, Path};
use crate::template::variables_in;
use crate::workspace::typo_of;

const STRING: &str = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`"#;

/// Patterns in the [`outer_level`] of a condition, each with what is wrong.
const MISTAKES: [(&str, &str); 3] = [
    (
        r"\|\|\s*(?:[1-9][0-9]*|'')\s*(?:$|\|\|)",
        "a constant after `||` is always true; compare on both sides, or use `[…].includes(…)`",
    ),
    (
        r"[^<>=][<>]=?[^<>=&|?:]+[<>][^<>]",
        "comparisons cannot be chained; join two with `&&`",
    ),
    (
        ",",
        "what stands before a comma is dropped; join the parts with `&&`",
    ),
];

const MAX_OPERANDS: usize = 4;
const MAX_OPERAND_BYTES: usize = 80;

/// The condition with its strings emptied, and without what stands in brackets.
fn outer_level(condition: &str) -> String {
    static STRINGS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(STRING).ok());
    let code = STRINGS
        .as_ref()
        .map(|strings| strings.replace_all(condition, "''"));
    let mut depth = 0;
    let is_outer = |c: &char| {
        depth -= i32::from(")]}".contains(*c));
        let is_outer = depth == 0;
        depth += i32::from("([{".contains(*c));
        is_outer
    };
    code.unwrap_or_default().chars().filter(is_outer).collect()
}

/// The keys and indexes of a path such as `.headers['etag'][0]`.
fn steps(path: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    for (at, part) in path.split(['\'', '"']).enumerate() {
        if at % 2 == 1 {
            steps.push(part);
        } else {
            steps.extend(part.split(['.', '[', ']']).filter(|step| !step.is_empty()));
        }
    }
    steps
}

/// Each `value.a.b` of a condition as `.a.b`, with the text behind it. Strings are passed over.
fn paths(condition: &str) -> impl Iterator<Item = (&str, &str)> {
    static PATH: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let step = r#"\.[[:word:]]+|\[(?:[0-9]+|['"][^'"]*['"])\]"#;
        Regex::new(&format!(
            r"{STRING}|(?:^|[^.[:word:]])(?:value|response)((?:{step})+)"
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

/// Fails for what shows in the text alone: an assignment, a token that nothing fills in, and
/// the [`MISTAKES`].
pub(super) fn check_text(condition: &str) -> Result<(), String> {
    if let Some(name) = variables_in(condition).first() {
        return Err(format!(
            "{{{{{name}}}}} is not filled in here; a condition is JavaScript on `value`"
        ));
    }
    let outer = outer_level(condition);
    // A slash may begin a regular expression or a comment, whose text is no code.
    let code = outer
        .split('/')
        .next()
        .unwrap_or_default()
        .trim_end_matches([';', ' ', '\n']);
    let is_made = |pattern: &str| crate::exchange::regex(pattern).is_ok_and(|it| it.is_match(code));
    if let Some((_, problem)) = MISTAKES.iter().find(|(pattern, _)| is_made(pattern)) {
        return Err((*problem).to_owned());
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
    for (path, rest) in paths(condition) {
        let steps = steps(path);
        if let ["headers", name, ..] = steps[..]
            && name.contains(char::is_uppercase)
            && (steps.len() > 2 || !rest.starts_with('('))
        {
            return Err(format!(
                "the names of headers are in lower case; did you mean `{}`?",
                name.to_lowercase()
            ));
        }
        let key = steps.first().copied().unwrap_or_default();
        if let Some(meant) = typo_of(key, ["status", "reason", "headers", "body", "time", "url"]) {
            return Err(format!(
                "a response has no `{key}`; did you mean `{meant}`?"
            ));
        }
    }
    Ok(())
}

/// The short values that the condition reads of `value`, such as `, as value.count is 3`.
pub(super) fn operands(condition: &str, value: &Packet) -> String {
    let mut said = Vec::new();
    for (path, _) in paths(condition).take(MAX_OPERANDS) {
        let found = Path::parse(&format!("${path}")).ok();
        let found = found.and_then(|path| value.at(&path).ok()?);
        let is_all = condition.trim().strip_prefix("value") == Some(path);
        let short = found.filter(|it| it.json.len() <= MAX_OPERAND_BYTES && !is_all);
        let line = short.map(|it| format!("value{path} is {}", it.json));
        said.extend(line.filter(|it| !said.contains(it)));
    }
    match said.join(" and ") {
        nothing if nothing.is_empty() => nothing,
        said => format!(", as {said}"),
    }
}

/// Fails if the condition reads a key that `value` lacks, and has in another spelling.
pub(super) fn check_keys(condition: &str, value: &Packet) -> Result<(), String> {
    for (path, rest) in paths(condition) {
        let mut steps = steps(path);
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
                            "there is no `{step}`; did you mean `{meant}`? Write `?.` before a key that may be absent"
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
