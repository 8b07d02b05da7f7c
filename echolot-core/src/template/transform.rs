//! Dynamic values that are computed from their arguments alone: text, auth and hashes. They work
//! on bytes, so that a decoded key can go into an HMAC.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use percent_encoding::{percent_decode, percent_encode};
use sha2::Digest;

use super::escape::{COMPONENT, json_escaped};

type Outcome = Result<Vec<u8>, String>;

/// How a value follows from its arguments.
#[derive(Clone, Copy)]
pub(super) enum Transform {
    Constant(&'static str),
    /// One text into another, piece by piece.
    Text(fn(&[u8]) -> Outcome),
    Many(fn(&[&[u8]]) -> Outcome),
}

use Transform::{Constant, Many, Text};

pub(super) const TRANSFORMS: &[(&str, Transform)] = &[
    ("base64", Text(|s| Ok(BASE64_STANDARD.encode(s).into()))),
    ("base64Decode", Text(base64_decode)),
    (
        "base64Url",
        Text(|s| Ok(BASE64_URL_SAFE_NO_PAD.encode(s).into())),
    ),
    (
        "urlEncode",
        Text(|s| Ok(percent_encode(s, COMPONENT).to_string().into())),
    ),
    ("urlDecode", Text(|s| Ok(percent_decode(s).collect()))),
    ("hex", Text(|s| Ok(hex::encode(s).into()))),
    ("hexDecode", Text(hex_decode)),
    (
        "jsonEscape",
        Text(|s| Ok(json_escaped(text(s)?).as_bytes().into())),
    ),
    ("unescape", Text(unescape)),
    ("lowercase", Text(|s| Ok(text(s)?.to_lowercase().into()))),
    ("uppercase", Text(|s| Ok(text(s)?.to_uppercase().into()))),
    ("trim", Text(|s| Ok(text(s)?.trim().into()))),
    ("newline", Constant("\n")),
    ("cr", Constant("\r")),
    ("crlf", Constant("\r\n")),
    ("tab", Constant("\t")),
    ("add", Many(add)),
    ("basicAuth", Many(basic_auth)),
    ("jwt", Many(jwt)),
    ("md5", Many(hash::<md5::Md5>)),
    ("sha1", Many(hash::<sha1::Sha1>)),
    ("sha224", Many(hash::<sha2::Sha224>)),
    ("sha256", Many(hash::<sha2::Sha256>)),
    ("sha384", Many(hash::<sha2::Sha384>)),
    ("sha512", Many(hash::<sha2::Sha512>)),
    ("hmacMd5", Many(keyed_hash::<md5::Md5>)),
    ("hmacSha1", Many(keyed_hash::<sha1::Sha1>)),
    ("hmacSha224", Many(keyed_hash::<sha2::Sha224>)),
    ("hmacSha256", Many(keyed_hash::<sha2::Sha256>)),
    ("hmacSha384", Many(keyed_hash::<sha2::Sha384>)),
    ("hmacSha512", Many(keyed_hash::<sha2::Sha512>)),
];

impl Transform {
    pub fn named(name: &str) -> Option<Self> {
        let found = TRANSFORMS.iter().find(|(known, _)| *known == name);
        found.map(|(_, transform)| *transform)
    }

    /// The value. An error never quotes an argument, which may be secret.
    pub fn apply(self, arguments: &[&[u8]]) -> Outcome {
        match (self, arguments) {
            (Constant(text), []) => Ok(text.into()),
            (Constant(_), _) => Err("it takes no arguments".into()),
            (Text(apply), [text]) => apply(text),
            (Text(_), _) => Err("it takes one argument: (text)".into()),
            (Many(apply), _) => apply(arguments),
        }
    }
}

pub(super) fn text(bytes: &[u8]) -> Result<&str, String> {
    str::from_utf8(bytes)
        .map_err(|_| "these bytes are not text; wrap them in $base64 or $hex".into())
}

fn base64_decode(encoded: &[u8]) -> Outcome {
    let standard = encoded.iter().filter_map(|byte| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        b'=' | b' ' | b'\r' | b'\n' => None,
        other => Some(*other),
    });
    BASE64_STANDARD_NO_PAD
        .decode(standard.collect::<Vec<_>>())
        .map_err(|_| "the argument is not Base64".into())
}

