//! The header of an auth that is only templates: basic, bearer and API key.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::Filler;
use crate::send::SendError;
use crate::workspace::{Auth, KeyPlace};

pub(crate) const AUTHORIZATION: &str = "Authorization";

/// The name and value of the header that `auth` adds, unless that name `is_taken`.
pub(crate) fn auth_header(
    auth: &Auth,
    filler: &mut Filler<'_>,
    is_taken: impl Fn(&str) -> bool,
) -> Result<Option<(String, String)>, SendError> {
    Ok(match auth {
        Auth::Basic { username, password } if !is_taken(AUTHORIZATION) => {
            let username = filler.text("auth", username)?;
            let password = filler.credential("password", password)?;
            Some((AUTHORIZATION.to_owned(), basic(&username, &password)))
        }
        Auth::Bearer { token, prefix } if !is_taken(AUTHORIZATION) => {
            let prefix = filler.text("auth", prefix)?;
            Some(prefixed(&prefix, &filler.credential("token", token)?))
        }
        Auth::ApiKey {
            name,
            value,
            place: KeyPlace::Header,
        } => {
            let name = filler.text("auth", name)?;
            if is_taken(&name) {
                return Ok(None);
            }
            let value = filler.credential(&name, value)?.trim().to_owned();
            Some((name, value))
        }
        _ => None,
    })
}

/// The value that `auth` gives the header `name`, if it adds that one.
pub(super) fn value_of(
    auth: &Auth,
    name: &str,
    filler: &mut Filler<'_>,
) -> Result<Option<String>, SendError> {
    let is_fixed = matches!(
        auth,
        Auth::Inherit | Auth::None | Auth::Basic { .. } | Auth::Bearer { .. } | Auth::ApiKey { .. }
    );
    if !is_fixed && name.eq_ignore_ascii_case(AUTHORIZATION) {
        let kind = auth.type_name();
        return Err(SendError::Invalid(format!(
            "{kind} auth makes its header only when the request goes out"
        )));
    }
    let header = auth_header(auth, filler, |_| false)?;
    Ok(header
        .filter(|(added, _)| added.eq_ignore_ascii_case(name))
        .map(|(_, value)| value))
}

pub(crate) fn prefixed(prefix: &str, token: &str) -> (String, String) {
    (
        AUTHORIZATION.to_owned(),
        format!("{prefix} {}", token.trim()).trim().to_owned(),
    )
}

pub(crate) fn basic(username: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{username}:{password}"))
    )
}
