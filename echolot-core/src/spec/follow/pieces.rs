//! A request as named pieces, which are merged one by one.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use crate::spec::text::pointer;
use crate::spec::{Document, Edit};
use crate::workspace::{
    Assertion, Auth, Http, Pair, Request, RequestBody, RequestKind, Settings, Syntax, Target,
    Variable, digest,
};

/// A short digest of each piece by its name. The fields of a JSON body follow as `body/<key>`.
pub(super) type Digests = BTreeMap<String, String>;

#[derive(Clone)]
enum Piece {
    Name(String),
    Docs(String),
    /// The URL up to its query.
    Address(String),
    /// A parameter as the URL has it.
    Query(String),
    DisabledQuery(Pair),
    Header(Pair),
    Variable(Variable),
    Check(Assertion),
    Body(RequestBody),
    Auth(Auth),
}

impl Piece {
    fn name(&self) -> String {
        match self {
            Self::Name(_) => "name".to_owned(),
            Self::Docs(_) => "docs".to_owned(),
            Self::Address(_) => "url".to_owned(),
            Self::Query(text) => {
                let name = form_urlencoded::parse(text.as_bytes())
                    .next()
                    .map(|(name, _)| name);
                format!("query {}", name.unwrap_or_default())
            }
            Self::DisabledQuery(pair) => format!("query {}", pair.name),
            Self::Header(pair) => format!("header {}", pair.name.to_ascii_lowercase()),
            Self::Variable(variable) => format!("variable {}", variable.name),
            Self::Check(check) if check.target == Target::Openapi => "check schema".to_owned(),
            Self::Check(check) => format!("check {}", check.target),
            Self::Body(_) => "body".to_owned(),
            Self::Auth(_) => "auth".to_owned(),
        }
    }

    fn digest(&self) -> String {
        let lines = |text: &str| text.replace("\r\n", "\n").trim().to_owned();
        let value = match self {
            Self::Name(text) | Self::Docs(text) | Self::Address(text) | Self::Query(text) => {
                json!(lines(text))
            }
            Self::DisabledQuery(pair) => json!([pair.name, pair.value]),
            Self::Header(pair) => json!(pair),
            Self::Variable(variable) => json!(variable),
            Self::Check(check) => json!(Assertion {
                expected: lines(&check.expected),
                ..check.clone()
            }),
            Self::Body(RequestBody::Text { syntax, text }) => json!([syntax.as_str(), lines(text)]),
            Self::Body(RequestBody::File { path }) => json!(path),
            Self::Body(RequestBody::Multipart(parts)) => json!(parts),
            Self::Auth(auth) => json!(auth),
        };
        short(&value.to_string())
    }

    /// A body that is a JSON object.
    fn object(&self) -> Option<Document> {
        let Self::Body(RequestBody::Text {
            syntax: Syntax::Json,
            text,
        }) = self
        else {
            return None;
        };
        Document::parse("body.json", text.as_str())
            .ok()
            .filter(|body| body.root().is_map())
    }
}

pub(super) fn short(text: &str) -> String {
    digest(text.as_bytes())[..12].to_owned()
}

