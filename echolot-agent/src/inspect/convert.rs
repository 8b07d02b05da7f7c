//! From a server's tools to a list that every provider accepts.

use std::collections::HashSet;

use echolot_core::mcp::Tool;
use echolot_providers::ToolSpec;
use serde_json::{Map, Value, json};

use crate::argument_names::ArgumentNames;

const MAX_NAME_LENGTH: usize = 64;
const MAX_REFERENCES: usize = 8;

/// A provider refuses a whole request over one illegal name or one schema whose root is not a plain
/// object, so these are mended.
#[derive(Debug, Clone)]
pub struct Converted<'a> {
    tools: &'a [Tool],
    specs: Vec<ToolSpec>,
    argument_names: Vec<ArgumentNames>,
}

impl<'a> Converted<'a> {
    /// Converts `tools`. A legal name stays as it is.
    pub fn new(tools: &'a [Tool]) -> Self {
        let own: HashSet<&str> = tools.iter().map(|tool| &*tool.name).collect();
        let mut taken = HashSet::new();
        let specs = tools.iter().map(|tool| {
            let base = legal(&tool.name);
            let (mut name, mut number) = (base.clone(), 1);
            while (name != tool.name && own.contains(&*name)) || !taken.insert(name.clone()) {
                number += 1;
                let suffix = format!("_{number}");
                name = format!(
                    "{}{suffix}",
                    &base[..base.len().min(MAX_NAME_LENGTH - suffix.len())]
                );
            }
            ToolSpec {
                name,
                description: tool.description.clone(),
                schema: plain_object(&tool.input_schema),
            }
        });
        let mut specs: Vec<_> = specs.collect();
        let make_legal = |spec: &mut ToolSpec| ArgumentNames::make_legal(&mut spec.schema);
        Self {
            tools,
            argument_names: specs.iter_mut().map(make_legal).collect(),
            specs,
        }
    }

    /// The tools for a provider, in the server's order.
    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// The `arguments` of a model's call of `name`, under the server's names for them.
    pub fn original_arguments(&self, name: &str, arguments: &str) -> String {
        let mut tools = self.specs.iter().zip(&self.argument_names);
        let names = tools.find(|(spec, _)| spec.name == name);
        names.map_or_else(|| arguments.into(), |(_, names)| names.restore(arguments))
    }

    /// The server's tool that a model knows under `name`.
    pub fn original(&self, name: &str) -> Option<&'a Tool> {
        self.tools
            .get(self.specs.iter().position(|spec| spec.name == name)?)
    }
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn legal(name: &str) -> String {
    let start = (!name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')).then_some('_');
    let rest = name
        .chars()
        .map(|c| if is_name_character(c) { c } else { '_' });
    start
        .into_iter()
        .chain(rest)
        .take(MAX_NAME_LENGTH)
        .collect()
}

/// The schema with the properties of a root union or reference as its own.
fn plain_object(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let mut properties = Map::new();
    let required = gather(schema, schema, &mut properties, &mut { MAX_REFERENCES });
    for keyword in [
        "oneOf", "anyOf", "allOf", "not", "enum", "const", "$ref", "required",
    ] {
        root.shift_remove(keyword);
    }
    root.insert("type".into(), json!("object"));
    let mut seen = HashSet::new();
    let required = required
        .into_iter()
        .filter(|name| properties.contains_key(*name) && seen.insert(*name));
    let required: Vec<_> = required.collect();
    root.insert("properties".into(), properties.into());
    if !required.is_empty() {
        root.insert("required".into(), json!(required));
    }
    root.into()
}

/// Adds the properties of `schema` and its branches, and gives those that every branch requires.
fn gather<'a>(
    root: &'a Value,
    schema: &'a Value,
    properties: &mut Map<String, Value>,
    references: &mut usize,
) -> Vec<&'a str> {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let known = properties.entry(name).or_insert_with(|| property.clone());
        if known != property {
            match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(choices) => choices.push(property.clone()),
                None => *known = json!({"anyOf": [known.take(), property]}),
            }
        }
    }
    let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let mut required: Vec<&str> = list("required").filter_map(Value::as_str).collect();
    let target = schema["$ref"]
        .as_str()
        .and_then(|it| root.pointer(it.strip_prefix('#')?));
    let target = target.filter(|_| *references > 0);
    *references -= usize::from(target.is_some());
    for part in list("allOf").chain(target) {
        required.extend(gather(root, part, properties, references));
    }
    let branches = list("oneOf")
        .chain(list("anyOf"))
        .map(|branch| gather(root, branch, properties, references));
    let common =
        branches.reduce(|all, next| all.into_iter().filter(|name| next.contains(name)).collect());
    required.extend(common.into_iter().flatten());
    required
}
