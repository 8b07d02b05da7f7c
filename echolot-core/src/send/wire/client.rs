//! A request that is ready to go, and the clients that carry it.

use std::sync::Mutex;

use http::{HeaderName, HeaderValue, Method, Response, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::utf8_percent_encode;
use url::{Origin, Position, Url};

use super::tls::{self, SystemVerifier};
use super::{Payload, Target};
use crate::exchange::{Headers, SentRequest};
use crate::lock;
use crate::network::client::{Client, Connector, Head, ProxyServer, ResponseStream};
use crate::send::SendError;
use crate::template::COMPONENT;
use crate::workspace::{Certificate, HttpVersion, Proxy, ProxyMode};

/// A request with nothing left to fill in.
#[derive(Debug, Clone)]
pub(crate) struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub target: Target,
    pub headers: Headers,
    /// Whether it gets a `Host` if it has none.
    pub adds_host: bool,
    pub payload: Payload,
}

impl Outgoing {
    pub fn described(&self) -> SentRequest {
        SentRequest {
            method: self.method.to_string(),
            url: self.address(),
            headers: self.headers.clone(),
            body: self.payload.preview(),
        }
    }

    /// The address as it travels.
    pub fn address(&self) -> String {
        [
            &self.url[..Position::BeforePath],
            &self.target.of(&self.url),
        ]
        .concat()
    }

    /// A header in its wire form. Text that would end the line is refused.
    pub fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), SendError> {
        let invalid = |problem| SendError::Invalid(format!("header `{name}`: {problem}"));
        Ok((
            name.parse()
                .map_err(|_| invalid("a name holds only letters, digits and `-_.`"))?,
            HeaderValue::from_bytes(value.as_bytes())
                .map_err(|_| invalid("the value holds a line break or a control character"))?,
        ))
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
    /// Whether the connection goes on in another protocol after an HTTP request.
    pub upgrades: bool,
}

impl Route {
    fn proxy_for(&self, server: &Uri) -> Result<Option<ProxyServer>, SendError> {
        match &self.proxy {
            Some(proxy) if proxy.mode == ProxyMode::None => Ok(None),
            Some(proxy) if proxy.mode == ProxyMode::Manual => {
                let problem = "the proxy's address must start with http://, https:// or socks5://";
                let found = manual(proxy, server).ok_or(SendError::Invalid(problem.into()));
                found.map(Some)
            }
            _ => Ok(Matcher::from_system().intercept(server)),
        }
    }
}

fn manual(proxy: &Proxy, server: &Uri) -> Option<ProxyServer> {
    let known = |url: &Url| matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h");
    let mut url = Url::parse(&proxy.url).ok().filter(known)?;
    if !proxy.username.is_empty() {
        let encoded = |text| utf8_percent_encode(text, COMPONENT).to_string();
        url.set_username(&encoded(&proxy.username)).ok()?;
        url.set_password(Some(&encoded(&proxy.password))).ok()?;
    }
    let matcher = Matcher::builder().all(String::from(url)).build_lossy();
    matcher.intercept(server)
}

/// The clients of a session, one for each route.
#[derive(Default)]
pub(crate) struct Clients {
    /// The most recently made last.
    all: Mutex<Vec<(Route, Client)>>,
    verifier: SystemVerifier,
}

impl Clients {
    const MAX_CLIENTS: usize = 64;

    /// Sends a request, and waits for the head of the response.
    pub async fn send(
        &self,
        mut route: Route,
        outgoing: &Outgoing,
    ) -> Result<Response<ResponseStream>, SendError> {
        // HTTP/2 names the address's host in any case, and servers refuse a second one.
        let has_own_host = outgoing.headers.contains("host") || !outgoing.adds_host;
        if route.upgrades || route.version == HttpVersion::Automatic && has_own_host {
            route.version = HttpVersion::Http1;
        }
        let head = Head {
            method: &outgoing.method,
            target: &outgoing.target.of(&outgoing.url),
            headers: &outgoing.headers,
            adds_host: outgoing.adds_host,
        };
        let client = self.client(route)?;
        client.send(&head, || outgoing.payload.open()).await
    }

    pub fn connector(&self, route: &Route) -> Result<Connector, SendError> {
        let connector = Connector::new(
            &route.origin,
            route.version,
            |server| route.proxy_for(server),
            || tls::config(route, &self.verifier),
        )?;
        Ok(connector.tunnelling(route.upgrades))
    }

    pub fn client(&self, route: Route) -> Result<Client, SendError> {
        let mut all = lock(&self.all);
        if let Some((_, client)) = all.iter().rfind(|(known, _)| *known == route) {
            return Ok(client.clone());
        } else if route.version == HttpVersion::Http3 {
            return Err(SendError::Unsupported("HTTP/3".into()));
        }
        let client = Client::new(self.connector(&route)?);
        if all.len() == Self::MAX_CLIENTS {
            all.remove(0);
        }
        all.push((route, client.clone()));
        Ok(client)
    }
}
