//! The path and the query of an address, as they travel.
//!
//! A parsed address has `'` encoded and `..` resolved. It decides where a request goes and which
//! cookies it gets, while the request line keeps what was written.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use crate::network::address::{self, AddressError};
use crate::template::COMPONENT;
use crate::workspace::{Dialect, Settings};

/// What would break the request line.
const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ');
const IN_QUERY: &AsciiSet = &UNSENDABLE.add(b'"').add(b'<').add(b'>');
const IN_POSTMAN_QUERY: &AsciiSet = &IN_QUERY.add(b'\'');
const IN_PLAIN_PARAMETER: &AsciiSet = &IN_QUERY.add(b';');
const IN_PATH: &AsciiSet = &IN_QUERY.add(b'`').add(b'{').add(b'}');
/// What JavaScript's `encodeURIComponent` encodes.
const IN_COMPONENT: &AsciiSet = &COMPONENT
    .remove(b'!')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*');

/// A path and query in both forms, where these differ.
#[derive(Debug, Clone, Default)]
pub(crate) struct Target {
    parsed: String,
    written: String,
}

impl Target {
    /// Reads an address that is filled in.
    pub fn parse(text: &str, settings: &Settings) -> Result<(Url, Self), AddressError> {
        if settings.encode_url != Some(true) && has_one_spelling(text) {
            return Ok((address::parse(text)?, Self::default()));
        }
        let text = match settings.dialect {
            Dialect::Postman => text.trim_start().to_owned(),
            _ => text.trim().replace(['\t', '\r', '\n'], ""),
        };
        let host = text
            .find("://")
            .filter(|at| !text[..*at].contains(['/', '?', '#']));
        let host = host.map_or(0, |at| at + 3);
        let end = text[host..].find(['/', '\\', '?', '#']);
        let (origin, rest) = text.split_at(end.map_or(text.len(), |end| host + end));
        if origin.len() == host {
            return Ok((address::parse(&text)?, Self::default()));
        }
        let (path, query) = encoded(rest, settings);
        let url = address::parse(&format!("{origin}{path}{query}"))?;
        if url.host_str().is_some_and(|host| host.contains("{{")) {
            let problem = "its host is a variable that is not defined".to_owned();
            return Err(AddressError::Malformed { text, problem });
        }
        let keeps_path = settings.path_as_is || settings.dialect == Dialect::Postman;
        let path = if keeps_path && path.starts_with('/') {
            &path
        } else {
            url.path()
        };
        let target = match settings.dialect {
            Dialect::Bruno if !keeps_path => Self::default(),
            _ => Self::new(&url, format!("{path}{query}")),
        };
        Ok((url, target))
    }

    /// Of `url`, which a server named in this `location`. Its query goes back as it came.
    pub fn of_redirect(url: &Url, location: &str) -> Self {
        let location = location.split('#').next().unwrap_or_default();
        location.find('?').map_or_else(Self::default, |at| {
            let query = utf8_percent_encode(&location[at..], IN_QUERY);
            Self::new(url, format!("{}{query}", url.path()))
        })
    }

    fn new(url: &Url, written: String) -> Self {
        match &url[Position::BeforePath..] {
            parsed if parsed == written => Self::default(),
            parsed => Self {
                parsed: parsed.to_owned(),
                written,
            },
        }
    }

    /// The path and query of `url`, to which parameters may have been added since.
    pub fn of(&self, url: &Url) -> String {
        let parsed = &url[Position::BeforePath..];
        let added = parsed.strip_prefix(&self.parsed);
        added.map_or_else(|| parsed.to_owned(), |it| [&self.written, it].concat())
    }
}

/// Whether parsing changes nothing in the path and query, as is true of most addresses.
fn has_one_spelling(address: &str) -> bool {
    let mut before = 0;
    address.bytes().all(|byte| {
        let may_start_dots = std::mem::replace(&mut before, byte) == b'/';
        match byte {
            b'.' | b'%' => !may_start_dots,
            b'a'..=b'z' | b'A'..=b'Z' | b'('..=b';' | b'=' | b'?' | b'&' | b'_' => true,
            _ => false,
        }
    })
}

/// The path, and the query with its `?`, of what follows the host.
fn encoded(rest: &str, settings: &Settings) -> (String, String) {
    let encodes_all = settings.encode_url == Some(true);
    let end = rest.find('#').filter(|_| !encodes_all);
    let rest = &rest[..end.unwrap_or(rest.len())];
    let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    if encodes_all {
        return (encoded_segments(path), encoded_parameters(query));
    }
    let (in_path, in_query) = match (settings.encode_url, settings.dialect) {
        (Some(_), _) => (UNSENDABLE, UNSENDABLE),
        (None, Dialect::Postman) => (IN_PATH, IN_POSTMAN_QUERY),
        (None, _) => (IN_PATH, IN_QUERY),
    };
    let mut path: String = utf8_percent_encode(path, in_path).collect();
    if !settings.path_as_is && path.contains('\\') {
        path = path.replace('\\', "/");
    }
    if settings.dialect != Dialect::default() || settings.encode_url.is_some() {
        return (path, utf8_percent_encode(query, in_query).collect());
    }
    // A parameter with a space was typed as plain text, so its `;` is data. Go drops it otherwise.
    let parameters = query.split_inclusive('&').flat_map(|it| {
        utf8_percent_encode(
            it,
            if it.contains(' ') {
                IN_PLAIN_PARAMETER
            } else {
                in_query
            },
        )
    });
    (path, parameters.collect())
}

/// A segment that is encoded already is not encoded twice.
fn encoded_segments(path: &str) -> String {
    let segments = path.split('/').map(|segment| {
        let plain = percent_decode_str(segment).decode_utf8();
        utf8_percent_encode(&plain.unwrap_or(segment.into()), IN_COMPONENT).to_string()
    });
    segments.collect::<Vec<_>>().join("/")
}

/// Names and values are plain text, in which `%` is a percent sign.
fn encoded_parameters(query: &str) -> String {
    let Some(query) = query.strip_prefix('?') else {
        return String::new();
    };
    let has_name = |it: &&str| !it.is_empty() && !it.starts_with('=');
    let parameters = query.split('&').filter(has_name).map(|parameter| {
        let encoded = |text| utf8_percent_encode(text, IN_COMPONENT).to_string();
        let sides = parameter.splitn(2, '=').map(encoded);
        sides.collect::<Vec<_>>().join("=")
    });
    format!("?{}", parameters.collect::<Vec<_>>().join("&"))
}
