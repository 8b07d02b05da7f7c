//! A schema in a form that does not depend on how it is written: `$ref`s and `allOf` are merged,
//! and every way to allow null is one.

use std::collections::BTreeSet;

use crate::spec::Schema;
use crate::spec::files::{Files, reference};
use crate::spec::schema::Parts;
use crate::spec::text::{Node, NodeId};

/// Keys that say nothing of a value, or whose content is among the parts already.
const NEUTRAL_KEYS: [&str; 9] = [
    "$ref",
    "allOf",
    "description",
    "title",
    "example",
    "examples",
    "readOnly",
    "writeOnly",
    "deprecated",
];

#[derive(Clone)]
pub(super) struct View<'a> {
    files: &'a Files,
    pub parts: Parts<'a>,
    /// The `oneOf` and `anyOf` lists of which one branch is among the parts.
    settled: Vec<NodeId>,
}

/// The same for two views that compare alike.
pub(super) type ViewKey = (Vec<NodeId>, Vec<NodeId>);

/// One branch of a choice, together with what stands beside the choice.
pub(super) struct Alternative<'a> {
    pub view: View<'a>,
    pub branch: Option<Node<'a>>,
}

impl<'a> View<'a> {
    pub fn of(schema: &'a Schema) -> Self {
        let handle = schema.handle();
        Self::new(
            &handle.files,
            Parts::of(&handle.files, [handle.node()]),
            Vec::new(),
        )
    }

    /// Settles the choices that are none: of one branch, or of which one is taken already.
    fn new(files: &'a Files, parts: Parts<'a>, settled: Vec<NodeId>) -> Self {
        let mut view = Self {
            files,
            parts,
            settled,
        };
        loop {
            let is_taken =
                |branch: &Node<'a>| files.follow(*branch).is_some_and(|it| view.parts.has(it));
            let only = view
                .open_lists()
                .find_map(|(_, list)| match &view.branches(list)[..] {
                    [] => Some((list, None)),
                    [only] => Some((list, Some(*only))),
                    all => all.iter().any(is_taken).then_some((list, None)),
                });
            let Some((list, branch)) = only else {
                return view;
            };
            view.settled.push(list.id());
            branch.into_iter().for_each(|branch| view.parts.add(branch));
        }
    }

    pub fn below(&self, parts: Parts<'a>) -> Self {
        Self::new(self.files, parts, Vec::new())
    }

    /// Another schema of its spec.
    pub fn of_node(&self, node: Node<'a>) -> Self {
        self.below(Parts::of(self.files, [node]))
    }

    /// The schemas under `key`, such as `items`.
    pub fn under(&self, key: &str) -> Self {
        self.below(Parts::of(
            self.files,
            self.parts.all(key).filter(|it| it.is_map()),
        ))
    }

    pub fn key(&self) -> ViewKey {
        let matters = |(key, _): (&str, _)| {
            !NEUTRAL_KEYS.contains(&key) && !key.starts_with("x-")
                || matches!(key, "x-nullable" | "x-extensible-enum")
        };
        let nodes = self
            .parts
            .nodes
            .iter()
            .filter(|node| node.entries().any(matters));
        (nodes.map(|node| node.id()).collect(), self.settled.clone())
    }

    fn lists(&self) -> impl Iterator<Item = (&'static str, Node<'a>)> {
        let nodes = self.parts.nodes.iter();
        nodes
            .flat_map(|node| [("one-of", node.get("oneOf")), ("any-of", node.get("anyOf"))])
            .filter_map(|(word, list)| Some((word, list?)))
    }

    fn open_lists(&self) -> impl Iterator<Item = (&'static str, Node<'a>)> {
        self.lists()
            .filter(|(_, list)| !self.settled.contains(&list.id()))
    }

    fn is_null(&self, branch: Node<'a>) -> bool {
        self.files.follow(branch).and_then(|it| it.text_of("type")) == Some("null")
    }

    fn branches(&self, list: Node<'a>) -> Vec<Node<'a>> {
        list.items().filter(|it| !self.is_null(*it)).collect()
    }

    /// `one-of` or `any-of`, if there is a choice to make.
    pub fn choice(&self) -> Option<&'static str> {
        Some(self.open_lists().next()?.0)
    }

    /// The branches of its first choice, or else itself.
    pub fn alternatives(&self) -> Vec<Alternative<'a>> {
        let Some((_, list)) = self.open_lists().next() else {
            return vec![Alternative {
                view: self.clone(),
                branch: None,
            }];
        };
        let alternative = |branch| {
            let (mut parts, mut settled) = (self.parts.clone(), self.settled.clone());
            parts.add(branch);
            settled.push(list.id());
            Alternative {
                view: Self::new(self.files, parts, settled),
                branch: Some(branch),
            }
        };
        self.branches(list).into_iter().map(alternative).collect()
    }

    pub fn is_nullable(&self) -> bool {
        self.parts.nullable()
            || self
                .lists()
                .any(|(_, list)| list.items().any(|it| self.is_null(it)))
    }

    /// The types that all parts allow, without null. Empty means any.
    pub fn types(&self) -> BTreeSet<&'a str> {
        let allowed_by_all = |name: &&str| {
            let allows =
                |own: Node<'_>| own.text() == *name || (own.text(), *name) == ("number", "integer");
            self.parts
                .all("type")
                .all(|types| types.items().chain([types]).any(allows))
        };
        let names = self
            .parts
            .types()
            .filter(allowed_by_all)
            .filter(|it| *it != "null");
        names
            .map(|name| if name == "file" { "string" } else { name })
            .collect()
    }

    pub fn format(&self) -> &'a str {
        let of_type = if self.parts.allows("file") {
            "binary"
        } else {
            ""
        };
        self.parts.first("format").map_or(of_type, Node::text)
    }

    /// Where its own keywords are written, as far as one place can stand for all.
    pub fn origin(&self, key: &str) -> Option<NodeId> {
        (self.parts.first(key).or(self.parts.nodes.last().copied())).map(Node::id)
    }
}

impl<'a> Alternative<'a> {
    /// The name of the schema that it refers to, or its title.
    pub fn name(&self) -> Option<&'a str> {
        let written = self.branch.or(self.view.parts.nodes.first().copied())?;
        let address = reference(written).and_then(|it| it.text().rsplit('/').next());
        address.or_else(|| Some(self.view.parts.first("title")?.text()))
    }

    pub fn fields(&self) -> BTreeSet<&'a str> {
        let entries = self.view.parts.all("properties").flat_map(Node::entries);
        entries.map(|(name, _)| name).collect()
    }
}
