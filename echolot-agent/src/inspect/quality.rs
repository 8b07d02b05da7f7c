//! How well a list of tools will serve a model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use echolot_core::mcp::Tool;
use echolot_providers::Kind;
use serde::Serialize;
use serde_json::Value;

use super::Converted;
use super::convert::is_name_character;
use crate::argument_names;
use crate::conversation::tokens;
use echolot_core::check::{Diagnostic, Severity};

/// Keywords that Gemini's `parameters` form, which many clients use, has no place for.
#[rustfmt::skip]
const GEMINI_DROPS: [&str; 10] = [
    "oneOf", "allOf", "not", "const", "pattern", "additionalProperties", "patternProperties",
    "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
];
/// Descriptions are compared in pairs, so among this many tools only.
const MAX_COMPARED: usize = 512;

/// What a list of tools costs, and what is wrong with it. Token counts are estimates from the text.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Quality {
    /// The tokens that the list adds to every turn, in each provider's format.
    pub tokens: Vec<(Kind, u64)>,
    /// The five largest tools, with their tokens.
    pub largest: Vec<(String, u64)>,
    /// Worst first.
    pub findings: Vec<Diagnostic>,
}

type Found = Vec<(Severity, String)>;

impl Quality {
    /// Judges `tools`.
    pub fn of(tools: &[Tool]) -> Self {
        let converted = Converted::new(tools);
        let cost = |kind: Kind, specs| tokens::of_text(&kind.tool_list(specs).to_string());
        let tokens = [Kind::Anthropic, Kind::OpenAi, Kind::Gemini]
            .map(|kind| (kind, cost(kind, converted.specs())));
        let sizes = tools.iter().zip(converted.specs().chunks(1));
        let mut largest: Vec<_> = sizes
            .map(|(tool, spec)| (tool.name.clone(), cost(Kind::Anthropic, spec)))
            .collect();
        largest.sort_by_key(|(_, tokens)| Reverse(*tokens));
        largest.truncate(5);

        let mut quality = Self {
            tokens: tokens.into(),
            largest,
            findings: Vec::new(),
        };
        let own = tools.iter().map(|tool| (Some(&tool.name), of_tool(tool)));
        for (tool, found) in [(None, of_list(tools, quality.most_tokens()))]
            .into_iter()
            .chain(own)
        {
            let findings = found.into_iter().map(|(level, message)| {
                Diagnostic::of(level, tool.map_or("", String::as_str), message)
            });
            quality.findings.extend(findings);
        }
        quality.findings.sort_by_key(|finding| finding.severity);
        quality
    }

    /// The highest of the [`tokens`](Self::tokens).
    pub fn most_tokens(&self) -> u64 {
        self.tokens
            .iter()
            .map(|(_, tokens)| *tokens)
            .max()
            .unwrap_or_default()
    }

    /// How many findings have this level.
    pub fn count(&self, level: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == level)
            .count()
    }
}

fn of_list(tools: &[Tool], tokens: u64) -> Found {
    let mut found = Found::new();
    let mut groups = |key: fn(&Tool) -> String, what: &str| {
        let mut groups: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        tools
            .iter()
            .for_each(|tool| groups.entry(key(tool)).or_default().push(&tool.name));
        let shared = groups
            .into_iter()
            .filter(|(key, names)| !key.is_empty() && names.len() > 1);
        found.extend(
            shared.map(|(_, names)| (Severity::Error, format!("{} {what}", names.join(" and ")))),
        );
    };
    groups(
        |tool| tool.name.to_lowercase().replace(['_', '-'], ""),
        "have the same name but for case, `_` and `-`",
    );
    groups(
        |tool| tool.description.trim().to_owned(),
        "have the same description",
    );

    let described: Vec<_> = tools
        .iter()
        .take(MAX_COMPARED)
        .map(|tool| (tool, words(&tool.description)))
        .collect();
    for (index, (tool, own)) in described.iter().enumerate() {
        let alike = described[..index].iter().find(|(other, theirs)| {
            let shared = own.intersection(theirs).count();
            let all = own.len() + theirs.len() - shared;
            shared > 0
                && shared * 10 >= all * 6
                && other.description.trim() != tool.description.trim()
        });
        found.extend(alike.map(|(other, _)| {
            (
                Severity::Warning,
                format!(
                    "{} and {} are described in nearly the same words; say when to use which",
                    other.name, tool.name
                ),
            )
        }));
    }
    match tools.len() {
        count @ 129.. => found.push((
            Severity::Error,
            format!("{count} tools are more than the 128 that some providers take"),
        )),
        count @ 41.. => found.push((
            Severity::Warning,
            format!("{count} tools; models choose worse among more than 40"),
        )),
        _ => {}
    }
    if tokens > 20_000 {
        found.push((
            Severity::Warning,
            format!("the list takes about {tokens} tokens of every turn"),
        ));
    }
    found
}

