//! A request's schema as a finite tree of plain limits, from which test inputs are made.

use std::collections::HashSet;
use std::sync::Arc;

use rand::rngs::StdRng;
use regex_syntax::hir::Hir;
use serde_json::Value;

use super::discriminator::Discriminator;
use super::parts::Parts;
use super::{Schema, strings};
use crate::spec::files::Files;
use crate::spec::text::{Kind, Node, NodeId};

/// Past either of these, only what is required is read.
const FULL_DEPTH: usize = 5;
const FULL_SHAPES: usize = 600;
/// Past either of these, nothing is read.
const MAX_DEPTH: usize = 16;
const MAX_SHAPES: usize = 5_000;

/// The JSON type of a [`Shape`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Type {
    #[default]
    Any,
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

/// A lower or upper limit of a number.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bound {
    pub value: f64,
    pub is_exclusive: bool,
}

/// A named part of an object.
#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub name: String,
    pub required: bool,
    pub shape: Arc<Shape>,
}

/// What a schema says of its values, with `$ref` and `allOf` merged and without `readOnly` fields.
/// It may say less than the schema does, so only the schema can tell whether a value is valid.
#[derive(Debug, Clone, Default)]
pub(crate) struct Shape {
    pub kind: Type,
    pub is_file: bool,
    pub has_default: bool,
    /// The values of `enum` or `const`.
    pub choices: Vec<Value>,
    /// The examples, then the default.
    pub examples: Vec<Value>,
    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<f64>,
    /// Limits of a string's characters, an array's items or an object's fields.
    pub min_size: usize,
    pub max_size: Option<usize>,
    pub format: String,
    /// The pattern, to make text from and to test text with.
    pub pattern: Option<(Hir, regex::Regex)>,
    pub prefix_items: Vec<Arc<Shape>>,
    pub items: Option<Arc<Shape>>,
    pub fields: Vec<Field>,
    /// The shape of the fields that are not listed, where the schema gives one.
    pub other_fields: Option<Arc<Shape>>,
    /// The branches of `oneOf` or `anyOf`, each merged with the rest of the schema.
    pub variants: Vec<Arc<Shape>>,
}

impl Shape {
    /// Text that the pattern matches. An open repetition runs `stretch` times more than it must.
    pub fn matching_text(&self, stretch: usize, random: &mut StdRng) -> Option<String> {
        let mut text = String::new();
        strings::matching(&self.pattern.as_ref()?.0, stretch, random, &mut text);
        Some(text)
    }
}

impl Schema {
    /// Whether its values are the bytes of a file.
    pub(crate) fn is_file(&self) -> bool {
        let handle = self.handle();
        is_file(&Parts::of(&handle.files, [handle.node()]))
    }

    pub(crate) fn shape(&self) -> Shape {
        let handle = self.handle();
        let mut reader = Reader {
            files: &handle.files,
            above: Vec::new(),
            count: 0,
        };
        reader.read(&[handle.node()]).unwrap_or_default()
    }
}

/// The property of a discriminator, and its value for a branch.
type Tag<'a> = (&'a str, Value);

struct Reader<'a> {
    files: &'a Files,
    above: Vec<NodeId>,
    count: usize,
}

