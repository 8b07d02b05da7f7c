//! What an auth scheme implements, and what it gets.

use std::any::Any;
use std::io;

use hmac::digest::{Digest, Output};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use url::{Position, Url};

use crate::exchange::{Headers, Response};
use crate::secret::Redactor;
use crate::workspace::{Auth, Keys};

/// An auth scheme. The implementing struct holds the keys of its `[auth]` table.
///
/// For each send the engine fills in the templates of those keys, and deserializes the struct.
/// The value of a key that ends in `password`, `token`, `secret`, `key` or `value` is masked from
/// then on. A signer is never called for another origin that a redirect leads to.
pub trait Signer: DeserializeOwned + Send + Sync + 'static {
    /// The `type` of the table. One that the file format does not list must start with `x-`.
    const TYPE: &str;
    /// The keys whose text is JSON, so that values in it are escaped for that.
    const JSON_KEYS: &[&str] = &[];
    /// Whether the signature depends on the request. If not, it is made once, before approval,
    /// and not again for each redirect.
    const COVERS_REQUEST: bool = true;

    /// Signs a request that is about to go out.
    fn sign(&self, request: &mut SignRequest<'_>) -> Result<(), SignError>;

    /// Answers the challenge of a 401 by changing `request`. `true` sends it once more.
    fn answer(
        &self,
        _request: &mut SignRequest<'_>,
        _challenge: &Response,
    ) -> Result<bool, SignError> {
        Ok(false)
    }

    /// These settings as the auth of a request, a folder or a workspace.
    fn to_auth(&self) -> Result<Auth, SignError>
    where
        Self: Serialize,
    {
        let fields = serde_json::to_value(self).and_then(serde_json::from_value::<Map<_, _>>);
        let mut fields = fields.map_err(|error| SignError::new(Self::TYPE, error))?;
        fields.retain(|_, value| !value.is_null());
        let kind = Self::TYPE.to_owned();
        Ok(Auth::Other { kind, fields })
    }
}

/// Why a request cannot be signed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("auth {key}: {problem}")]
pub struct SignError {
    key: String,
    problem: String,
}

impl SignError {
    /// `key` is the key of the table that is at fault, or else the scheme's type.
    pub fn new(key: &str, problem: impl ToString) -> Self {
        let (key, problem) = (key.to_owned(), problem.to_string());
        Self { key, problem }
    }
}

/// Hands a body to a function, piece by piece.
pub(crate) type ReadBody<'a> = &'a dyn Fn(&mut dyn FnMut(&[u8])) -> io::Result<()>;

/// A request with its templates filled in. A signer can add to it, but cannot send it elsewhere.
pub struct SignRequest<'a> {
    pub(crate) method: &'a str,
    pub(crate) url: &'a mut Url,
    /// The address as it travels.
    pub(crate) address: String,
    pub(crate) headers: &'a mut Headers,
    pub(crate) body: ReadBody<'a>,
    pub(crate) body_len: u64,
    pub(crate) has_file: bool,
    /// Text for the end of the body.
    pub(crate) appended: String,
    pub(crate) redactor: &'a Redactor,
}

