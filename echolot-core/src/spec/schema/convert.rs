//! A spec's schema as one JSON Schema 2020-12 that needs no other document.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::Side;
use super::parts::Parts;
use crate::spec::Version;
use crate::spec::files::{Files, reference};
use crate::spec::text::{Kind, Node, NodeId};

const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];

/// Keeps only the keywords that constrain a value. `None` once it would hold more than `budget` schemas.
pub(super) fn standalone(
    files: &Files,
    root: Node<'_>,
    version: Version,
    side: Side,
    budget: usize,
) -> Option<Value> {
    let targets = HashMap::from([(root.id(), "#".to_owned())]);
    let mut converter = Converter {
        files,
        version,
        side,
        budget,
        targets,
        names: HashSet::new(),
        waiting: Vec::new(),
        whole: None,
    };
    let mut schema = converter.schema(files.node(root.id()))?;
    let mut definitions = Map::new();
    while let Some((name, node)) = converter.waiting.pop() {
        definitions.insert(name, converter.schema(node)?);
    }
    if let (Value::Object(schema), false) = (&mut schema, definitions.is_empty()) {
        schema.insert("$defs".to_owned(), definitions.into());
    }
    Some(schema)
}

struct Converter<'a> {
    files: &'a Files,
    version: Version,
    side: Side,
    budget: usize,
    targets: HashMap<NodeId, String>,
    names: HashSet<String>,
    waiting: Vec<(String, Node<'a>)>,
    /// The schema whose `allOf` the one being converted is a member of.
    whole: Option<Node<'a>>,
}

impl<'a> Converter<'a> {
    fn schema(&mut self, node: Node<'a>) -> Option<Value> {
        self.budget = self.budget.checked_sub(1)?;
        let whole = self.whole.take().unwrap_or(node);
        if node.kind() == Kind::Bool {
            return Some(node.to_value());
        }
        let mut out = Map::new();
        let link = reference(node);
        if let Some(link) = link.filter(|_| self.files.follow(node).is_some()) {
            out.extend(
                self.link(link)
                    .map(|address| ("$ref".to_owned(), address.into())),
            );
        }
        if link.is_none() || self.version == Version::OpenApi31 {
            for (key, value) in node.entries() {
                self.keyword(whole, node, key, value, &mut out)?;
            }
        }
        Some(if node.flag("nullable") || node.flag("x-nullable") {
            or_null(out)
        } else {
            out.into()
        })
    }

    fn link(&mut self, link: Node<'a>) -> Option<String> {
        let target = self.files.target(link).ok()?;
        if let Some(address) = self.targets.get(&target.id()) {
            return Some(address.clone());
        }
        let last = link.text().rsplit(['/', '#']).next().unwrap_or_default();
        let mut name = last.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c),
            "_",
        );
        while name.is_empty() || !self.names.insert(name.clone()) {
            name.push_str(&format!("-{}", self.names.len()));
        }
        let address = format!("#/$defs/{name}");
        self.targets.insert(target.id(), address.clone());
        self.waiting.push((name, target));
        Some(address)
    }

    fn keyword(
        &mut self,
        whole: Node<'a>,
        node: Node<'a>,
        key: &str,
        value: Node<'a>,
        out: &mut Map<String, Value>,
    ) -> Option<()> {
        let (key, value): (&str, Value) = match (key, value.kind()) {
            ("type", _) => {
                let name = |name: Node<'a>| {
                    if name.text() == "file" {
                        "string"
                    } else {
                        name.text()
                    }
                };
                let named =
                    |known: &&str| value.items().chain([value]).any(|own| name(own) == *known);
                match TYPES.into_iter().filter(named).collect::<Vec<_>>()[..] {
                    [] => return Some(()),
                    [one] => (key, one.into()),
                    ref several => (key, several.into()),
                }
            }
            ("required", Kind::List) => (key, self.required(whole, value)),
            ("minimum", Kind::Number) if node.flag("exclusiveMinimum") => {
                ("exclusiveMinimum", value.to_value())
            }
            ("maximum", Kind::Number) if node.flag("exclusiveMaximum") => {
                ("exclusiveMaximum", value.to_value())
            }
            (
                "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
                | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
                | "maxProperties" | "minContains" | "maxContains",
                Kind::Number,
            )
            | ("format" | "pattern", Kind::String)
            | ("uniqueItems", Kind::Bool)
            | ("enum", Kind::List)
            | ("dependentRequired", Kind::Map)
            | ("const", _) => (key, value.to_value()),
            (
                "items"
                | "additionalProperties"
                | "not"
                | "if"
                | "then"
                | "else"
                | "contains"
                | "propertyNames"
                | "unevaluatedItems"
                | "unevaluatedProperties",
                Kind::Map | Kind::Bool,
            ) => (key, self.schema(value)?),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Kind::List)
                if value.len() > 0 =>
            {
                let key = match key {
                    "items" => "prefixItems",
                    // The discriminator tells the branches apart, so their schemas need not.
                    "oneOf"
                        if node.get("discriminator").is_some() && node.get("anyOf").is_none() =>
                    {
                        "anyOf"
                    }
                    other => other,
                };
                let member = |member| {
                    self.whole = (key == "allOf").then_some(whole);
                    self.schema(member)
                };
                (key, value.items().map(member).collect::<Option<_>>()?)
            }
            ("properties" | "patternProperties" | "dependentSchemas", Kind::Map) => (
                key,
                value
                    .entries()
                    .map(|(name, member)| Some((name, self.schema(member)?)))
                    .collect::<Option<_>>()?,
            ),
            _ => return Some(()),
        };
        out.insert(key.to_owned(), value);
        Some(())
    }

    /// Required names, without those that travel only the other way.
    fn required(&self, node: Node<'a>, names: Node<'a>) -> Value {
        let parts = Parts::of(self.files, [node]);
        let mut seen = HashSet::new();
        names
            .items()
            .map(Node::text)
            .filter(|name| {
                seen.insert(*name) && !parts.property(name).flag(self.side.absent_flag())
            })
            .collect()
    }
}

fn or_null(mut schema: Map<String, Value>) -> Value {
    if ["$ref", "allOf", "anyOf", "oneOf", "not", "const"]
        .iter()
        .any(|key| schema.contains_key(*key))
    {
        return json!({ "anyOf": [schema, { "type": "null" }] });
    }
    if let Some(name) = schema
        .get_mut("type")
        .filter(|name| name.as_str().is_some_and(|name| name != "null"))
    {
        *name = json!([name.take(), "null"]);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum")
        && !choices.contains(&Value::Null)
    {
        choices.push(Value::Null);
    }
    schema.into()
}
