//! Connections, pooled by the way they are made.

use std::sync::{Arc, Mutex};

use http::{HeaderName, HeaderValue, Method};
use url::{Origin, Url};

use super::Payload;
use crate::exchange::{Headers, SentRequest};
use crate::lock;
use crate::send::SendError;
use crate::workspace::{Certificate, HttpVersion, Proxy, ProxyMode};

/// A request with nothing left to fill in.
#[derive(Debug, Clone)]
pub(crate) struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: Headers,
    pub payload: Payload,
}

impl Outgoing {
    pub fn described(&self) -> SentRequest {
        SentRequest {
            method: self.method.to_string(),
            url: self.url.to_string(),
            headers: self.headers.clone(),
            body: self.payload.preview(),
        }
    }

    fn request(&self) -> Result<reqwest::Request, SendError> {
        let mut request = reqwest::Request::new(self.method.clone(), self.url.clone());
        for (name, value) in self.headers.iter() {
            let (name, value) = Self::header(name, value)?;
            request.headers_mut().append(name, value);
        }
        *request.body_mut() = self.payload.open()?;
        Ok(request)
    }

    /// A header in its wire form. Text that would end the line is refused.
    pub fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), SendError> {
        let invalid = |problem| SendError::Invalid(format!("header `{name}`: {problem}"));
        Ok((
            name.parse()
                .map_err(|_| invalid("a name holds only letters, digits and `-_.`"))?,
            value
                .parse()
                .map_err(|_| invalid("the value holds a line break or a control character"))?,
        ))
    }

    fn may_repeat(&self) -> bool {
        self.method.is_idempotent() || self.headers.contains("idempotency-key")
    }
}

/// How to reach a server. Templates are filled in and paths are absolute.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Route {
    pub origin: Origin,
    pub verify_tls: bool,
    pub version: HttpVersion,
    /// Absent: the proxy of the process's variables or the system.
    pub proxy: Option<Proxy>,
    pub certificate: Certificate,
}

impl Route {
    /// Loading the system's authorities takes milliseconds, so plain HTTP goes without.
    fn uses_tls(&self) -> bool {
        let secure = |address: &str| address.starts_with("https:");
        let in_variable = |name| std::env::var(name).is_ok_and(|address| secure(&address));
        matches!(&self.origin, Origin::Tuple(scheme, ..) if scheme == "https")
            || self.proxy.as_ref().is_some_and(|proxy| secure(&proxy.url))
            || ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
                .into_iter()
                .any(in_variable)
    }

    fn client(&self) -> Result<reqwest::Client, SendError> {
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .http1_title_case_headers()
            .http1_max_headers(1024)
            .http2_adaptive_window(true)
            .tls_danger_accept_invalid_certs(!self.verify_tls);
        builder = match self.version {
            HttpVersion::Automatic => builder,
            HttpVersion::Http1 => builder.http1_only(),
            HttpVersion::Http2 => builder.http2_prior_knowledge(),
            HttpVersion::Http3 => return Err(SendError::Unsupported("HTTP/3".into())),
        };
        if !self.uses_tls() {
            builder = builder.tls_certs_only([]);
        } else if !(self.certificate.trust.is_empty() && self.certificate.certificate.is_empty()) {
            #[cfg(not(feature = "certificates"))]
            return Err(SendError::Unsupported(
                "a certificate file without the cargo feature `certificates`".into(),
            ));
            #[cfg(feature = "certificates")]
            {
                builder = builder.tls_backend_preconfigured(super::tls::config(self)?);
            }
        }
        builder = match &self.proxy {
            Some(proxy) if proxy.mode == ProxyMode::None => builder.no_proxy(),
            Some(proxy) if proxy.mode == ProxyMode::Manual => builder.proxy(manual(proxy)?),
            _ => builder,
        };
        builder
            .build()
            .map_err(|error| SendError::network(&self.origin, error))
    }
}

fn manual(proxy: &Proxy) -> Result<reqwest::Proxy, SendError> {
    let known = |url: &Url| matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h");
    let url = Url::parse(&proxy.url).ok().filter(known);
    let through = url
        .and_then(|url| reqwest::Proxy::all(url).ok())
        .ok_or_else(|| {
            SendError::Invalid(
                "the proxy's address must start with http://, https:// or socks5://".into(),
            )
        })?;
    Ok(match proxy.username.as_str() {
        "" => through,
        username => through.basic_auth(username, &proxy.password),
    })
}

/// The clients of a session, the most recently made last.
#[derive(Default)]
pub(crate) struct Clients(Mutex<Vec<Arc<(Route, reqwest::Client)>>>);

impl Clients {
    const MAX_CLIENTS: usize = 64;

    /// Sends a request, and waits for the head of the response.
    pub async fn send(
        &self,
        mut route: Route,
        outgoing: &Outgoing,
    ) -> Result<reqwest::Response, SendError> {
        // HTTP/2 names the address's host in any case, and servers refuse a second one.
        if route.version == HttpVersion::Automatic && outgoing.headers.contains("host") {
            route.version = HttpVersion::Http1;
        }
        let known = self.known(&route);
        let reused = known.is_some();
        let entry = match known {
            Some(entry) => entry,
            None => self.add(route)?,
        };
        let (route, client) = &*entry;
        let mut response = client.execute(outgoing.request()?).await;
        // A server may close a pooled connection just as we write to it.
        let died = |error: &reqwest::Error| error.is_request() && !error.is_connect();
        if reused && outgoing.may_repeat() && response.as_ref().is_err_and(died) {
            response = client.execute(outgoing.request()?).await;
        }
        response.map_err(|error| SendError::network(&route.origin, error))
    }

    /// The client for a route, for a caller that makes its own requests.
    #[cfg(feature = "mcp")]
    pub fn client(&self, route: Route) -> Result<reqwest::Client, SendError> {
        let entry = self.known(&route).map_or_else(|| self.add(route), Ok)?;
        Ok(entry.1.clone())
    }

    fn known(&self, route: &Route) -> Option<Arc<(Route, reqwest::Client)>> {
        lock(&self.0)
            .iter()
            .rfind(|entry| entry.0 == *route)
            .cloned()
    }

    fn add(&self, route: Route) -> Result<Arc<(Route, reqwest::Client)>, SendError> {
        let client = route.client()?;
        let entry = Arc::new((route, client));
        let mut entries = lock(&self.0);
        if entries.len() == Self::MAX_CLIENTS {
            entries.remove(0);
        }
        entries.push(entry.clone());
        Ok(entry)
    }
}
