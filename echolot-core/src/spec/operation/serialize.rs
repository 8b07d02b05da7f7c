//! Writes values as the parameters and bodies of a request, and tells whether they are invalid
//! however a server reads them.

use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use super::media::{Example, Media, essence, plain_text};
use super::model::{Location, Operation, Parameter, Style, pairs};
use super::validate::Incoming;
use crate::check::Diagnostic;
use crate::exchange::Headers;
use crate::spec::Schema;
use crate::spec::text::Node;
use crate::template::COMPONENT;

impl Parameter {
    pub(crate) fn example_values(&self) -> Vec<Value> {
        self.examples.iter().map(Example::value).collect()
    }

    /// Whether its value travels as JSON text, and so keeps its types.
    pub(crate) fn is_json(&self) -> bool {
        self.style == Style::Json
    }

    /// The names and texts, not yet encoded, that carry `value` in a query, header or cookie.
    pub(crate) fn pairs(&self, value: &Value) -> Vec<(String, String)> {
        let is_exploded = self.node.node().flag("explode") && !self.is_json();
        match (self.location, value) {
            (Location::Header, Value::Object(_)) if is_exploded => {
                let text = pieces(value, true, &str::to_owned).join(",");
                vec![(self.name.clone(), text)]
            }
            (Location::Cookie, _) if is_exploded => pairs(&self.name, value, Style::Exploded),
            _ => pairs(&self.name, value, self.style),
        }
    }

    /// The encoded text that stands for `value` in a path.
    pub(crate) fn path_text(&self, value: &Value) -> String {
        let encode = |text: &str| utf8_percent_encode(text, COMPONENT).to_string();
        let node = self.node.node();
        let (is_exploded, name) = (node.flag("explode"), encode(&self.name));
        let pieces = pieces(value, is_exploded, &encode);
        match (node.text_of("style"), self.style) {
            (_, Style::Json) => encode(&value.to_string()),
            (Some("label"), _) => format!(".{}", pieces.join(if is_exploded { "." } else { "," })),
            (Some("matrix"), _) if !is_exploded => format!(";{name}={}", pieces.join(",")),
            (Some("matrix"), _) if value.is_object() => format!(";{}", pieces.join(";")),
            (Some("matrix"), _) => format!(";{name}={}", pieces.join(&format!(";{name}="))),
            (_, Style::Joined(separator)) if separator != ',' => {
                pieces.join(&encode(&separator.to_string()))
            }
            _ => pieces.join(","),
        }
    }

    /// What is wrong with `value`, or with its absence, both before and after it is written as text.
    pub(crate) fn certain_problem(&self, value: Option<&Value>) -> Option<Diagnostic> {
        let written = value.map(|value| pairs(&self.name, value, self.style));
        let written = written.unwrap_or_default();
        let mut headers: Headers = written.iter().cloned().collect();
        for (name, text) in &written {
            headers.push("cookie", format!("{name}={text}"));
        }
        let read_back = self.validate(&Incoming {
            path: &written,
            query: &written,
            headers: &headers,
            body: &[],
        });
        let is_invalid = match (value, &self.schema) {
            (Some(value), Some(schema)) => self.is_json() || fits_in_no_way(schema, value),
            (Some(_), None) => false,
            (None, _) => true,
        };
        read_back.into_iter().next().filter(|_| is_invalid)
    }
}

/// The items of a list, or the names and values of an object.
fn pieces(value: &Value, is_exploded: bool, encode: &dyn Fn(&str) -> String) -> Vec<String> {
    let text = |value| encode(&plain_text(value));
    let between = if is_exploded { '=' } else { ',' };
    match value {
        Value::Array(items) => items.iter().map(text).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(name, value)| format!("{}{between}{}", encode(name), text(value)))
            .collect(),
        other => vec![text(other)],
    }
}

/// Whether `value` is invalid as it is, and also if its numbers and flags are taken for strings.
fn fits_in_no_way(schema: &Schema, value: &Value) -> bool {
    fn as_texts(value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(as_texts).collect(),
            Value::Object(fields) => (fields.iter())
                .map(|(name, value)| (name.clone(), as_texts(value)))
                .collect(),
            other => plain_text(other).into(),
        }
    }
    !schema.accepts(value) && !schema.accepts(&as_texts(value))
}

impl Media {
    pub(crate) fn is_multipart(&self) -> bool {
        essence(&self.media_type) == "multipart/form-data"
    }

    /// Whether it is a form of either encoding.
    pub(crate) fn has_fields(&self) -> bool {
        self.is_form() || self.is_multipart()
    }

    pub(crate) fn example_values(&self) -> Vec<Value> {
        let value = |example| {
            let parsed = serde_json::from_str(&self.text_of(example)).ok();
            parsed.unwrap_or_else(|| example.value())
        };
        self.examples.iter().map(value).collect()
    }

