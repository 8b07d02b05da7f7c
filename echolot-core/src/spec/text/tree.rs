//! The tree: one flat array of values that point into the source text.

use std::collections::HashMap;

use serde_json::Value;

use super::{json, pointer, yaml};

/// Maps with more entries than this carry a sorted index after their links.
pub(super) const INDEXED_ABOVE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::spec) enum Format {
    Json,
    Yaml,
}

impl Format {
    /// The format that a file's name announces, or else that its text begins like.
    pub fn of(name: &str, text: &str) -> Self {
        let extension = name.rsplit('.').next().map(str::to_ascii_lowercase);
        match extension.as_deref() {
            Some("json") => Self::Json,
            Some("yaml" | "yml") => Self::Yaml,
            _ if text.trim_start().starts_with('{') => Self::Json,
            _ => Self::Yaml,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::spec) enum Kind {
    Null,
    Bool,
    Number,
    String,
    List,
    Map,
    /// A YAML alias. Only the `written` accessors give one; all others follow it.
    Alias,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool => "true or false",
            Self::Number => "a number",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "an object",
            Self::Alias => "an alias",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub kind: Kind,
    /// Written in YAML's block style: an indented collection, or a `|` or `>` scalar.
    pub block: bool,
    /// The scalar's text lies in `decoded`, not in the source.
    pub decoded: bool,
    /// YAML only: the offset just after the `:` or `-` that introduces the value.
    pub lead: u32,
    pub start: u32,
    pub end: u32,
    /// Where the scalar's text or the collection's links are. For an alias, its target.
    pub from: u32,
    pub to: u32,
}

#[derive(Debug, Default)]
pub(super) struct Arena {
    /// In the order of the text; the first is the root.
    pub slots: Vec<Slot>,
    /// The items of lists, and the keys and values of maps by turns.
    pub links: Vec<u32>,
    pub decoded: String,
    /// The links as written, for maps whose merge keys or repeated keys were resolved.
    pub written: HashMap<u32, Vec<u32>>,
    /// Keys that a later one of the same name overrides.
    pub overridden: Vec<u32>,
}

impl Arena {
    pub fn text<'a>(&'a self, source: &'a str, id: u32) -> &'a str {
        let slot = &self.slots[id as usize];
        let text = if slot.decoded { &self.decoded } else { source };
        &text[slot.from as usize..slot.to as usize]
    }

    pub fn follow(&self, id: u32) -> u32 {
        let slot = &self.slots[id as usize];
        if slot.kind == Kind::Alias {
            slot.from
        } else {
            id
        }
    }

    pub fn links(&self, id: u32) -> &[u32] {
        let slot = &self.slots[id as usize];
        match slot.kind {
            Kind::List | Kind::Map => &self.links[slot.from as usize..slot.to as usize],
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub(in crate::spec) struct SyntaxError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl SyntaxError {
    pub(super) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let (line, column) = Positions::new(text).advance(offset);
        Self {
            line,
            column,
            message: message.into(),
        }
    }
}

/// Turns rising byte offsets into lines and columns, both from 1, in one pass over the text.
pub(in crate::spec) struct Positions<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    column: usize,
}

impl<'a> Positions<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            offset: 0,
            line: 1,
            column: 1,
        }
    }

    pub fn advance(&mut self, offset: usize) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(offset.max(self.offset));
        let mut passed = &self.text[self.offset..offset];
        if let Some(last) = memchr::memrchr(b'\n', passed.as_bytes()) {
            self.line += memchr::memchr_iter(b'\n', passed.as_bytes()).count();
            self.column = 1;
            passed = &passed[last + 1..];
        }
        self.column += passed.chars().count();
        self.offset = offset;
        (self.line, self.column)
    }
}

#[derive(Debug)]
pub(in crate::spec) struct Tree {
    text: String,
    arena: Arena,
    format: Format,
    /// Which of a spec's files this is.
    pub file: u32,
}

impl Tree {
    pub fn parse(text: String, format: Format) -> Result<Self, SyntaxError> {
        if text.len() > crate::spec::MAX_FILE_BYTES as usize {
            let limit = crate::spec::MAX_FILE_BYTES >> 20;
            return Err(SyntaxError::at(
                "",
                0,
                format!("the document is larger than {limit} MB"),
            ));
        }
        let arena = match format {
            Format::Json => json::parse(&text)?,
            Format::Yaml => yaml::parse(&text)?,
        };
        Ok(Self {
            text,
            arena,
            format,
            file: 0,
        })
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    pub fn node(&self, id: u32) -> Node<'_> {
        Node {
            tree: self,
            id: self.arena.follow(id),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions::new(&self.text)
    }

    /// Every map of the document, each once.
    pub fn maps(&self) -> impl Iterator<Item = Node<'_>> {
        (0..)
            .zip(&self.arena.slots)
            .filter(|(_, slot)| slot.kind == Kind::Map)
            .map(|(id, _)| self.node(id))
    }

