//! A schema and an example from a real body.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::body::Body;
use crate::masks::has_mask;
use crate::spec::Version;
use crate::spec::operation::{essence, is_json};
use crate::spec::text::{Format, Kind, Node, Tree};

/// Bodies above this size are not looked into.
const MAX_BODY: u64 = 32 << 20;
/// An object with more keys than this is a dictionary, and its keys are data.
const MAX_PROPERTIES: usize = 500;
/// A schema nests twice as deep as its values, and must itself stay within a document's depth.
const MAX_DEPTH: usize = 24;
/// How many items of each list a shortened example keeps.
const SHORT_LIST: usize = 3;

/// A body, as far as a spec can describe it.
pub(super) struct Content {
    pub media_type: String,
    /// Absent for what is not text.
    value: Option<Tree>,
    /// The same without masks, in which a number is still a number.
    real: Option<Tree>,
}

impl Content {
    pub fn of(content_type: Option<&str>, body: &Body) -> Option<Self> {
        if body.is_empty() {
            return None;
        }
        let text = (body.len() <= MAX_BODY && !body.is_binary().unwrap_or(true))
            .then(|| body.text().ok())
            .flatten();
        let parse = |json: String| Tree::parse(json, Format::Json).ok();
        let json = text
            .as_ref()
            .filter(|_| content_type.is_none_or(is_json))
            .and_then(|text| parse(text.to_string()));
        let media_type = content_type.map_or_else(
            || {
                if json.is_some() {
                    "application/json"
                } else {
                    "text/plain"
                }
                .to_owned()
            },
            essence,
        );
        let value = json.or_else(|| match text? {
            _ if media_type.starts_with("multipart/") || is_json(&media_type) => None,
            text if media_type == "application/x-www-form-urlencoded" => parse(
                form_urlencoded::parse(text.as_bytes())
                    .collect::<Value>()
                    .to_string(),
            ),
            text => parse(Value::from(&*text).to_string()),
        });
        Some(Self {
            media_type,
            value,
            real: None,
        })
    }

    /// Takes the types of masked values from the `real` body. A schema repeats the keys, so a
    /// masked key rules that out.
    pub fn typed_as(mut self, content_type: Option<&str>, real: Option<&Body>) -> Self {
        let masks_only_values = self.value.as_ref().is_some_and(|tree| {
            has_mask(tree.text())
                && !tree
                    .maps()
                    .flat_map(Node::entries)
                    .any(|(key, _)| has_mask(key))
        });
        let real = real.filter(|_| masks_only_values);
        self.real = real.and_then(|real| Self::of(content_type, real)?.value);
        self
    }

    /// The value that gives the types. Its text may be secret.
    pub fn root(&self) -> Option<Node<'_>> {
        Some(self.real.as_ref().or(self.value.as_ref())?.root())
    }

    /// In the order of the first of each type.
    pub fn by_media_type<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<Vec<&'a Self>> {
        let mut groups = Vec::<Vec<&Self>>::new();
        for body in all {
            match (groups.iter_mut()).find(|it| it[0].media_type == body.media_type) {
                Some(group) => group.push(body),
                None => groups.push(vec![body]),
            }
        }
        groups
    }

    /// A schema that all of `bodies` fit, if any of them can be read.
    pub fn schema(bodies: &[&Self], version: Version, direction: Direction) -> Option<Value> {
        let values = Vec::from_iter(bodies.iter().filter_map(|body| body.root()));
        (!values.is_empty()).then(|| infer(&values, version, direction))
    }

    /// The value as JSON. Past `whole` bytes its lists are shortened, and past `limit` there is none.
    pub fn example(&self, whole: usize, limit: usize) -> Option<String> {
        let value = self.value.as_ref()?.root();
        value
            .to_json_within(whole)
            .or_else(|| Some(shortened(value)).filter(|json| json.len() <= limit))
    }
}

/// A JSON object of the fields that have a value, each given as JSON text.
pub(super) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    let fields = fields
        .into_iter()
        .filter_map(|(key, json)| Some(format!("{}:{}", Value::from(key), json?)));
    format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
}

fn shortened(value: Node<'_>) -> String {
    match value.kind() {
        Kind::List => format!(
            "[{}]",
            value
                .items()
                .take(SHORT_LIST)
                .map(shortened)
                .collect::<Vec<_>>()
                .join(",")
        ),
        Kind::Map => object(
            value
                .entries()
                .map(|(key, value)| (key, Some(shortened(value)))),
        ),
        _ => value.to_json(),
    }
}

/// What a client sent does not show what a server needs, so only responses get `required`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Request,
    Response,
}

