//! `mocks/<slug>.toml`. Keys that are not modelled here stay in the file when it is saved.

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use crate::body::BodyError;
use crate::exchange::Response;
use crate::masks::replace_masks;
use crate::spec::{essence, is_json};
use crate::workspace::fields::{is_default, is_true, keyword_schema, keywords, terse, text};
use crate::workspace::{Check, Pair, WorkspaceError, digest};

/// Stands for a credential in a response.
pub(super) const EXAMPLE_SECRET: &str = "example-secret";

/// A saved mock. Empty text means that a key is not set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Mock {
    /// The file's name without `.toml`; empty until it is saved.
    #[serde(skip)]
    pub slug: String,
    /// The display name.
    pub name: String,
    /// The spec whose operations it answers, such as `specs/library.yaml`.
    #[serde(skip_serializing_if = "is_default")]
    pub spec: String,
    /// The port; 0 for any free one.
    pub port: u16,
    /// Whether `echolot mock` lets other machines reach it.
    #[serde(skip_serializing_if = "is_default")]
    pub share_on_network: bool,
    /// Milliseconds to wait before each answer, up to 60,000.
    #[serde(skip_serializing_if = "is_default")]
    pub delay: u64,
    /// The percentage of requests that get a 500.
    #[serde(skip_serializing_if = "is_default")]
    pub failure_rate: f64,
    /// Whether requests that break the spec get a 400.
    #[serde(skip_serializing_if = "is_true")]
    pub validate_requests: bool,
    /// Whether credentials, `Accept` and bodies of every type are checked too, and a refusal is
    /// the spec's own error response.
    #[serde(skip_serializing_if = "is_default")]
    pub strict: bool,
    /// Whether it keeps what clients create, while it runs.
    #[serde(skip_serializing_if = "is_default")]
    pub remember: bool,
    /// Paths such as `/v2` that a request may have in front, besides the spec's base path.
    #[serde(skip_serializing_if = "is_default")]
    pub base_paths: Vec<String>,
    /// Which response the spec's operations give.
    #[serde(skip_serializing_if = "is_default")]
    pub scenarios: Vec<Scenario>,
    /// Hand-made routes, which beat the spec's operations.
    #[serde(skip_serializing_if = "is_default")]
    pub routes: Vec<Route>,
    #[serde(rename = "broker", skip_serializing, deserialize_with = "present")]
    pub(super) has_broker: bool,
    #[serde(skip)]
    pub(super) has_script: bool,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(deserializer).map(|_| true)
}

impl Default for Mock {
    fn default() -> Self {
        Self::new("")
    }
}

impl Mock {
    /// A mock that answers nothing yet, on port 4010.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            slug: String::new(),
            name: name.into(),
            spec: String::new(),
            port: 4010,
            share_on_network: false,
            delay: 0,
            failure_rate: 0.0,
            validate_requests: true,
            strict: false,
            remember: false,
            base_paths: Vec::new(),
            scenarios: Vec::new(),
            routes: Vec::new(),
            has_broker: false,
            has_script: false,
        }
    }

    /// Adds a route. If an HTTP route of that method and path exists, it takes over the responses.
    pub fn set_route(&mut self, route: Route) {
        let same = |old: &&mut Route| old.is_http() && old.key() == route.key();
        match self.routes.iter_mut().find(same) {
            Some(old) => {
                if route.responses.iter().all(|new| new.name != old.response) {
                    old.response = route.response;
                }
                old.responses = route.responses;
                old.enabled = true;
            }
            None => self.routes.push(route),
        }
    }

    /// Removes the routes with this [key](Route::key).
    pub fn remove_route(&mut self, key: &str) -> Result<(), WorkspaceError> {
        let keys: Vec<String> = self.routes.iter().map(Route::key).collect();
        self.routes.retain(|route| route.key() != key);
        if self.routes.len() == keys.len() {
            return Err(WorkspaceError::not_found("route to remove", key, keys));
        }
        Ok(())
    }

    /// What the mock holds that cannot be served, a phrase each. It stays in the files.
    pub fn unsupported(&self) -> Vec<String> {
        let sockets = self.routes.iter().filter(|r| r.enabled && !r.is_http());
        sockets
            .map(|route| format!("the {} route {}", route.kind, route.path))
            .chain(self.has_broker.then(|| "the MQTT broker".to_owned()))
            .chain(
                self.has_script
                    .then(|| format!("the JavaScript routes in mocks/{}.js", self.slug)),
            )
            .collect()
    }
}