/// In order, each under a name of its own.
fn split(request: &Request) -> Vec<(String, Piece)> {
    let (address, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
    let mut pieces = vec![
        Piece::Name(request.name.clone()),
        Piece::Docs(request.docs.clone()),
        Piece::Address(address.to_owned()),
        Piece::Auth(request.auth.clone()),
    ];
    pieces.extend(
        query
            .split_terminator('&')
            .map(|text| Piece::Query(text.to_owned())),
    );
    pieces.extend(
        request
            .disabled_params
            .iter()
            .cloned()
            .map(Piece::DisabledQuery),
    );
    pieces.extend(request.headers.iter().cloned().map(Piece::Header));
    pieces.extend(request.variables.iter().cloned().map(Piece::Variable));
    pieces.extend(request.assertions.iter().cloned().map(Piece::Check));
    if let RequestKind::Http(Http {
        body: Some(body), ..
    }) = &request.kind
    {
        pieces.push(Piece::Body(body.clone()));
    }
    let mut counts = HashMap::new();
    let named = pieces.into_iter().map(|piece| {
        match (
            piece.name(),
            *counts
                .entry(piece.name())
                .and_modify(|count| *count += 1)
                .or_insert(1),
        ) {
            (name, 1) => (name, piece),
            (name, count) => (format!("{name} ({count})"), piece),
        }
    });
    named.collect()
}

fn join(local: &Request, pieces: impl Iterator<Item = Piece>) -> Request {
    let mut request = Request {
        disabled_params: Vec::new(),
        headers: Vec::new(),
        variables: Vec::new(),
        assertions: Vec::new(),
        ..local.clone()
    };
    let (mut query, mut body) = (Vec::new(), None);
    for piece in pieces {
        match piece {
            Piece::Name(name) => request.name = name,
            Piece::Docs(docs) => request.docs = docs,
            Piece::Address(address) => request.url = address,
            Piece::Query(text) => query.push(text),
            Piece::DisabledQuery(pair) => request.disabled_params.push(pair),
            Piece::Header(pair) => request.headers.push(pair),
            Piece::Variable(variable) => request.variables.push(variable),
            Piece::Check(check) => request.assertions.push(check),
            Piece::Body(new) => body = Some(new),
            Piece::Auth(auth) => request.auth = auth,
        }
    }
    if !query.is_empty() {
        request.url = format!("{}?{}", request.url, query.join("&"));
    }
    if let RequestKind::Http(http) = &mut request.kind {
        http.body = body;
    }
    request
}

pub(super) fn digests(request: &Request) -> Digests {
    let mut digests = Digests::new();
    for (name, piece) in split(request) {
        digests.insert(name, piece.digest());
        if let Some(body) = piece.object() {
            digests.extend(
                body.root()
                    .entries()
                    .map(|(key, value)| (pointer_name(key), short(&value.to_json()))),
            );
        }
    }
    digests
}

fn pointer_name(key: &str) -> String {
    format!("body{}", pointer::join(&[key]))
}

/// Whether the request holds anything that was not taken from the spec.
pub(super) fn is_edited(local: &Request, taken: &Digests) -> bool {
    let settings = Settings {
        follow_redirects: true,
        ..local.settings.clone()
    };
    digests(local) != *taken
        || !(local.captures.is_empty()
            && local.scripts.is_empty()
            && local.disabled_form_fields.is_empty())
        || settings != Settings::default()
}

/// Brings what changed between `taken` and `new` into `local`. Also gives the names of the pieces
/// that both sides changed, where the local one stays.
pub(super) fn merge(local: &Request, taken: &Digests, new: &Request) -> (Request, Vec<String>) {
    let (ours, theirs) = (digests(local), digests(new));
    let mut kept = Vec::new();
    // Whether to take the spec's version of a piece.
    let mut take = |name: &str| {
        let (base, ours, theirs) = (taken.get(name), ours.get(name), theirs.get(name));
        kept.extend((theirs != base && ours != base && ours != theirs).then(|| name.to_owned()));
        theirs != base && ours == base
    };
    let (mut pieces, mut offered) = (Vec::new(), split(new));
    for (name, piece) in split(local) {
        let position = offered.iter().position(|(other, _)| *other == name);
        let other = position.map(|position| offered.remove(position).1);
        let both_objects = piece.object().zip(other.as_ref().and_then(Piece::object));
        pieces.extend(
            match both_objects.filter(|_| ours.get(&name) != taken.get(&name)) {
                Some((body, other)) => {
                    Some(merge_fields(&body, &other, &mut take).unwrap_or(piece))
                }
                None if take(&name) => other,
                None => Some(piece),
            },
        );
    }
    pieces.extend(
        offered
            .into_iter()
            .filter(|(name, _)| take(name))
            .map(|(_, piece)| piece),
    );
    (
        Request {
            spec_operation: new.spec_operation.clone(),
            ..join(local, pieces.into_iter())
        },
        kept,
    )
}

fn merge_fields(
    body: &Document,
    other: &Document,
    take: &mut impl FnMut(&str) -> bool,
) -> Option<Piece> {
    let (ours, theirs) = (body.root(), other.root());
    let keys = theirs
        .entries()
        .chain(ours.entries().filter(|(key, _)| theirs.get(key).is_none()))
        .map(|(key, _)| key);
    let edit = |key: &str| match theirs.get(key) {
        Some(value) => Edit::set(pointer::join(&[key]), value.to_json()),
        None => Edit::remove(pointer::join(&[key])),
    };
    let edits: Vec<Edit> = keys
        .filter(|key| take(&pointer_name(key)))
        .map(edit)
        .collect();
    Some(Piece::Body(RequestBody::Text {
        syntax: Syntax::Json,
        text: body.edit(&edits).ok()?.text().to_owned(),
    }))
}
