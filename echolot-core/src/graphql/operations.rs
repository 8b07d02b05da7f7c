//! Tells GraphQL requests from others, and queries from mutations.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::workspace::{Http, Request, RequestBody, RequestKind, Syntax};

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

/// Whether a saved request speaks GraphQL, also where it is written as a plain POST.
pub(crate) fn is_graphql(request: &Request) -> bool {
    match &request.kind {
        RequestKind::GraphQl(_) => true,
        RequestKind::Http(Http {
            body: Some(RequestBody::Text { syntax, text }),
            ..
        }) => *syntax == Syntax::GraphQl || consists_of(text, &["query", "mutation"]),
        _ => false,
    }
}

pub(crate) fn has_mutation(document: &str) -> bool {
    operation_kinds(document).contains(&"mutation")
}

pub(crate) fn consists_of(body: &str, kinds: &[&str]) -> bool {
    let fits = |document: &String| {
        let found = operation_kinds(document);
        !found.is_empty() && found.iter().all(|kind| kinds.contains(kind))
    };
    let documents = documents(body);
    !documents.is_empty() && documents.iter().all(fits)
}

/// The documents of a JSON body that is one GraphQL request or a batch of them, and nothing else.
pub(crate) fn documents(body: &str) -> Vec<String> {
    if !body.contains("\"query\"") {
        return Vec::new();
    }
    let one = serde_json::from_str(body).map(|one: Envelope| vec![one]);
    let all = one
        .or_else(|_| serde_json::from_str(body))
        .unwrap_or_default();
    all.into_iter().map(|envelope| envelope.query).collect()
}

pub(crate) struct Operation<'a> {
    /// `query`, `mutation`, `subscription`, or whatever else stood there.
    pub keyword: &'a str,
    pub name: Option<&'a str>,
}

/// What the definitions of a document are: `query`, `mutation`, or whatever else stands there.
fn operation_kinds(document: &str) -> Vec<&str> {
    let all = operations(document).into_iter();
    all.map(|operation| operation.keyword).collect()
}

/// The definitions of a document, without its fragments.
pub(crate) fn operations(document: &str) -> Vec<Operation<'_>> {
    let (mut found, mut head, mut depth) = (Vec::new(), Vec::new(), 0_usize);
    for token in tokens(document) {
        match token {
            "{" if depth == 0 => {
                let keyword = head.first().copied().unwrap_or("query");
                let name = head.get(1).copied().filter(|name| *name != "@");
                found.extend((keyword != "fragment").then_some(Operation { keyword, name }));
                head.clear();
                depth = 1;
            }
            "{" | "(" => depth += 1,
            "}" | ")" => depth = depth.saturating_sub(1),
            word if depth == 0 => head.push(word),
            _ => {}
        }
    }
    found
}

/// The names, brackets and `@` of a document, without comments and strings.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        loop {
            let first = rest.chars().next()?;
            let length = match first {
                '#' => rest.find(['\n', '\r']),
                '"' if rest.starts_with("\"\"\"") => string_length(rest, "\"\"\"", &["\\\"\"\""]),
                '"' => string_length(rest, "\"", &["\\\\", "\\\""]),
                c if in_name(c) => rest.find(|c| !in_name(c)),
                c => Some(c.len_utf8()),
            };
            let token;
            (token, rest) = rest.split_at(length.unwrap_or(rest.len()));
            if in_name(first) || "{}()@".contains(first) {
                return Some(token);
            }
        }
    })
}

fn string_length(text: &str, quote: &str, escapes: &[&str]) -> Option<usize> {
    let mut at = quote.len();
    while !text[at..].starts_with(quote) {
        let escape = escapes
            .iter()
            .find(|escape| text[at..].starts_with(**escape));
        at += escape.map_or(text[at..].chars().next()?.len_utf8(), |escape| escape.len());
    }
    Some(at + quote.len())
}
