//! Puts a request's credentials on it.

mod aws;

#[cfg(feature = "digest")]
mod digest;
mod fields;
mod jwt;
mod oauth;

pub(super) use fields::Fields;
pub(super) use oauth::{Grant, needs_person};

use percent_encoding::percent_decode_str;

use self::aws::AwsKeys;

use crate::exchange::Response;
use crate::network::address;
use crate::send::SendError;
use crate::send::render::{AUTHORIZATION, Filler, auth_header, basic, prefixed};
use crate::send::wire::Outgoing;
use crate::workspace::{Auth, KeyPlace};

/// What is left to do about auth when the request travels.
pub(super) enum Pending {
    Nothing,
    #[cfg(feature = "digest")]
    Digest {
        username: String,
        password: String,
    },
    Aws(AwsKeys),
    OAuth(Box<Grant>),
}

impl Pending {
    /// Signs a request right before it goes out.
    pub fn sign(&self, outgoing: &mut Outgoing) -> Result<(), SendError> {
        match self {
            Self::Aws(keys) => keys.sign(outgoing),
            _ => Ok(()),
        }
    }

    /// Takes note of a response. After a challenge, gives the request to send in answer.
    #[cfg_attr(not(feature = "digest"), allow(unused_variables))]
    pub fn react(&self, outgoing: &Outgoing, response: &Response) -> Option<Outgoing> {
        match self {
            #[cfg(feature = "digest")]
            Self::Digest { username, password } => {
                let value = digest::answer(username, password, outgoing, response)?;
                let mut answer = outgoing.clone();
                answer.headers.push(AUTHORIZATION, value);
                Some(answer)
            }
            Self::OAuth(grant) if response.status == 401 => {
                grant.discard();
                None
            }
            _ => None,
        }
    }

    pub fn grant(&self) -> Option<&Grant> {
        match self {
            Self::OAuth(grant) => Some(grant),
            _ => None,
        }
    }
}

/// Applies `auth`, unless the request has a header of its own in that place. Gives the name of
/// the header that it added.
pub(super) fn apply(
    auth: &Auth,
    outgoing: &mut Outgoing,
    filler: &mut Filler<'_>,
) -> Result<(Option<String>, Pending), SendError> {
    let mut pending = Pending::Nothing;
    let in_address = take_from_address(outgoing, filler);
    let own = outgoing.headers.contains(AUTHORIZATION);
    let header = match auth {
        Auth::ApiKey {
            name,
            value,
            place: KeyPlace::Query,
        } => {
            let name = filler.text("auth", name)?;
            address::add_parameter(&mut outgoing.url, &name, &filler.credential(&name, value)?);
            None
        }
        Auth::Inherit
        | Auth::None
        | Auth::Basic { .. }
        | Auth::Bearer { .. }
        | Auth::ApiKey { .. } => auth_header(auth, filler, |name| outgoing.headers.contains(name))?,
        Auth::OAuth2(_) if own => None,
        Auth::OAuth2(settings) => {
            let grant = Grant::new(settings, &outgoing.url, filler.context())?;
            let prefix = filler.text(
                "auth",
                settings.header_prefix.as_deref().unwrap_or("Bearer"),
            )?;
            let header = prefixed(&prefix, grant.access.as_deref().unwrap_or("{{token}}"));
            pending = Pending::OAuth(Box::new(grant));
            Some(header)
        }
        Auth::Other { kind, .. } if !["jwt", "digest", "aws-signature"].contains(&&**kind) => {
            return Err(SendError::Unsupported(format!("the auth type `{kind}`")));
        }
        Auth::Other { kind, fields } => match (kind.as_str(), Fields::checked(fields)?) {
            ("jwt", fields) if fields.template("in", "header") == "query" => {
                let name = fields.text("query-name", "token", filler)?;
                address::add_parameter(&mut outgoing.url, &name, &jwt::token(fields, filler)?);
                None
            }
            ("jwt" | "digest" | "aws-signature", _) if own => None,
            ("jwt", fields) => Some(prefixed(
                &fields.text("prefix", "Bearer", filler)?,
                &jwt::token(fields, filler)?,
            )),
            #[cfg(not(feature = "digest"))]
            ("digest", _) => {
                return Err(SendError::Unsupported(
                    "digest auth without the cargo feature `digest`".into(),
                ));
            }
            #[cfg(feature = "digest")]
            ("digest", fields) => {
                let (username, password) = (
                    fields.text("username", "", filler)?,
                    fields.credential("password", filler)?,
                );
                pending = Pending::Digest { username, password };
                None
            }
            (_, fields) => {
                pending = Pending::Aws(AwsKeys::new(fields, filler)?);
                None
            }
        },
    };
    if let Some((name, value)) = &header {
        outgoing.headers.push(name, value);
    }
    if let Some(value) = in_address.filter(|_| !outgoing.headers.contains(AUTHORIZATION)) {
        outgoing.headers.push(AUTHORIZATION, value);
    }
    Ok((header.map(|(name, _)| name), pending))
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
