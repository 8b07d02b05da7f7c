//! Auth of the type `jwt`: a token that is signed anew for each send.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::value::{RawValue, to_raw_value};

use super::fields::Fields;
use crate::send::SendError;
use crate::send::render::Filler;
use crate::template::{self, Escape};

const DEFAULT_LIFETIME: i64 = 300;

pub(super) fn token(fields: Fields<'_>, filler: &mut Filler<'_>) -> Result<String, SendError> {
    let invalid = |key: &str, problem: &dyn std::fmt::Display| {
        SendError::Invalid(format!("auth {key}: {problem}"))
    };
    let mut object = |key: &str| match fields.template(key, "").trim() {
        "" => Ok("{}".to_owned()),
        text => filler.escaped(&format!("auth {key}"), text, Escape::Json),
    };
    let header =
        serde_json::from_str(&object("header")?).map_err(|error| invalid("header", &error))?;
    let mut claims: BTreeMap<String, Box<RawValue>> =
        serde_json::from_str(&object("payload")?).map_err(|error| invalid("payload", &error))?;

    let now = filler.now().as_second();
    let lifetime = fields
        .0
        .get("expires-in")
        .and_then(serde_json::Value::as_f64)
        .map_or(DEFAULT_LIFETIME, |it| it as i64);
    for (claim, wanted, time) in [
        ("iat", fields.flag("issued-at", true), now),
        ("exp", lifetime != 0, now.saturating_add(lifetime)),
    ] {
        if wanted && !claims.contains_key(claim) {
            claims.insert(
                claim.to_owned(),
                to_raw_value(&time).map_err(|error| invalid("payload", &error))?,
            );
        }
    }
    let payload = serde_json::to_vec(&claims).map_err(|error| invalid("payload", &error))?;

    let secret = fields.credential("secret", filler)?;
    let key = if fields.flag("secret-base64", false) {
        BASE64_STANDARD
            .decode(secret.trim())
            .map_err(|_| invalid("secret", &"it is not Base64"))?
    } else {
        secret.into_bytes()
    };
    let algorithm = fields.template("algorithm", "HS256").to_ascii_uppercase();
    let token = template::jwt(&algorithm, header, &payload, &key)
        .map_err(|problem| invalid("jwt", &problem))?;
    filler.context().engine.redactor().learn("jwt", &token);
    Ok(token)
}