/// A schema that all of `values` fit.
pub(super) fn infer(values: &[Node<'_>], version: Version, direction: Direction) -> Value {
    infer_at(values, (version, direction), 0)
}

fn infer_at(values: &[Node<'_>], style: (Version, Direction), depth: usize) -> Value {
    let (version, direction) = style;
    let of = |kind| {
        values
            .iter()
            .copied()
            .filter(move |value| value.kind() == kind)
    };
    let types = types_of(values);
    let ([name], true) = (&types[..], depth < MAX_DEPTH) else {
        return json!({});
    };
    let mut schema = json!({ "type": name });
    if of(Kind::Null).next().is_some() {
        allow_null(&mut schema, version);
    }
    match *name {
        "array" => {
            schema["items"] = infer_at(
                &of(Kind::List).flat_map(Node::items).collect::<Vec<_>>(),
                style,
                depth + 1,
            )
        }
        "object" => {
            let fields = fields_of(values);
            let data_keys = fields.iter().filter(|(key, _)| is_data(key)).count();
            if fields.len() > MAX_PROPERTIES || 2 * data_keys > fields.len() {
                let all = Vec::from_iter(fields.into_iter().flat_map(|(_, values)| values));
                schema["additionalProperties"] = infer_at(&all, style, depth + 1);
            } else if !fields.is_empty() {
                let count = of(Kind::Map).count();
                let always = fields.iter().filter(|(_, values)| values.len() >= count);
                let always = Vec::from_iter(always.map(|(key, _)| *key));
                // An inner object that was seen once may be a dictionary, such as labels.
                let is_known = depth == 0 || count > 1;
                if direction == Direction::Response && is_known && !always.is_empty() {
                    schema["required"] = always.into();
                }
                let properties = (fields.into_iter())
                    .map(|(key, values)| (key.to_owned(), infer_at(&values, style, depth + 1)));
                schema["properties"] = properties.collect::<Map<_, _>>().into();
            }
        }
        "string" => {
            let mut formats = of(Kind::String).map(|text| format_of(text.text()));
            if let Some(Some(first)) = formats.next()
                && formats.all(|format| format == Some(first))
            {
                schema["format"] = first.into();
            }
        }
        _ => {}
    }
    schema
}

/// The types that occur among `values`, apart from `null`.
pub(super) fn types_of(values: &[Node<'_>]) -> Vec<&'static str> {
    let of = |kind| values.iter().filter(move |value| value.kind() == kind);
    let whole = of(Kind::Number).all(|number| !number.text().contains(['.', 'e', 'E']));
    let names = [
        (Kind::Map, "object"),
        (Kind::List, "array"),
        (Kind::String, "string"),
        (Kind::Number, if whole { "integer" } else { "number" }),
        (Kind::Bool, "boolean"),
    ];
    let found = names
        .into_iter()
        .filter(|(kind, _)| of(*kind).next().is_some());
    found.map(|(_, name)| name).collect()
}

/// Each key of the objects among `values`, in the order of first sight, with all that it holds.
pub(super) fn fields_of<'a>(values: &[Node<'a>]) -> Vec<(&'a str, Vec<Node<'a>>)> {
    let (mut fields, mut places) = (Vec::new(), HashMap::new());
    let maps = values.iter().copied().filter(|it| it.is_map());
    for (key, value) in maps.flat_map(Node::entries) {
        let place = *places.entry(key).or_insert_with(|| {
            fields.push((key, Vec::new()));
            fields.len() - 1
        });
        fields[place].1.push(value);
    }
    fields
}

pub(super) fn allow_null(schema: &mut Value, version: Version) {
    match (version, schema["type"].clone()) {
        (Version::OpenApi30, _) => schema["nullable"] = true.into(),
        (Version::Swagger2, _) => schema["x-nullable"] = true.into(),
        (_, Value::Array(names)) => schema["type"] = [names, vec!["null".into()]].concat().into(),
        (_, name) => schema["type"] = json!([name, "null"]),
    }
}

/// Whether a key is a value, such as a version, an id, a date or a path, and no field's name.
fn is_data(key: &str) -> bool {
    let is_number =
        key.starts_with(|c: char| c.is_ascii_digit()) && !key.ends_with(char::is_alphabetic);
    is_number || key.contains('/') || format_of(key).is_some()
}

pub(super) fn is_uuid(text: &str) -> bool {
    text.len() == 36 && uuid::Uuid::try_parse(text).is_ok()
}

pub(super) fn format_of(text: &str) -> Option<&'static str> {
    // The parser also takes forms that RFC 3339 lacks.
    static DATE_TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?-u)^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[+-][01]\d:\d\d)$").ok()
    });
    if is_uuid(text) {
        return Some("uuid");
    }
    let is_time = text.parse::<jiff::Timestamp>().is_ok() && DATE_TIME.as_ref()?.is_match(text);
    is_time.then_some("date-time")
}
