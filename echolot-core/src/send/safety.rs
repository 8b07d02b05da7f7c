//! What makes a request change things, whatever its method says, and what makes a POST only read.

use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::graphql::operation_kinds;
use super::wire::Payload;
use crate::exchange::Headers;
use crate::workspace::{Http, Request, RequestBody, RequestKind, Syntax};

/// Headers with which a server may take a request for another method or another site.
const OVERRIDE_HEADERS: [&str; 4] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "host",
];
/// Query parameters that name the method, without case, punctuation and a leading `x`.
const OVERRIDE_PARAMETERS: [&str; 4] = [
    "method",
    "httpmethod",
    "methodoverride",
    "httpmethodoverride",
];
const SAFE_METHODS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];
const UNSAFE_METHODS: [&str; 6] = ["POST", "PUT", "PATCH", "DELETE", "MERGE", "PURGE"];

/// A GraphQL request and nothing else. A key that is given twice does not pass, nor does
/// `extensions`, which can name a stored operation.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope {
    query: String,
    #[serde(rename = "variables")]
    _variables: Option<IgnoredAny>,
    #[serde(rename = "operationName")]
    _operation_name: Option<IgnoredAny>,
}

pub(super) fn has_override_header(headers: &Headers) -> bool {
    OVERRIDE_HEADERS.iter().any(|name| headers.contains(name))
}

/// Whether the query string names another method, or holds a GraphQL mutation.
pub(super) fn query_changes_things(url: &Url) -> bool {
    url.query_pairs().any(|(name, value)| {
        let is_one_of = |methods: &[&str]| {
            let mut methods = methods.iter();
            methods.any(|method| value.trim().eq_ignore_ascii_case(method))
        };
        let letters = name.chars().filter(char::is_ascii_alphabetic);
        let plain = letters.collect::<String>().to_ascii_lowercase();
        match &*name {
            "query" => has_mutation(&value),
            // This one also names ordinary things, such as a way to pay.
            "method" => is_one_of(&UNSAFE_METHODS),
            _ => {
                OVERRIDE_PARAMETERS.contains(&plain.strip_prefix('x').unwrap_or(&plain))
                    && !is_one_of(&SAFE_METHODS)
            }
        }
    })
}

/// Whether `body` is a GraphQL request with a mutation in it.
pub(super) fn is_mutation(body: &Payload) -> bool {
    let body = body.preview();
    let body = String::from_utf8_lossy(body.in_memory().unwrap_or_default());
    body.contains("mutation") && documents(&body).iter().any(|it| has_mutation(it))
}

/// Whether `body` is a GraphQL request of nothing but queries.
pub(super) fn is_query(body: &Payload) -> bool {
    let body = body.preview();
    let body = String::from_utf8_lossy(body.in_memory().unwrap_or_default());
    consists_of(&body, &["query"])
}

/// Whether a saved request speaks GraphQL, also where it is written as a plain POST.
pub(super) fn is_graphql(request: &Request) -> bool {
    match &request.kind {
        RequestKind::GraphQl(_) => true,
        RequestKind::Http(Http {
            body: Some(RequestBody::Text { syntax, text }),
            ..
        }) => *syntax == Syntax::GraphQl || consists_of(text, &["query", "mutation"]),
        _ => false,
    }
}

fn has_mutation(document: &str) -> bool {
    operation_kinds(document).contains(&"mutation")
}

fn consists_of(body: &str, kinds: &[&str]) -> bool {
    let fits = |document: &String| {
        let found = operation_kinds(document);
        !found.is_empty() && found.iter().all(|kind| kinds.contains(kind))
    };
    let documents = documents(body);
    !documents.is_empty() && documents.iter().all(fits)
}

/// The documents of a JSON body that is one GraphQL request or a batch of them, and nothing else.
fn documents(body: &str) -> Vec<String> {
    if !body.contains("\"query\"") {
        return Vec::new();
    }
    let one = serde_json::from_str(body).map(|one: Envelope| vec![one]);
    let all = one
        .or_else(|_| serde_json::from_str(body))
        .unwrap_or_default();
    all.into_iter().map(|envelope| envelope.query).collect()
}
