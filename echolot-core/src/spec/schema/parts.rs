//! A schema as the flat list of objects that all hold for its values.

use crate::spec::files::{Files, reference};
use crate::spec::text::{Kind, Node};

/// More parts than this are a runaway composition; the rest are left out.
const MAX_PARTS: usize = 256;

#[derive(Clone)]
pub(in crate::spec) struct Parts<'a> {
    files: &'a Files,
    pub nodes: Vec<Node<'a>>,
}

impl<'a> Parts<'a> {
    pub fn of(files: &'a Files, schemas: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut parts = Self {
            files,
            nodes: Vec::new(),
        };
        schemas.into_iter().for_each(|schema| parts.add(schema));
        parts
    }

    /// Adds a schema, what its `$ref` names and the members of its `allOf`.
    pub fn add(&mut self, schema: Node<'a>) {
        if self.nodes.len() >= MAX_PARTS || self.has(schema) {
            return;
        }
        self.nodes.push(schema);
        let target = reference(schema).and_then(|reference| self.files.target(reference).ok());
        target
            .into_iter()
            .chain(schema.items_of("allOf"))
            .for_each(|part| self.add(part));
    }

    pub fn has(&self, schema: Node<'_>) -> bool {
        self.nodes.iter().any(|node| node.id() == schema.id())
    }

    /// With every branch of `oneOf` and `anyOf` too: all that may hold.
    pub fn widened(mut self) -> Self {
        let mut next = 0;
        while let Some(&node) = self.nodes.get(next) {
            node.items_of("oneOf")
                .chain(node.items_of("anyOf"))
                .for_each(|branch| self.add(branch));
            next += 1;
        }
        self
    }

    pub fn all<'s>(&'s self, key: &'s str) -> impl Iterator<Item = Node<'a>> + 's {
        self.nodes.iter().filter_map(move |node| node.get(key))
    }

    pub fn first(&self, key: &str) -> Option<Node<'a>> {
        self.all(key).next()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.nodes.iter().any(|node| node.flag(key))
    }

    /// The greatest number under `key`: the strictest lower limit.
    pub fn greatest(&self, key: &str) -> Option<f64> {
        self.nodes
            .iter()
            .filter_map(|node| node.number_of(key))
            .reduce(f64::max)
    }

    pub fn least(&self, key: &str) -> Option<f64> {
        self.nodes
            .iter()
            .filter_map(|node| node.number_of(key))
            .reduce(f64::min)
    }

    pub fn types(&self) -> impl Iterator<Item = &'a str> {
        self.all("type")
            .flat_map(|types| types.items().chain([types]))
            .filter(|name| name.kind() == Kind::String)
            .map(Node::text)
    }

    pub fn allows(&self, wanted: &str) -> bool {
        self.types().any(|name| name == wanted)
    }

    pub fn nullable(&self) -> bool {
        self.flag("nullable") || self.flag("x-nullable") || self.allows("null")
    }

    pub fn property(&self, name: &str) -> Self {
        Self::of(
            self.files,
            self.all("properties")
                .filter_map(|properties| properties.get(name)),
        )
    }

    /// As [`Self::property`], or for a name that is not listed, what all others must fit.
    pub fn field(&self, name: &str) -> Self {
        let listed = self.property(name);
        if listed.nodes.is_empty() {
            Self::of(self.files, self.all("additionalProperties"))
        } else {
            listed
        }
    }

    pub fn items(&self) -> Self {
        Self::of(self.files, self.all("items"))
    }
}
