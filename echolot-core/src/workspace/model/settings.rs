//! How one request is sent.

use serde::{Deserialize, Serialize};

use super::fields::{is_default, is_true, keywords, seconds, text};

const DEFAULT_REDIRECTS: u32 = 10;

/// A request's `[settings]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// Seconds for the whole exchange. Absent: the sender's default, 60.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "seconds")]
    pub timeout: Option<f64>,
    /// How often the request is sent again while it does not pass, whatever its method. Absent:
    /// as often as a run says.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: Option<u32>,
    /// Seconds between those attempts. Absent: 1.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "seconds")]
    pub retry_interval: Option<f64>,
    /// The tool whose ways of filling in and sending it follows.
    #[serde(skip_serializing_if = "is_default")]
    pub dialect: Dialect,
    /// Sends a variable that is not defined as it is written, with a warning.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_unresolved: bool,
    /// Sends `.` and `..` in the path as they are.
    #[serde(skip_serializing_if = "is_default")]
    pub path_as_is: bool,
    /// `true` takes the query's names and values for plain text, and encodes them whole. `false`
    /// encodes only what cannot travel. Absent: what an address may not hold is encoded.
    #[serde(skip_serializing_if = "is_default")]
    pub encode_url: Option<bool>,
    /// The names of automatic headers that are not sent.
    #[serde(skip_serializing_if = "is_default")]
    pub omit_headers: Vec<String>,
    /// Sends no automatic headers.
    #[serde(skip_serializing_if = "is_default")]
    pub raw: bool,
    /// Checks the server's certificate.
    #[serde(skip_serializing_if = "is_true")]
    pub verify_tls: bool,
    /// Follows redirects.
    #[serde(skip_serializing_if = "is_true")]
    pub follow_redirects: bool,
    /// How many of them.
    #[serde(skip_serializing_if = "is_default_redirects")]
    pub max_redirects: u32,
    /// Follows each redirect with the same method and body.
    #[serde(skip_serializing_if = "is_default")]
    pub redirect_keeps_method: bool,
    /// Follows a redirect to another origin with the auth and all headers.
    #[serde(skip_serializing_if = "is_default")]
    pub redirect_keeps_credentials: bool,
    /// Undoes the response's content encoding.
    #[serde(skip_serializing_if = "is_true")]
    pub decompress: bool,
    /// Sends and keeps cookies.
    #[serde(skip_serializing_if = "is_true")]
    pub cookies: bool,
    /// The protocol to speak.
    #[serde(skip_serializing_if = "is_default")]
    pub http_version: HttpVersion,
    /// Seconds of listening to a stream. Absent: the sender's default, 10.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "seconds")]
    pub stream_limit: Option<f64>,
    /// Stops listening at this many messages.
    #[serde(skip_serializing_if = "is_default")]
    pub stop_after_messages: Option<u64>,
    /// Stops listening when this JSONPath finds a value in a message; empty for never.
    #[serde(skip_serializing_if = "is_default")]
    pub stop_when: String,
    /// The template which that value must equal; empty for any value.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "text")]
    pub stop_when_equals: String,
    /// Stops listening when all acknowledgements are in.
    #[serde(skip_serializing_if = "is_default")]
    pub stop_after_acks: bool,
    /// The event or topic that the stop conditions look at; empty for all.
    #[serde(skip_serializing_if = "is_default")]
    pub stop_on: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: None,
            retries: None,
            retry_interval: None,
            dialect: Dialect::Echolot,
            allow_unresolved: false,
            path_as_is: false,
            encode_url: None,
            omit_headers: Vec::new(),
            raw: false,
            verify_tls: true,
            follow_redirects: true,
            max_redirects: DEFAULT_REDIRECTS,
            redirect_keeps_method: false,
            redirect_keeps_credentials: false,
            decompress: true,
            cookies: true,
            http_version: HttpVersion::Automatic,
            stream_limit: None,
            stop_after_messages: None,
            stop_when: String::new(),
            stop_when_equals: String::new(),
            stop_after_acks: false,
            stop_on: String::new(),
        }
    }
}

impl Settings {
    /// Whether the automatic header `name` is left out.
    pub(crate) fn omits(&self, name: &str) -> bool {
        (self.omit_headers.iter()).any(|it| it.eq_ignore_ascii_case(name))
    }
}

fn is_default_redirects(count: &u32) -> bool {
    *count == DEFAULT_REDIRECTS
}

keywords! {
    /// The tool whose ways of filling in and sending a request follows.
    #[derive(Default)]
    Dialect {
        /// Values are escaped for their place.
        #[default]
        Echolot = "echolot",
        /// As Postman: values go in as they are, and any text can name a variable.
        Postman = "postman",
        /// As Bruno: the same, and a name can reach into a value, as in `{{order.items[0]}}`.
        Bruno = "bruno",
    }
}

keywords! {
    /// The version of HTTP to speak.
    #[derive(Default)]
    HttpVersion {
        /// Whatever the server offers.
        #[default]
        Automatic = "automatic",
        /// HTTP/1.1 only.
        Http1 = "http1",
        /// HTTP/2 only.
        Http2 = "http2",
        /// HTTP/3 only.
        Http3 = "http3",
    }
}