/// The words of a text or of a name in any style, in lower case.
fn words(text: &str) -> BTreeSet<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in text.chars() {
        spaced.extend((c.is_uppercase() && after_lower).then_some(' '));
        spaced.extend(c.to_lowercase());
        after_lower = c.is_lowercase();
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn of_tool(tool: &Tool) -> Found {
    use Severity::{Error, Hint, Warning};
    let Tool {
        name,
        description,
        input_schema: schema,
        ..
    } = tool;
    let mut found = Found::new();
    let mut add = |holds: bool, level, message: &str| {
        found.extend(holds.then(|| (level, message.to_owned())))
    };

    let is_legal = (1..=64).contains(&name.len()) && name.chars().all(is_name_character);
    add(
        !is_legal,
        Error,
        "a name must be 1 to 64 letters, digits, `_` and `-`",
    );
    let mut parameters = schema["properties"].as_object().into_iter().flatten();
    add(
        parameters.any(|(name, _)| !argument_names::is_legal(name)),
        Error,
        "a parameter's name must be 1 to 64 letters, digits, `_`, `.` and `-`",
    );
    let is_blank = description.trim().is_empty();
    add(is_blank, Error, "it has no description");
    let own_words: usize = words(description)
        .difference(&words(name))
        .map(String::len)
        .sum();
    add(
        !is_blank && own_words < 10,
        Warning,
        "its description says barely more than its name",
    );
    add(
        description.chars().count() > 1500,
        Hint,
        "its description is longer than 1,500 characters",
    );

    let is_union = ["oneOf", "anyOf", "allOf"]
        .iter()
        .any(|key| schema.get(key).is_some());
    let is_object = schema["type"] == "object";
    add(
        is_union,
        Error,
        "its input schema is a union at the root, which providers refuse",
    );
    add(
        !is_object && !is_union,
        Error,
        "its input schema is not of type `object`",
    );
    let count = schema["properties"].as_object().map(|all| all.len());
    let is_plain = is_object && !is_union;
    let is_open =
        schema["additionalProperties"] == true || schema["additionalProperties"].is_object();
    add(
        is_plain && count.unwrap_or(0) == 0 && is_open,
        Warning,
        "it accepts any object; name its parameters",
    );
    add(
        is_plain && count.is_none() && !is_open,
        Hint,
        "its input schema has no `properties`",
    );
    add(count > Some(25), Warning, "it has more than 25 parameters");
    add(
        tokens::of_text(&schema.to_string()) > 1000,
        Warning,
        "its schema takes more than about 1,000 tokens",
    );

    let mut walk = Walk::default();
    walk.visit(schema, "", 0);
    add(
        walk.depth > 5,
        Warning,
        "its parameters are nested more than 5 deep",
    );
    add(
        walk.has_reference,
        Warning,
        "its schema uses `$ref`, which not every client resolves",
    );
    let lists = [
        (walk.undefined, Error, "required, but not defined"),
        (walk.untyped, Error, "no `type` or `enum`"),
        (walk.shapeless, Warning, "an object without `properties`"),
        (walk.undescribed, Warning, "no description"),
        (walk.long_enums, Hint, "an `enum` of more than 40 values"),
        (walk.dropped, Hint, "dropped by many Gemini clients"),
    ];
    for (names, level, what) in lists {
        add(
            !names.is_empty(),
            level,
            &format!("{what}: {}", Vec::from_iter(names).join(", ")),
        );
    }
    found
}

/// What a pass over a schema met, by parameter.
#[derive(Default)]
struct Walk {
    depth: usize,
    has_reference: bool,
    undefined: BTreeSet<String>,
    untyped: BTreeSet<String>,
    shapeless: BTreeSet<String>,
    undescribed: BTreeSet<String>,
    long_enums: BTreeSet<String>,
    dropped: BTreeSet<String>,
}

impl Walk {
    fn visit(&mut self, schema: &Value, path: &str, depth: usize) {
        self.depth = self.depth.max(depth);
        self.has_reference |= schema["$ref"].is_string();
        self.dropped.extend(
            GEMINI_DROPS
                .into_iter()
                .filter(|key| schema.get(key).is_some())
                .map(str::to_owned),
        );
        self.long_enums
            .extend(schema["enum"].get(40).map(|_| path.to_owned()));
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let branches = || list("oneOf").chain(list("anyOf")).chain(list("allOf"));
        let below = |name: &str| [path, name].join(if path.is_empty() { "" } else { "." });

        let is_composed = branches().next().is_some() || schema["$ref"].is_string();
        // A branch may require what its parent defines.
        if !is_composed && (schema["type"] == "object" || schema["properties"].is_object()) {
            let required = list("required").filter_map(Value::as_str);
            self.undefined.extend(
                required
                    .filter(|name| schema["properties"].get(name).is_none())
                    .map(below),
            );
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let path = below(name);
            let has = |keys: &[&str]| keys.iter().any(|key| property.get(key).is_some());
            let is_composed = has(&["$ref", "oneOf", "anyOf", "allOf"]);
            let is_described = property["description"]
                .as_str()
                .is_some_and(|it| !it.trim().is_empty());
            let faults = [
                (
                    !is_composed && !has(&["type", "enum", "const"]),
                    &mut self.untyped,
                ),
                (
                    !is_composed && property["type"] == "object" && !has(&["properties"]),
                    &mut self.shapeless,
                ),
                (!is_described && depth == 0, &mut self.undescribed),
            ];
            for (holds, names) in faults {
                names.extend(holds.then(|| path.clone()));
            }
            self.visit(property, &path, depth + 1);
        }
        if let Some(items) = schema.get("items") {
            self.visit(items, &format!("{path}[]"), depth + 1);
        }
        branches().for_each(|branch| self.visit(branch, path, depth));
    }
}
