//! A schema of a spec, compiled when it is first needed.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use jsonschema::paths::LocationSegment;
use serde_json::{Map, Value};

use super::compiled::Compiled;
use super::convert;
use super::parts::Parts;
use crate::check::Diagnostic;
use crate::check::schema::Instance;
use crate::spec::Version;
use crate::spec::files::{Files, Handle};
use crate::spec::text::{Format, Node, Tree};

/// How deep the brackets of a form field's name are read.
const MAX_FIELD_DEPTH: usize = 8;

/// Which way a value travels, which decides about `readOnly` and `writeOnly` fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::spec) enum Side {
    Request,
    Response,
}

impl Side {
    /// The flag of fields that do not travel this way.
    pub(in crate::spec) fn absent_flag(self) -> &'static str {
        match self {
            Self::Request => "readOnly",
            Self::Response => "writeOnly",
        }
    }
}

impl Diagnostic {
    /// Puts `owner` before the JSONPath, or in the place of its `$`.
    pub(in crate::spec) fn within(self, owner: &str, as_root: bool) -> Self {
        let path = if as_root {
            self.place.trim_start_matches('$')
        } else {
            &self.place
        };
        Self {
            place: format!("{owner}{path}"),
            ..self
        }
    }
}

/// The schema of a parameter or a body. Cheap to clone; clones share one compiled validator.
#[derive(Clone)]
pub struct Schema(Arc<Inner>);

struct Inner {
    node: Handle,
    version: Version,
    side: Side,
    compiled: OnceLock<Arc<Compiled>>,
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.0.node).finish()
    }
}

impl Schema {
    pub(in crate::spec) fn new(node: Handle, version: Version, side: Side) -> Self {
        Self(Arc::new(Inner {
            node,
            version,
            side,
            compiled: OnceLock::new(),
        }))
    }

    /// A schema that no document holds.
    pub(in crate::spec) fn made(schema: &Value, version: Version, side: Side) -> Option<Self> {
        let files = Arc::new(Files::single(
            "",
            Tree::parse(schema.to_string(), Format::Json).ok()?,
        ));
        Some(Self::new(Handle::new(&files, files.root()), version, side))
    }

    pub(in crate::spec) fn handle(&self) -> &Handle {
        &self.0.node
    }

    pub(super) fn side(&self) -> Side {
        self.0.side
    }

    pub(super) fn parts(&self) -> Parts<'_> {
        Parts::of(&self.0.node.files, [self.0.node.node()])
    }

    /// Its XML name, or its name among the document's schemas.
    pub(in crate::spec) fn name(&self) -> Option<String> {
        let node = self.0.node.node();
        let pointer = node.pointer();
        let listed = pointer
            .strip_prefix("/components/schemas/")
            .or_else(|| pointer.strip_prefix("/definitions/"));
        node.get("xml")
            .and_then(|xml| xml.text_of("name"))
            .or(listed)
            .map(str::to_owned)
    }

    /// As JSON Schema 2020-12 that needs no other document, unless it has more than `limit` parts.
    pub fn standalone(&self, limit: usize) -> Option<Value> {
        let Inner {
            node,
            version,
            side,
            ..
        } = &*self.0;
        convert::standalone(&node.files, node.node(), *version, *side, limit)
    }

    fn compiled(&self) -> &Compiled {
        let Inner {
            node,
            version,
            side,
            compiled,
        } = &*self.0;
        compiled.get_or_init(|| Compiled::of(&node.files, node.id, *version, *side))
    }

    /// Whether `value` fits. A schema that cannot be compiled accepts nothing.
    pub(crate) fn accepts(&self, value: &Value) -> bool {
        self.compiled().accepts(value.into())
    }

    /// The ways in which `value` does not fit, each placed by a JSONPath. A rule that is broken
    /// in many places is named once, with their number.
    pub fn validate(&self, value: &Value) -> Vec<Diagnostic> {
        self.problems(value.into())
    }

    /// As [`Self::validate`], also for a value of a document.
    pub(in crate::spec) fn problems(&self, value: Instance<'_>) -> Vec<Diagnostic> {
        let problems = self.compiled().problems(value).into_iter();
        problems
            .map(|(place, problem)| {
                Diagnostic::new(place.segments().fold("$".to_owned(), step), problem)
            })
            .collect()
    }

    /// Whether an object of this schema must have the field.
    pub(in crate::spec) fn requires(&self, name: &str) -> bool {
        let parts = self.parts();
        let mut required = parts.all("required").flat_map(Node::items);
        required.any(|own| own.text() == name)
    }

    pub(in crate::spec) fn is_object(&self) -> bool {
        self.parts().allows("object")
    }

    pub(in crate::spec) fn is_flag(&self) -> bool {
        self.parts().allows("boolean")
    }

    pub(in crate::spec) fn is_list(&self) -> bool {
        self.parts().widened().allows("array")
    }

    /// Whether an object of this schema may have the field: it is listed, or none is.
    pub(in crate::spec) fn may_have(&self, name: &str) -> bool {
        let parts = self.parts().widened();
        parts.first("properties").is_none() || !parts.property(name).nodes.is_empty()
    }

    /// Whether the field holds the bytes of a file.
    pub(in crate::spec) fn is_file_field(&self, name: &str) -> bool {
        let field = self.parts().widened().property(name);
        [field.items(), field].iter().any(|parts| {
            parts.allows("file")
                || parts.first("contentMediaType").is_some()
                || parts.all("format").any(|format| format.text() == "binary")
        })
    }

    /// The value that the texts of a parameter stand for.
    pub(in crate::spec) fn read_texts(&self, texts: &[&str]) -> Value {
        read_texts(self.parts(), texts)
    }

    /// The object that form fields stand for; `a[b]` is the field `b` of `a`.
    pub(in crate::spec) fn read_fields(&self, fields: &[(String, String)]) -> Value {
        read_fields(
            self.parts(),
            fields
                .iter()
                .map(|(name, value)| (name.clone(), value.as_str()))
                .collect(),
            0,
        )
    }
}

