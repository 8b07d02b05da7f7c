//! XML for scripts, as the tree that `script/js/xml.js` takes.

use oxml::tree::NameId;
use oxml::{Document, NodeId, NodeKind};
use serde_json::{Map, Value, json};

use super::host::Answer;

/// The root element of `text`, as JSON.
pub(super) fn tree(text: &str) -> Answer {
    let document =
        oxml::parse(text.trim_start()).map_err(|error| format!("this is not XML: {error}"))?;
    let root = document.root_element();
    Ok(root.map(|root| json!(element(&document, root)).to_string()))
}

/// Its name, attributes, own text and child elements. The parser limits the depth.
fn element(document: &Document, id: NodeId) -> Option<Value> {
    let NodeKind::Element { name, .. } = document.kind(id)? else {
        return None;
    };
    let (mut attributes, mut text, mut children) = (Map::new(), String::new(), Vec::new());
    let nodes = (document.namespace_nodes(id).iter())
        .chain(document.attribute_nodes(id))
        .chain(document.children(id));
    for &node in nodes {
        let (name, value) = match document.kind(node)? {
            NodeKind::Namespace { prefix: "xml", .. } => continue,
            NodeKind::Namespace { prefix: "", uri } => ("xmlns".to_owned(), uri),
            NodeKind::Namespace { prefix, uri } => (format!("xmlns:{prefix}"), uri),
            NodeKind::Attr(it) => (written(document, it.name)?, it.value),
            NodeKind::Text(piece) => {
                text.push_str(piece);
                continue;
            }
            _ => {
                children.extend(element(document, node));
                continue;
            }
        };
        attributes.insert(name, value.into());
    }
    let parts = [
        written(document, name)?.into(),
        attributes.into(),
        text.into(),
        children.into(),
    ];
    Some(Value::Array(parts.into()))
}

/// A name with the prefix that it has in the text.
fn written(document: &Document, name: NameId) -> Option<String> {
    let local = &document.name(name)?.local;
    Some(match document.prefix(name) {
        Some(prefix) => format!("{prefix}:{local}"),
        None => local.clone(),
    })
}
