//! Why a connection failed.

use std::error::Error;
use std::io;

use url::Origin;

use crate::hint::Hint;
use NetworkErrorKind::{
    Certificate, ClientCertificate, Closed, Other, Protocol, Refused, UnknownHost, Unreachable,
};

/// The kind of a failed connection and what to do about it, by a piece of its root cause. The first that fits counts.
#[rustfmt::skip]
const ADVICE: &[(&str, NetworkErrorKind, &str)] = &[
    ("CaUsedAsEndEntity", Certificate, "the server's certificate is self-signed; name its file under `trust` in [[certificates]]"),
    ("not valid for name", Certificate, "use a name that the certificate lists as a subjectAltName"),
    ("xpired", Certificate, "the server needs a certificate that is valid now"),
    ("UnsupportedCertVersion", Certificate, "the server needs an X.509 version 3 certificate, with a subjectAltName"),
    ("invalid peer certificate", Certificate, "name its authority under `trust` in [[certificates]]"),
    ("CertificateRequired", ClientCertificate, "the server wants a client certificate; name one in [[certificates]]"),
    ("NoApplicationProtocol", Protocol, "the server does not speak this version of HTTP"),
    ("InvalidContentType", Protocol, "the server does not seem to speak TLS; try http://"),
    ("refused", Refused, "is the server running?"),
    ("before message completed", Closed, "the server hung up without a whole answer; if it expects TLS, use https://"),
    ("invalid HTTP version", Protocol, "the answer is not HTTP; check the port, and whether it expects https://"),
    ("before message length reached", Closed, "the server hung up before it had sent all that Content-Length promises"),
    ("unexpected EOF during chunk", Closed, "the server hung up in the middle of the body"),
    ("message head is too large", Protocol, "a response may have 1,024 headers and about 400 KB of them"),
    ("failed to lookup address", UnknownHost, "check the host's name"),
];

/// What went wrong with a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NetworkErrorKind {
    /// The host's name has no address.
    UnknownHost,
    /// There is no route to the host.
    Unreachable,
    /// Nothing listens on the port.
    Refused,
    /// The server's certificate is not trusted, not valid now, or not for this name.
    Certificate,
    /// The server wants a client certificate.
    ClientCertificate,
    /// The server hung up before its answer was whole. It may have got the request.
    Closed,
    /// The answer does not follow the protocol, or cannot be unpacked.
    Protocol,
    /// The proxy opened no way to the server.
    Proxy,
    /// Anything else.
    Other,
}

/// A connection failed.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: {problem}")]
#[non_exhaustive]
pub struct NetworkError {
    /// What went wrong.
    pub kind: NetworkErrorKind,
    /// Scheme, host and port.
    pub origin: String,
    /// What happened, and what to do about it.
    pub problem: String,
    /// The root cause, with the system's error code if it has one.
    #[source]
    pub source: Option<io::Error>,
}

/// What went wrong before the server was reached.
#[derive(Debug, thiserror::Error)]
#[error("the proxy {address}")]
pub(super) struct ProxyFailure {
    pub address: String,
    pub is_reached: bool,
    pub source: Box<dyn Error + Send + Sync>,
}

impl NetworkError {
    pub(crate) fn new(origin: &Origin, kind: NetworkErrorKind, problem: String) -> Self {
        Self {
            kind,
            origin: origin.ascii_serialization(),
            problem,
            source: None,
        }
    }

    /// Keeps the root cause only: the layers above it repeat the address, which may hold a secret.
    pub(crate) fn caused_by(origin: &Origin, error: &(dyn Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        let cause = causes.clone().last().unwrap_or(error).to_string();
        let proxy = (causes.clone()).find_map(|it| it.downcast_ref::<ProxyFailure>());
        let system = causes
            .filter_map(|it| it.downcast_ref::<io::Error>())
            .last();
        let system_kind = system.map_or(io::ErrorKind::Other, io::Error::kind);
        let (kind, problem) = match ADVICE.iter().find(|(clue, ..)| cause.contains(clue)) {
            Some((_, kind, advice)) => {
                let hint = match kind {
                    Certificate if advice.contains("`trust`") => Some(Hint::TrustCertificate),
                    ClientCertificate => Some(Hint::GiveCertificate),
                    _ => None,
                };
                let hint = hint.map(|it| it.to_string()).filter(|it| !it.is_empty());
                let other_way = hint.map(|it| format!(", or{it}")).unwrap_or_default();
                (*kind, format!("{cause}; {advice}{other_way}"))
            }
            None => (kind_of(system_kind), cause.clone()),
        };
        let (kind, problem) = match proxy {
            None => (kind, problem),
            Some(proxy) if proxy.is_reached => (
                NetworkErrorKind::Proxy,
                format!(
                    "{proxy} opened no way there: {cause}; check the proxy's login, and that it can reach the server"
                ),
            ),
            Some(proxy) => (kind, format!("{proxy} cannot be reached: {cause}")),
        };
        let source = match system.and_then(io::Error::raw_os_error) {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(system_kind, cause),
        };
        Self {
            source: Some(source),
            ..Self::new(origin, kind, problem)
        }
    }
}

fn kind_of(system: io::ErrorKind) -> NetworkErrorKind {
    use io::ErrorKind as Io;
    match system {
        Io::ConnectionRefused => Refused,
        Io::HostUnreachable | Io::NetworkUnreachable => Unreachable,
        Io::ConnectionReset | Io::ConnectionAborted | Io::BrokenPipe | Io::UnexpectedEof => Closed,
        _ => Other,
    }
}
