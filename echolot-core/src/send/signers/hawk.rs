//! Hawk: a MAC of the method, the address and, if asked, the body.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::EagerHash;
use serde::{Deserialize, Serialize};

use super::signer::{nonce, timestamp};
use super::{SignError, SignRequest, Signer};
use crate::template::sign;
use crate::workspace::fields::{keywords, text};

/// Hawk. Empty text means that a key is not set.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Hawk {
    /// The name of the key.
    #[serde(deserialize_with = "text")]
    pub id: String,
    /// The shared key.
    pub key: String,
    /// The hash of the MAC.
    pub algorithm: HawkAlgorithm,
    /// Data for the application, which is signed too.
    pub ext: String,
    /// The application's id.
    pub app: String,
    /// The id of the application that it acts for.
    pub delegation: String,
    /// Whether the body is signed.
    pub payload_hash: bool,
    /// A fixed nonce, in place of a new one each time.
    pub nonce: String,
    /// Fixed seconds since 1970, in place of the time.
    #[serde(deserialize_with = "text")]
    pub timestamp: String,
}

keywords! {
    /// The hash that [`Hawk`] uses.
    #[derive(Default)]
    HawkAlgorithm {
        /// SHA-256.
        #[default]
        Sha256 = "sha256",
        /// SHA-1.
        Sha1 = "sha1",
    }
}

impl Signer for Hawk {
    const TYPE: &str = "hawk";

    fn sign(&self, request: &mut SignRequest<'_>) -> Result<(), SignError> {
        let value = match self.algorithm {
            HawkAlgorithm::Sha256 => self.header::<sha2::Sha256>(request)?,
            HawkAlgorithm::Sha1 => self.header::<sha1::Sha1>(request)?,
        };
        request.set_header("Authorization", value);
        Ok(())
    }
}

impl Hawk {
    fn header<D: EagerHash + sha2::Digest>(
        &self,
        request: &SignRequest<'_>,
    ) -> Result<String, SignError> {
        let (time, nonce) = (timestamp(&self.timestamp), nonce(&self.nonce));
        let mut hash = String::new();
        if self.payload_hash && request.body_len > 0 {
            let before = format!("hawk.1.payload\n{}\n", request.media_type());
            hash = BASE64_STANDARD.encode(request.hash_body::<D>(&before, "\n")?);
        }
        // The server knows itself by the Host header, so one of the request's own counts.
        let own = request.headers.get("host");
        let own = own.and_then(|host| format!("{}://{host}", request.url.scheme()).parse().ok());
        let url = own.as_ref().unwrap_or(&*request.url);
        let port = url.port_or_known_default().unwrap_or_default().to_string();
        let ext = self.ext.replace('\\', "\\\\").replace('\n', "\\n");
        let host = url.host_str().unwrap_or_default();
        let mut lines = vec![
            "hawk.1.header",
            &time,
            &nonce,
            request.method,
            request.target(),
            host,
            &port,
            &hash,
            &ext,
        ];
        let delegation = if self.app.is_empty() {
            ""
        } else {
            &self.delegation
        };
        if !self.app.is_empty() {
            lines.extend([&*self.app, delegation]);
        }
        let mac = sign::<D>(self.key.as_bytes(), (lines.join("\n") + "\n").as_bytes());
        let mac = BASE64_STANDARD.encode(mac.map_err(|problem| SignError::new("key", problem))?);
        let ext = self.ext.replace('\\', "\\\\").replace('"', "\\\"");
        let fields = [
            ("id", &*self.id),
            ("ts", &time),
            ("nonce", &nonce),
            ("hash", &hash),
            ("ext", &ext),
            ("mac", &mac),
            ("app", &self.app),
            ("dlg", delegation),
        ];
        let fields = fields.iter().filter(|(_, value)| !value.is_empty());
        let fields: Vec<_> = fields
            .map(|(name, value)| format!("{name}=\"{value}\""))
            .collect();
        Ok(format!("Hawk {}", fields.join(", ")))
    }
}
