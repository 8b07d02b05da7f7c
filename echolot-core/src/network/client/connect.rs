//! Opens connections: directly or through a proxy, with TLS or without.

use std::future::{Ready, ready};
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
pub(crate) use hyper_util::client::proxy::matcher::Intercept as ProxyServer;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tower_service::Service;
use url::Origin;

use crate::network::NetworkError;
use crate::network::error::ProxyFailure;
use crate::workspace::HttpVersion;

const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(crate) trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub(crate) type Socket = Box<dyn Io>;

/// The way to one origin.
pub(crate) struct Connector {
    pub(super) origin: Origin,
    /// The value of `Host`.
    pub(super) host: HeaderValue,
    server: Uri,
    version: HttpVersion,
    proxy: Option<ProxyServer>,
    /// Absent where neither the server nor the proxy speaks TLS.
    tls: Option<ClientConfig>,
    /// Whether something other than HTTP will travel, which a proxy must not read.
    tunnels: bool,
}

impl Connector {
    /// `proxy` chooses one for the server's address. `tls` is called only if TLS is spoken, since
    /// loading the system's authorities takes milliseconds.
    pub fn new<E: From<NetworkError>>(
        origin: &Origin,
        version: HttpVersion,
        proxy: impl FnOnce(&Uri) -> Result<Option<ProxyServer>, E>,
        tls: impl FnOnce() -> Result<ClientConfig, E>,
    ) -> Result<Self, E> {
        let address = origin.ascii_serialization();
        let host = address.split_once("://").unwrap_or_default().1;
        let invalid = |error: http::Error| NetworkError::caused_by(origin, &error);
        let server = address.parse::<Uri>().map_err(|it| invalid(it.into()))?;
        let proxy = proxy(&server)?;
        let uses_tls = is_secure(&server) || proxy.as_ref().is_some_and(|it| is_secure(it.uri()));
        Ok(Self {
            origin: origin.clone(),
            host: HeaderValue::from_str(host).map_err(|it| invalid(it.into()))?,
            server,
            version,
            proxy,
            tls: uses_tls.then(tls).transpose()?,
            tunnels: false,
        })
    }

    /// With `tunnels`, a proxy only carries bytes, also where there is no TLS.
    pub fn tunnelling(self, tunnels: bool) -> Self {
        Self { tunnels, ..self }
    }

    /// A new connection for any protocol. TLS offers the application `protocols`.
    pub async fn open(self, protocols: &[&str]) -> Result<Socket, NetworkError> {
        let connector = self.tunnelling(true);
        let opened = connector.connect_offering(protocols).await;
        let opened = opened.map_err(|error| NetworkError::caused_by(&connector.origin, &*error));
        opened.map(|(socket, _)| socket)
    }

    /// The proxy, if it reads the requests and passes them on. Others only carry bytes.
    pub(super) fn forwarding_proxy(&self) -> Option<&ProxyServer> {
        let is_plain =
            !is_secure(&self.server) && self.version != HttpVersion::Http2 && !self.tunnels;
        let is_http = |it: &&ProxyServer| matches!(it.uri().scheme_str(), Some("http" | "https"));
        self.proxy.as_ref().filter(|it| is_plain && is_http(it))
    }

    /// A new connection, and whether it speaks HTTP/2.
    pub(super) async fn connect(&self) -> Result<(Socket, bool), Failure> {
        let protocols: &[&str] = match self.version {
            HttpVersion::Http1 => &["http/1.1"],
            HttpVersion::Http2 => &["h2"],
            _ => &["h2", "http/1.1"],
        };
        self.connect_offering(protocols).await
    }

    async fn connect_offering(&self, protocols: &[&str]) -> Result<(Socket, bool), Failure> {
        let socket = match &self.proxy {
            None => dial(&self.server).await?,
            Some(proxy) => {
                let failed = |is_reached, source| ProxyFailure {
                    address: with_port(proxy.uri(), None)
                        .ok()
                        .and_then(|it| Some(it.authority()?.to_string()))
                        .unwrap_or_default(),
                    is_reached,
                    source,
                };
                let socket = dial(proxy.uri()).await.map_err(|it| failed(false, it))?;
                let (socket, _) = self.secured(socket, proxy.uri(), &[]).await?;
                match self.forwarding_proxy() {
                    Some(_) => return Ok((socket, false)),
                    None => (tunnel(socket, proxy, &self.server).await)
                        .map_err(|it| failed(true, it))?,
                }
            }
        };
        let (socket, chose_http2) = self.secured(socket, &self.server, protocols).await?;
        Ok((socket, chose_http2 || self.version == HttpVersion::Http2))
    }

    /// `socket` with TLS on it if `peer` wants that, and whether the peer chose HTTP/2.
    async fn secured(
        &self,
        socket: Socket,
        peer: &Uri,
        protocols: &[&str],
    ) -> Result<(Socket, bool), Failure> {
        let Some(config) = self.tls.as_ref().filter(|_| is_secure(peer)) else {
            return Ok((socket, false));
        };
        let mut config = config.clone();
        config.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
        let host = peer.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned())?;
        let socket = (TlsConnector::from(Arc::new(config)).connect(name, socket)).await?;
        let is_http2 = socket.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok((Box::new(socket), is_http2))
    }
}

fn is_secure(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

/// The address with its port spelt out, and with `host` in place of its own.
fn with_port(uri: &Uri, host: Option<&str>) -> Result<Uri, Failure> {
    let port = uri.port_u16().unwrap_or(match uri.scheme_str() {
        Some("https") => 443,
        Some("http") => 80,
        _ => 1080,
    });
    let host = host.or(uri.host()).unwrap_or_default();
    Ok(format!("http://{host}:{port}").parse()?)
}

async fn dial(peer: &Uri) -> Result<Socket, Failure> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEP_ALIVE));
    // RFC 6761 has these names mean this machine, and not every resolver knows that.
    let is_local = peer.host().is_some_and(|it| it.ends_with(".localhost"));
    let socket = tcp.call(with_port(peer, is_local.then_some("localhost"))?);
    Ok(Box::new(socket.await?.into_inner()))
}

/// Asks the proxy at the other end of `socket` for a way to `server`.
async fn tunnel(socket: Socket, proxy: &ProxyServer, server: &Uri) -> Result<Socket, Failure> {
    let (open, address) = (Open(Some(socket)), proxy.uri().clone());
    let server = with_port(server, None)?;
    let socket = match proxy.uri().scheme_str().unwrap_or_default() {
        scheme @ ("socks4" | "socks4a") => {
            let mut socks = SocksV4::new(address, open).local_dns(scheme == "socks4");
            socks.call(server).await?
        }
        scheme @ ("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(address, open).local_dns(scheme == "socks5");
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            socks.call(server).await?
        }
        _ => {
            let mut tunnel = Tunnel::new(address, open);
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            tunnel.call(server).await?
        }
    };
    Ok(socket.into_inner())
}

/// Hands a connection that is open already to one of hyper's proxy handshakes.
struct Open(Option<Socket>);

impl Service<Uri> for Open {
    type Response = TokioIo<Socket>;
    type Error = io::Error;
    type Future = Ready<io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let socket = self.0.take().map(TokioIo::new);
        ready(socket.ok_or(io::ErrorKind::NotConnected.into()))
    }
}
