//! A request as a cURL command line.

use super::auth::Pending;
use super::content::{self, FieldValue};
use super::fill::Filler;
use super::prepare::{Prepared, is_routine_header};
use super::scope::Sources;
use super::{Job, SendError};
use crate::secret::mask_for;
use crate::workspace::{Http, RequestBody, RequestKind};

impl Job {
    /// The request as a command for a POSIX shell. Secrets are masked unless `reveal` is set, and
    /// always for an agent. It sends nothing, so a response that it needs must be there.
    pub fn curl(&self, reveal: bool) -> Result<String, SendError> {
        let sources = Sources::new(self);
        let mut prepared = Prepared::new(&sources, false)?;
        prepared.auth.sign(&mut prepared.outgoing)?;
        let mut filler = Filler::new(&sources);
        let redactor = self.engine.redactor();
        let reveal = reveal && !self.engine.is_agent();
        let real = prepared.outgoing.described();
        let sent = if reveal { real } else { real.masked(redactor)? };
        let shown = |text: String| {
            if reveal {
                text
            } else {
                redactor.redact(&text).into_string()
            }
        };

        let request = &self.lineage.request;
        let body = match &request.kind {
            RequestKind::Http(Http { body, .. }) => body.as_ref(),
            _ => None,
        };
        let mut data = Vec::new();
        match body {
            Some(RequestBody::File { path }) => {
                data.push(option(
                    "--data-binary",
                    &format!("@{}", filler.file(path)?.display()),
                ));
            }
            Some(RequestBody::Multipart(parts)) => {
                for part in parts.iter().filter(|part| part.enabled) {
                    let (flag, value) = form_option(content::field(part, &mut filler)?);
                    data.push(option(flag, &shown(value)));
                }
            }
            _ if prepared.outgoing.payload.has_file() => {
                return Err(SendError::Invalid(
                    "a GraphQL upload cannot be written as cURL".into(),
                ));
            }
            _ if prepared.outgoing.payload.is_absent() => {}
            _ => data.push(option("--data-raw", &sent.body.text()?)),
        }

        let mut words = vec![format!("curl {}", quoted(&sent.url))];
        match (sent.method.as_str(), data.is_empty()) {
            ("GET", true) | ("POST", false) => {}
            ("HEAD", true) => words.push("--head".into()),
            (method, _) => words.push(option("-X", method)),
        }
        let multipart = matches!(body, Some(RequestBody::Multipart(_)));
        for (name, value) in sent.headers.iter() {
            if !(is_routine_header(name, value) || multipart && name == "Content-Type") {
                let line = if value.is_empty() {
                    format!("{name};")
                } else {
                    format!("{name}: {value}")
                };
                words.push(option("-H", &line));
            }
        }
        if let Pending::Digest { username, password } = &prepared.auth {
            let password = if reveal {
                password.clone()
            } else {
                mask_for("password")
            };
            words.push(option("--digest -u", &format!("{username}:{password}")));
        }
        words.extend(data);
        let settings = &request.settings;
        let flags = [
            ("--location", settings.follow_redirects),
            ("--compressed", settings.decompress),
            ("--insecure", !settings.verify_tls),
            ("--globoff", sent.url.contains(['[', '{'])),
        ];
        words.extend(
            flags
                .iter()
                .filter(|(_, on)| *on)
                .map(|(flag, _)| (*flag).to_owned()),
        );
        Ok(words.join(" \\\n  "))
    }
}

fn form_option(field: content::Field) -> (&'static str, String) {
    let inner = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let kind = field
        .content_type
        .map(|kind| format!(";type={kind}"))
        .unwrap_or_default();
    match field.value {
        FieldValue::File(path) => (
            "-F",
            format!("{}=@{}{kind}", field.name, inner(&path.to_string_lossy())),
        ),
        FieldValue::Text(text) if kind.is_empty() => {
            ("--form-string", format!("{}={text}", field.name))
        }
        FieldValue::Text(text) => ("-F", format!("{}={}{kind}", field.name, inner(&text))),
    }
}

fn option(flag: &str, value: &str) -> String {
    format!("{flag} {}", quoted(value))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
