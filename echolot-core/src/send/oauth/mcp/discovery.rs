//! Finds the authorization server of an MCP server: from its 401 to its resource metadata
//! (RFC 9728), and on to the metadata of RFC 8414 or OpenID.

use serde_json::{Map, Value as Json};
use url::Url;

use super::super::text;
use crate::effect::SendCause;
use crate::exchange::Response;
use crate::mcp::{McpError, challenge_parameter};
use crate::network::address;
use crate::send::SendError;
use crate::send::approve::Prepare;
use crate::send::protocol::mcp::SignInTarget;
use crate::send::state::address_of;
use crate::template::literal;
use crate::workspace::{Auth, Pair, Request};

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const OAUTH_METADATA: &str = "/.well-known/oauth-authorization-server";
const OPENID_METADATA: &str = "/.well-known/openid-configuration";

type Document = Map<String, Json>;

/// An authorization server, and what to ask it for.
pub(super) struct Authority {
    pub issuer: String,
    pub authorization_url: String,
    pub token_url: String,
    pub registration_url: Option<String>,
    /// Whether it promises to name itself when it sends the browser back (RFC 9207).
    pub names_itself: bool,
    /// The name under which it knows the MCP server.
    pub resource: String,
    /// The scopes that the MCP server asks for.
    pub scope: String,
    metadata: Document,
}

impl Authority {
    pub const CLIENT_METHODS: &str = "token_endpoint_auth_methods_supported";

    pub fn is(&self, issuer: &str) -> bool {
        self.issuer.trim_end_matches('/') == issuer.trim_end_matches('/')
    }

    /// Whether the list `key` of its metadata has `word`.
    pub fn lists(&self, key: &str, word: &str) -> bool {
        words(&self.metadata, key).any(|it| it == word)
    }
}

/// Makes the requests of a sign-in that need no person.
pub(super) struct Explorer<'a> {
    pub target: &'a SignInTarget,
    pub prepare: Prepare,
    pub on_step: &'a (dyn Fn(&str) + Sync),
}

