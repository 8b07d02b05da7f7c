//! The texts of a request in which a secret can stand, and what they name.

use std::collections::HashSet;

use super::addresses::{Declaration, find};
use crate::resolved::ResolvedRequest;
use crate::secret::{find_credentials, find_credentials_in, is_credential_name};
use crate::template::{Expression, has_token, visit};
use crate::workspace::{Auth, McpServer, OAuth2, Place, Request, Slot};

/// A shorter credential that is written out in a request is not followed: it may be ordinary text.
const MIN_LITERAL: usize = 16;

/// The texts that a send uses, of those whose place is wanted.
fn used(slots: Vec<Slot<&String>>, is_wanted: impl Fn(Place) -> bool) -> Vec<&str> {
    let used = slots
        .into_iter()
        .filter(|it| it.enabled && is_wanted(it.place));
    used.map(|it| it.text.as_str()).collect()
}

/// The templates that a request or a server sends, apart from its address and auth.
pub(crate) fn templates(request: &Request) -> Vec<&str> {
    used(request.templates(), is_content)
}

pub(super) fn server_templates(server: &McpServer) -> Vec<&str> {
    // The server names the authorization server, so the client's secret is the server's too.
    used(server.templates(), |place| {
        is_content(place) || place == Place::OAuthClient
    })
}

fn is_content(place: Place) -> bool {
    use Place::{Auth, Expected, OAuthClient, Url, Variable};
    !matches!(place, Url | Auth | OAuthClient | Variable | Expected)
}

/// The templates of `auth` that go to the request's own host.
pub(super) fn auth_templates(auth: &Auth) -> Vec<&str> {
    used(auth.templates(), |place| place == Place::Auth)
}

/// The templates that go to the authorization server, apart from the address for tokens.
pub(super) fn client_templates<'a>(auth: &'a Auth, oauth: &OAuth2) -> Vec<&'a str> {
    let mut texts = used(auth.templates(), |place| place == Place::OAuthClient);
    texts.retain(|text| !std::ptr::eq(*text, &*oauth.token_url));
    texts
}

/// Where a template takes a value from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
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

/// Whether the last name in a path, such as `$.data.access_token`, is that of a credential.
pub(super) fn selects_credential(path: &str) -> bool {
    let mut names = path.rsplit(['.', '/', '[', ']', '\'', '"']);
    names
        .find(|it| !it.is_empty())
        .is_some_and(is_credential_name)
}

/// The credentials in a request's long headers, address and `texts`, each with its name.
pub(super) fn own_credentials<'a>(
    request: &'a Request,
    texts: &[&'a str],
) -> Vec<(String, &'a str)> {
    let mut found = Vec::new();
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
    found
}

/// The long ones of these and of the request's auth.
pub(super) fn written_credentials<'a>(
    resolved: &'a ResolvedRequest,
    texts: &[&'a str],
) -> Vec<(String, &'a str)> {
    let mut found = own_credentials(&resolved.request, texts);
    if let Auth::Basic { password: text, .. }
    | Auth::Bearer { token: text, .. }
    | Auth::ApiKey { value: text, .. } = resolved.auth()
    {
        found.push((resolved.auth().type_name().to_owned(), text));
    }
    found.retain(|(_, value)| value.len() >= MIN_LITERAL && !has_token(value));
    let mut seen = HashSet::new();
    found.retain(|(_, value)| seen.insert(*value));
    found
}
