//! HTTP to one provider: its address, its key, timeouts and retries.

mod fault;
mod retry;
mod shown;
mod sse;
mod turn;

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Response, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::{Position, Url};

use crate::config::Header;
use crate::wire::Wire;
use crate::{Config, Destination, Error, ErrorKind, Kind};
pub(crate) use fault::Fault;
use retry::Retries;
pub(crate) use turn::stream_turn;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const STALL_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const LOCAL_STALL_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const MAX_ANSWER_MIB: usize = 128;
const MAX_DETAIL_CHARS: usize = 600;
/// Headers that describe the connection or the body, and so are not the user's to set.
const RESERVED_HEADERS: [&str; 5] = [
    "connection",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
];

#[derive(Debug)]
pub(crate) struct Transport {
    kind: Kind,
    base: Url,
    headers: HeaderMap,
    /// The key and the values of secret headers.
    credentials: Vec<SecretString>,
    stall_timeout: Duration,
    retries: u32,
    http: OnceLock<Result<reqwest::Client, String>>,
}

impl Transport {
    pub fn new(kind: Kind, wire: &dyn Wire, config: &Config) -> Result<Self, Error> {
        let address = config.base_url.as_deref();
        let base = parse_base(address.unwrap_or(kind.default_base_url()))
            .map_err(|problem| kind.setup_error(problem))?;
        let mut headers = HeaderMap::new();
        for &(name, value) in wire.headers() {
            headers.insert(name, HeaderValue::from_static(value));
        }
        if let Some(key) = &config.key {
            let (name, prefix) = wire.key_header();
            let key = key.expose_secret();
            let mut value = HeaderValue::try_from(format!("{prefix}{key}"))
                .ok()
                .filter(|_| key.is_ascii())
                .ok_or_else(|| {
                    kind.setup_error("the key holds a line break or another stray character")
                })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        } else if kind.key_variable().is_some() && address.is_none() && config.headers.is_empty() {
            return Err(kind.setup_error("there is no key"));
        }
        let mut credentials = Vec::from_iter(config.key.clone());
        for header in &config.headers {
            let (name, value) = parse_header(header).map_err(|it| kind.setup_error(it))?;
            headers.insert(name, value);
            // A server that repeats `Bearer abc` may leave out the scheme.
            let words = header.value.expose_secret().split_whitespace();
            credentials.extend(words.filter(|_| header.is_secret).map(SecretString::from));
        }
        let stall_timeout = match destination(&base) {
            Destination::Local => LOCAL_STALL_TIMEOUT,
            Destination::Remote(_) => STALL_TIMEOUT,
        };
        Ok(Self {
            kind,
            base,
            headers,
            credentials,
            stall_timeout: config.stall_timeout.unwrap_or(stall_timeout),
            retries: config.retries,
            http: OnceLock::new(),
        })
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    pub fn destination(&self) -> Destination {
        destination(&self.base)
    }

    pub fn retries(&self) -> Retries {
        Retries::new(self.retries)
    }

    /// One request for a JSON document: a POST if there is a body.
    pub async fn json(
        &self,
        url: &Url,
        body: Option<Value>,
        timeout: Duration,
    ) -> Result<Value, Fault> {
        let exchange = async {
            let body = body.map(|body| body.to_string().into());
            self.send(url, body).await?.text().await
        };
        let text = within(timeout, exchange).await??;
        serde_json::from_str(&text)
            .map_err(|_| Fault::new(ErrorKind::Protocol, "it is not JSON; check the address"))
    }

    /// One request: a POST if there is a body. Any status but success is a fault.
    async fn send(&self, url: &Url, body: Option<Bytes>) -> Result<Answer, Fault> {
        let http = self.http.get_or_init(|| self.build_client());
        let http = http
            .as_ref()
            .map_err(|problem| Fault::new(ErrorKind::Setup, problem))?;
        let request = match body {
            Some(body) => {
                (http.post(url.clone()).body(body)).header(CONTENT_TYPE, "application/json")
            }
            None => http.get(url.clone()),
        };
        let sent = request.headers(self.headers.clone()).send();
        let response = within(self.stall_timeout, sent).await?;
        let response = response.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        let headers = (!status.is_success()).then(|| response.headers().clone());
        let answer = Answer {
            response,
            stall_timeout: self.stall_timeout,
            read: 0,
        };
        let Some(headers) = headers else {
            return Ok(answer);
        };
        if let Some(location) = headers.get(LOCATION).filter(|_| status.is_redirection()) {
            let location = String::from_utf8_lossy(location.as_bytes());
            let detail = format!(
                "it redirects to {location}, and neither key nor messages follow; \
                 give that address if it is right"
            );
            return Err(Fault::new(ErrorKind::Rejected, detail));
        }
        let body = answer.text().await.unwrap_or_default();
        Err(Fault::from_response(status.as_u16(), &headers, &body))
    }

    /// The fault as one bounded line that names the provider and holds no credential.
    pub fn error(&self, fault: Fault) -> Error {
        let mut detail = fault.detail;
        // A short key is a placeholder for a server that takes any, and may be a common word.
        for key in (self.credentials.iter()).filter(|key| key.expose_secret().len() >= 8) {
            detail = detail.replace(key.expose_secret(), "[key]");
        }
        let words = detail.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>();
        let mut line = line.join(" ");
        if let Some((end, _)) = line.char_indices().nth(MAX_DETAIL_CHARS) {
            line.replace_range(end.., "…");
        }
        Error::new(self.kind.label(), fault.kind, line.trim_end_matches('.'))
    }

    fn unreachable(&self, error: &reqwest::Error) -> Fault {
        let address = &self.base[..Position::AfterPort];
        let cause = root_cause(error);
        let not_running = error.is_connect() && self.destination() == Destination::Local;
        Fault {
            passing: !not_running && !cause.contains("certificate"),
            ..Fault::new(ErrorKind::Network, format!("{address}: {cause}"))
        }
    }

    fn build_client(&self) -> Result<reqwest::Client, String> {
        let origin = self.base.origin();
        let same_origin = redirect::Policy::custom(move |hop| {
            let keeps_body = matches!(hop.status().as_u16(), 307 | 308);
            if keeps_body && hop.url().origin() == origin && hop.previous().len() <= 5 {
                hop.follow()
            } else {
                hop.stop()
            }
        });
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("echolot/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(same_origin);
        if self.base.scheme() == "http" {
            // Reading the system's roots takes longer than a whole turn with a local server.
            builder = builder.tls_certs_only([]);
        }
        if self.destination() == Destination::Local {
            // What needs no permission because it stays on this machine must stay here.
            builder = builder.no_proxy();
        }
        builder.build().map_err(|error| root_cause(&error))
    }
}

/// The body of a response, read within the limits on silence and size.
struct Answer {
    response: Response,
    stall_timeout: Duration,
    read: usize,
}

impl Answer {
    fn forbids_retry(&self) -> bool {
        let advice = self.response.headers().get("x-should-retry");
        advice.is_some_and(|advice| advice == "false")
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        let chunk = within(self.stall_timeout, self.response.chunk()).await?;
        let chunk = chunk.map_err(|_| Fault::broke_off())?;
        self.read += chunk.as_ref().map_or(0, Bytes::len);
        if self.read > MAX_ANSWER_MIB << 20 {
            let detail = format!("it is longer than {MAX_ANSWER_MIB} MiB");
            return Err(Fault::new(ErrorKind::Protocol, detail));
        }
        Ok(chunk)
    }

    async fn text(mut self) -> Result<String, Fault> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

async fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T, Fault> {
    tokio::time::timeout(timeout, work).await.map_err(|_| {
        let detail = format!("nothing came for {} s", timeout.as_secs_f64());
        Fault::passing(ErrorKind::Stalled, detail)
    })
}

pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().unwrap_or(error).to_string()
}

/// A problem repeats neither the value nor a broken name, which may be a misplaced value.
fn parse_header(header: &Header) -> Result<(HeaderName, HeaderValue), String> {
    let name = HeaderName::try_from(&header.name)
        .map_err(|_| "a header's name holds a space or another stray character")?;
    if RESERVED_HEADERS.contains(&name.as_str()) {
        return Err(format!("the header {name} cannot be set"));
    }
    let mut value = HeaderValue::try_from(header.value.expose_secret())
        .map_err(|_| format!("the header {name} holds a line break or another stray character"))?;
    value.set_sensitive(true);
    Ok((name, value))
}

fn parse_base(address: &str) -> Result<Url, &'static str> {
    let url = Url::parse(address.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("the address must be a URL that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("the address holds a user name or password; give a key instead");
    }
    Ok(url)
}

fn destination(url: &Url) -> Destination {
    match url.host_str() {
        Some("localhost" | "127.0.0.1" | "[::1]") => Destination::Local,
        _ => Destination::Remote(url[Position::BeforeHost..Position::AfterPort].into()),
    }
}