impl Explorer<'_> {
    pub async fn authority(&self) -> Result<Authority, SendError> {
        let (url, probe) = (&self.target.url, self.probe().await?);
        let challenge = Vec::from_iter(probe.headers.get_all("www-authenticate")).join(", ");
        let named = challenge_parameter(&challenge, "resource_metadata");
        let named = named.and_then(|place| url.join(&place).ok());
        let places = named.map(String::from).into_iter().chain([
            well_known(url, RESOURCE_METADATA),
            origin(url) + RESOURCE_METADATA,
        ]);
        let described = self.first(places, "authorization_servers").await?;
        let resource = self.resource(described.as_ref())?;
        let issuer = match &described {
            Some(described) => words(described, "authorization_servers").next(),
            None if matches!(probe.status.code(), 401 | 403) => None,
            None => {
                return Err(self.failed(format!(
                    "it answered {} and names no authorization server, so it asks for no sign-in",
                    probe.status
                )));
            }
        };
        // In the revision 2025-03-26, a server is its own authorization server.
        let is_named = issuer.is_some();
        let issuer = self.checked(issuer.unwrap_or(&origin(url)))?;
        let metadata = match self.metadata(&issuer).await? {
            Some(metadata) => metadata,
            None if is_named => {
                return Err(self.failed(format!(
                    "its authorization server {issuer} has no metadata at the addresses of RFC 8414 or OpenID"
                )));
            }
            None => Document::from_iter(
                [
                    ("authorization_endpoint", "/authorize"),
                    ("token_endpoint", "/token"),
                    ("registration_endpoint", "/register"),
                ]
                .map(|(key, path)| (key.to_owned(), (origin(url) + path).into())),
            ),
        };
        let endpoint = |key: &str| {
            let place = text(&metadata, key).map(|place| self.checked(&place).map(String::from));
            place.transpose()
        };
        let required = |key: &str| {
            endpoint(key)?.ok_or_else(|| self.failed(format!("{issuer} names no {key}")))
        };
        let listed = || {
            let all = described
                .iter()
                .flat_map(|it| words(it, "scopes_supported"));
            Vec::from_iter(all).join(" ")
        };
        let promise = metadata.get("authorization_response_iss_parameter_supported");
        Ok(Authority {
            issuer: text(&metadata, "issuer").unwrap_or_else(|| issuer.to_string()),
            authorization_url: required("authorization_endpoint")?,
            token_url: required("token_endpoint")?,
            registration_url: endpoint("registration_endpoint")?,
            names_itself: promise.is_some_and(|it| it == true),
            scope: challenge_parameter(&challenge, "scope").unwrap_or_else(listed),
            resource,
            metadata,
        })
    }

    /// What the server says to a message without a token.
    async fn probe(&self) -> Result<Response, SendError> {
        let server = &self.target.server;
        let request = |body: Option<&str>| {
            let mut headers = server.headers.clone();
            headers.extend([
                Pair::new("Accept", "application/json, text/event-stream"),
                Pair::new("Content-Type", "application/json"),
            ]);
            let mut request = Request::adhoc(None, &server.url, headers, body.map(Into::into));
            request.settings.stream_limit = Some(0.1);
            request
        };
        let ping = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
        let mut response = self.send(request(Some(ping))).await?;
        // HTTP+SSE takes only GET at its address.
        if matches!(response.status.code(), 404 | 405) {
            response = self.send(request(None)).await?;
        }
        let address = address_of(&self.target.url);
        self.step(format!("{address} answered {}", response.status));
        Ok(response)
    }

    /// The `resource` parameter. A server that claimed another's name would get that one's tokens.
    fn resource(&self, described: Option<&Document>) -> Result<String, SendError> {
        let own = address_of(&self.target.url);
        let Some(claimed) = described.and_then(|it| text(it, "resource")) else {
            return Ok(own);
        };
        // A server with both transports often has one name for /sse and /mcp.
        let sibling = own.strip_suffix("/sse").map(|start| format!("{start}/mcp"));
        let covers = |name: String| {
            format!("{own}/").starts_with(&format!("{name}/")) || sibling == Some(name)
        };
        if Url::parse(&claimed).is_ok_and(|url| covers(address_of(&url))) {
            return Ok(claimed);
        }
        Err(self.failed(format!(
            "it is at {own} but asks for tokens for {claimed}; make that its `url` if you trust it"
        )))
    }

    async fn metadata(&self, issuer: &Url) -> Result<Option<Document>, SendError> {
        let places = [
            well_known(issuer, OAUTH_METADATA),
            well_known(issuer, OPENID_METADATA),
            address_of(issuer) + OPENID_METADATA,
            address_of(issuer) + OAUTH_METADATA,
        ];
        let Some(metadata) = self.first(places, "token_endpoint").await? else {
            return Ok(None);
        };
        // A server with many tenants may write another path here, or a placeholder.
        let is_own =
            |name: &String| Url::parse(name).is_ok_and(|it| it.origin() == issuer.origin());
        if let Some(other) = text(&metadata, "issuer").filter(|name| !is_own(name)) {
            return Err(self.failed(format!(
                "the metadata of its authorization server {issuer} is that of {other}"
            )));
        }
        let methods = Vec::from_iter(words(&metadata, "code_challenge_methods_supported"));
        if !methods.is_empty() && !methods.contains(&"S256") {
            return Err(self.failed(format!("{issuer} does not offer PKCE with S256")));
        }
        Ok(Some(metadata))
    }

    /// The first document at these places that has `key`.
    async fn first(
        &self,
        places: impl IntoIterator<Item = String, IntoIter: Send>,
        key: &str,
    ) -> Result<Option<Document>, SendError> {
        let mut tried = Vec::new();
        for place in places {
            let url = self.checked(&place)?;
            if tried.contains(&url) {
                continue;
            }
            let accept = vec![Pair::new("Accept", "application/json")];
            let request = Request::adhoc(None, &literal(url.as_str()), accept, None);
            let response = self.send(request).await?;
            self.checked(&response.url)?;
            self.step(format!("{url} answered {}", response.status));
            let document = object_in(&response).filter(|it| it.contains_key(key));
            if response.status.is_success() && document.is_some() {
                return Ok(document);
            }
            tried.push(url);
        }
        Ok(None)
    }

    /// An address that a server named. A sign-in that begins with TLS never goes on without it.
    fn checked(&self, place: &str) -> Result<Url, SendError> {
        let url = Url::parse(place)
            .ok()
            .and_then(|it| address::sendable(it).ok());
        match url {
            Some(url) if url.scheme() == "https" || self.target.url.scheme() == "http" => Ok(url),
            Some(_) => Err(self.failed(format!("its sign-in leads to {place}, without TLS"))),
            None => Err(self.failed(format!(
                "its sign-in leads to `{place}`, which is no web address"
            ))),
        }
    }

    pub fn json_headers() -> Vec<Pair> {
        Vec::from(["Accept", "Content-Type"].map(|name| Pair::new(name, "application/json")))
    }

    pub async fn send(&self, mut request: Request) -> Result<Response, SendError> {
        (request.auth, request.settings.cookies) = (Auth::None, false);
        let context = self.target.context.with_request(request);
        let (request, permit) = (self.prepare)(&context, SendCause::Token)
            .await?
            .into_parts();
        Ok(request.perform(&context, &permit).await?.response)
    }

    pub fn step(&self, text: String) {
        let redactor = self.target.context.engine.redactor();
        (self.on_step)(&redactor.redact(&text).into_string());
    }

    pub fn failed(&self, problem: impl Into<String>) -> SendError {
        McpError::new(&self.target.server.slug, problem).into()
    }
}

pub(super) fn object_in(response: &Response) -> Option<Document> {
    let body = response.body.text().ok()?;
    serde_json::from_str(body.trim_start_matches('\u{feff}')).ok()
}

fn words<'a>(document: &'a Document, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let list = document.get(key).and_then(Json::as_array);
    list.into_iter().flatten().filter_map(Json::as_str)
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// `url` with `name` between its host and its path.
fn well_known(url: &Url, name: &str) -> String {
    origin(url) + name + url.path().trim_end_matches('/')
}
