//! The HTTP transports: Streamable HTTP, and HTTP+SSE for servers that know nothing newer.

use std::io;
use std::sync::{Arc, Mutex, OnceLock};

use base64::Engine as _;
use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method};
use rmcp::model::ProtocolVersion;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncReadExt};
use tokio_util::io::StreamReader;
use url::{Position, Url};

use super::error::UNAUTHORIZED;
use super::link::{DISCOVER, INITIALIZE, MAX_MESSAGE_BYTES, Outbound, Outcome, State};
use crate::exchange::Headers;
use crate::lock;
use crate::network::NetworkError;
use crate::network::client::{Client, Head, RequestStream, ResponseStream};
use crate::network::next_event;

type Response = http::Response<ResponseStream>;

const SESSION: &str = "mcp-session-id";
const MAX_REDIRECTS: usize = 5;

/// Where a server is, and how to get there.
#[derive(Clone)]
pub(crate) struct Address {
    pub url: Url,
    pub headers: Headers,
    /// The access token of a sign-in.
    pub token: Option<String>,
    pub client: Client,
}

pub(super) struct Http {
    address: Address,
    /// The access token, which is renewed while the session goes on.
    pub token: Mutex<Option<String>>,
    state: Arc<State>,
    session: OnceLock<HeaderValue>,
    /// Where messages go in HTTP+SSE.
    endpoint: OnceLock<Url>,
}

impl Http {
    pub fn new(address: Address, state: Arc<State>) -> Self {
        Self {
            token: Mutex::new(address.token.clone()),
            address,
            state,
            session: OnceLock::new(),
            endpoint: OnceLock::new(),
        }
    }

    /// Posts a message. A request is settled in the end, whatever happens.
    pub async fn deliver(self: Arc<Self>, message: Outbound) {
        if let (Err(problem), Some(id)) = (self.exchange(&message).await, message.id) {
            self.state.settle(id, Outcome::Failed(problem));
        }
    }

    async fn exchange(&self, message: &Outbound) -> Result<(), String> {
        let starts =
            [DISCOVER, INITIALIZE].contains(&&*message.method) && self.state.version().is_none();
        if starts
            && self.address.url.path().ends_with("/sse")
            && self.listen().await?
            && message.method == DISCOVER
        {
            return Err("HTTP+SSE is older than `server/discover`".to_owned());
        }
        let mut response = self.post(message).await?;
        let unknown = matches!(response.status().as_u16(), 400 | 404 | 405);
        if unknown && starts && message.method == INITIALIZE && self.listen().await? {
            response = self.post(message).await?;
        }
        let status = response.status();
        if let Some(session) = response
            .headers()
            .get(SESSION)
            .filter(|_| message.method == INITIALIZE)
        {
            self.session.get_or_init(|| session.clone());
        }
        let answered_elsewhere = self.endpoint.get().is_some() && status.is_success();
        let Some(id) = message.id.filter(|_| !answered_elsewhere) else {
            return Ok(());
        };
        let broken = |error: io::Error| format!("its answer broke off: {error}");
        if status.is_success() && is_stream(&response) {
            let mut events = reader(response);
            while self.state.awaits(id)
                && let Some((_, data)) = next_event(&mut events).await.map_err(broken)?
            {
                self.state.take(&data);
            }
            return Err("its event stream ended without an answer".to_owned());
        }
        let lacking = lacking_scope(&response);
        let mut body = Vec::new();
        reader(response)
            .take(MAX_MESSAGE_BYTES)
            .read_to_end(&mut body)
            .await
            .map_err(broken)?;
        if body.len() as u64 == MAX_MESSAGE_BYTES {
            return Err("a message is larger than 64 MB".to_owned());
        }
        let body = String::from_utf8_lossy(&body);
        let answered = || {
            format!("it answered HTTP {status} {}", self.state.quote(&body))
                .trim_end()
                .to_owned()
        };
        if status == 401 {
            let problem = format!("{UNAUTHORIZED} {}", self.state.quote(&body));
            return Err(problem.trim_end().to_owned());
        }
        if let Some(scope) = lacking {
            return Err(format!(
                "{}; the token lacks the scope `{}`, so add that to `scope` under [oauth] and sign in anew",
                answered(),
                self.state.quote(&scope)
            ));
        }
        if status != 404 || self.session.get().is_none() {
            self.state.take(body.trim_start_matches('\u{feff}'));
        }
        if !self.state.awaits(id) {
            return Ok(());
        }
        if unknown && self.session.get().is_some() {
            self.state.close(format!(
                "{}; its session seems to have ended, and sending again starts a new one",
                answered()
            ));
            return Ok(());
        }
        Err(if unknown || status.is_success() {
            format!(
                "{}, which is no MCP message; check the address, which often ends in /mcp",
                answered()
            )
        } else {
            answered()
        })
    }

