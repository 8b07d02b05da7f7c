//! HTTP to one provider: its address, its key, timeouts and retries.

mod fault;
mod sse;
mod turn;

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Response, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::{Position, Url};

use crate::wire::Wire;
use crate::{Config, Destination, Error, ErrorKind, Kind};
pub(crate) use fault::Fault;
pub(crate) use turn::stream_turn;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const STALL_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const LOCAL_STALL_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// A provider that asks for a longer wait is reported, not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const MAX_ANSWER_MIB: usize = 128;
const MAX_DETAIL_CHARS: usize = 600;

#[derive(Debug)]
pub(crate) struct Transport {
    kind: Kind,
    base: Url,
    headers: HeaderMap,
    key: Option<SecretString>,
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
        } else if kind.key_variable().is_some() && address.is_none() {
            return Err(kind.setup_error("there is no key"));
        }
        let stall_timeout = match destination(&base) {
            Destination::Local => LOCAL_STALL_TIMEOUT,
            Destination::Remote(_) => STALL_TIMEOUT,
        };
        Ok(Self {
            kind,
            base,
            headers,
            key: config.key.clone(),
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

    /// How long to wait before retry number `attempt`, or the fault if there is to be none.
    fn retry_wait(&self, mut fault: Fault, attempt: u32) -> Result<(Duration, Error), Error> {
        let backoff = Duration::from_millis(250 << attempt.min(7));
        let wait = fault.wait.unwrap_or(backoff);
        if fault.passing && wait > LONGEST_WAIT {
            fault.detail = format!("try again in {} s ({})", wait.as_secs(), fault.detail);
        } else if fault.passing && attempt <= self.retries {
            return Ok((wait, self.error(fault)));
        }
        Err(self.error(fault))
    }

    /// The fault as one bounded line that names the provider and does not hold the key.
    pub fn error(&self, fault: Fault) -> Error {
        let mut detail = fault.detail;
        // A short key is a placeholder for a server that takes any, and may be a common word.
        if let Some(key) = (self.key.as_ref()).filter(|key| key.expose_secret().len() >= 8) {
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
        Fault::new(ErrorKind::Stalled, detail)
    })
}

pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().unwrap_or(error).to_string()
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
