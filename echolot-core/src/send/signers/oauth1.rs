//! OAuth 1.0a (RFC 5849): a signature over the method, the address and the form fields.

use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RSA_PKCS1_SHA512};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::{percent_decode, percent_encode};
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Sha256, Sha512};

use super::signer::{nonce, timestamp};
use super::{SignError, SignRequest, Signer};
use crate::secret::rsa;
use crate::template::{COMPONENT, sign};
use crate::workspace::fields::{keywords, text};

/// OAuth 1.0a, with a token that the user already has. Empty text means that a key is not set.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct OAuth1 {
    /// How the signature is made.
    pub signature_method: OAuth1Method,
    /// The client's name.
    #[serde(deserialize_with = "text")]
    pub consumer_key: String,
    /// The client's password.
    pub consumer_secret: String,
    /// The user's token.
    pub token: String,
    /// The token's password.
    pub token_secret: String,
    /// The key for the RSA methods, as PEM.
    pub private_key: String,
    /// The realm of the header.
    #[serde(deserialize_with = "text")]
    pub realm: String,
    /// `oauth_callback`.
    pub callback: String,
    /// `oauth_verifier`.
    #[serde(deserialize_with = "text")]
    pub verifier: String,
    /// `oauth_version`; `1.0` unless set, and empty for none.
    pub version: Option<String>,
    /// Whether a body that is no form is signed, as `oauth_body_hash`.
    pub body_hash: bool,
    /// Whether an empty token or version is signed all the same, as some servers expect.
    pub sign_empty: bool,
    /// Whether the header's values go without percent-encoding, as some servers expect.
    pub raw_header: bool,
    /// Where the parameters go.
    #[serde(rename = "in")]
    pub place: OAuth1Place,
    /// A fixed nonce, in place of a new one each time.
    pub nonce: String,
    /// Fixed seconds since 1970, in place of the time.
    #[serde(deserialize_with = "text")]
    pub timestamp: String,
}

keywords! {
    /// How [`OAuth1`] signs.
    #[derive(Default)]
    OAuth1Method {
        /// HMAC with SHA-1.
        #[default]
        HmacSha1 = "HMAC-SHA1",
        /// HMAC with SHA-256.
        HmacSha256 = "HMAC-SHA256",
        /// HMAC with SHA-512.
        HmacSha512 = "HMAC-SHA512",
        /// RSA with SHA-1, which is read but cannot be signed.
        RsaSha1 = "RSA-SHA1",
        /// RSA with SHA-256.
        RsaSha256 = "RSA-SHA256",
        /// RSA with SHA-512.
        RsaSha512 = "RSA-SHA512",
        /// The two secrets themselves.
        Plaintext = "PLAINTEXT",
    }
}

keywords! {
    /// Where [`OAuth1`] puts its parameters.
    #[derive(Default)]
    OAuth1Place {
        /// In the `Authorization` header.
        #[default]
        Header = "header",
        /// In the query.
        Query = "query",
        /// In the form of a POST or PUT, and else in the query.
        Body = "body",
    }
}

/// A name and its value, both percent-encoded. A bare name has no value.
type Parameter = (String, Option<String>);

impl Signer for OAuth1 {
    const TYPE: &str = "oauth1";

