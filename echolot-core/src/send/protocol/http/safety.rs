//! What makes a request change things, whatever its method says, and what makes a POST only read.

use url::Url;

use crate::exchange::Headers;
use crate::graphql::{consists_of, documents, has_mutation};
use crate::send::wire::Payload;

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

pub(crate) fn has_override_header(headers: &Headers) -> bool {
    OVERRIDE_HEADERS.iter().any(|name| headers.contains(name))
}

/// Whether the query string names another method, or holds a GraphQL mutation.
pub(crate) fn query_changes_things(url: &Url) -> bool {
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
pub(crate) fn is_mutation(body: &Payload) -> bool {
    let body = body.preview();
    let body = String::from_utf8_lossy(body.in_memory().unwrap_or_default());
    body.contains("mutation") && documents(&body).iter().any(|it| has_mutation(it))
}

/// Whether `body` is a GraphQL request of nothing but queries.
pub(crate) fn is_query(body: &Payload) -> bool {
    let body = body.preview();
    let body = String::from_utf8_lossy(body.in_memory().unwrap_or_default());
    consists_of(&body, &["query"])
}
