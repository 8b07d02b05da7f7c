//! What a teardown request acts on, and which requests would create that, as their texts tell.

use std::fmt;

use crate::secret::is_credential_name;
use crate::send::LoadedRequest;
use crate::template::{has_token, variables_in};
use crate::workspace::{McpTarget, Place, Request, RequestKind};

/// What a request that deletes says in its method, name or address.
const DELETING_WORDS: [&str; 5] = ["delete", "remove", "destroy", "drop", "purge"];

/// How the names of methods and tools begin that only read.
#[rustfmt::skip]
const READING_WORDS: [&str; 14] = [
    "batchget", "check", "count", "describe", "exists", "fetch", "find", "get", "list", "query",
    "range", "read", "search", "watch",
];

/// What tells a target from other things of its kind.
pub(super) enum Name {
    Variable(String),
    /// The last segment of the path.
    Word(String),
}

pub(super) struct Target {
    pub names: Vec<Name>,
    /// The other variables of the address and the headers, which say where the target lies.
    pub parents: Vec<String>,
    pub deletes: bool,
}

fn texts(request: &Request, place: Place) -> impl Iterator<Item = &str> {
    let slots = request.templates().into_iter();
    slots
        .filter(move |it| it.enabled && it.place == place)
        .map(|it| it.text.as_str())
}

/// The address up to its query, and the query.
fn path_and_query(request: &Request) -> (&str, &str) {
    let (path, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
    (path.trim().trim_end_matches('/'), query)
}

fn last_segment(path: &str) -> Option<&str> {
    let after_scheme = path.split_once("://").map_or(path, |it| it.1);
    Some(after_scheme.rsplit_once('/')?.1)
}

impl Target {
    pub fn of(job: &LoadedRequest) -> Self {
        let request = job.written();
        let (path, query) = path_and_query(request);
        let mut in_path = variables_in(path);
        let last = last_segment(path).unwrap_or(path);
        let mut named = variables_in(last);
        if named.is_empty()
            && in_path
                .last()
                .is_some_and(|it| !path.starts_with(&format!("{{{{{it}")))
        {
            named.extend(in_path.last());
        }
        in_path.retain(|it| !named.contains(it));
        // A credential outside the path says who asks, and not for what.
        let is_no_credential = |name: &&str| !is_credential_name(name);
        let others = texts(request, Place::Body)
            .chain([query])
            .flat_map(variables_in);
        named.extend(others.filter(is_no_credential));
        in_path.extend(
            texts(request, Place::Header)
                .flat_map(variables_in)
                .filter(is_no_credential),
        );

        let is_http = matches!(request.kind, RequestKind::Http(_));
        let call = texts(request, Place::Method).chain(texts(request, Place::Body));
        let call: String = call.filter(|_| !is_http).collect();
        let words = format!("{} {} {path} {call}", request.label(), request.name).to_lowercase();
        let is_word =
            request.label() == "DELETE" && last_segment(path).is_some() && !has_token(last);
        let variables = job
            .with_variables_inside(named)
            .into_iter()
            .map(Name::Variable);
        Self {
            names: variables
                .chain(is_word.then(|| Name::Word(last.to_owned())))
                .collect(),
            parents: job.with_variables_inside(in_path),
            deletes: DELETING_WORDS.iter().any(|it| words.contains(it)),
        }
    }
}

impl Name {
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Variable(name) => Some(name),
            Self::Word(_) => None,
        }
    }

    /// Whether `request` sends this name for something new: as a value in its body or query, or as
    /// the end of its path.
    pub fn is_created_by(&self, request: &Request) -> bool {
        let creates = match &request.kind {
            RequestKind::Http(http) => ["POST", "PUT", "MKCOL"].contains(&&*http.method),
            RequestKind::GraphQl(call) => call.query.contains("mutation"),
            RequestKind::Grpc(call) => may_create(&call.rpc),
            RequestKind::Mcp(call) => {
                matches!(&call.target, McpTarget::Tool(name) if may_create(name))
            }
            RequestKind::WebSocket(_) | RequestKind::SocketIo(_) | RequestKind::Mqtt(_) => true,
        };
        if !creates {
            return false;
        }
        let (path, query) = path_and_query(request);
        let last = last_segment(path).unwrap_or_default();
        let mut values = texts(request, Place::Body).chain([query]);
        match self {
            Self::Variable(name) => values
                .chain([last])
                .any(|it| variables_in(it).contains(&&**name)),
            // A POST to that address adds to a list, which was there already.
            Self::Word(word) => {
                last == word && request.label() != "POST" || values.any(|it| has_value(it, word))
            }
        }
    }
}

/// Whether a method or tool of this name is not known to read or delete.
fn may_create(name: &str) -> bool {
    let name = name.to_lowercase();
    !READING_WORDS.iter().any(|it| name.starts_with(it))
        && !DELETING_WORDS.iter().any(|it| name.contains(it))
}

/// Whether `word` is a whole value in this JSON, XML, form or field.
fn has_value(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + word.len()..]);
        let is_key = after
            .strip_prefix('"')
            .is_some_and(|it| it.trim_start().starts_with(':'));
        (before.is_empty() || before.ends_with(['"', '=', '>']))
            && (after.is_empty() || after.starts_with(['"', '&', '<', '\n']))
            && !is_key
    })
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "`{{{{{name}}}}}`"),
            Self::Word(word) => write!(f, "`{word}`"),
        }
    }
}
