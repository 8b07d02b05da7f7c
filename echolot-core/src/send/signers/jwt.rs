//! Auth of the type `jwt`: a token that is signed anew for each send.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{SignError, SignRequest, Signer};
use crate::template;
use crate::workspace::KeyPlace;

/// A JSON Web Token.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Jwt {
    /// `HS256` unless set.
    pub algorithm: Option<String>,
    /// The shared secret, or a private key as PEM.
    pub secret: String,
    /// Whether the secret is Base64.
    pub secret_base64: bool,
    /// The claims, as JSON.
    pub payload: String,
    /// Further fields of the token's header, as JSON.
    pub header: String,
    /// Whether `iat` is added; true unless set.
    pub issued_at: Option<bool>,
    /// Seconds until `exp`; 300 unless set, and 0 for never.
    pub expires_in: Option<f64>,
    /// Where the token goes.
    #[serde(rename = "in")]
    pub place: KeyPlace,
    /// The word before it in the header; `Bearer` unless set.
    pub prefix: Option<String>,
    /// The name of the query parameter; `token` unless set.
    pub query_name: Option<String>,
}

impl Signer for Jwt {
    const TYPE: &str = "jwt";
    const JSON_KEYS: &[&str] = &["header", "payload"];
    const COVERS_REQUEST: bool = false;

    fn sign(&self, request: &mut SignRequest<'_>) -> Result<(), SignError> {
        let invalid = |error| SignError::new("payload", error);
        let mut claims: BTreeMap<String, Box<RawValue>> = object("payload", &self.payload)?;
        let now = jiff::Timestamp::now().as_second();
        let lifetime = self.expires_in.unwrap_or(300.0) as i64;
        for (claim, wanted, time) in [
            ("iat", self.issued_at.unwrap_or(true), now),
            ("exp", lifetime != 0, now.saturating_add(lifetime)),
        ] {
            if wanted && !claims.contains_key(claim) {
                claims.insert(claim.to_owned(), to_raw_value(&time).map_err(invalid)?);
            }
        }
        let payload = serde_json::to_vec(&claims).map_err(invalid)?;
        let key = if self.secret_base64 {
            let decoded = BASE64_STANDARD.decode(self.secret.trim());
            decoded.map_err(|_| SignError::new("secret", "it is not Base64"))?
        } else {
            self.secret.clone().into_bytes()
        };
        let algorithm = self
            .algorithm
            .as_deref()
            .unwrap_or("HS256")
            .to_ascii_uppercase();
        let token = template::jwt(&algorithm, object("header", &self.header)?, &payload, &key)
            .map_err(|problem| SignError::new(Self::TYPE, problem))?;
        request.keep_secret("jwt", &token);
        if self.place == KeyPlace::Query {
            request.add_parameter(self.query_name.as_deref().unwrap_or("token"), &token);
        } else {
            let prefix = self.prefix.as_deref().unwrap_or("Bearer");
            request.set_header("Authorization", format!("{prefix} {token}").trim());
        }
        Ok(())
    }
}

fn object<T: DeserializeOwned + Default>(key: &str, json: &str) -> Result<T, SignError> {
    match json.trim() {
        "" => Ok(T::default()),
        json => serde_json::from_str(json).map_err(|error| SignError::new(key, error)),
    }
}