    /// The keys that lost to a later key of the same name in their map.
    pub fn overridden_keys(&self) -> impl Iterator<Item = Node<'_>> {
        self.arena.overridden.iter().map(|&id| self.node(id))
    }

    pub fn size(&self) -> usize {
        self.arena.slots.len()
    }
}

/// Names a node without borrowing its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(in crate::spec) struct NodeId {
    pub file: u32,
    pub index: u32,
}

#[derive(Clone, Copy)]
pub(in crate::spec) struct Node<'a> {
    pub tree: &'a Tree,
    id: u32,
}

impl<'a> Node<'a> {
    pub(super) fn slot(self) -> &'a Slot {
        &self.tree.arena.slots[self.id as usize]
    }

    pub fn id(self) -> NodeId {
        NodeId {
            file: self.tree.file,
            index: self.id,
        }
    }

    pub fn kind(self) -> Kind {
        self.slot().kind
    }

    pub fn is_map(self) -> bool {
        self.kind() == Kind::Map
    }

    /// The byte offset at which the value is written.
    pub fn start(self) -> usize {
        self.slot().start as usize
    }

    pub(super) fn end(self) -> usize {
        self.slot().end as usize
    }

    /// A string's content, or any other scalar as JSON writes it. Empty for collections.
    pub fn text(self) -> &'a str {
        match self.kind() {
            Kind::List | Kind::Map | Kind::Alias => "",
            _ => self.tree.arena.text(&self.tree.text, self.id),
        }
    }

    pub fn as_str(self) -> Option<&'a str> {
        (self.kind() == Kind::String).then(|| self.text())
    }

    /// The text of the string, number or boolean under `key`.
    pub fn text_of(self, key: &str) -> Option<&'a str> {
        let value = self.get(key)?;
        matches!(value.kind(), Kind::String | Kind::Number | Kind::Bool).then(|| value.text())
    }

    pub fn number_of(self, key: &str) -> Option<f64> {
        self.get(key)
            .filter(|value| value.kind() == Kind::Number)?
            .text()
            .parse()
            .ok()
    }

    /// Whether the value under `key` is `true`.
    pub fn flag(self, key: &str) -> bool {
        self.get(key)
            .is_some_and(|value| value.kind() == Kind::Bool && value.text() == "true")
    }

    fn links_of(self, kind: Kind) -> &'a [u32] {
        if self.kind() == kind {
            self.tree.arena.links(self.id)
        } else {
            &[]
        }
    }

    /// The number of items or entries.
    pub fn len(self) -> usize {
        self.links_of(Kind::List).len() + self.links_of(Kind::Map).len() / 2
    }

    pub fn items(self) -> impl ExactSizeIterator<Item = Node<'a>> + Clone {
        self.links_of(Kind::List)
            .iter()
            .map(move |&id| self.tree.node(id))
    }

    /// The items of the list under `key`; none when there is no such list.
    pub fn items_of(self, key: &str) -> impl Iterator<Item = Node<'a>> + Clone + use<'a> {
        self.get(key).into_iter().flat_map(Node::items)
    }

    /// A map's keys and values.
    pub fn pairs(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> + Clone {
        self.links_of(Kind::Map)
            .chunks_exact(2)
            .map(move |pair| (self.tree.node(pair[0]), self.tree.node(pair[1])))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Node<'a>)> + Clone {
        self.pairs().map(|(key, value)| (key.text(), value))
    }

    /// The entries of the map under `key`; none when there is no such map.
    pub fn entries_of(
        self,
        key: &str,
    ) -> impl Iterator<Item = (&'a str, Node<'a>)> + Clone + use<'a> {
        self.get(key).into_iter().flat_map(Node::entries)
    }

    pub fn get(self, key: &str) -> Option<Node<'a>> {
        let Tree { arena, text, .. } = self.tree;
        let links = self.links_of(Kind::Map);
        let count = links.len() / 2;
        let key_at = |entry: usize| arena.text(text, links[entry * 2]);
        let entry = if count > INDEXED_ABOVE {
            let index = &arena.links[self.slot().to as usize..][..count];
            index[index
                .binary_search_by(|&entry| key_at(entry as usize).cmp(key))
                .ok()?] as usize
        } else {
            // Most keys differ in length, which is known without a look at the text.
            links.chunks_exact(2).position(|pair| {
                let slot = &arena.slots[pair[0] as usize];
                (slot.to - slot.from) as usize == key.len() && arena.text(text, pair[0]) == key
            })?
        };
        Some(self.tree.node(links[entry * 2 + 1]))
    }

    /// The entry or item that one segment of a pointer names.
    pub fn child(self, segment: &str) -> Option<Node<'a>> {
        match self.kind() {
            Kind::List => Some(
                self.tree
                    .node(*self.links_of(Kind::List).get(pointer::index(segment)?)?),
            ),
            _ => self.get(segment),
        }
    }

    pub fn descend<S: AsRef<str>>(self, segments: &[S]) -> Option<Node<'a>> {
        segments
            .iter()
            .try_fold(self, |node, segment| node.child(segment.as_ref()))
    }

    fn written_links(self) -> &'a [u32] {
        let arena = &self.tree.arena;
        arena
            .written
            .get(&self.id)
            .map_or_else(|| arena.links(self.id), Vec::as_slice)
    }

    /// Entries or items as they stand in the text: aliases, merge keys and repeated keys included.
    pub(super) fn written(self) -> Vec<Written<'a>> {
        let node = |id| Node {
            tree: self.tree,
            id,
        };
        let links = self.written_links();
        if self.is_map() {
            links
                .chunks_exact(2)
                .map(|pair| Written {
                    key: Some(node(pair[0])),
                    value: node(pair[1]),
                })
                .collect()
        } else {
            links
                .iter()
                .map(|&id| Written {
                    key: None,
                    value: node(id),
                })
                .collect()
        }
    }

    /// Each collection from the root down to this node, and the position of the link that leads on.
    fn ancestry(self) -> impl Iterator<Item = (Node<'a>, usize)> {
        let mut at = self.tree.root();
        std::iter::from_fn(move || {
            let (parent, links) = (at, at.written_links());
            let position = links.partition_point(|&id| id <= self.id).checked_sub(1)?;
            at.id = links[position];
            Some((parent, position))
        })
    }

    /// The JSON pointer of the place where this value, or this key's value, is written.
    pub fn pointer(self) -> String {
        let mut path = String::new();
        for (parent, position) in self.ancestry() {
            match parent.kind() {
                Kind::Map => pointer::push(
                    &mut path,
                    self.tree.node(parent.written_links()[position & !1]).text(),
                ),
                _ => pointer::push(&mut path, &position.to_string()),
            }
        }
        path
    }

    /// Where a reader looks for it: the key of a collection that has one, else the value itself.
    pub fn label(self) -> Node<'a> {
        match self.ancestry().last() {
            Some((parent, position))
                if parent.is_map() && matches!(self.kind(), Kind::Map | Kind::List) =>
            {
                self.tree.node(parent.written_links()[position & !1])
            }
            _ => self,
        }
    }

    /// The value as `serde_json` holds it, which rounds numbers beyond 64 bits.
    pub fn to_value(self) -> Value {
        match self.kind() {
            Kind::Null | Kind::Alias => Value::Null,
            Kind::Bool => Value::Bool(self.text() == "true"),
            Kind::Number => self.text().parse().map_or(Value::Null, Value::Number),
            Kind::String => self.text().into(),
            Kind::List => self.items().map(Node::to_value).collect(),
            Kind::Map => self
                .entries()
                .map(|(key, value)| (key, value.to_value()))
                .collect(),
        }
    }

    /// Whether both hold the same data, whatever the order of keys.
    pub fn same(self, other: Node<'_>) -> bool {
        self.kind() == other.kind()
            && self.text() == other.text()
            && self.len() == other.len()
            && self.items().zip(other.items()).all(|(a, b)| a.same(b))
            && self
                .entries()
                .all(|(key, a)| other.get(key).is_some_and(|b| a.same(b)))
    }
}

/// One entry of a map or item of a list, as written.
#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub key: Option<Node<'a>>,
    pub value: Node<'a>,
}

impl<'a> Written<'a> {
    pub fn name(self) -> Option<&'a str> {
        self.key.map(Node::text)
    }
}
