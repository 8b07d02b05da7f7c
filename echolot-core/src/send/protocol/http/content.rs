//! Bodies: text, forms, files and multipart.

use std::collections::HashMap;
use std::path::PathBuf;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::send::SendError;
use crate::send::render::{Filler, escape_of};
use crate::send::wire::Payload;
use crate::template::{COMPONENT, Escape};
use crate::workspace::{Dialect, Part, RequestBody, Syntax};

/// What an encoded form cannot hold.
const ILLEGAL_IN_FORM: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>');

/// A body, and the `Content-Type` that goes with it.
#[derive(Default)]
pub(crate) struct Content {
    pub payload: Payload,
    pub content_type: Option<String>,
    /// Whether the request's own `Content-Type` gives way, as no server could read the body by it.
    pub replaces_declared_type: bool,
}

impl Content {
    pub fn text(syntax: Syntax, text: String) -> Self {
        Self {
            payload: Payload::text(text),
            content_type: Some(syntax.content_type().to_owned()),
            replaces_declared_type: false,
        }
    }

    /// `declared` is the request's own `Content-Type`.
    pub fn of(
        body: &RequestBody,
        declared: Option<&str>,
        filler: &mut Filler<'_>,
    ) -> Result<Self, SendError> {
        let dialect = filler.context().resolved.request.settings.dialect;
        match body {
            RequestBody::Text {
                syntax: Syntax::Form,
                text,
            } => Ok(Self {
                replaces_declared_type: dialect == Dialect::Postman
                    && Syntax::infer(declared, "") != Syntax::Form,
                ..Self::text(Syntax::Form, respelt(form(text, filler)?, dialect))
            }),
            RequestBody::Text { syntax, text } => {
                let kind = match syntax {
                    Syntax::Text if declared.is_some() && dialect == Dialect::Echolot => {
                        Syntax::infer(declared, text)
                    }
                    _ => *syntax,
                };
                let mut text = filler.escaped("body", text, escape_of(kind))?;
                // Bruno trims what is declared as JSON, or sends it as one string if it is none.
                if dialect == Dialect::Bruno
                    && declared
                        .unwrap_or(syntax.content_type())
                        .contains("application/json")
                    && !text.is_empty()
                {
                    text = match serde_json::from_str::<serde::de::IgnoredAny>(&text) {
                        Ok(_) => text.trim().to_owned(),
                        Err(_) => serde_json::Value::from(text).to_string(),
                    };
                }
                Ok(Self::text(*syntax, text))
            }
            RequestBody::File { path } => {
                let mut payload = Payload::default();
                payload.push_file(&filler.file(path)?)?;
                Ok(Self {
                    payload,
                    ..Self::default()
                })
            }
            RequestBody::Multipart(parts) => {
                let fields = parts
                    .iter()
                    .filter(|part| part.enabled)
                    .map(|part| field(part, filler));
                let fields = fields.collect::<Result<_, _>>()?;
                // Postman sends no other subtype.
                let is_form = |kind: &str| {
                    kind.starts_with("multipart/form-data;") && boundary_in(kind).is_some()
                };
                let settings = &filler.context().resolved.request.settings;
                let declared = declared.filter(|it| {
                    dialect != Dialect::Postman || is_form(it) || settings.omits("content-type")
                });
                let is_empty = dialect == Dialect::Bruno && parts.iter().all(|part| !part.enabled);
                let mut content = Self::multipart(fields, declared, filler.context().seed)?;
                if is_empty {
                    // Bruno leaves out even the closing boundary.
                    content.payload = Payload::default();
                }
                Ok(content)
            }
        }
    }

