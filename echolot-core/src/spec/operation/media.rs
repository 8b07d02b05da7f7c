//! One form of a body: its media type, schema and examples.

use serde_json::Value;

use super::model::{Style, pairs};
use super::validate::validate_body;
use crate::spec::files::Handle;
use crate::spec::text::{Format, Tree};
use crate::spec::{Sampler, Schema};

/// A media type without its parameters, in lower case.
pub(crate) fn essence(media_type: &str) -> String {
    media_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
}

pub(crate) fn is_json(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    let end = &essence.as_bytes()[essence.len().saturating_sub(5)..];
    end.eq_ignore_ascii_case(b"/json") || end.eq_ignore_ascii_case(b"+json")
}

/// A string bare, anything else as JSON.
pub(crate) fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// A value that the spec gives as an example.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Example {
    /// Its key under `examples`; `None` for a single `example`.
    pub name: Option<String>,
    pub(super) node: Handle,
}

impl Example {
    pub(super) fn value(&self) -> Value {
        self.node.node().to_value()
    }
}

/// A body that fits a [`Media`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// The body.
    pub text: String,
    /// The example's name, `example` for one without a name, or `generated`.
    pub(crate) source: String,
}

/// One form of a body.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Media {
    /// As the spec writes it; it may hold `*`.
    pub media_type: String,
    /// What the body looks like.
    pub schema: Option<Schema>,
    /// The named examples in order, then the single one.
    pub examples: Vec<Example>,
    /// The fields of a form whose `encoding` names a style.
    pub(super) styles: Vec<(String, Style)>,
}

impl Media {
    /// The form in `content` that best covers a `Content-Type`: the very type, then
    /// `type/*+json`, then `type/*`, then `*/*`.
    pub(crate) fn matching<'a>(content: &'a [Self], content_type: &str) -> Option<&'a Self> {
        let exact = essence(content_type);
        let family = format!("{}/*", exact.split('/').next().unwrap_or_default());
        let suffixed = exact
            .rsplit_once('+')
            .map(|(_, suffix)| format!("{family}+{suffix}"));
        let suffixed = suffixed.unwrap_or_else(|| exact.replace('/', "/*+"));
        [&exact, &suffixed, &family, "*/*"]
            .into_iter()
            .find_map(|wanted| {
                content
                    .iter()
                    .find(|media| essence(&media.media_type) == wanted)
            })
    }

    /// The form in `content` to use when nobody chooses: JSON, else the first.
    pub(crate) fn preferred(content: &[Self]) -> Option<&Self> {
        content
            .iter()
            .find(|media| media.is_json())
            .or(content.first())
    }

    /// The `Content-Type` of its samples: the media type, with a wildcard made definite.
    pub fn content_type(&self) -> &str {
        match self.media_type.as_str() {
            "text/*" => "text/plain",
            "*/*" | "application/*" | "application/*+json" => "application/json",
            other if other.contains('*') => "application/octet-stream",
            other => other,
        }
    }

    /// Whether its samples are JSON.
    pub(crate) fn is_json(&self) -> bool {
        is_json(self.content_type())
    }

    pub(in crate::spec) fn is_form(&self) -> bool {
        essence(&self.media_type) == "application/x-www-form-urlencoded"
    }

    /// The example called `wanted`, else the first example, else data generated from the schema.
    pub fn sample(&self, wanted: Option<&str>, sampler: &mut Sampler) -> Sample {
        let named = self
            .examples
            .iter()
            .find(|example| wanted.is_some() && example.name.as_deref() == wanted);
        match named.or(self.examples.first()) {
            Some(example) => Sample {
                text: self.text_of(example),
                source: example.name.as_deref().unwrap_or("example").to_owned(),
            },
            None => Sample {
                text: self.generate(sampler),
                source: "generated".to_owned(),
            },
        }
    }

    /// An example as a body. JSON is indented, and its numbers keep their digits.
    pub(crate) fn text_of(&self, example: &Example) -> String {
        let node = example.node.node();
        match node.as_str() {
            // Examples of JSON are often written as a string that holds the JSON.
            Some(text)
                if self.is_json()
                    && !self.schema.as_ref().is_some_and(Schema::is_text)
                    && text.trim_start().starts_with(['{', '['])
                    && Tree::parse(text.to_owned(), Format::Json).is_ok() =>
            {
                text.to_owned()
            }
            _ if self.is_json() => node.to_pretty_json(),
            Some(text) => text.to_owned(),
            None => self.encode(&node.to_value()),
        }
    }

    /// Whether a body of this type fits the schema.
    pub(in crate::spec) fn accepts(&self, body: &str) -> bool {
        validate_body(
            std::slice::from_ref(self),
            Some(self.content_type()),
            body.as_bytes(),
        )
        .is_empty()
    }

    /// A body made from the schema; empty without one.
    pub(crate) fn generate(&self, sampler: &mut Sampler) -> String {
        self.schema
            .as_ref()
            .map(|schema| self.encode(&sampler.value(schema)))
            .unwrap_or_default()
    }

    pub(super) fn encode(&self, value: &Value) -> String {
        match value {
            _ if self.is_json() => serde_json::to_string_pretty(value).unwrap_or_default(),
            Value::Object(fields) if self.is_form() => {
                let style = |name: &str, value: &Value| {
                    let stated = self.styles.iter().find(|(own, _)| own == name);
                    let mut items = value.as_array().into_iter().flatten();
                    let is_nested =
                        value.is_object() || items.any(|it| it.is_object() || it.is_array());
                    match stated {
                        Some(&(_, style)) if is_nested || value.is_array() => style,
                        _ if is_nested => Style::Deep,
                        _ => Style::Exploded,
                    }
                };
                let pairs = fields
                    .iter()
                    .flat_map(|(name, value)| pairs(name, value, style(name, value)));
                form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(pairs)
                    .finish()
            }
            Value::Object(_) | Value::Array(_) if essence(&self.media_type).ends_with("xml") => {
                let name = self
                    .schema
                    .as_ref()
                    .and_then(Schema::name)
                    .unwrap_or_else(|| "root".to_owned());
                let mut out = String::new();
                match value {
                    Value::Array(_) => {
                        write_xml(&name, &serde_json::json!({ "item": value }), &mut out)
                    }
                    _ => write_xml(&name, value, &mut out),
                }
                out
            }
            other => plain_text(other),
        }
    }
}

/// An element for each field, repeated for the items of a list.
fn write_xml(name: &str, value: &Value, out: &mut String) {
    if let Value::Array(items) = value {
        return items.iter().for_each(|item| write_xml(name, item, out));
    }
    let tag = name.replace(|c: char| !c.is_alphanumeric() && !"_-.".contains(c), "_");
    let tag = if tag.starts_with(char::is_alphabetic) {
        tag
    } else {
        format!("_{tag}")
    };
    out.extend(["<", &tag, ">"]);
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, value)| write_xml(name, value, out)),
        other => out.push_str(&crate::body::xml_escaped(&plain_text(other)).to_string()),
    }
    out.extend(["</", &tag, ">"]);
}
