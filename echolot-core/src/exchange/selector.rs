use std::fmt;

/// Which value to take from a response.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Selector {
    /// The first value at a JSONPath, such as `$.books[0].id`.
    JsonPath(String),
    /// The value at keys and indexes joined by dots, such as `books.0.id`.
    KeyPath(String),
    /// The first match of a regular expression in the body; its group 1 if it has one.
    Regex(String),
    /// The first header of this name.
    Header(String),
    /// The cookie of this name that the response sets.
    Cookie(String),
    /// The field of this name in a form-encoded body.
    Form(String),
    /// The text of the first node at an XPath.
    XPath(String),
    /// The status code.
    Status,
    /// The whole body as text.
    Body,
    /// The length of the body in bytes.
    Length,
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::JsonPath(path) | Self::KeyPath(path) | Self::XPath(path) => f.write_str(path),
            Self::Regex(pattern) => write!(f, "pattern {pattern}"),
            Self::Header(name) => write!(f, "header {name}"),
            Self::Cookie(name) => write!(f, "cookie {name}"),
            Self::Form(name) => write!(f, "form field {name}"),
            Self::Status => f.write_str("status"),
            Self::Body => f.write_str("body"),
            Self::Length => f.write_str("body length"),
        }
    }
}

/// A value taken from a response.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extracted {
    /// The value: a JSON string without its quotes, any other JSON value as it was written.
    pub text: String,
    /// Whether the value is or holds a secret, and must be treated as one from here on.
    pub secret: bool,
}

impl fmt::Debug for Extracted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = if self.secret { "(secret)" } else { &self.text };
        f.debug_tuple("Extracted").field(&text).finish()
    }
}
