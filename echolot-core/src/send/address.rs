//! Addresses: from text to a URL, and from a URL to its host.

use echolot_policy::Host;
use percent_encoding::utf8_percent_encode;
use url::Url;

use super::SendError;
use crate::template::COMPONENT;

/// Reads an address. As with curl, one without a scheme is `http`.
pub(super) fn parse(text: &str) -> Result<Url, SendError> {
    let text = text.trim();
    let invalid = |problem: &dyn std::fmt::Display| {
        SendError::Invalid(format!(
            "cannot send to `{text}`: {problem}; write it like https://example.com/path"
        ))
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
pub(super) fn sendable(mut url: Url) -> Result<Url, SendError> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(SendError::Unsupported(format!(
            "the scheme `{}:`",
            url.scheme()
        )));
    }
    url.set_fragment(None);
    Ok(url)
}

pub(super) fn host(url: &Url) -> Host {
    Host::new(
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default(),
    )
}

/// Adds a query parameter, leaving those that are there as they were written.
pub(super) fn add_parameter(url: &mut Url, name: &str, value: &str) {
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
