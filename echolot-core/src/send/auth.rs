//! Puts a request's credentials on it.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::percent_decode_str;

use super::fill::Filler;
use super::wire::Outgoing;
use super::{SendError, address};
use crate::workspace::{Auth, KeyPlace};

const AUTHORIZATION: &str = "Authorization";

/// Applies `auth`, unless the request has a header of its own in that place. Gives the name of
/// the header that it added.
pub(super) fn apply(
    auth: &Auth,
    outgoing: &mut Outgoing,
    filler: &mut Filler<'_>,
) -> Result<Option<String>, SendError> {
    let in_address = take_from_address(outgoing, filler);
    let own = outgoing.headers.contains(AUTHORIZATION);
    let header = match auth {
        Auth::Inherit | Auth::None => None,
        Auth::Basic { .. } | Auth::Bearer { .. } if own => None,
        Auth::Basic { username, password } => {
            let username = filler.text("auth", username)?;
            let password = filler.credential("password", password)?;
            Some((AUTHORIZATION.to_owned(), basic(&username, &password)))
        }
        Auth::Bearer { token, prefix } => {
            let (prefix, token) = (
                filler.text("auth", prefix)?,
                filler.credential("token", token)?,
            );
            Some((
                AUTHORIZATION.to_owned(),
                format!("{prefix} {}", token.trim()).trim().to_owned(),
            ))
        }
        Auth::ApiKey { name, value, place } => {
            let name = filler.text("auth", name)?;
            match place {
                KeyPlace::Header if outgoing.headers.contains(&name) => None,
                KeyPlace::Header => Some((
                    name.clone(),
                    filler.credential(&name, value)?.trim().to_owned(),
                )),
                KeyPlace::Query => {
                    address::add_parameter(
                        &mut outgoing.url,
                        &name,
                        &filler.credential(&name, value)?,
                    );
                    None
                }
            }
        }
        Auth::OAuth2(_) | Auth::Other { .. } => {
            return Err(SendError::Unsupported(format!(
                "the auth type `{}`",
                auth.type_name()
            )));
        }
    };
    if let Some((name, value)) = &header {
        outgoing.headers.push(name, value);
    }
    if let Some(value) = in_address.filter(|_| !outgoing.headers.contains(AUTHORIZATION)) {
        outgoing.headers.push(AUTHORIZATION, value);
    }
    Ok(header.map(|(name, _)| name))
}

fn basic(username: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{username}:{password}"))
    )
}

/// Turns the `user:password@` of the address into a header's value.
fn take_from_address(outgoing: &mut Outgoing, filler: &Filler<'_>) -> Option<String> {
    let url = &mut outgoing.url;
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (username, password) = (
        decode(url.username()),
        decode(url.password().unwrap_or_default()),
    );
    url.set_username("").and(url.set_password(None)).ok()?;
    filler.learn_credential("password", &password, &password);
    Some(basic(&username, &password))
}