impl SignRequest<'_> {
    /// The method, in upper case.
    pub fn method(&self) -> &str {
        self.method
    }

    /// The whole address.
    pub fn url(&self) -> &str {
        &self.address
    }

    /// The path with the query, as it is sent.
    pub fn target(&self) -> &str {
        &self.address[self.url[..Position::BeforePath].len()..]
    }

    /// The headers so far. Cookies from the jar come later.
    pub fn headers(&self) -> &Headers {
        self.headers
    }

    /// Shows `take` the body piece by piece, so that a large file is never in memory.
    pub fn read_body(&self, mut take: impl FnMut(&[u8])) -> Result<(), SignError> {
        (self.body)(&mut take).map_err(|error| SignError::new("body", error))
    }

    /// Sets a header, in place of any of this name.
    pub fn set_header(&mut self, name: &str, value: impl Into<String>) {
        self.headers
            .retain(|own, _| !own.eq_ignore_ascii_case(name));
        self.headers.push(name, value);
    }

    /// Adds a query parameter, and encodes it.
    pub fn add_parameter(&mut self, name: &str, value: &str) {
        let end = self.url.as_str().len();
        crate::network::address::add_parameter(self.url, name, value);
        self.address += &self.url.as_str()[end..];
    }

    /// Masks a value from now on, such as a token that could be used again.
    pub fn keep_secret(&self, name: &str, value: &str) {
        self.redactor.learn(name, value);
    }

    /// The hash of the body between `before` and `after`.
    pub(super) fn hash_body<D: Digest>(
        &self,
        before: &str,
        after: &str,
    ) -> Result<Output<D>, SignError> {
        let mut hash = D::new_with_prefix(before);
        self.read_body(|piece| hash.update(piece))?;
        Ok(hash.chain_update(after).finalize())
    }

    /// The body's media type in lower case, without parameters.
    pub(super) fn media_type(&self) -> String {
        let declared = self.headers.get("content-type").unwrap_or_default();
        let essence = declared.split(';').next().unwrap_or_default();
        essence.trim().to_ascii_lowercase()
    }
}

/// `given`, or else a text that is new each time.
pub(super) fn nonce(given: &str) -> String {
    match given.trim() {
        "" => hex::encode(rand::random::<[u8; 12]>()),
        given => given.to_owned(),
    }
}

/// `given`, or else the seconds since 1970.
pub(super) fn timestamp(given: &str) -> String {
    match given.trim() {
        "" => jiff::Timestamp::now().as_second().to_string(),
        given => given.to_owned(),
    }
}

/// A [`Signer`] of any type.
pub(crate) trait AnySigner: Any + Send + Sync {
    fn sign(&self, request: &mut SignRequest<'_>) -> Result<(), SignError>;
    fn answer(
        &self,
        request: &mut SignRequest<'_>,
        challenge: &Response,
    ) -> Result<bool, SignError>;
}

impl<S: Signer> AnySigner for S {
    fn sign(&self, request: &mut SignRequest<'_>) -> Result<(), SignError> {
        Signer::sign(self, request)
    }

    fn answer(
        &self,
        request: &mut SignRequest<'_>,
        challenge: &Response,
    ) -> Result<bool, SignError> {
        Signer::answer(self, request, challenge)
    }
}

/// A registered scheme.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scheme {
    pub name: &'static str,
    pub json_keys: &'static [&'static str],
    pub covers_request: bool,
    /// The keys that it reads. Empty where its struct does not say.
    pub keys: fn() -> &'static [&'static str],
    /// Makes the signer from the filled-in table.
    pub signer: fn(Value) -> Result<Box<dyn AnySigner>, SignError>,
}

impl Scheme {
    pub const fn of<S: Signer>() -> Self {
        Self {
            name: S::TYPE,
            json_keys: S::JSON_KEYS,
            covers_request: S::COVERS_REQUEST,
            keys: Keys::table::<S>().modelled,
            signer: |table| Ok(Box::new(settings::<S>(table)?)),
        }
    }
}

/// The error names the key and what it must be, and never quotes the value.
fn settings<S: Signer>(table: Value) -> Result<S, SignError> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let problem = error.inner().to_string();
        let expected = match problem.rsplit_once(", expected ") {
            Some((_, "a string")) => "a text in quotes",
            Some((_, "a boolean")) => "true or false",
            Some((_, "f64" | "i64" | "u64" | "u32")) => "a number, without quotes",
            Some((_, expected)) => expected,
            None if error.path().iter().next().is_none() => {
                return SignError::new(S::TYPE, problem);
            }
            None => return SignError::new(&error.path().to_string(), problem),
        };
        SignError::new(&error.path().to_string(), format!("it must be {expected}"))
    })
}
