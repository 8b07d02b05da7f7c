//! Bodies: text, forms, files and multipart.

use std::path::PathBuf;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::send::SendError;
use crate::send::render::{Filler, escape_of};
use crate::send::wire::Payload;
use crate::template::Escape;
use crate::workspace::{Part, RequestBody, Syntax};

/// What an encoded form cannot hold.
const ILLEGAL_IN_FORM: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>');

/// A body, and the `Content-Type` that goes with it.
#[derive(Default)]
pub(crate) struct Content {
    pub payload: Payload,
    pub content_type: Option<String>,
}

impl Content {
    pub fn text(syntax: Syntax, text: String) -> Self {
        Self {
            payload: Payload::text(text),
            content_type: Some(syntax.content_type().to_owned()),
        }
    }

    /// `declared` is the request's own `Content-Type`.
    pub fn of(
        body: &RequestBody,
        declared: Option<&str>,
        filler: &mut Filler<'_>,
    ) -> Result<Self, SendError> {
        match body {
            RequestBody::Text { syntax, text } => {
                let kind = match syntax {
                    Syntax::Text if declared.is_some() => Syntax::infer(declared, text),
                    _ => *syntax,
                };
                let text = match syntax {
                    Syntax::Form => form(text, filler)?,
                    _ => filler.escaped("body", text, escape_of(kind))?,
                };
                Ok(Self::text(*syntax, text))
            }
            RequestBody::File { path } => {
                let mut payload = Payload::default();
                payload.push_file(&filler.file(path)?)?;
                Ok(Self {
                    payload,
                    content_type: None,
                })
            }
            RequestBody::Multipart(parts) => {
                let fields = parts
                    .iter()
                    .filter(|part| part.enabled)
                    .map(|part| field(part, filler));
                Self::multipart(fields.collect::<Result<_, _>>()?, filler.context().seed)
            }
        }
    }

    pub fn multipart(fields: Vec<Field>, seed: u64) -> Result<Self, SendError> {
        let boundary = format!("echolot-{seed:016x}");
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
                content_type.get_or_insert_with(|| {
                    mime_guess::from_path(path)
                        .first_or_octet_stream()
                        .to_string()
                });
            }
            if let Some(content_type) = content_type {
                head += &format!(
                    "\r\nContent-Type: {}",
                    content_type.replace(['\r', '\n'], " ")
                );
            }
            payload.push_text(head + "\r\n\r\n");
            match value {
                FieldValue::Text(text) => payload.push_text(text),
                FieldValue::File(path) => payload.push_file(&path)?,
            }
            payload.push_text("\r\n".to_owned());
        }
        payload.push_text(format!("--{boundary}--\r\n"));
        Ok(Self {
            payload,
            content_type: Some(format!("multipart/form-data; boundary={boundary}")),
        })
    }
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
            Some(path) => FieldValue::File(filler.file(path)?),
            None => FieldValue::Text(filler.text("body", &part.value)?),
        },
    })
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