    /// A `declared` multipart type keeps its subtype and parameters, and its boundary if it has one.
    pub fn multipart(
        fields: Vec<Field>,
        declared: Option<&str>,
        seed: u64,
    ) -> Result<Self, SendError> {
        let is_multipart = |kind: &&str| kind.to_ascii_lowercase().starts_with("multipart/");
        let kind = declared
            .filter(is_multipart)
            .unwrap_or("multipart/form-data");
        let (boundary, content_type) = match boundary_in(kind) {
            Some(boundary) => (boundary.to_owned(), kind.to_owned()),
            None => {
                let boundary = format!("echolot-{seed:016x}");
                let kind = format!("{}; boundary={boundary}", kind.trim_end_matches([';', ' ']));
                (boundary, kind)
            }
        };
        let quoted = |text: &str| {
            text.replace('"', "%22")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
        };
        let mut payload = Payload::default();
        for Field {
            name,
            mut content_type,
            value,
        } in fields
        {
            let mut head = format!(
                "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"",
                quoted(&name)
            );
            if let FieldValue::File(path) = &value {
                let file_name = path.file_name().unwrap_or_default().to_string_lossy();
                head += &format!("; filename=\"{}\"", quoted(&file_name));
                if content_type.is_none() && !file_name.is_empty() {
                    let guess = mime_guess::from_path(path).first_or_octet_stream();
                    content_type = Some(guess.to_string());
                }
            }
            if let Some(content_type) = content_type {
                head += &format!(
                    "\r\nContent-Type: {}",
                    content_type.replace(['\r', '\n'], " ")
                );
            }
            payload.push_text(head + "\r\n\r\n");
            match value {
                FieldValue::Text(text) if holds_delimiter(&text, &boundary) => {
                    return Err(SendError::Invalid(format!(
                        "the part `{name}` holds the boundary; take `boundary` out of Content-Type"
                    )));
                }
                FieldValue::Text(text) => payload.push_text(text),
                FieldValue::File(path) if path.as_os_str().is_empty() => {}
                FieldValue::File(path) => payload.push_file(&path)?,
            }
            payload.push_text("\r\n".to_owned());
        }
        payload.push_text(format!("--{boundary}--\r\n"));
        Ok(Self {
            payload,
            content_type: Some(content_type),
            replaces_declared_type: true,
        })
    }
}

fn boundary_in(content_type: &str) -> Option<&str> {
    let mut parameters = content_type.split(';').filter_map(|it| it.split_once('='));
    let (_, value) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("boundary"))?;
    Some(value.trim().trim_matches('"')).filter(|it| !it.is_empty())
}

fn holds_delimiter(text: &str, boundary: &str) -> bool {
    let mut rests = text.lines().filter_map(|line| line.strip_prefix("--"));
    rests.any(|rest| rest.starts_with(boundary))
}

/// One part of a multipart body, filled in.
pub(crate) struct Field {
    pub name: String,
    pub content_type: Option<String>,
    pub value: FieldValue,
}

pub(crate) enum FieldValue {
    Text(String),
    File(PathBuf),
}

pub(crate) fn field(part: &Part, filler: &mut Filler<'_>) -> Result<Field, SendError> {
    Ok(Field {
        name: filler.text("body", &part.name)?,
        content_type: part
            .content_type
            .as_ref()
            .map(|text| filler.text("body", text))
            .transpose()?,
        value: match &part.file {
            // A file field in which nothing was chosen.
            Some(path) if path.is_empty() => FieldValue::File(PathBuf::new()),
            Some(path) => FieldValue::File(filler.file(path)?),
            None => FieldValue::Text(filler.text("body", &part.value)?),
        },
    })
}

/// An encoded form in the spelling of the dialect. Postman also brings repeated names together.
fn respelt(form: String, dialect: Dialect) -> String {
    let fields = || form_urlencoded::parse(form.as_bytes());
    // What is not text has no other spelling.
    if dialect == Dialect::Echolot || percent_decode_str(&form).decode_utf8().is_err() {
        return form;
    } else if dialect == Dialect::Bruno {
        let mut form = form_urlencoded::Serializer::new(String::new());
        return form.extend_pairs(fields()).finish();
    }
    let (mut fields, mut places) = (fields().collect::<Vec<_>>(), HashMap::new());
    fields.sort_by_cached_key(|(name, _)| {
        let next = places.len();
        *places.entry(name.to_string()).or_insert(next)
    });
    let encoded = |text: &str| utf8_percent_encode(text, COMPONENT).to_string();
    let fields = (fields.iter()).map(|(name, value)| encoded(name) + "=" + &encoded(value));
    fields.collect::<Vec<_>>().join("&")
}

/// One line is a form as it travels (`a=1&b=x%20y`). Several lines are a plain `name=value` each.
fn form(text: &str, filler: &mut Filler<'_>) -> Result<String, SendError> {
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    if let [line] = lines[..] {
        let line = filler.escaped("body", line, Escape::Form)?;
        return Ok(utf8_percent_encode(&line, ILLEGAL_IN_FORM).to_string());
    }
    let mut fields = Vec::new();
    for line in lines {
        let (name, value) = line.split_once('=').unwrap_or((line, ""));
        fields.push((
            filler.text("body", name.trim())?,
            filler.text("body", value)?,
        ));
    }
    Ok(form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields)
        .finish())
}
