//! Reads XML and multipart bodies as the values that a schema describes, and checks the formats
//! that OpenAPI adds to JSON Schema.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use oxml::{Document, NodeId};
use serde_json::{Map, Value};

use super::Schema;
use super::handle::{field_step, read_texts};
use super::parts::Parts;
use crate::check::Diagnostic;
use crate::spec::text::Node;

const MAX_PROBLEMS: usize = 100;

impl Schema {
    /// Whether its values are strings and nothing else.
    pub(in crate::spec) fn is_text(&self) -> bool {
        let parts = self.parts();
        parts.allows("string") && !parts.allows("object") && !parts.allows("array")
    }

    /// The object that the parts of a multipart form stand for. A list may be one part of JSON.
    pub(in crate::spec) fn read_parts(&self, fields: &[(String, String)]) -> Value {
        let (mut value, parts) = (self.read_fields(fields), self.parts().widened());
        for (name, field) in value.as_object_mut().into_iter().flatten() {
            if let Some([Value::String(text)]) = field.as_array().map(Vec::as_slice)
                && !parts.field(name).items().allows("string")
                && let Ok(list @ Value::Array(_)) = serde_json::from_str(text)
            {
                *field = list;
            }
        }
        value
    }

    /// The value that an XML document stands for, by the schema's `xml` keywords.
    pub(in crate::spec) fn read_xml(&self, text: &str) -> Result<Value, String> {
        let text = text.trim_start_matches('\u{feff}');
        let document = oxml::parse(text).map_err(|error| format!("is not XML: {error}"))?;
        let root = document.root_element().ok_or("has no XML element")?;
        Ok(element_value(&document, root, self.parts()))
    }

    /// Where `value` breaks `byte`, `int32`, `int64` or Swagger's `allowEmptyValue: false`.
    pub(in crate::spec) fn format_problems(&self, value: &Value) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        check_formats(&self.parts(), value, &mut "$".to_owned(), &mut problems);
        problems
    }

    /// Whether the object that `keys` lead to has a place for the field `name` in a response.
    /// Lists on the way are entered.
    pub(crate) fn shows(&self, keys: &[String], name: &str) -> bool {
        let mut parts = self.parts().widened();
        for key in keys {
            parts = parts.field(key).widened();
        }
        if parts.allows("array") {
            parts = parts.items().widened();
        }
        let (field, mut others) = (parts.property(name), parts.all("additionalProperties"));
        let is_open = parts.all("properties").all(|all| all.len() == 0)
            || others.any(|it| it.is_map() || it.text() == "true");
        !field.flag("writeOnly") && (is_open || !field.nodes.is_empty())
    }

    /// Whether a parameter of this schema may have this text.
    pub(crate) fn accepts_text(&self, text: &str) -> bool {
        self.accepts(&self.read_texts(&[text]))
    }
}

fn element_value(document: &Document, element: NodeId, parts: Parts<'_>) -> Value {
    let parts = parts.widened();
    if parts.allows("array") {
        let items = children(document, element);
        return items
            .map(|(_, item)| element_value(document, item, parts.items()))
            .collect();
    }
    let listed = || parts.all("properties").flat_map(Node::entries);
    let is_object = parts.allows("object") || listed().next().is_some();
    if !is_object && children(document, element).next().is_none() {
        return read_texts(parts, &[document.text(element).trim()]);
    }
    let (mut fields, mut known) = (Map::new(), Vec::new());
    for (name, _) in listed() {
        let field = parts.property(name).widened();
        let (items, xml) = (field.items(), field.first("xml"));
        let flag = |key| xml.is_some_and(|xml| xml.flag(key));
        let is_repeated = field.allows("array") && !flag("wrapped");
        let naming = items.first("xml").filter(|_| is_repeated).or(xml);
        // The name of a shared schema is that of a root element, so the field's own counts too.
        let tags = [
            naming.and_then(|it| it.text_of("name")).unwrap_or(name),
            name,
        ];
        known.extend(tags);
        let mut own = children(document, element).filter(|(tag, _)| tags.contains(tag));
        let value = if flag("attribute") {
            let text = document.attribute(element, tags[0]);
            text.map(|text| read_texts(field, &[text]))
        } else if is_repeated {
            let list = own.map(|(_, item)| element_value(document, item, items.clone()));
            Some(list.collect::<Vec<_>>())
                .filter(|list| !list.is_empty())
                .map(Value::Array)
        } else {
            own.next().map(|(_, it)| element_value(document, it, field))
        };
        fields.extend(value.map(|value| (name.to_owned(), value)));
    }
    for (tag, child) in children(document, element).filter(|(tag, _)| !known.contains(tag)) {
        fields.insert(
            tag.to_owned(),
            element_value(document, child, parts.field(tag)),
        );
    }
    fields.into()
}

/// The elements in `parent`, with their names.
fn children(document: &Document, parent: NodeId) -> impl Iterator<Item = (&str, NodeId)> {
    let all = document.children(parent).iter();
    all.filter_map(|&child| Some((document.element_name(child)?.local.as_str(), child)))
}

fn check_formats(parts: &Parts<'_>, value: &Value, place: &mut String, out: &mut Vec<Diagnostic>) {
    if parts.nodes.is_empty() || out.len() >= MAX_PROBLEMS {
        return;
    }
    let mut inside = |step: String, parts: &Parts<'_>, value: &Value| {
        let length = place.len();
        place.push_str(&step);
        check_formats(parts, value, place, out);
        place.truncate(length);
    };
    let is_outside = |bits: i32| {
        let limit = 2_f64.powi(bits - 1);
        value
            .as_f64()
            .is_some_and(|it| !(-limit..=limit - 1.0).contains(&it))
    };
    let forbids_empty = parts.first("allowEmptyValue").is_some() && !parts.flag("allowEmptyValue");
    let problem = match (value, parts.first("format").map_or("", Node::text)) {
        (Value::Object(fields), _) => {
            return (fields.iter())
                .for_each(|(name, field)| inside(field_step(name), &parts.field(name), field));
        }
        (Value::Array(items), _) => {
            let parts = parts.items();
            return (items.iter().enumerate())
                .for_each(|(at, item)| inside(format!("[{at}]"), &parts, item));
        }
        (Value::String(text), _) if text.is_empty() && forbids_empty => "may not be empty",
        (Value::String(text), "byte") if !is_base64(text) => "is not Base64",
        (_, "int32") if is_outside(32) => "does not fit into 32 bits",
        (_, "int64") if is_outside(64) => "does not fit into 64 bits",
        _ => return,
    };
    out.push(Diagnostic::new(&**place, problem));
}

fn is_base64(text: &str) -> bool {
    BASE64_STANDARD
        .decode(text.replace(['\r', '\n'], ""))
        .is_ok()
}