/// One line: `library (Library): port 4010, specs/library.yaml, 2 routes`.
impl std::fmt::Display for Mock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({}): port {}", self.slug, self.name, self.port)?;
        if !self.spec.is_empty() {
            write!(f, ", {}", self.spec)?;
        }
        match self.routes.len() {
            0 => Ok(()),
            1 => f.write_str(", 1 route"),
            count => write!(f, ", {count} routes"),
        }
    }
}

/// The response that one operation of the spec gives unless the client asks for another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = terse)]
#[non_exhaustive]
pub struct Scenario {
    /// Such as `GET /books`.
    pub operation: String,
    /// A documented status.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "text")]
    pub status: String,
    /// The name of an example.
    #[serde(default, skip_serializing_if = "is_default")]
    pub example: String,
}

/// A hand-made route.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Route {
    /// Stays the same through edits.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub id: String,
    /// A method, or `ANY`.
    pub method: String,
    /// Such as `/books/{isbn}`.
    pub path: String,
    /// What it is for.
    #[serde(skip_serializing_if = "is_default")]
    pub summary: String,
    /// Whether it answers.
    #[serde(skip_serializing_if = "is_true")]
    pub enabled: bool,
    /// The name of the response to give when no rules hold.
    #[serde(skip_serializing_if = "is_default")]
    pub response: String,
    /// How it is matched with requests, if not by its path and rules alone.
    #[serde(skip_serializing_if = "is_default")]
    pub matching: Option<Matching>,
    /// Empty for HTTP. `websocket` and `socketio` routes are kept, but not served.
    #[serde(skip_serializing_if = "is_default")]
    pub kind: String,
    /// The content type of `request_body`.
    #[serde(skip_serializing_if = "is_default")]
    pub request_content_type: String,
    /// The body of the request that is [made from](Mock::add_requests) the route.
    #[serde(skip_serializing_if = "is_default")]
    pub request_body: String,
    /// What it can answer.
    #[serde(skip_serializing_if = "is_default")]
    pub responses: Vec<RouteResponse>,
}

impl Default for Route {
    fn default() -> Self {
        Self {
            id: String::new(),
            method: "GET".into(),
            path: String::new(),
            summary: String::new(),
            enabled: true,
            response: String::new(),
            matching: None,
            kind: String::new(),
            request_content_type: String::new(),
            request_body: String::new(),
            responses: Vec::new(),
        }
    }
}

impl Route {
    /// An HTTP route. `:isbn` in the path becomes `{isbn}`, and a response without a name is named
    /// after its status.
    pub fn new(method: &str, path: &str, mut responses: Vec<RouteResponse>) -> Self {
        for index in 0..responses.len() {
            if responses[index].name.is_empty() {
                let status = responses[index].status.to_string();
                let taken = |name: &str| responses.iter().any(|other| other.name == name);
                responses[index].name = crate::workspace::unique_slug(&status, taken);
            }
        }
        let mut route = Self {
            method: method.trim().to_ascii_uppercase(),
            path: braced(path),
            responses,
            ..Self::default()
        };
        route.id = digest(route.key().as_bytes()).chars().take(8).collect();
        route
    }

    /// Its method and path: `GET /books/{isbn}`.
    pub fn key(&self) -> String {
        format!(
            "{} {}",
            self.method.to_ascii_uppercase(),
            braced(&self.path)
        )
    }

    /// The position of the response to give when no rules hold; `None` if `response` names none.
    pub(super) fn fallback(&self) -> Option<usize> {
        let mut responses = self.responses.iter();
        match self.response.as_str() {
            "" => {
                let unlimited = responses.clone().position(|it| it.times == 0);
                let plain = responses.position(|it| !it.is_conditional());
                Some(plain.or(unlimited).unwrap_or(0))
            }
            name => responses.position(|it| it.name == name),
        }
    }

    /// The responses that only a client gets who asks for them, as another comes first.
    pub fn spare_responses(&self) -> impl Iterator<Item = &RouteResponse> {
        let fallback = self.fallback();
        let all = self.responses.iter().enumerate();
        let is_spare = move |(index, it): &(usize, &RouteResponse)| {
            self.matching.is_none() && !it.is_conditional() && Some(*index) != fallback
        };
        all.filter(is_spare).map(|(_, it)| it)
    }

    pub(super) fn is_http(&self) -> bool {
        matches!(self.kind.as_str(), "" | "http")
    }
}

/// `path` with one leading slash, and its parameters in braces.
pub(super) fn braced(path: &str) -> String {
    let segment = |segment: &str| match segment.strip_prefix(':') {
        Some(rest) => {
            let (name, suffix) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
            format!("/{{{name}}}{suffix}")
        }
        None => format!("/{segment}"),
    };
    path.trim()
        .trim_start_matches('/')
        .split('/')
        .map(segment)
        .collect()
}

