//! The texts of a request in which a secret can stand, and what they name.

use std::collections::HashSet;

use serde_json::Value;

use super::addresses::{Declaration, find};
use crate::resolved::ResolvedRequest;
use crate::secret::{find_credentials, find_credentials_in, is_credential_name};
use crate::template::{Expression, visit};
use crate::workspace::{
    Auth, McpServer, McpTarget, McpTransport, OAuth2, Request, RequestBody, RequestKind,
};

/// A shorter credential that is written out in a request is not followed: it may be ordinary text.
const MIN_LITERAL: usize = 16;

/// The templates of a request, apart from its address and auth.
pub(crate) fn templates(request: &Request) -> Vec<&str> {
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

/// `used`, and all that the values of those variables refer to, each with its declaration.
pub(super) fn reached<'a>(
    resolved: &'a ResolvedRequest,
    used: &[Reference<'a>],
) -> Vec<(Reference<'a>, Option<Declaration<'a>>)> {
    let (mut waiting, mut seen, mut reached) = (used.to_vec(), HashSet::new(), Vec::new());
    while let Some(reference) = waiting.pop() {
        if seen.insert(reference) {
            let found = match reference {
                Reference::Variable(name) => find(resolved, name),
                Reference::Response(..) => None,
            };
            waiting.extend(references(found.as_ref().map(|(_, it)| &*it.value)));
            reached.push((reference, found));
        }
    }
    reached
}

pub(super) fn server_templates(server: &McpServer) -> Vec<&str> {
    let (pairs, words) = match server.transport {
        McpTransport::Http => (&server.headers, Vec::new()),
        McpTransport::Stdio => {
            let own = [&server.command, &server.working_directory];
            let words = server.arguments.iter().chain(own);
            (&server.environment, words.map(String::as_str).collect())
        }
    };
    let values = pairs.iter().filter(|it| it.enabled).map(|it| &*it.value);
    values.chain(words).collect()
}

/// Whether the last name in a path, such as `$.data.access_token`, is that of a credential.
pub(super) fn selects_credential(path: &str) -> bool {
    let mut names = path.rsplit(['.', '/', '[', ']', '\'', '"']);
    names
        .find(|it| !it.is_empty())
        .is_some_and(is_credential_name)
}

/// The long credentials in a request's headers, address, auth and `texts`, each with its name.
pub(super) fn written_credentials<'a>(
    resolved: &'a ResolvedRequest,
    texts: &[&'a str],
) -> Vec<(String, &'a str)> {
    let (request, mut found) = (&resolved.request, Vec::new());
    let is_long = |text: &&str| text.len() >= MIN_LITERAL;
    let headers = request.headers.iter().map(|it| (&*it.name, &*it.value));
    for (name, value) in headers.filter(|(_, value)| is_long(value)) {
        let credentials = find_credentials_in(name, value).into_iter();
        found.extend(credentials.map(|it| (it.name, &value[it.range])));
    }
    for text in texts.iter().copied().chain([&*request.url]).filter(is_long) {
        let credentials = find_credentials(text).into_iter();
        found.extend(credentials.map(|it| (it.name, &text[it.range])));
    }
    if let Auth::Basic { password: text, .. }
    | Auth::Bearer { token: text, .. }
    | Auth::ApiKey { value: text, .. } = resolved.auth()
    {
        found.push((resolved.auth().type_name().to_owned(), text));
    }
    found.retain(|(_, value)| is_long(value) && !value.contains("{{"));
    let mut seen = HashSet::new();
    found.retain(|(_, value)| seen.insert(*value));
    found
}