    async fn post(&self, message: &Outbound) -> Result<Response, String> {
        let mut headers = Headers::from_iter([
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
        ]);
        let modern = ProtocolVersion::V_2026_07_28;
        let version = self
            .state
            .version()
            .or_else(|| (message.method == DISCOVER).then(|| modern.to_string()));
        let mut mirrored = Vec::new();
        if version.as_deref() == Some(modern.as_str()) && !message.method.is_empty() {
            mirrored.push(("mcp-method".to_owned(), message.method.clone()));
            mirrored.extend(message.headers.iter().cloned());
        }
        mirrored.extend(version.map(|version| ("mcp-protocol-version".to_owned(), version)));
        for (name, value) in mirrored {
            if HeaderName::try_from(&name).is_ok() {
                headers.push(name, encoded(&value));
            }
        }
        let url = self.endpoint.get().unwrap_or(&self.address.url);
        let body = message.text.clone().into();
        Ok(self.fetch(Method::POST, url, headers, body).await?.1)
    }

    /// Opens the stream of HTTP+SSE, and says whether the server has one.
    async fn listen(&self) -> Result<bool, String> {
        if self.endpoint.get().is_some() {
            return Ok(true);
        }
        let accepting = Headers::from_iter([("Accept", "text/event-stream")]);
        let (base, response) = self
            .fetch(Method::GET, &self.address.url, accepting, Bytes::new())
            .await?;
        if response.status() == 401 {
            return Err(UNAUTHORIZED.to_owned());
        }
        if !response.status().is_success() || !is_stream(&response) {
            return Ok(false);
        }
        let mut events = reader(response);
        let first = next_event(&mut events).await.ok().flatten();
        let Some((_, place)) = first.filter(|(event, _)| event == "endpoint") else {
            return Ok(false);
        };
        let endpoint = self.same_origin(&base, &place)?;
        self.endpoint.get_or_init(|| endpoint);
        let state = self.state.clone();
        self.state.spawn(async move {
            let problem = loop {
                match next_event(&mut events).await {
                    Ok(Some((_, data))) => _ = state.take(&data),
                    Ok(None) => break "its event stream ended".to_owned(),
                    Err(error) => break format!("its event stream broke off: {error}"),
                }
            };
            state.close(problem);
        });
        Ok(true)
    }

    /// Tells the server that its session is over.
    pub async fn leave(&self) {
        if self.session.get().is_some() {
            let version = self.state.version().unwrap_or_default();
            let named = Headers::from_iter([("mcp-protocol-version", version)]);
            _ = (self.fetch(Method::DELETE, &self.address.url, named, Bytes::new())).await;
        }
    }

