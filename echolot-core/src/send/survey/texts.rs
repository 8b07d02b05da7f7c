//! The texts of a request in which a secret can stand, and what they name.

use serde_json::Value;

use crate::template::{Expression, visit};
use crate::workspace::{Auth, McpTarget, OAuth2, Request, RequestBody, RequestKind};

/// The templates of a request, apart from its address and auth.
pub(in crate::send) fn templates(request: &Request) -> Vec<&str> {
    let headers = request.headers.iter().filter(|header| header.enabled);
    let mut texts: Vec<&str> = headers.flat_map(|it| [&*it.name, &it.value]).collect();
    match &request.kind {
        RequestKind::Http(http) => match &http.body {
            Some(RequestBody::Text { text, .. } | RequestBody::File { path: text }) => {
                texts.push(text);
            }
            Some(RequestBody::Multipart(parts)) => {
                for part in parts.iter().filter(|part| part.enabled) {
                    let optional = [&part.file, &part.content_type].into_iter().flatten();
                    let all = optional.chain([&part.name, &part.value]);
                    texts.extend(all.map(String::as_str));
                }
            }
            None => {}
        },
        RequestKind::GraphQl(graphql) => {
            texts.extend([&*graphql.query, &graphql.variables]);
            texts.extend(graphql.uploads.iter().map(|upload| &*upload.path));
        }
        RequestKind::Mcp(call) => texts.push(match &call.target {
            McpTarget::Resource(uri) => uri,
            _ => &call.arguments,
        }),
        RequestKind::Other(_) => {}
    }
    texts
}

/// The templates of `auth` that go to the request's own host.
pub(super) fn auth_templates(auth: &Auth) -> Vec<&str> {
    match auth {
        Auth::Basic { username, password } => vec![username, password],
        Auth::Bearer { token, prefix } => vec![token, prefix],
        Auth::ApiKey { name, value, .. } => vec![name, value],
        Auth::OAuth2(oauth) => oauth.header_prefix.as_deref().into_iter().collect(),
        Auth::Other { fields, .. } => strings(fields.values()),
        Auth::Inherit | Auth::None => Vec::new(),
    }
}

/// The templates that go to the authorization server.
pub(super) fn client_templates(oauth: &OAuth2) -> Vec<&str> {
    let mut texts = strings(oauth.other.values());
    texts.extend([&*oauth.client_id, &oauth.client_secret]);
    texts.extend([&*oauth.scope, &oauth.audience]);
    texts
}

/// Every string in `values`, at any depth.
fn strings<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<&'a str> {
    let (mut waiting, mut strings): (Vec<_>, _) = (values.collect(), Vec::new());
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => strings.push(&**text),
            Value::Array(items) => waiting.extend(items),
            Value::Object(fields) => waiting.extend(fields.values()),
            _ => {}
        }
    }
    strings
}

/// Where a template takes a value from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reference<'a> {
    Variable(&'a str),
    /// The response of the request with this path or name, and what is selected in it.
    Response(&'a str, &'a str),
}

pub(super) fn references<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Reference<'a>> {
    let mut found = Vec::new();
    for text in texts {
        visit(text, &mut |expression| {
            let (call, arguments) = match expression {
                Expression::Variable(name) => return found.push(Reference::Variable(name)),
                Expression::Call(call, arguments) => (*call, arguments),
                _ => return,
            };
            let quoted = |at: usize| match arguments.get(at) {
                Some(Expression::Quoted(text)) => Some(*text),
                _ => None,
            };
            if call == "requestVariable" {
                found.extend(quoted(1).map(Reference::Variable));
            } else if call.starts_with("response") {
                let selector = quoted(1).unwrap_or_default();
                found.extend(quoted(0).map(|request| Reference::Response(request, selector)));
            }
        });
    }
    found
}
