//! Fits a value to the place where it is filled in.

use std::borrow::Cow;
use std::ops::Range;

use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode,
};

/// All but the characters that mean nothing in any part of a URL.
pub(crate) const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const WRITTEN_IN_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'&').add(b'#').add(b'+');
const UNENCODED_IN_QUERY: &AsciiSet = &WRITTEN_IN_QUERY.add(b'%');
const WRITTEN_IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'?').add(b'#');
const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'?').add(b'#').add(b'%').add(b'\\');

/// The kind of text that a template stands for. The template's own text is never changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub(crate) enum Escape {
    /// Values go in as they are.
    #[default]
    None,
    /// A JSON document: values are escaped inside strings, and go in as they are outside.
    Json,
    /// An encoded form: values are percent-encoded.
    Form,
    /// A URL: a value stays within its query parameter, and data and secrets within the path.
    Url,
}

/// Where a piece of the output comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// The template itself.
    Template,
    /// A plain variable's text.
    Variable,
    /// A plain variable's text that stands for a segment of a path, or for several.
    PathParameter,
    Secret,
    Data,
    /// `$urlEncode`, which must not be encoded twice.
    UrlEncoded,
    /// `$jsonEscape`, which must not be escaped twice.
    JsonEscaped,
}

/// Whether the end of a growing JSON text lies inside a string.
#[derive(Clone, Copy, Default)]
pub(crate) struct JsonPosition {
    pub in_string: bool,
    after_backslash: bool,
}

