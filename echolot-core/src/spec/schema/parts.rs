//! A schema as the flat list of objects that all hold for its values.

use crate::spec::files::{Files, reference};
use crate::spec::text::{Kind, Node};

/// More parts than this are a runaway composition; the rest are left out.
const MAX_PARTS: usize = 256;

#[derive(Clone)]
pub(in crate::spec) struct Parts<'a> {
    files: &'a Files,
    pub nodes: Vec<Node<'a>>,
    /// The [`bit_of`] each of their keys. Most keywords that are looked for are absent.
    keys: u128,
}

#[inline]
fn bit_of(key: &str) -> u128 {
    let (first, last) = (key.bytes().next(), key.bytes().next_back());
    let [first, last] = [first, last].map(|byte| usize::from(byte.unwrap_or_default()));
    1 << ((key.len() * 23 + first * 7 + last) % 128)
}

impl<'a> Parts<'a> {
    pub fn of(files: &'a Files, schemas: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut parts = Self {
            files,
            nodes: Vec::new(),
            keys: 0,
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
        let keys = (schema.entries()).fold(0, |keys, (key, _)| keys | bit_of(key));
        self.keys |= keys;
        if keys & (bit_of("$ref") | bit_of("allOf")) == 0 {
            return;
        }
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
        if self.keys & (bit_of("oneOf") | bit_of("anyOf")) == 0 {
            return self;
        }
        let mut next = 0;
        while let Some(&node) = self.nodes.get(next) {
            node.items_of("oneOf")
                .chain(node.items_of("anyOf"))
                .for_each(|branch| self.add(branch));
            next += 1;
        }
        self
    }

    /// The nodes, unless none of them has `key`.
    #[inline]
    fn candidates(&self, key: &str) -> std::slice::Iter<'_, Node<'a>> {
        let may_have = self.keys & bit_of(key) != 0;
        self.nodes[..if may_have { self.nodes.len() } else { 0 }].iter()
    }

    #[inline]
    pub fn all<'s>(&'s self, key: &'s str) -> impl Iterator<Item = Node<'a>> + 's {
        self.candidates(key).filter_map(move |node| node.get(key))
    }

    #[inline]
    pub fn first(&self, key: &str) -> Option<Node<'a>> {
        self.all(key).next()
    }

    #[inline]
    pub fn flag(&self, key: &str) -> bool {
        self.candidates(key).any(|node| node.flag(key))
    }

    /// The greatest number under `key`: the strictest lower limit.
    pub fn greatest(&self, key: &str) -> Option<f64> {
        self.candidates(key)
            .filter_map(|node| node.number_of(key))
            .reduce(f64::max)
    }

    pub fn least(&self, key: &str) -> Option<f64> {
        self.candidates(key)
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
