//! Reads a request's parameters and body, and checks them against an operation.

use std::ops::Index;

use serde_json::{Map, Value, json};

use crate::Seen;

/// A valid request. Indexing gives a parameter, or null.
pub(super) struct Call {
    parameters: Value,
    pub body: Value,
    pub authorization: Option<String>,
}

impl Index<&str> for Call {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        &self.parameters[name]
    }
}

type Pairs = Vec<(String, String)>;

impl Call {
    pub fn read(operation: &Value, in_path: &Pairs, seen: &Seen) -> Option<Self> {
        let query = pairs(seen.target.split_once('?').unwrap_or_default().1, '&');
        let cookies = pairs(seen.header("cookie").unwrap_or_default(), ';');
        let mut parameters = json!({});
        for parameter in operation["parameters"].as_array().into_iter().flatten() {
            let (name, schema) = (parameter["name"].as_str()?, &parameter["schema"]);
            let given = match parameter["in"].as_str()? {
                "path" => in_path,
                "query" => &query,
                "cookie" => &cookies,
                _ => &seen.headers,
            };
            let texts = given.iter().filter(|it| it.0.eq_ignore_ascii_case(name));
            let texts: Vec<&str> = texts.map(|it| it.1.as_str()).collect();
            parameters[name] = match (&texts[..], parameter["style"].as_str()) {
                ([], _) if parameter["required"] == true => return None,
                ([], _) => continue,
                ([text], Some("pipeDelimited")) => {
                    typed(schema, &text.split('|').collect::<Vec<_>>())
                }
                ([text], Some("label")) => typed(schema, &[text.strip_prefix('.')?]),
                _ => typed(schema, &texts),
            };
            fits(schema, &parameters[name]).then_some(())?;
        }
        let body = match operation["requestBody"]["content"].as_object() {
            Some(content) => body(content, seen)?,
            None => Value::Null,
        };
        Some(Self {
            parameters,
            body,
            authorization: seen.header("authorization").map(Into::into),
        })
    }

    /// What the path names a resource by.
    pub fn key(&self) -> String {
        self["name"]
            .as_str()
            .map_or_else(|| self["id"].to_string(), Into::into)
    }
}

fn body(content: &Map<String, Value>, seen: &Seen) -> Option<Value> {
    let content_type = seen.header("content-type")?;
    let schema = &content.get(content_type.split(';').next()?)?["schema"];
    let fields = match content_type.split_once("boundary=") {
        Some((_, boundary)) => parts(&seen.text(), boundary)?,
        None if content_type.contains("form") => pairs(&seen.text(), '&'),
        None => {
            return serde_json::from_slice(&seen.body)
                .ok()
                .filter(|it| fits(schema, it));
        }
    };
    let value = |name: &String| {
        let texts = fields.iter().filter(|it| it.0 == *name).map(|it| &*it.1);
        typed(&schema["properties"][name], &texts.collect::<Vec<_>>())
    };
    let body = fields.iter().map(|(name, _)| (name.clone(), value(name)));
    Some(Value::Object(body.collect())).filter(|it| fits(schema, it))
}

fn parts(text: &str, boundary: &str) -> Option<Pairs> {
    let separator = format!("--{boundary}");
    let parts = text
        .split(&separator)
        .skip(1)
        .filter(|it| !it.starts_with("--"));
    let part = |part: &str| {
        let (head, value) = part.split_once("\r\n\r\n")?;
        let name = head.split_once(" name=\"")?.1.split_once('"')?.0;
        Some((name.to_owned(), value.strip_suffix("\r\n")?.to_owned()))
    };
    parts.map(part).collect()
}

/// The values of the parameters of `template` in `path`, if it is such a path.
pub(super) fn path_values(template: &str, path: &str) -> Option<Pairs> {
    let mut values = Vec::new();
    (template.matches('/').count() == path.matches('/').count()).then_some(())?;
    for (wanted, part) in template.split('/').zip(path.split('/')) {
        match wanted.strip_prefix('{') {
            Some(name) => values.push((name.trim_end_matches('}').to_owned(), decoded(part))),
            None => (wanted == part).then_some(())?,
        }
    }
    Some(values)
}

fn pairs(text: &str, separator: char) -> Pairs {
    let pair = |pair: &str| {
        let pair = pair.trim().replace('+', " ");
        let (name, value) = pair.split_once('=').unwrap_or((&pair, ""));
        (decoded(name), decoded(value))
    };
    text.split(separator)
        .filter(|it| !it.is_empty())
        .map(pair)
        .collect()
}

fn decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        match piece
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok())
        {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece.bytes().skip(2))),
            None => bytes.extend(format!("%{piece}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}

/// The value that the texts of a parameter or a form's field stand for.
fn typed(schema: &Value, texts: &[&str]) -> Value {
    match (schema["type"].as_str(), texts) {
        (Some("array"), _) => texts
            .iter()
            .map(|it| typed(&schema["items"], &[it]))
            .collect(),
        (Some("string") | None, [text]) => json!(text),
        (_, [text]) => serde_json::from_str(text).unwrap_or(json!(text)),
        _ => json!(texts),
    }
}

fn fits(schema: &Value, value: &Value) -> bool {
    let within = |least: &str, most: &str, size: f64| {
        schema[least].as_f64().is_none_or(|it| size >= it)
            && schema[most].as_f64().is_none_or(|it| size <= it)
    };
    if let Some(branches) = schema["oneOf"].as_array() {
        return branches.iter().filter(|it| fits(it, value)).count() == 1;
    }
    let is_of_type = match (schema["type"].as_str(), value) {
        (None, _) | (Some("boolean"), Value::Bool(_)) => true,
        (_, Value::Null) => return schema["nullable"] == true,
        (Some(kind @ ("integer" | "number")), Value::Number(number)) => {
            let number = number.as_f64().unwrap();
            (kind == "number" || number.fract() == 0.0) && within("minimum", "maximum", number)
        }
        (Some("string"), Value::String(text)) => {
            within("minLength", "maxLength", text.chars().count() as f64)
        }
        (Some("array"), Value::Array(items)) => {
            within("minItems", "maxItems", items.len() as f64)
                && items.iter().all(|it| fits(&schema["items"], it))
        }
        (Some("object"), Value::Object(fields)) => {
            let mut required = schema["required"].as_array().into_iter().flatten();
            let is_given = |name: &str| {
                fields.contains_key(name) || schema["properties"][name]["readOnly"] == true
            };
            required.all(|name| is_given(name.as_str().unwrap()))
                && fields
                    .iter()
                    .all(|(name, field)| match schema["properties"].get(name) {
                        Some(own) => fits(own, field),
                        None => schema["additionalProperties"] != false,
                    })
        }
        _ => false,
    };
    is_of_type
        && schema["enum"]
            .as_array()
            .is_none_or(|it| it.contains(value))
}
