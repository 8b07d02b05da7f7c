//! What the libraries of the sandbox compute natively: text encodings, addresses, hashes, and the
//! places at which a value breaks a schema. Bytes travel as hex.

use hmac::{KeyInit, Mac, SimpleHmac};
use serde_json::{Value, json};
use sha2::Digest;
use url::{Url, quirks};

use super::{cipher, rabbit};
use crate::template::signature_of;

/// The most bytes of one random value or derived key.
const MAX_GENERATED_BYTES: usize = 1 << 20;
/// The most rounds of PBKDF2, over all blocks of the key. A native call cannot be interrupted.
const MAX_ROUNDS: usize = 10_000_000;

/// Evaluates `$body` with `$hash` as the type of the hash called `$name`.
macro_rules! with_hash {
    ($name:expr, $hash:ident => $body:expr) => {
        with_hash!($name, $hash, $body, "md5" md5::Md5, "sha1" sha1::Sha1, "sha224" sha2::Sha224,
            "sha256" sha2::Sha256, "sha384" sha2::Sha384, "sha512" sha2::Sha512,
            "ripemd160" ripemd::Ripemd160, "sha3-256" sha3::Sha3_256, "sha3-512" sha3::Sha3_512,
            "keccak224" sha3::Keccak224, "keccak256" sha3::Keccak256, "keccak384" sha3::Keccak384,
            "keccak512" sha3::Keccak512)
    };
    ($name:expr, $hash:ident, $body:expr, $($word:literal $type:ty),+) => {
        match $name {
            $($word => { type $hash = $type; $body })+
            other => return Err(format!("there is no hash `{other}`; there are {}", [$($word),+].join(", "))),
        }
    };
}

fn bytes(hex: &str) -> Result<Vec<u8>, String> {
    hex::decode(hex).map_err(|_| "these are not pairs of hex digits".to_owned())
}

fn count(text: &str, most: usize, what: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|count| *count <= most);
    count.ok_or_else(|| format!("{what} must be a whole number up to {most}, and is {text}"))
}

/// The seconds by which `zone` is ahead of UTC at that time.
fn zone_offset(zone: &str, milliseconds: &str) -> Result<i32, String> {
    let zone = jiff::tz::TimeZone::get(zone).map_err(|error| error.to_string())?;
    let time = milliseconds.parse().ok();
    let time = time.and_then(|it| jiff::Timestamp::from_millisecond(it).ok());
    Ok(zone
        .to_offset(time.ok_or("the date is out of range")?)
        .seconds())
}

/// Answers `native.compute` of `js/realm.js`. An error is thrown in the script.
pub(super) fn compute(name: &str, arguments: &[&str]) -> Result<String, String> {
    Ok(match (name, arguments) {
        ("encode", [text]) => hex::encode(text),
        ("decode", [hex, label, strict]) => decode(&bytes(hex)?, label, *strict == "true")?,
        ("zoneOffset", [zone, milliseconds]) => zone_offset(zone, milliseconds)?.to_string(),
        ("uuid", []) => uuid::Uuid::new_v4().to_string(),
        ("random", [length]) => {
            let mut random = vec![0_u8; count(length, MAX_GENERATED_BYTES, "the length")?];
            rand::fill(&mut random[..]);
            hex::encode(random)
        }
        ("url", [address, part, value]) => changed_url(address, part, value).to_string(),
        ("parseForm", [text]) => {
            json!(form_urlencoded::parse(text.as_bytes()).collect::<Vec<_>>()).to_string()
        }
        ("writeForm", fields) => form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields.as_chunks().0.iter().map(|[key, value]| (key, value)))
            .finish(),
        ("hash", [hash, data]) => with_hash!(*hash, H => hex::encode(H::digest(bytes(data)?))),
        ("hmac", [hash, key, data]) => with_hash!(*hash, H => {
            let mac = SimpleHmac::<H>::new_from_slice(&bytes(key)?).map_err(|it| it.to_string())?;
            hex::encode(mac.chain_update(bytes(data)?).finalize().into_bytes())
        }),
        ("pbkdf2", [hash, password, salt, rounds, length]) => {
            let mut key = vec![0; count(length, MAX_GENERATED_BYTES, "the key's length")?];
            let most = MAX_ROUNDS / key.len().div_ceil(16).max(1);
            let rounds = count(rounds, most, "the number of iterations")? as u32;
            let (password, salt) = (bytes(password)?, bytes(salt)?);
            with_hash!(*hash, H => pbkdf2::pbkdf2::<SimpleHmac<H>>(&password, &salt, rounds, &mut key))
                .map_err(|error| error.to_string())?;
            hex::encode(key)
        }
        ("encrypt" | "decrypt", [cipher, mode, key, iv, data]) => {
            let (key, iv, mut data) = (bytes(key)?, bytes(iv)?, bytes(data)?);
            cipher::blocks(cipher, mode, name == "encrypt", &key, &iv, &mut data)?;
            hex::encode(data)
        }
        ("gcm", [direction, key, iv, extra, data]) => {
            let (key, iv, extra) = (bytes(key)?, bytes(iv)?, bytes(extra)?);
            let encrypts = *direction == "encrypt";
            hex::encode(cipher::gcm(encrypts, &key, &iv, &extra, bytes(data)?)?)
        }
        ("rc4", [key, data]) => hex::encode(cipher::rc4(&bytes(key)?, bytes(data)?)?),
        ("rabbit", [key, iv, data]) => {
            hex::encode(rabbit::apply(&bytes(key)?, &bytes(iv)?, bytes(data)?)?)
        }
        ("sign", [algorithm, pem, data]) => {
            hex::encode(signature_of(algorithm, pem.as_bytes(), &bytes(data)?)?)
        }
        ("verify", [algorithm, key, data, signature]) => {
            cipher::is_signed(algorithm, &bytes(key)?, &bytes(data)?, &bytes(signature)?)?
                .to_string()
        }
        #[cfg(feature = "schema")]
        ("schemaErrors", [schema, instance]) => schema_errors(schema, instance).to_string(),
        _ => return Err(format!("this build of echolot cannot compute `{name}`")),
    })
}

