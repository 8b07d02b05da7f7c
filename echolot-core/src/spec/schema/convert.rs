//! A spec's schema as JSON Schema 2020-12: whole, or with links to the schemas that it refers to.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::Side;
use super::discriminator::Discriminator;
use super::parts::Parts;
use crate::check::discriminator::{self, Branch};
use crate::check::schema::REASON;
use crate::spec::Version;
use crate::spec::files::{Files, reference};
use crate::spec::text::{Kind, Node, NodeId};

const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];

/// The keyword of a link. Its value is a position in the list that [`linked`] gives.
pub(super) const LINK: &str = "x-echolot-link";

/// The keywords whose schemas apply to a field or an item, and not to the value itself.
const DESCENDING: [&str; 5] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "items",
    "prefixItems",
];

/// Keeps only the keywords that constrain a value. `None` once it would hold more than `budget` schemas.
pub(super) fn standalone(
    files: &Files,
    root: Node<'_>,
    version: Version,
    side: Side,
    budget: usize,
) -> Option<Value> {
    let mut converter = Converter::new(files, version, side);
    converter.budget = budget;
    converter.convert(root.id())
}

/// As [`standalone`], but the schemas that fields and items refer to are left out, and listed.
pub(super) fn linked(
    files: &Files,
    root: Node<'_>,
    version: Version,
    side: Side,
) -> (Value, Vec<NodeId>) {
    let mut converter = Converter::new(files, version, side);
    converter.links = Some(Vec::new());
    let schema = converter.convert(root.id()).unwrap_or_default();
    (schema, converter.links.unwrap_or_default())
}

/// How a schema with a discriminator is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Whole,
    /// Without the choice of a branch, which is made already.
    Own,
}

struct Converter<'a> {
    files: &'a Files,
    version: Version,
    side: Side,
    budget: usize,
    targets: HashMap<(NodeId, Form), String>,
    names: HashSet<String>,
    waiting: Vec<(String, Node<'a>, Form)>,
    /// The schema whose `allOf` the one being converted is a member of.
    whole: Option<Node<'a>>,
    /// The targets of links, if links are wanted.
    links: Option<Vec<NodeId>>,
    /// Whether a `$ref` here may become a link. It must lie inside a field or an item, so that links
    /// cannot go round in a circle, and no keyword around it may need to look into its target.
    may_link: bool,
}

impl<'a> Converter<'a> {
    fn new(files: &'a Files, version: Version, side: Side) -> Self {
        Self {
            files,
            version,
            side,
            budget: usize::MAX,
            targets: HashMap::new(),
            names: HashSet::new(),
            waiting: Vec::new(),
            whole: None,
            links: None,
            may_link: false,
        }
    }

    fn convert(&mut self, root: NodeId) -> Option<Value> {
        self.targets.insert((root, Form::Whole), "#".to_owned());
        let mut schema = self.schema(self.files.node(root))?;
        let mut definitions = Map::new();
        while let Some((name, node, form)) = self.waiting.pop() {
            self.may_link = false;
            definitions.insert(name, self.schema_as(node, form)?);
        }
        if let (Value::Object(schema), false) = (&mut schema, definitions.is_empty()) {
            schema.insert("$defs".to_owned(), definitions.into());
        }
        Some(schema)
    }

    fn schema(&mut self, node: Node<'a>) -> Option<Value> {
        self.schema_as(node, Form::Whole)
    }