impl<'a> Reader<'a> {
    /// `None` where the schema contains itself, or lies too deep.
    fn read(&mut self, schemas: &[Node<'a>]) -> Option<Shape> {
        let Some(id) = schemas.first().map(|schema| schema.id()) else {
            return Some(Shape::default());
        };
        if self.above.len() >= MAX_DEPTH || self.above.contains(&id) {
            return None;
        }
        self.above.push(id);
        let shape = self.merged(Parts::of(self.files, schemas.iter().copied()), 0, None);
        self.above.pop();
        shape
    }

    fn is_full(&self) -> bool {
        self.above.len() <= FULL_DEPTH && self.count < FULL_SHAPES
    }

    /// Makes a variant of each branch of the `settled`th choice among `parts`.
    fn merged(&mut self, parts: Parts<'a>, settled: usize, tag: Option<&Tag<'a>>) -> Option<Shape> {
        self.count += 1;
        if self.count > MAX_SHAPES {
            return None;
        }
        let Some(mut branches) = self.choices(&parts).into_iter().nth(settled) else {
            return Some(self.plain(&parts, tag));
        };
        let is_taken = |node| self.files.follow(node).is_some_and(|it| parts.has(it));
        if let Some(taken) = branches.iter().position(|(node, _)| is_taken(*node)) {
            branches = vec![branches.swap_remove(taken)];
        }
        let mut variants = Vec::new();
        for (node, own_tag) in branches {
            if variants.is_empty() || self.is_full() {
                let mut parts = parts.clone();
                parts.add(node);
                let variant = self.merged(parts, settled + 1, own_tag.as_ref().or(tag));
                variants.extend(variant.filter(|it| it.kind != Type::Null));
            }
        }
        if variants.len() <= 1 {
            return variants.pop();
        }
        Some(Shape {
            variants: variants.into_iter().map(Arc::new).collect(),
            ..Shape::default()
        })
    }

    /// The branches of each `oneOf`, `anyOf` and discriminator with heirs.
    fn choices(&self, parts: &Parts<'a>) -> Vec<Vec<(Node<'a>, Option<Tag<'a>>)>> {
        let mut all = Vec::new();
        for &owner in &parts.nodes {
            let discriminator = Discriminator::of(self.files, owner);
            if let Some(choice) = &discriminator {
                let branches = choice.branches().into_iter();
                let others = branches.filter(|branch| branch.node.id() != owner.id());
                let tagged = others.map(|branch| {
                    let tag = branch.tags.into_iter().next();
                    (branch.node, tag.map(|tag| (choice.property, tag)))
                });
                all.push(tagged.collect());
            }
            for key in ["oneOf", "anyOf"] {
                if discriminator.as_ref().and_then(|it| it.list_key) != Some(key) {
                    all.push(owner.items_of(key).map(|node| (node, None)).collect());
                }
            }
        }
        all.retain(|branches: &Vec<_>| !branches.is_empty());
        all
    }

    fn plain(&mut self, parts: &Parts<'a>, tag: Option<&Tag<'a>>) -> Shape {
        let listed = parts.all("enum").min_by_key(|choices| choices.len());
        let choices: Vec<Value> = match parts.first("const") {
            Some(only) => vec![only.to_value()],
            None => (listed.into_iter().flat_map(Node::items))
                .map(Node::to_value)
                .collect(),
        };
        let kind = type_of(parts, &choices);
        let (least, most) = match kind {
            Type::Array => ("minItems", "maxItems"),
            Type::Object => ("minProperties", "maxProperties"),
            _ => ("minLength", "maxLength"),
        };
        let examples = (parts.all("example").chain(parts.all("x-example")))
            .chain(parts.all("examples").flat_map(Node::items))
            .chain(parts.all("default"))
            .filter(|example| example.kind() != Kind::Null);
        let format = parts.first("format").map_or("", Node::text);
        let mut shape = Shape {
            kind,
            is_file: is_file(parts),
            has_default: parts.first("default").is_some(),
            choices,
            examples: examples.map(Node::to_value).collect(),
            minimum: bound(parts, "minimum", "exclusiveMinimum", Parts::greatest),
            maximum: bound(parts, "maximum", "exclusiveMaximum", Parts::least),
            multiple_of: parts.greatest("multipleOf").filter(|step| *step > 0.0),
            min_size: parts.greatest(least).unwrap_or(0.0) as usize,
            max_size: parts.least(most).map(|most| most as usize),
            format: format.to_owned(),
            pattern: parts.first("pattern").and_then(|it| {
                regex_syntax::parse(it.text())
                    .ok()
                    .zip(regex::Regex::new(it.text()).ok())
            }),
            ..Shape::default()
        };
        match kind {
            Type::Array => self.read_items(parts, &mut shape),
            Type::Object => self.read_fields(parts, tag, &mut shape),
            _ => {}
        }
        shape
    }

    fn read_items(&mut self, parts: &Parts<'a>, shape: &mut Shape) {
        let fixed = parts.all("prefixItems").chain(parts.all("items"));
        shape.prefix_items = (fixed.flat_map(Node::items))
            .map(|item| Arc::new(self.read(&[item]).unwrap_or_default()))
            .collect();
        let rest = parts.all("items").chain(parts.all("contains"));
        let rest: Vec<Node<'a>> = rest.filter(|schema| schema.is_map()).collect();
        shape.items = self.read(&rest).map(Arc::new);
    }

    fn read_fields(&mut self, parts: &Parts<'a>, tag: Option<&Tag<'a>>, shape: &mut Shape) {
        let required: Vec<&str> = (parts.all("required").flat_map(Node::items))
            .map(Node::text)
            .chain(tag.map(|(property, _)| *property))
            .collect();
        let listed = parts.all("properties").flat_map(Node::entries);
        let (mut seen, is_outermost) = (HashSet::new(), self.above.len() == 1);
        for name in listed.map(|(name, _)| name).chain(required.clone()) {
            let required = required.contains(&name);
            let is_wanted = required || is_outermost || self.is_full();
            if !seen.insert(name) || !is_wanted || parts.property(name).flag("readOnly") {
                continue;
            }
            let schemas = parts.all("properties").filter_map(|all| all.get(name));
            let Some(mut field) = self.read(&schemas.collect::<Vec<_>>()) else {
                continue;
            };
            if let Some((_, tag)) = tag.filter(|(property, _)| *property == name) {
                (field.choices, field.examples) = (vec![tag.clone()], Vec::new());
            }
            shape.fields.push(Field {
                name: name.to_owned(),
                required,
                shape: Arc::new(field),
            });
        }
        let others = parts.all("additionalProperties").filter(|it| it.is_map());
        let others: Vec<Node<'a>> = others.collect();
        if !others.is_empty() {
            shape.other_fields = self.read(&others).map(Arc::new);
        }
    }
}

pub(super) fn is_file(parts: &Parts<'_>) -> bool {
    parts.allows("file")
        || parts.first("contentMediaType").is_some()
        || parts.all("format").any(|format| format.text() == "binary")
}

fn type_of(parts: &Parts<'_>, choices: &[Value]) -> Type {
    let has = |keys: &[&str]| keys.iter().any(|key| parts.first(key).is_some());
    let declared = parts.types().min_by_key(|name| *name == "null");
    match (declared, choices.iter().find(|it| !it.is_null())) {
        (Some("null"), _) => Type::Null,
        (Some("boolean"), _) | (None, Some(Value::Bool(_))) => Type::Boolean,
        (Some("integer" | "number"), _) if parts.allows("integer") => Type::Integer,
        (Some("number"), _) | (None, Some(Value::Number(_))) => Type::Number,
        (Some("string" | "file"), _) | (None, Some(Value::String(_))) => Type::String,
        (Some("array"), _) => Type::Array,
        (Some("object"), _) => Type::Object,
        _ if has(&["properties", "required", "additionalProperties"]) => Type::Object,
        _ if has(&["items", "prefixItems"]) => Type::Array,
        _ if has(&["minimum", "maximum"]) => Type::Number,
        _ if has(&["minLength", "maxLength", "pattern", "format"]) => Type::String,
        _ => Type::Any,
    }
}

fn bound<'a>(
    parts: &Parts<'a>,
    key: &str,
    exclusive_key: &str,
    strictest: fn(&Parts<'a>, &str) -> Option<f64>,
) -> Option<Bound> {
    let exclusive = strictest(parts, exclusive_key);
    Some(Bound {
        value: exclusive.or_else(|| strictest(parts, key))?,
        is_exclusive: exclusive.is_some() || parts.flag(exclusive_key),
    })
}