    /// `value` as a body that is no form.
    pub(crate) fn compact_text(&self, value: &Value) -> String {
        if self.is_json() {
            value.to_string()
        } else {
            self.encode(value)
        }
    }

    /// What is wrong with `value`, both before and after it is written as a body. Only JSON and
    /// forms can be judged.
    pub(crate) fn certain_problem(&self, value: &Value) -> Option<Diagnostic> {
        let schema = self.schema.as_ref()?;
        let problems = match value {
            _ if self.is_json() => schema.validate(value),
            Value::Object(fields) if self.has_fields() && fits_in_no_way(schema, value) => {
                let written = fields.iter().flat_map(|(name, value)| {
                    let style = if value.is_object() {
                        Style::Json
                    } else {
                        Style::Exploded
                    };
                    pairs(name, value, style)
                });
                schema.validate(&schema.read_fields(&written.collect::<Vec<_>>()))
            }
            _ => Vec::new(),
        };
        let first = problems.into_iter().next();
        first.map(|problem| problem.within("body ", false))
    }
}

/// A response's link to another operation.
#[derive(Debug, Clone)]
pub(crate) struct Link {
    /// An `operationId`, or a key such as `GET /pets/{id}`.
    pub operation: String,
    /// The names of its parameters, each with an expression such as `$response.body#/id`.
    pub parameters: Vec<(String, String)>,
}

impl Operation {
    /// The names and texts, not yet encoded, that carry one field of a form.
    pub(crate) fn form_pairs(
        &self,
        media: &Media,
        name: &str,
        value: &Value,
    ) -> Vec<(String, String)> {
        let (files, node) = (&self.node.files, self.node.node());
        let declared = node
            .items_of("parameters")
            .filter_map(|it| files.follow(it));
        let swagger = declared
            .filter(|it| it.text_of("in") == Some("formData"))
            .find(|it| it.text_of("name") == Some(name));
        let body = node.get("requestBody").and_then(|it| files.follow(it));
        let encoding =
            body.and_then(|it| it.descend(&["content", &media.media_type, "encoding", name]));
        let named = match swagger {
            Some(field) => field.text_of("collectionFormat").or(Some("csv")),
            None => encoding.and_then(|it| it.text_of("style")),
        };
        let is_joined =
            encoding.is_some_and(|it| it.get("explode").is_some() && !it.flag("explode"));
        let style = match named {
            Some("deepObject") => Style::Deep,
            Some("spaceDelimited" | "ssv") => Style::Joined(' '),
            Some("pipeDelimited" | "pipes") => Style::Joined('|'),
            Some("tsv") => Style::Joined('\t'),
            _ if is_joined || named == Some("csv") => Style::Joined(','),
            None if value.is_object() => Style::Json,
            _ => Style::Exploded,
        };
        pairs(name, value, style)
    }

    /// Whether the spec names the content types of its responses, as Swagger need not.
    pub(crate) fn names_content_types(&self) -> bool {
        let root = self.node.files.root();
        let produces = |node: Node<'_>| node.items_of("produces").next().is_some();
        root.get("swagger").is_none() || produces(root) || produces(self.node.node())
    }

    /// The links of its successful responses.
    pub(crate) fn links(&self) -> Vec<Link> {
        let files = &self.node.files;
        let successes = (self.node.node().entries_of("responses"))
            .filter(|(status, _)| status.starts_with('2'))
            .filter_map(|(_, response)| files.follow(response));
        let links = successes.flat_map(|it| it.entries_of("links").chain(it.entries_of("x-links")));
        let read = |link: Node<'_>| {
            let by_reference = || {
                let (_, pointer) = link.text_of("operationRef")?.split_once("#/paths/")?;
                let (path, method) = pointer.rsplit_once('/')?;
                let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
                let path = path.replace("~1", "/").replace("~0", "~");
                Some(format!("{method} {path}"))
            };
            let parameters = link.entries_of("parameters").map(|(name, value)| {
                let name = name.strip_prefix("path.").unwrap_or(name);
                (name.to_owned(), value.text().to_owned())
            });
            Some(Link {
                operation: (link.text_of("operationId").map(str::to_owned))
                    .or_else(by_reference)?,
                parameters: parameters.collect(),
            })
        };
        links
            .filter_map(|(_, link)| read(files.follow(link)?))
            .collect()
    }
}

impl Parameter {
    /// The ways in which a response's `headers` break this header.
    pub(crate) fn validate_header(&self, headers: &Headers) -> Vec<Diagnostic> {
        self.validate(&Incoming {
            path: &[],
            query: &[],
            headers,
            body: &[],
        })
    }
}
