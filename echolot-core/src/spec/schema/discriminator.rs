//! The schemas that a `discriminator` chooses from: those of the `oneOf` or `anyOf` beside it, or
//! else those that inherit from its schema through `allOf`.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::parts::Parts;
use crate::check::discriminator::tags;
use crate::spec::files::{Files, reference};
use crate::spec::text::{Node, NodeId};

pub(super) struct Discriminator<'a> {
    files: &'a Files,
    owner: Node<'a>,
    pub property: &'a str,
    /// `oneOf` or `anyOf`; `None` where the branches inherit.
    pub list_key: Option<&'static str>,
}

pub(super) struct Branch<'a> {
    /// As the list has it, or the schema that inherits.
    pub node: Node<'a>,
    pub tags: Vec<Value>,
}

impl<'a> Discriminator<'a> {
    pub fn of(files: &'a Files, owner: Node<'a>) -> Option<Self> {
        let node = owner.get("discriminator")?;
        let has_items = |key: &&str| owner.items_of(key).next().is_some();
        Some(Self {
            files,
            owner,
            // Swagger 2.0 has only the name.
            property: node.text_of("propertyName").or(node.as_str())?,
            list_key: ["oneOf", "anyOf"].into_iter().find(has_items),
        })
    }

    /// The entries of `mapping` whose schema exists. It is given by address or by name.
    fn mapping(&self) -> impl Iterator<Item = (&'a str, Node<'a>)> + use<'a> {
        let files = self.files;
        let entries = self.owner.get("discriminator").into_iter();
        let entries = entries.flat_map(|node| node.entries_of("mapping"));
        entries.filter_map(move |(tag, to)| Some((tag, named_or_addressed(files, to)?)))
    }

    /// The schema that OpenAPI 3.2's `defaultMapping` names among those of the list.
    fn default_branch(&self) -> Option<Node<'a>> {
        let to = self
            .list_key
            .and(self.owner.descend(&["discriminator", "defaultMapping"]))?;
        self.files.follow(named_or_addressed(self.files, to)?)
    }

    pub fn has_mapping(&self) -> bool {
        self.mapping().next().is_some()
    }

    /// Whether `schema` is a branch, so that the choice is made already where it includes the owner.
    pub fn has_branch(&self, schema: Node<'_>) -> bool {
        let is_it = |node: Node<'_>| node.id() == schema.id();
        match self.list_key {
            Some(key) => (self.owner.items_of(key))
                .filter_map(|item| self.files.follow(item))
                .any(is_it),
            None => {
                self.files.heirs(self.owner).any(is_it) || self.mapping().any(|(_, to)| is_it(to))
            }
        }
    }

    /// Where the branches inherit, the owner is the last of them.
    pub fn branches(&self) -> Vec<Branch<'a>> {
        let mut mapped: HashMap<NodeId, Vec<Value>> = HashMap::new();
        for (tag, to) in self.mapping() {
            let to = self.files.follow(to).unwrap_or(to);
            mapped.entry(to.id()).or_default().push(tag.into());
        }
        let nodes = match self.list_key {
            Some(key) => self.owner.items_of(key).collect(),
            None => self.family(),
        };
        let branch = |node: Node<'a>| {
            let target = self.files.follow(node).unwrap_or(node);
            let mut mapped = mapped.remove(&target.id()).unwrap_or_default();
            if mapped.is_empty() {
                let keys = ["x-discriminator-value", "x-ms-discriminator-value"];
                mapped.extend(
                    keys.iter()
                        .find_map(|key| target.text_of(key))
                        .map(Value::from),
                );
            }
            let field = Parts::of(self.files, [node]).property(self.property);
            let narrowest = field.all("enum").min_by_key(|choices| choices.len());
            let declared = match field.first("const") {
                Some(only) => vec![only.to_value()],
                None => (narrowest.into_iter().flat_map(Node::items))
                    .map(Node::to_value)
                    .collect(),
            };
            let name = match (self.list_key, reference(node)) {
                (None, _) => Some(node.label().text()),
                (_, address) => address.and_then(|it| it.text().rsplit('/').next()),
            };
            let tags = tags(mapped, declared, name);
            Branch { node, tags }
        };
        let mut branches: Vec<_> = nodes.into_iter().map(branch).collect();
        // A branch without tags is the one for all values that name no other.
        if let Some(default) = self.default_branch() {
            let is_default = |it: &&mut Branch<'a>| {
                self.files
                    .follow(it.node)
                    .is_some_and(|to| to.id() == default.id())
            };
            branches
                .iter_mut()
                .filter(is_default)
                .for_each(|it| it.tags.clear());
        }
        // The `enum` of a parent lists its heirs' tags too.
        if let (None, [heirs @ .., owner]) = (self.list_key, &mut branches[..]) {
            let is_free = |tag: &Value| heirs.iter().all(|heir| !heir.tags.contains(tag));
            owner.tags.retain(is_free);
        }
        branches
    }

    /// What `mapping` names and all that inherit from the owner, and then the owner.
    fn family(&self) -> Vec<Node<'a>> {
        let mut seen = HashSet::from([self.owner.id()]);
        let mapped = self.mapping().filter_map(|(_, to)| self.files.follow(to));
        let mut family: Vec<_> = (mapped.chain(self.files.heirs(self.owner)))
            .filter(|node| seen.insert(node.id()))
            .collect();
        let mut next = 0;
        while let Some(&node) = family.get(next) {
            family.extend(self.files.heirs(node).filter(|it| seen.insert(it.id())));
            next += 1;
        }
        family.push(self.owner);
        family
    }
}

fn named_or_addressed<'a>(files: &'a Files, to: Node<'a>) -> Option<Node<'a>> {
    let named = files.named_schemas().and_then(|all| all.get(to.text()));
    named.or_else(|| files.target(to).ok())
}