/// A JSONPath, one step longer.
fn step(path: String, segment: LocationSegment<'_>) -> String {
    match segment {
        LocationSegment::Index(index) => format!("{path}[{index}]"),
        LocationSegment::Property(name) => path + &field_step(&name),
    }
}

/// The step of a JSONPath to a field.
pub(in crate::spec) fn field_step(name: &str) -> String {
    if name
        .chars()
        .all(|c| c.is_alphanumeric() || "_-".contains(c))
    {
        format!(".{name}")
    } else {
        format!("[{}]", Value::from(name))
    }
}

pub(super) fn read_texts(parts: Parts<'_>, texts: &[&str]) -> Value {
    let parts = parts.widened();
    if parts.allows("array") {
        let items = parts.items().widened();
        return texts.iter().map(|text| read_text(&items, text)).collect();
    }
    read_text(&parts, texts.last().copied().unwrap_or_default())
}

fn read_text(parts: &Parts<'_>, text: &str) -> Value {
    let listed = |value: &Value| {
        parts
            .all("enum")
            .flat_map(|choices| choices.items())
            .any(|choice| choice.to_value() == *value)
    };
    match serde_json::from_str(text) {
        Ok(value @ Value::Number(_))
            if parts.allows("integer") || parts.allows("number") || listed(&value) =>
        {
            value
        }
        Ok(value @ Value::Bool(_)) if parts.allows("boolean") || listed(&value) => value,
        Ok(value @ Value::Object(_)) if parts.allows("object") => value,
        _ if text.is_empty() && parts.nullable() && !parts.allows("string") => Value::Null,
        _ => text.into(),
    }
}

/// A form has no other way to write an empty object or list than `name=`.
fn read_field(parts: Parts<'_>, texts: &[&str]) -> Value {
    let parts = parts.widened();
    match texts {
        [""] if parts.allows("string") => "".into(),
        [""] if parts.allows("object") => Map::new().into(),
        [""] if parts.allows("array") && !parts.items().allows("string") => {
            Value::Array(Vec::new())
        }
        // The schema allows a list or a single value, and this is written as the single one.
        [text] if parts.allows("string") && parts.items().allows("object") => (*text).into(),
        _ => read_texts(parts, texts),
    }
}

fn read_fields(parts: Parts<'_>, fields: Vec<(String, &str)>, depth: usize) -> Value {
    let parts = parts.widened();
    let mut groups: HashMap<&str, Vec<(String, &str)>> = HashMap::new();
    let mut order = Vec::new();
    for (name, text) in &fields {
        let nested = name
            .split_once('[')
            .filter(|_| depth < MAX_FIELD_DEPTH && parts.property(name).nodes.is_empty());
        let (field, inner) = nested.map_or((name.as_str(), String::new()), |(field, inner)| {
            (field, inner.replacen(']', "", 1))
        });
        let group = groups.entry(field).or_insert_with(|| {
            order.push(field);
            Vec::new()
        });
        group.push((inner, text));
    }
    let is_position = |field: &&str| field.bytes().all(|byte| byte.is_ascii_digit());
    let listed =
        parts.allows("array") && (!parts.allows("object") || order.iter().all(is_position));
    let values = order.into_iter().map(|field| {
        let (group, field_parts) = (
            groups.remove(field).unwrap_or_default(),
            if listed {
                parts.items()
            } else {
                parts.field(field)
            },
        );
        let value = if group.iter().all(|(inner, _)| inner.is_empty()) {
            let texts: Vec<_> = group.iter().map(|(_, text)| *text).collect();
            read_field(field_parts, &texts)
        } else {
            read_fields(field_parts, group, depth + 1)
        };
        (field.to_owned(), value)
    });
    if listed {
        values.map(|(_, value)| value).collect()
    } else {
        values.collect::<Map<_, _>>().into()
    }
}