    fn sign(&self, request: &mut SignRequest<'_>) -> Result<(), SignError> {
        let (mut form, is_form) = (
            Vec::new(),
            request.media_type() == "application/x-www-form-urlencoded",
        );
        if is_form {
            request.read_body(|piece| form.extend_from_slice(piece))?;
        }
        let (time, nonce) = (timestamp(&self.timestamp), nonce(&self.nonce));
        let hash = if is_form {
            String::new()
        } else {
            self.body_hash(request)?
        };
        let mut own = vec![
            ("oauth_consumer_key", &*self.consumer_key),
            ("oauth_token", &self.token),
            ("oauth_signature_method", self.signature_method.as_str()),
            ("oauth_timestamp", &time),
            ("oauth_nonce", &nonce),
            ("oauth_version", self.version.as_deref().unwrap_or("1.0")),
        ];
        own.retain(|(_, value)| self.sign_empty || !value.is_empty());
        let more = [
            ("oauth_body_hash", &*hash),
            ("oauth_callback", &self.callback),
            ("oauth_verifier", &self.verifier),
        ];
        own.extend(more.into_iter().filter(|(_, value)| !value.is_empty()));
        let parameter = |(name, value): &(&str, &str)| ((*name).to_owned(), Some(encoded(value)));

        // The query travels as it is signed. A redirect may have brought our earlier parameters back.
        let mut query = parameters(request.url.query().unwrap_or_default().as_bytes());
        query
            .retain(|(name, _)| name != "oauth_signature" && !own.iter().any(|(it, _)| it == name));
        let all = own
            .iter()
            .map(parameter)
            .chain(parameters(&form))
            .chain(query.clone());
        let mut all: Vec<_> = all
            .map(|(name, value)| (name, value.or(Some(String::new()))))
            .collect();
        all.sort();
        let url = &*request.url;
        let host = request
            .headers
            .get("host")
            .unwrap_or(url.authority())
            .to_ascii_lowercase();
        let address = format!("{}://{host}{}", url.scheme(), url.path());
        let signature = self.signature(
            &[request.method, &address, &joined(&all)]
                .map(encoded)
                .join("&"),
        )?;
        if self.signature_method == OAuth1Method::Plaintext
            && request.redactor.holds_secret(&signature)
        {
            request.keep_secret("oauth_signature", &signature);
        }
        own.push(("oauth_signature", &signature));

        match self.place {
            OAuth1Place::Header => {
                let fields = [("realm", &*self.realm)].into_iter().chain(own);
                let fields = fields.filter(|(_, value)| !value.is_empty());
                let shown = |value: &str| {
                    if self.raw_header {
                        value.to_owned()
                    } else {
                        encoded(value)
                    }
                };
                let fields: Vec<_> = fields
                    .map(|(name, value)| format!("{name}=\"{}\"", shown(value)))
                    .collect();
                request.set_header("Authorization", format!("OAuth {}", fields.join(",")));
            }
            OAuth1Place::Body if is_form && matches!(request.method, "POST" | "PUT") => {
                let joint = if form.is_empty() { "" } else { "&" };
                request.appended = format!(
                    "{joint}{}",
                    joined(&Vec::from_iter(own.iter().map(parameter)))
                );
            }
            OAuth1Place::Body | OAuth1Place::Query => query.extend(own.iter().map(parameter)),
        }
        request
            .url
            .set_query(Some(&*joined(&query)).filter(|it| !it.is_empty()));
        Ok(())
    }
}

impl OAuth1 {
    fn body_hash(&self, request: &SignRequest<'_>) -> Result<String, SignError> {
        let method = self.signature_method.as_str();
        let hash = method.split_once('-').filter(|_| self.body_hash);
        Ok(match hash.map(|(_, hash)| hash) {
            None => String::new(),
            Some("SHA1") => BASE64_STANDARD.encode(request.hash_body::<Sha1>("", "")?),
            Some("SHA256") => BASE64_STANDARD.encode(request.hash_body::<Sha256>("", "")?),
            Some(_) => BASE64_STANDARD.encode(request.hash_body::<Sha512>("", "")?),
        })
    }

    fn signature(&self, text: &str) -> Result<String, SignError> {
        let secrets = format!(
            "{}&{}",
            encoded(&self.consumer_secret),
            encoded(&self.token_secret)
        );
        let (key, pem, text) = (
            secrets.as_bytes(),
            self.private_key.as_bytes(),
            text.as_bytes(),
        );
        let signature = match self.signature_method {
            OAuth1Method::Plaintext => return Ok(secrets),
            OAuth1Method::HmacSha1 => sign::<Sha1>(key, text),
            OAuth1Method::HmacSha256 => sign::<Sha256>(key, text),
            OAuth1Method::HmacSha512 => sign::<Sha512>(key, text),
            OAuth1Method::RsaSha1 => {
                Err("RSA-SHA1 is not supported; use RSA-SHA256 if the server takes it".into())
            }
            OAuth1Method::RsaSha256 => rsa(&RSA_PKCS1_SHA256, pem, text),
            OAuth1Method::RsaSha512 => rsa(&RSA_PKCS1_SHA512, pem, text),
        };
        Ok(BASE64_STANDARD
            .encode(signature.map_err(|problem| SignError::new(Self::TYPE, problem))?))
    }
}

fn encoded(text: &str) -> String {
    percent_encode(text.as_bytes(), COMPONENT).to_string()
}

/// The fields of a query or a form, encoded in the one way that the RFC allows.
fn parameters(text: &[u8]) -> Vec<Parameter> {
    let normalized = |part: &[u8]| {
        let spaced = Vec::from_iter(
            part.iter()
                .map(|&byte| if byte == b'+' { b' ' } else { byte }),
        );
        percent_encode(&Vec::from_iter(percent_decode(&spaced)), COMPONENT).to_string()
    };
    let fields = text
        .split(|&byte| byte == b'&')
        .filter(|field| !field.is_empty());
    let parameter = |field: &[u8]| {
        let mut parts = field.splitn(2, |&byte| byte == b'=').map(normalized);
        (parts.next().unwrap_or_default(), parts.next())
    };
    fields.map(parameter).collect()
}

fn joined(parameters: &[Parameter]) -> String {
    let field = |(name, value): &Parameter| match value {
        Some(value) => format!("{name}={value}"),
        None => name.clone(),
    };
    Vec::from_iter(parameters.iter().map(field)).join("&")
}