    /// The response, and the address that it came from. `headers` beat those of the server's file.
    async fn fetch(
        &self,
        method: Method,
        url: &Url,
        mut headers: Headers,
        body: Bytes,
    ) -> Result<(Url, Response), String> {
        if let Some(session) = self.session.get() {
            headers.push(SESSION, String::from_utf8_lossy(session.as_bytes()));
        }
        let mut all = self.address.headers.clone();
        all.retain(|name, _| !headers.contains(name));
        headers
            .iter()
            .for_each(|(name, value)| all.push(name, value));
        if let Some(token) = &*lock(&self.token) {
            all.push("Authorization", format!("Bearer {token}"));
        }
        if let Some(login) = self.login().filter(|_| !all.contains("authorization")) {
            all.push("Authorization", login);
        }
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let head = Head {
                method: &method,
                target: &url[Position::BeforePath..Position::AfterQuery],
                headers: &all,
                adds_host: true,
            };
            let body = || Ok::<_, NetworkError>(RequestStream::Whole(body.clone()));
            let response = self.address.client.send(&head, body).await;
            let response = response.map_err(|error| error.to_string())?;
            let location = response
                .headers()
                .get("location")
                .and_then(|it| it.to_str().ok());
            match location.filter(|_| matches!(response.status().as_u16(), 301 | 302 | 307 | 308)) {
                Some(location) => url = self.same_origin(&url, location)?,
                None => return Ok((url, response)),
            }
        }
        Err(format!("it redirects more than {MAX_REDIRECTS} times"))
    }

    /// The `user:password@` of the address, as a header's value.
    fn login(&self) -> Option<String> {
        let url = &self.address.url;
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let login: Vec<u8> = percent_encoding::percent_decode_str(&login).collect();
        (login != b":").then(|| format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login)))
    }

    /// Headers and arguments were meant, and admitted, for one origin.
    fn same_origin(&self, base: &Url, place: &str) -> Result<Url, String> {
        let url = base
            .join(place)
            .ok()
            .filter(|url| url.origin() == self.address.url.origin());
        url.ok_or_else(|| {
            format!("it points to another origin, {}, and nothing was sent there; make that its `url` if you trust it", self.state.quote(place))
        })
    }
}

/// A parameter of a `WWW-Authenticate` header, with or without quotes.
pub(crate) fn challenge_parameter(challenge: &str, name: &str) -> Option<String> {
    let parameter =
        regex::Regex::new(r#"([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))"#).ok()?;
    let mut all = parameter.captures_iter(challenge);
    let found = all.find(|it| it[1].eq_ignore_ascii_case(name))?;
    let value = found.get(2).or(found.get(3))?.as_str().replace('\\', "");
    Some(value).filter(|it| !it.is_empty())
}

/// The scope that a 403 asks for.
fn lacking_scope(response: &Response) -> Option<String> {
    let challenge = response.headers().get("www-authenticate")?.to_str().ok()?;
    let is_about_scope = response.status() == 403 && challenge.contains("insufficient_scope");
    challenge_parameter(challenge, "scope").filter(|_| is_about_scope)
}

fn is_stream(response: &Response) -> bool {
    let kind = response
        .headers()
        .get("content-type")
        .and_then(|it| it.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
}

fn reader(response: Response) -> impl AsyncBufRead + Send + Unpin {
    StreamReader::new(response.into_body())
}

/// A header's value, in Base64 if it could not stand there as it is.
fn encoded(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| (0x20..0x7f).contains(&byte)) && value.trim() == value;
    if is_plain && !value.starts_with("=?base64?") {
        value.to_owned()
    } else {
        format!(
            "=?base64?{}?=",
            base64::prelude::BASE64_STANDARD.encode(value)
        )
    }
}

/// The headers that repeat the arguments which `schema` marks with `x-mcp-header`.
pub(super) fn argument_headers(schema: &Value, arguments: &Value) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let text = match &arguments[name] {
            Value::Null | Value::Array(_) => continue,
            nested @ Value::Object(_) => {
                headers.extend(argument_headers(property, nested));
                continue;
            }
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        headers.extend(
            property["x-mcp-header"]
                .as_str()
                .map(|header| (format!("mcp-param-{header}"), text)),
        );
    }
    headers
}