    fn schema_as(&mut self, node: Node<'a>, form: Form) -> Option<Value> {
        self.budget = self.budget.checked_sub(1)?;
        let whole = self.whole.take().unwrap_or(node);
        if node.kind() == Kind::Bool {
            return Some(node.to_value());
        }
        let mut out = Map::new();
        let around = self.may_link;
        let looks_inside = ["unevaluatedProperties", "unevaluatedItems", "discriminator"];
        let may_link = around && looks_inside.iter().all(|key| node.get(key).is_none());
        let link = reference(node);
        if let Some(link) = link {
            match self.files.resolve(node).and(self.files.target(link)) {
                Ok(target) => {
                    let is_chosen = Discriminator::of(self.files, target)
                        .is_some_and(|choice| whole.id() != node.id() && choice.has_branch(whole));
                    let form = if is_chosen { Form::Own } else { Form::Whole };
                    let name = link.text().rsplit(['/', '#']).next().unwrap_or_default();
                    match &mut self.links {
                        Some(links) if may_link && form == Form::Whole => {
                            out.insert(LINK.to_owned(), links.len().into());
                            links.push(target.id());
                        }
                        _ => drop(
                            out.insert("$ref".to_owned(), self.link(target, form, name).into()),
                        ),
                    }
                }
                // A mock answers all the same, but a check must not pass what it could not judge.
                Err(why) if self.side == Side::Response => {
                    return Some(json!({"not": {REASON: why.unchecked(link.text())}}));
                }
                Err(_) => {}
            }
        }
        if link.is_none() || self.version.has_json_schema() {
            self.may_link = false;
            let choice = Discriminator::of(self.files, node);
            let list_key = choice.as_ref().and_then(|choice| choice.list_key);
            let rules = match choice.filter(|_| form == Form::Whole) {
                Some(choice) => self.choice(node, &choice)?,
                None => Vec::new(),
            };
            // Where branches inherit, each includes the schema's own keywords.
            if rules.is_empty() || list_key.is_some() {
                for (key, value) in node.entries().filter(|(key, _)| Some(*key) != list_key) {
                    self.may_link = DESCENDING.contains(&key)
                        || may_link && ["allOf", "anyOf", "oneOf"].contains(&key);
                    self.keyword(whole, node, key, value, &mut out)?;
                }
            }
            if !rules.is_empty() {
                discriminator::add(&mut out, rules);
            }
        }
        self.may_link = around;
        Some(if node.flag("nullable") || node.flag("x-nullable") {
            or_null(out)
        } else {
            out.into()
        })
    }

    /// The rules by which the discriminator of `owner` chooses; none if there is nothing to choose.
    fn choice(&mut self, owner: Node<'a>, choice: &Discriminator<'a>) -> Option<Vec<Value>> {
        let mut found = choice.branches();
        let field = Parts::of(self.files, [owner]).widened();
        if field
            .property(choice.property)
            .flag(self.side.absent_flag())
        {
            found.iter_mut().for_each(|branch| branch.tags.clear());
        }
        let mut rules = Vec::new();
        if choice.list_key.is_none() {
            found.retain(|branch| !branch.tags.is_empty() || branch.node.id() == owner.id());
            if found.len() == 1 {
                return Some(rules);
            }
            // Without a mapping nothing says that all heirs are in the document.
            let tags = found.iter().flat_map(|branch| &branch.tags);
            rules.extend(
                (choice.has_mapping()).then(|| discriminator::among(choice.property, tags)),
            );
            found.last_mut()?.tags.clear();
        }
        let mut branches = Vec::new();
        for branch in found {
            let (node, tags) = (branch.node, branch.tags);
            let schema = match choice.list_key {
                Some(_) => self.schema(node)?,
                None => {
                    self.budget = self.budget.checked_sub(1)?;
                    let form = Discriminator::of(self.files, node)
                        .filter(|own| own.list_key.is_none())
                        .map_or(Form::Whole, |_| Form::Own);
                    json!({"$ref": self.link(node, form, node.label().text())})
                }
            };
            branches.push(Branch { tags, schema });
        }
        rules.extend(discriminator::rules(choice.property, branches));
        Some(rules)
    }

    /// The address of `target` among the definitions, under a name like `last`.
    fn link(&mut self, target: Node<'a>, form: Form, last: &str) -> String {
        if let Some(address) = self.targets.get(&(target.id(), form)) {
            return address.clone();
        }
        let mut name = last.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c),
            "_",
        );
        while name.is_empty() || !self.names.insert(name.clone()) {
            name.push_str(&format!("-{}", self.names.len()));
        }
        let address = format!("#/$defs/{name}");
        self.targets.insert((target.id(), form), address.clone());
        self.waiting.push((name, target, form));
        address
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
                let key = if key == "items" { "prefixItems" } else { key };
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
    if ["$ref", LINK, "allOf", "anyOf", "oneOf", "not", "const"]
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