impl JsonPosition {
    pub fn advance(&mut self, text: &str) {
        for byte in text.bytes() {
            self.in_string ^= byte == b'"' && !self.after_backslash;
            self.after_backslash = byte == b'\\' && self.in_string && !self.after_backslash;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum UrlPosition {
    Authority,
    Path,
    QueryName,
    QueryValue,
}

/// The text being rendered.
pub(super) struct Output {
    pub text: String,
    escape: Escape,
    json: JsonPosition,
    url: UrlPosition,
    /// Where values that are not the user's own text stand in the path of a URL.
    in_path: Vec<Range<usize>>,
}

impl Output {
    pub fn new(escape: Escape) -> Self {
        Self {
            text: String::new(),
            escape,
            json: JsonPosition::default(),
            url: UrlPosition::Authority,
            in_path: Vec::new(),
        }
    }

    /// How the text of a plain variable goes in here. It may bring structure of its own, as
    /// `{{baseUrl}}` does, unless it stands for one value.
    pub fn origin_of_variable(&self) -> Origin {
        match (self.escape, self.url) {
            (Escape::Json, _) if self.json.in_string => Origin::Variable,
            (Escape::Form, _) | (Escape::Url, UrlPosition::QueryValue) => Origin::Variable,
            (Escape::Url, UrlPosition::Path) if self.text.ends_with('/') => Origin::PathParameter,
            _ => Origin::Template,
        }
    }

    /// How a value goes in where the dialect escapes none. Only forms are encoded there.
    pub fn origin_when_unescaped(&self) -> Origin {
        match self.escape {
            Escape::Form => Origin::Data,
            _ => Origin::Template,
        }
    }

    /// Whether a URL would keep only a part of `value`, if that went in as it is.
    pub fn would_cut(&self, value: &str, rest: &str) -> bool {
        self.escape == Escape::Url && (value.contains('#') || rest.starts_with('@'))
    }

    /// Appends `value`. `rest` is what follows it in the template.
    pub fn push(&mut self, value: &str, origin: Origin, rest: &str) {
        let value = match (self.escape, origin) {
            (Escape::None, _)
            | (_, Origin::Template)
            | (Escape::Json, Origin::JsonEscaped)
            | (Escape::Form | Escape::Url, Origin::UrlEncoded) => value.into(),
            (Escape::Json, _) => self.for_json(value),
            (Escape::Form, _) => form_urlencoded::byte_serialize(value.as_bytes()).collect(),
            (Escape::Url, _) => self.for_url(value, origin, rest),
        };
        let from = self.text.len();
        self.text.push_str(&value);
        let is_written = matches!(origin, Origin::Template | Origin::PathParameter);
        if self.url == UrlPosition::Path && !is_written && !value.is_empty() {
            self.in_path.push(from..self.text.len());
        }
        match self.escape {
            Escape::Json => self.json.advance(&value),
            Escape::Url => self.advance_url(from),
            Escape::None | Escape::Form => {}
        }
    }

    /// Whether a value made a segment `.` or `..` in the path. No encoding keeps those from being
    /// resolved, so the request would go to another resource.
    pub fn leaves_path(&self) -> bool {
        let Some(last) = self.in_path.last() else {
            return false;
        };
        let path = self.text.split(['?', '#']).next().unwrap_or_default();
        let mut start = 0;
        path.split(['/', '\\']).any(|segment| {
            let (from, to) = (start, start + segment.len());
            start = to + 1;
            let touches = |value: &Range<usize>| value.start < to && from < value.end;
            from < last.end && is_dots(segment) && self.in_path.iter().any(touches)
        })
    }

    fn for_json<'a>(&self, value: &'a str) -> Cow<'a, str> {
        if self.json.in_string {
            return json_escaped(value);
        }
        // Data such as `1,"admin":true` must stay one value.
        let breaks_out = !self.text.is_empty()
            && value.contains(['"', ',', '{', '}', '[', ']'])
            && serde_json::from_str::<serde::de::IgnoredAny>(value).is_err();
        if breaks_out {
            return format!("\"{}\"", json_escaped(value)).into();
        }
        value.into()
    }

    fn for_url<'a>(&self, value: &'a str, origin: Origin, rest: &str) -> Cow<'a, str> {
        let climbs = || value.split('/').any(|segment| segment == "..");
        let set = match self.url {
            UrlPosition::Authority if rest.starts_with('@') => COMPONENT,
            UrlPosition::Authority => return value.into(),
            UrlPosition::Path if origin == Origin::PathParameter && is_encoded(value) => {
                WRITTEN_IN_PATH
            }
            UrlPosition::Path if origin == Origin::PathParameter => IN_PATH,
            UrlPosition::Path if climbs() => COMPONENT,
            // A link from a response, after a base that has a path: `{{baseUrl}}{{next}}`.
            UrlPosition::Path if value.starts_with('/') && !self.text.ends_with('/') => {
                return value.into();
            }
            UrlPosition::Path => IN_PATH,
            _ if origin == Origin::Variable && is_encoded(value) => WRITTEN_IN_QUERY,
            _ if origin == Origin::Variable => UNENCODED_IN_QUERY,
            UrlPosition::QueryName | UrlPosition::QueryValue => COMPONENT,
        };
        utf8_percent_encode(value, set).into()
    }

    fn advance_url(&mut self, from: usize) {
        for (at, byte) in self.text.bytes().enumerate().skip(from) {
            let in_scheme = || self.text[..at].ends_with(':') || self.text[..at].ends_with(":/");
            self.url = match (self.url, byte) {
                (UrlPosition::Authority, b'/') if !in_scheme() => UrlPosition::Path,
                (UrlPosition::Authority | UrlPosition::Path, b'?')
                | (UrlPosition::QueryValue, b'&') => UrlPosition::QueryName,
                (UrlPosition::QueryName, b'=') => UrlPosition::QueryValue,
                (position, _) => position,
            };
        }
    }
}

/// Whether all of `value` decodes: each `%` starts an escape, and together they spell text.
fn is_encoded(value: &str) -> bool {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    value.split('%').skip(1).all(is_escape) && percent_decode_str(value).decode_utf8().is_ok()
}

/// Whether a URL parser takes this segment for `.` or `..`.
fn is_dots(segment: &str) -> bool {
    let bare = segment.replace(['\t', '\n', '\r'], "").to_ascii_lowercase();
    matches!(bare.replace("%2e", ".").trim_end(), "." | "..")
}

/// `text` as it stands between the quotes of a JSON string.
pub(crate) fn json_escaped(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|b| b < 0x20 || b == b'"' || b == b'\\') {
        return text.into();
    }
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned().into()
}