fn hex_decode(encoded: &[u8]) -> Outcome {
    hex::decode(encoded.trim_ascii()).map_err(|_| "the argument is not pairs of hex digits".into())
}

/// Reads JSON's backslash escapes, `\0` and `\xHH` in text that may also hold bare quotes and line breaks.
fn unescape(escaped: &[u8]) -> Outcome {
    let mut json = String::from('"');
    let mut chars = text(escaped)?.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('\'') => json.push('\''),
                Some('0') => json.push_str("\\u0000"),
                Some('x') => json.push_str("\\u00"),
                next => json.extend([c].into_iter().chain(next)),
            },
            _ => json.push_str(&json_escaped(c.encode_utf8(&mut [0; 4]))),
        }
    }
    json.push('"');
    serde_json::from_str::<String>(&json)
        .map(Into::into)
        .map_err(|_| {
            r#"the argument holds an escape other than \n \r \t \b \f \\ \/ \" \' \0 \xHH \uXXXX"#
                .into()
        })
}

fn add(arguments: &[&[u8]]) -> Outcome {
    let whole = |it: &[u8]| text(it).ok()?.trim().parse::<i128>().ok();
    let sum = (arguments.iter()).try_fold(0_i128, |sum, it| sum.checked_add(whole(it)?));
    let sum = sum.filter(|_| arguments.len() > 1);
    sum.map(|it| it.to_string().into())
        .ok_or_else(|| "it takes two or more whole numbers, such as (count, -1)".into())
}

fn basic_auth(arguments: &[&[u8]]) -> Outcome {
    let [_, _] = arguments else {
        return Err("it takes two arguments: (user, password)".into());
    };
    Ok(format!("Basic {}", BASE64_STANDARD.encode(arguments.join(&b':'))).into())
}

fn jwt(arguments: &[&[u8]]) -> Outcome {
    let (payload, key, algorithm) = match *arguments {
        [payload, key] => (payload, key, "HS256"),
        [payload, key, algorithm] => (payload, key, text(algorithm)?),
        _ => return Err("it takes (payload, secret, algorithm?)".into()),
    };
    super::jwt(algorithm, serde_json::Map::new(), payload, key).map(String::into_bytes)
}

fn hash<D: Digest>(arguments: &[&[u8]]) -> Outcome {
    match arguments {
        [text, output @ ..] if output.len() <= 1 => encoded(&D::digest(text), output),
        _ => Err("it takes (text, output?)".into()),
    }
}

fn keyed_hash<D: EagerHash>(arguments: &[&[u8]]) -> Outcome {
    match arguments {
        [key, text, output @ ..] if output.len() <= 1 => encoded(&sign::<D>(key, text)?, output),
        _ => Err("it takes (key, message, output?)".into()),
    }
}

/// The HMAC of `message`.
pub(crate) fn sign<D: EagerHash>(key: &[u8], message: &[u8]) -> Outcome {
    let mac = Hmac::<D>::new_from_slice(key).map_err(|error| error.to_string())?;
    Ok(mac.chain_update(message).finalize().into_bytes().to_vec())
}

fn encoded(digest: &[u8], output: &[&[u8]]) -> Outcome {
    match output {
        [] | [b"hex"] => Ok(hex::encode(digest).into()),
        [b"base64"] => Ok(BASE64_STANDARD.encode(digest).into()),
        [b"base64url"] => Ok(BASE64_URL_SAFE_NO_PAD.encode(digest).into()),
        _ => Err("the output must be 'hex', 'base64' or 'base64url'".into()),
    }
}