fn decode(bytes: &[u8], label: &str, is_strict: bool) -> Result<String, String> {
    let encoding = encoding_rs::Encoding::for_label(label.as_bytes())
        .ok_or_else(|| format!("there is no text encoding `{label}`"))?;
    let (text, is_malformed) = encoding.decode_without_bom_handling(bytes);
    if is_malformed && is_strict {
        return Err(format!("these bytes are not text in {}", encoding.name()));
    }
    Ok(text.into_owned())
}

/// The parts of `address` after one was set to `value`, or null if it is no URL. As in a browser,
/// a value that does not fit its part changes nothing.
fn changed_url(address: &str, part: &str, value: &str) -> Value {
    let parsed = Url::parse(address);
    let parsed = parsed.and_then(|url| {
        if part == "join" {
            url.join(value)
        } else {
            Ok(url)
        }
    });
    let Ok(mut url) = parsed else {
        return Value::Null;
    };
    match part {
        "protocol" => _ = quirks::set_protocol(&mut url, value),
        "username" => _ = quirks::set_username(&mut url, value),
        "password" => _ = quirks::set_password(&mut url, value),
        "host" => _ = quirks::set_host(&mut url, value),
        "hostname" => _ = quirks::set_hostname(&mut url, value),
        "port" => _ = quirks::set_port(&mut url, value),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => {}
    }
    json!({
        "href": url.as_str(), "origin": quirks::origin(&url), "protocol": quirks::protocol(&url),
        "username": url.username(), "password": quirks::password(&url), "host": quirks::host(&url),
        "hostname": quirks::hostname(&url), "port": quirks::port(&url), "pathname": url.path(),
        "search": quirks::search(&url), "hash": quirks::hash(&url),
    })
}

/// The `Problem`s of `js/schemas.js`. The list is empty where they cannot be told apart.
#[cfg(feature = "schema")]
fn schema_errors(schema: &str, instance: &str) -> Value {
    use crate::check::schema::{options, validator_with};
    use jsonschema::error::ValidationErrorKind as Kind;
    const MAX_ERRORS: usize = 1000;

    let schema = serde_json::from_str(schema).unwrap_or_default();
    let validator = validator_with(&options(), &schema);
    let (Ok(validator), Ok(instance)) = (validator, serde_json::from_str::<Value>(instance)) else {
        return json!([]);
    };
    let errors = validator.iter_errors(&instance).take(MAX_ERRORS);
    let errors = errors.map(|error| {
        let rule = error.schema_path().to_string();
        let mut problem = json!({
            "keyword": rule.rsplit('/').next(),
            "path": error.instance_path().to_string(),
            "schemaPath": rule,
            "message": error.masked_with("the value").to_string(),
        });
        match error.kind() {
            Kind::Required { property } => problem["property"] = property.clone(),
            Kind::AdditionalProperties { unexpected } => {
                problem["property"] = json!(unexpected.first());
            }
            _ => {}
        }
        problem
    });
    errors.collect()
}
