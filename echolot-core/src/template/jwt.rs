//! Signing JSON Web Tokens.

use aws_lc_rs::signature;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::{Map, Value};

use super::transform::sign;
use crate::secret::{ecdsa, rsa};

/// The token for `payload`, which is JSON. `key` is the shared secret of an `HS` algorithm, and
/// a private key as PEM for the others. `header` holds fields besides `alg`.
pub(crate) fn jwt(
    algorithm: &str,
    header: Map<String, Value>,
    payload: &[u8],
    key: &[u8],
) -> Result<String, String> {
    serde_json::from_slice::<serde::de::IgnoredAny>(payload)
        .map_err(|_| "the payload is not JSON")?;
    let mut fields = Map::from_iter([("alg".into(), Value::Null), ("typ".into(), "JWT".into())]);
    fields.extend(header);
    fields["alg"] = algorithm.into();
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let signed = format!(
        "{}.{}",
        encode(Value::Object(fields).to_string().as_bytes()),
        encode(payload)
    );
    let signature = signature_of(algorithm, key, signed.as_bytes())?;
    Ok(format!("{signed}.{}", encode(&signature)))
}

/// Signs `message` with an algorithm that is named as in a token's header.
pub(crate) fn signature_of(algorithm: &str, key: &[u8], message: &[u8]) -> Result<Vec<u8>, String> {
    match algorithm {
        "HS256" => sign::<sha2::Sha256>(key, message),
        "HS384" => sign::<sha2::Sha384>(key, message),
        "HS512" => sign::<sha2::Sha512>(key, message),
        "RS256" => rsa(&signature::RSA_PKCS1_SHA256, key, message),
        "RS384" => rsa(&signature::RSA_PKCS1_SHA384, key, message),
        "RS512" => rsa(&signature::RSA_PKCS1_SHA512, key, message),
        "PS256" => rsa(&signature::RSA_PSS_SHA256, key, message),
        "PS384" => rsa(&signature::RSA_PSS_SHA384, key, message),
        "PS512" => rsa(&signature::RSA_PSS_SHA512, key, message),
        "ES256" => ecdsa(&signature::ECDSA_P256_SHA256_FIXED_SIGNING, key, message),
        "ES384" => ecdsa(&signature::ECDSA_P384_SHA384_FIXED_SIGNING, key, message),
        _ => {
            Err("the algorithm must be HS, RS or PS with 256, 384 or 512, or ES256 or ES384".into())
        }
    }
}