/// One answer of a route. Its body, header values and event data are templates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct RouteResponse {
    /// Unique in its route; clients ask for it with `Prefer: example=…`.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Clients ask for it with `x-mock-response-id`.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub id: String,
    /// The status code.
    pub status: u16,
    /// Empty to send none. When it is absent, the body's look decides.
    #[serde(skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
    /// Further headers.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<Pair>,
    /// It is chosen when all of these hold.
    #[serde(skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    /// The body.
    #[serde(skip_serializing_if = "is_default")]
    pub body: String,
    /// Milliseconds to wait before it, besides the mock's own delay.
    #[serde(skip_serializing_if = "is_default")]
    pub delay: u64,
    /// How many requests it answers after each start; 0 is any number. The next response follows.
    #[serde(skip_serializing_if = "is_default")]
    pub times: u64,
    /// How often the events are played: once by default, and for ever at 0.
    #[serde(skip_serializing_if = "is_default")]
    pub repeat: Option<u64>,
    /// `hold` keeps the stream open after the last event.
    #[serde(skip_serializing_if = "is_default")]
    pub ends: String,
    /// Server-sent events, in place of the body.
    #[serde(skip_serializing_if = "is_default")]
    pub events: Vec<Event>,
    /// The request that it was saved for, in a route that is [matched](Matching) by those.
    #[serde(skip_serializing_if = "is_default")]
    pub request: SavedRequest,
}

/// The request that a saved response answered. A value with a `{{variable}}` stands for any.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SavedRequest {
    /// The values of its path parameters.
    #[serde(skip_serializing_if = "is_default")]
    pub params: Vec<Pair>,
    /// Its query, decoded.
    #[serde(skip_serializing_if = "is_default")]
    pub query: Vec<Pair>,
    /// Its headers.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<Pair>,
    /// Its body; a form of either kind is URL-encoded.
    #[serde(skip_serializing_if = "is_default")]
    pub body: String,
}

keywords! {
    /// Another way to match a route with requests.
    Matching {
        /// The response whose saved request is closest wins, as on Postman's mock server.
        Postman = "postman",
    }
}

impl Default for RouteResponse {
    fn default() -> Self {
        Self::new(200, "")
    }
}

impl RouteResponse {
    /// A response without rules.
    pub fn new(status: u16, body: impl Into<String>) -> Self {
        Self {
            name: String::new(),
            id: String::new(),
            status,
            content_type: None,
            headers: Vec::new(),
            rules: Vec::new(),
            body: body.into(),
            delay: 0,
            times: 0,
            repeat: None,
            ends: String::new(),
            events: Vec::new(),
            request: SavedRequest::default(),
        }
    }

    /// The status, content type and body of a masked `response`. A mask becomes `example-secret`.
    pub fn like(response: &Response) -> Result<Self, BodyError> {
        let body = replace_masks(&response.body.text()?, EXAMPLE_SECRET);
        let content_type = response.headers.get("content-type");
        // In JSON, two opening braces can only stand in a string, where they must not start a token.
        let body = match content_type {
            Some(kind) if is_json(kind) => body.replace("{{", "\\u007b\\u007b"),
            _ => body,
        };
        Ok(Self {
            // The body is kept as UTF-8, whatever it was.
            content_type: content_type.map(|it| match it.to_ascii_lowercase() {
                kind if kind.contains("charset") && !kind.contains("utf-8") => essence(it),
                _ => it.to_owned(),
            }),
            ..Self::new(response.status.code(), body)
        })
    }

    fn is_conditional(&self) -> bool {
        !self.rules.is_empty() || self.times > 0
    }
}

/// One server-sent event.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Event {
    /// Milliseconds after the one before, up to an hour.
    #[serde(skip_serializing_if = "is_default")]
    pub after_ms: u64,
    /// Its type.
    #[serde(skip_serializing_if = "is_default")]
    pub event: String,
    /// Its id.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub id: String,
    /// Its data.
    #[serde(skip_serializing_if = "is_default")]
    pub data: String,
}

/// A condition on a request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = terse)]
#[non_exhaustive]
pub struct Rule {
    /// Where to look.
    pub source: RuleSource,
    /// The parameter or header, or a key path such as `loans.0.isbn`; empty for the whole body.
    #[serde(default)]
    pub name: String,
    /// The text it must be; `*` for any, and empty where it must be absent.
    #[serde(default, deserialize_with = "text")]
    pub value: String,
    /// How `value` is compared, if not as the same text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Option<Check>,
}

keywords! {
    /// The part of a request that a rule looks at.
    RuleSource {
        /// A path parameter.
        Path = "path",
        /// A query parameter.
        Query = "query",
        /// A header.
        Header = "header",
        /// The body.
        Body = "body",
    }
}
keyword_schema!(RuleSource);
