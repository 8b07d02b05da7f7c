//! What a strict server demands of a request: credentials, a documented content type, and a body
//! of any type that fits its schema.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::media::{Media, essence, is_json};
use super::model::{Location, Operation, SecurityKind};
use super::multipart::{boundary, form_parts};
use super::validate::{Incoming, body_value};
use crate::check::Diagnostic;
use crate::secret::MASK;
use crate::spec::Schema;

/// Why a strict server refuses a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refusal {
    MalformedJson,
    Unauthorized,
    UnsupportedType,
    Invalid,
}

impl Operation {
    /// The first reason to refuse `request`, and the problems behind it.
    pub(crate) fn refusal(&self, request: &Incoming<'_>) -> Option<(Refusal, Vec<Diagnostic>)> {
        let content_type = request.headers.get("content-type");
        let has_body = !request.body.is_empty();
        if has_body && content_type.is_some_and(is_json) {
            let text = request.body.strip_prefix(b"\xef\xbb\xbf");
            if let Err(error) = serde_json::from_slice::<IgnoredAny>(text.unwrap_or(request.body)) {
                let problem = Diagnostic::new("body", format!("is not JSON: {error}"));
                return Some((Refusal::MalformedJson, vec![problem]));
            }
        }
        if let Some(problem) = self.missing_credentials(request) {
            return Some((Refusal::Unauthorized, vec![problem]));
        }
        let mut problems = self.validate_request(request);
        let content = self.body.as_ref().map_or(&[][..], |body| &body.content);
        let media = content_type.and_then(|given| Media::matching(content, given));
        if has_body && self.body.is_none() {
            problems.push(Diagnostic::new("body", "this operation takes none"));
            return Some((Refusal::UnsupportedType, problems));
        }
        if has_body && content_type.is_some() && media.is_none() && !content.is_empty() {
            return Some((Refusal::UnsupportedType, problems));
        }
        if has_body
            && media.is_some_and(Media::is_multipart)
            && content_type.and_then(boundary).is_none()
        {
            problems.push(Diagnostic::new("header Content-Type", "has no `boundary`"));
            return Some((Refusal::UnsupportedType, problems));
        }
        for parameter in &self.parameters {
            if let Some((schema, value)) = parameter.schema.as_ref().zip(parameter.value(request)) {
                let found = schema.format_problems(&value).into_iter();
                problems.extend(found.map(|it| it.within(&parameter.place(), true)));
            }
        }
        if let Some((media, given)) = media.zip(content_type).filter(|_| has_body) {
            problems.extend(further_body_problems(media, given, request.body));
        }
        (!problems.is_empty()).then_some((Refusal::Invalid, problems))
    }

    /// The values of `WWW-Authenticate` that tell a client how to sign in.
    pub(crate) fn challenges(&self) -> Vec<&'static str> {
        let challenge = |kind: &SecurityKind| match kind {
            SecurityKind::Http(name) if name == "basic" => Some("Basic realm=\"mock\""),
            SecurityKind::Http(name) if name == "digest" => {
                Some("Digest realm=\"mock\", nonce=\"mock\", qop=\"auth\"")
            }
            SecurityKind::Http(name) if name == "bearer" => Some("Bearer"),
            SecurityKind::OAuth => Some("Bearer"),
            _ => None,
        };
        let schemes = self.security.iter().flatten();
        let mut all: Vec<_> = schemes.filter_map(|it| challenge(&it.kind)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    fn missing_credentials(&self, request: &Incoming<'_>) -> Option<Diagnostic> {
        let is_met = self.security.iter().any(|way| match &way[..] {
            // Access without credentials does not excuse wrong ones.
            [] => self.security.len() == 1 || !request.headers.contains("authorization"),
            all => all.iter().all(|it| is_presented(&it.kind, request)),
        });
        if is_met || self.security.is_empty() {
            return None;
        }
        let ways = self.security.iter().filter(|way| !way.is_empty());
        let ways = ways.map(|way| {
            let schemes: Vec<_> = way.iter().map(|it| describe(&it.kind)).collect();
            schemes.join(" and ")
        });
        let ways = ways.collect::<Vec<_>>().join(", or ");
        Some(Diagnostic::new("credentials", format!("send {ways}")))
    }
}

fn describe(kind: &SecurityKind) -> String {
    match kind {
        SecurityKind::Http(scheme) => format!("`Authorization: {scheme} …`"),
        SecurityKind::OAuth => "`Authorization: bearer …`".to_owned(),
        SecurityKind::ApiKey { name, location } => format!("the {} {name}", location.name()),
        SecurityKind::Other => "anything".to_owned(),
    }
}

/// Whether the request has a credential of this form. Any value will do.
fn is_presented(kind: &SecurityKind, request: &Incoming<'_>) -> bool {
    let authorization = |wanted: &str| {
        let (scheme, rest) = request.headers.get("authorization")?.split_once(' ')?;
        Some(rest.trim()).filter(|rest| scheme.eq_ignore_ascii_case(wanted) && !rest.is_empty())
    };
    match kind {
        SecurityKind::Http(scheme) => authorization(scheme).is_some_and(|rest| match &**scheme {
            // An agent's mock sees only the mask of a secret.
            _ if rest.contains(MASK) => true,
            "basic" => (BASE64_STANDARD.decode(rest)).is_ok_and(|pair| pair.contains(&b':')),
            "digest" => ["username=", "realm=", "nonce=", "uri=", "response="]
                .iter()
                .all(|field| rest.contains(field)),
            _ => true,
        }),
        SecurityKind::OAuth => authorization("bearer").is_some(),
        SecurityKind::ApiKey { name, location } => {
            let texts = request.texts(*location, name);
            *location == Location::Path || texts.iter().any(|text| !text.is_empty())
        }
        SecurityKind::Other => true,
    }
}

/// What [`Operation::validate_request`] lets pass in a body.
fn further_body_problems(media: &Media, content_type: &str, body: &[u8]) -> Vec<Diagnostic> {
    let Some(schema) = &media.schema else {
        return Vec::new();
    };
    let problems = match body_value(media, content_type, body) {
        Ok(Some(value)) => schema.format_problems(&value),
        Ok(None) => match other_value(schema, content_type, body) {
            Ok(Some(value)) => [schema.validate(&value), schema.format_problems(&value)].concat(),
            Ok(None) => Vec::new(),
            Err(problem) => return vec![Diagnostic::new("body", problem)],
        },
        Err(_) => Vec::new(),
    };
    let problems = problems.into_iter();
    problems.map(|it| it.within("body ", false)).collect()
}

/// The value of a body that is neither JSON nor a URL-encoded form, if it can be read.
fn other_value(schema: &Schema, content_type: &str, body: &[u8]) -> Result<Option<Value>, String> {
    let kind = essence(content_type);
    Ok(match &*kind {
        _ if schema.is_file() => None,
        "multipart/form-data" => {
            let parts = form_parts(content_type, body)?.into_iter();
            let fields = parts.map(|part| {
                // A file stands as one letter a byte, so that limits on its length hold.
                let text = if schema.is_file_field(&part.name) {
                    "A".repeat(part.content.len())
                } else {
                    String::from_utf8_lossy(part.content).into_owned()
                };
                (part.name, text)
            });
            Some(schema.read_parts(&fields.collect::<Vec<_>>()))
        }
        _ if schema.is_text() => Some(String::from_utf8_lossy(body).into()),
        _ if kind.ends_with("xml") => Some(schema.read_xml(&String::from_utf8_lossy(body))?),
        "text/plain" => Some(schema.read_texts(&[&String::from_utf8_lossy(body)])),
        _ => None,
    })
}
