//! Addresses: from text to a URL, and from a URL to its host.

use echolot_policy::Host;
use percent_encoding::utf8_percent_encode;
use url::{Position, Url};

use crate::template::COMPONENT;

/// The schemes besides HTTP's, each with HTTP's for the same kind of connection, and its usual port.
const OTHER_SCHEMES: [(&str, &str, u16); 6] = [
    ("ws", "http", 80),
    ("wss", "https", 443),
    ("grpc", "http", 80),
    ("grpcs", "https", 443),
    ("mqtt", "http", 1883),
    ("mqtts", "https", 8883),
];

/// Why nothing can be sent to an address.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AddressError {
    #[error("cannot send to `{text}`: {problem}; write it like https://example.com/path")]
    Malformed { text: String, problem: String },
    #[error("the scheme `{0}:` is not supported, so the request was not sent")]
    Scheme(String),
}

/// Reads an HTTP address. As with curl, one without a scheme is `http`.
pub(crate) fn parse(text: &str) -> Result<Url, AddressError> {
    sendable(parse_any(text)?)
}

/// Reads the address of any kind of request.
pub(crate) fn parse_any(text: &str) -> Result<Url, AddressError> {
    let text = text.trim();
    let invalid = |problem: &dyn std::fmt::Display| AddressError::Malformed {
        text: text.to_owned(),
        problem: problem.to_string(),
    };
    let has_scheme = text
        .split_once("://")
        .is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    let url = match has_scheme {
        true => Url::parse(text),
        false if text.is_empty() || text.starts_with(['/', '\\']) => {
            return Err(invalid(&"it has no host"));
        }
        false => Url::parse(&format!("http://{text}")),
    };
    let mut url = url.map_err(|error| invalid(&error))?;
    if !is_known_scheme(url.scheme()) {
        return Err(AddressError::Scheme(url.scheme().to_owned()));
    }
    converted(&url)
        .transpose()
        .map_err(|error| invalid(&error))?;
    url.set_fragment(None);
    Ok(url)
}

/// Whether some kind of request has addresses of this scheme.
pub(crate) fn is_known_scheme(scheme: &str) -> bool {
    let mut known = (OTHER_SCHEMES.iter().map(|it| it.0)).chain(["http", "https"]);
    known.any(|it| it.eq_ignore_ascii_case(scheme))
}

/// The HTTP address with the same host, port, path and use of TLS.
pub(crate) fn as_http(url: &Url) -> Url {
    (converted(url).and_then(Result::ok)).unwrap_or_else(|| url.clone())
}

fn converted(url: &Url) -> Option<Result<Url, url::ParseError>> {
    let (_, http, usual_port) = OTHER_SCHEMES.iter().find(|it| it.0 == url.scheme())?;
    Some(Url::parse(&format!(
        "{http}://{}:{}{}",
        &url[Position::BeforeUsername..Position::AfterHost],
        url.port().unwrap_or(*usual_port),
        &url[Position::BeforePath..]
    )))
}

/// `url` without its fragment, if we speak its scheme.
pub(crate) fn sendable(mut url: Url) -> Result<Url, AddressError> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(AddressError::Scheme(url.scheme().to_owned()));
    }
    url.set_fragment(None);
    Ok(url)
}

pub(crate) fn host(url: &Url) -> Host {
    let http = converted(url).and_then(Result::ok);
    let url = http.as_ref().unwrap_or(url);
    Host::new(
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default(),
    )
}

/// Adds a query parameter, leaving those that are there as they were written.
pub(crate) fn add_parameter(url: &mut Url, name: &str, value: &str) {
    let (name, value) = (
        utf8_percent_encode(name, COMPONENT),
        utf8_percent_encode(value, COMPONENT),
    );
    let query = match url.query() {
        None | Some("") => format!("{name}={value}"),
        Some(query) => format!("{query}&{name}={value}"),
    };
    url.set_query(Some(&query));
}
