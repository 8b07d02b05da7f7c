//! XML for scripts, as JSON in the shape that xml2js gives it.

use std::borrow::Cow;
use std::collections::HashMap;

use oxml::tree::NameId;
use oxml::{Document, NodeId, NodeKind};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::host::Answer;

/// The options of xml2js.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    explicit_array: bool,
    explicit_root: bool,
    trim: bool,
    ignore_attrs: bool,
    merge_attrs: bool,
}

/// It is written straight from the document, as a second tree would take many times the memory.
pub(super) fn to_json(text: &str, options: &str) -> Answer {
    let options: Options = serde_json::from_str(options).map_err(|error| error.to_string())?;
    let document =
        oxml::parse(text.trim_start()).map_err(|error| format!("this is not XML: {error}"))?;
    let root = document.root_element().map(|id| Element {
        document: &document,
        options: &options,
        id,
    });
    let json = match root {
        Some(root) if options.explicit_root => {
            serde_json::to_string(&HashMap::from([(root.name(), root)]))
        }
        root => serde_json::to_string(&root),
    };
    json.map(Some).map_err(|error| error.to_string())
}

#[derive(Clone, Copy)]
struct Element<'a> {
    document: &'a Document,
    options: &'a Options,
    id: NodeId,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Member<'a> {
    Attribute(&'a str),
    Child(Element<'a>),
}

/// Serializes as an object, in this order.
struct Attributes<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl Serialize for Attributes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'a> Element<'a> {
    /// `None` for a node that is no element.
    fn name(self) -> Option<Cow<'a, str>> {
        match self.document.kind(self.id)? {
            NodeKind::Element { name, .. } => written(self.document, name),
            _ => None,
        }
    }

    fn attributes(self) -> Vec<(Cow<'a, str>, &'a str)> {
        let Self { document, id, .. } = self;
        let nodes = (document.namespace_nodes(id).iter()).chain(document.attribute_nodes(id));
        let attributes = nodes.filter_map(|&node| match document.kind(node)? {
            _ if self.options.ignore_attrs => None,
            NodeKind::Namespace { prefix: "xml", .. } => None,
            NodeKind::Namespace { prefix: "", uri } => Some(("xmlns".into(), uri)),
            NodeKind::Namespace { prefix, uri } => Some((format!("xmlns:{prefix}").into(), uri)),
            NodeKind::Attr(it) => Some((written(document, it.name)?, it.value)),
            _ => None,
        });
        attributes.collect()
    }
}

/// The parser limits the depth.
impl Serialize for Element<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut attributes, mut text) = (self.attributes(), String::new());
        let mut groups: Vec<(String, Vec<Member<'_>>)> = Vec::new();
        let mut positions: HashMap<String, usize> = HashMap::new();
        let mut add = |name: Cow<'_, str>, member| match positions.get(&*name) {
            Some(&at) => groups[at].1.push(member),
            None => {
                positions.insert(name.to_string(), groups.len());
                groups.push((name.into_owned(), vec![member]));
            }
        };
        if self.options.merge_attrs {
            for (name, value) in attributes.drain(..) {
                add(name, Member::Attribute(value));
            }
        }
        for &id in self.document.children(self.id) {
            let child = Self { id, ..*self };
            if let Some(NodeKind::Text(piece)) = self.document.kind(id) {
                text.push_str(piece);
            } else if let Some(name) = child.name() {
                add(name, Member::Child(child));
            }
        }
        let is_blank = text.trim().is_empty();
        let text = if self.options.trim && !is_blank {
            text.trim()
        } else {
            &text
        };
        if attributes.is_empty() && groups.is_empty() {
            return serializer.serialize_str(text);
        }
        let mut object = serializer.serialize_map(None)?;
        if !is_blank {
            object.serialize_entry("_", text)?;
        }
        if !attributes.is_empty() {
            object.serialize_entry("$", &Attributes(attributes))?;
        }
        for (name, members) in &groups {
            match &members[..] {
                [only] if !self.options.explicit_array => object.serialize_entry(name, only)?,
                all => object.serialize_entry(name, all)?,
            }
        }
        object.end()
    }
}

/// A name with the prefix that it has in the text.
fn written(document: &Document, name: NameId) -> Option<Cow<'_, str>> {
    let local = &document.name(name)?.local;
    Some(match document.prefix(name) {
        Some(prefix) => format!("{prefix}:{local}").into(),
        None => local.as_str().into(),
    })
}
