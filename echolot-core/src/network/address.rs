//! Addresses: from text to a URL, and from a URL to its host.

use echolot_policy::Host;
use percent_encoding::utf8_percent_encode;
use url::Url;

use crate::template::COMPONENT;

/// Why nothing can be sent to an address.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AddressError {
    #[error("cannot send to `{text}`: {problem}; write it like https://example.com/path")]
    Malformed { text: String, problem: String },
    #[error("the scheme `{0}:` is not supported, so the request was not sent")]
    Scheme(String),
}

/// Reads an address. As with curl, one without a scheme is `http`.
pub(crate) fn parse(text: &str) -> Result<Url, AddressError> {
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
    sendable(url.map_err(|error| invalid(&error))?)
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
