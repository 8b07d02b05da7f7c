//! Puts a request's credentials on it.

mod fields;
#[cfg(feature = "mcp")]
mod mcp;
mod oauth;
mod signing;

pub(super) use fields::Fields;
pub(super) use oauth::{Grant, needs_person};

use percent_encoding::percent_decode_str;

use self::signing::Signing;

use crate::exchange::Response;
use crate::network::address;
use crate::send::SendError;
use crate::send::render::{AUTHORIZATION, Filler, auth_header, basic, prefixed};
use crate::send::wire::Outgoing;
use crate::workspace::{Auth, Dialect, KeyPlace};

/// What is left to do about auth when the request travels.
pub(super) enum Pending {
    Nothing,
    Signer(Signing),
    OAuth(Box<Grant>),
}

impl Pending {
    /// Signs a request right before it goes out.
    pub fn sign(&self, outgoing: &mut Outgoing) -> Result<(), SendError> {
        match self {
            Self::Signer(signing) => signing.run(outgoing, |signer, request| signer.sign(request)),
            _ => Ok(()),
        }
    }

    /// Takes note of a response. After a challenge, gives the request to send in answer.
    pub fn react(&self, outgoing: &Outgoing, response: &Response) -> Option<Outgoing> {
        match self {
            Self::Signer(signing) if response.status == 401 => {
                let mut answer = outgoing.clone();
                match signing.run(&mut answer, |signer, request| {
                    signer.answer(request, response)
                }) {
                    Ok(again) => return again.then_some(answer),
                    Err(error) => tracing::warn!(
                        "the challenge cannot be answered: {}",
                        signing.redactor.redact(&error.to_string())
                    ),
                }
            }
            Self::OAuth(grant) if response.status == 401 => grant.discard(),
            _ => {}
        }
        None
    }

    /// The settings of digest auth, which curl answers by itself.
    #[cfg(feature = "digest")]
    pub fn digest(&self) -> Option<&crate::send::signers::Digest> {
        let Self::Signer(signing) = self else {
            return None;
        };
        (&*signing.signer as &dyn std::any::Any).downcast_ref()
    }

    pub fn grant(&self) -> Option<&Grant> {
        match self {
            Self::OAuth(grant) => Some(grant),
            _ => None,
        }
    }
}

/// Applies `auth`, unless the request has a header of its own in that place. Gives the names of
/// the headers that it added.
pub(super) fn apply(
    auth: &Auth,
    outgoing: &mut Outgoing,
    filler: &mut Filler<'_>,
) -> Result<(Vec<String>, Pending), SendError> {
    let (mut pending, mut added) = (Pending::Nothing, Vec::new());
    let in_address = take_from_address(outgoing, filler);
    // In Postman and Bruno it is the request's own header that gives way.
    let dialect = filler.context().resolved.request.settings.dialect;
    let is_taken = |name: &str| dialect == Dialect::Echolot && outgoing.headers.contains(name);
    let own = is_taken(AUTHORIZATION);
    let header = match auth {
        Auth::ApiKey {
            name,
            value,
            place: KeyPlace::Query,
        } => {
            let name = filler.text("auth", name)?;
            let value = filler.credential(&name, value)?;
            if dialect == Dialect::Postman {
                // Postman takes `+` and `%` as they stand, so its keys are written encoded.
                let pair = format!("{name}={value}").replace('&', "%26");
                let own = outgoing.url.query().filter(|it| !it.is_empty());
                let query = own.map_or_else(|| pair.clone(), |own| format!("{own}&{pair}"));
                outgoing.url.set_query(Some(&query));
            } else {
                address::add_parameter(&mut outgoing.url, &name, &value);
            }
            None
        }
        Auth::Inherit
        | Auth::None
        | Auth::Basic { .. }
        | Auth::Bearer { .. }
        | Auth::ApiKey { .. } => {
            let header = auth_header(auth, filler, is_taken)?;
            // Postman sends no header for an empty token.
            let is_empty = |(name, value): &(String, String)| {
                name.is_empty() || matches!(auth, Auth::Bearer { prefix, .. } if prefix == value)
            };
            header.filter(|it| dialect != Dialect::Postman || !is_empty(it))
        }
        Auth::SignIn { scheme, .. } => return apply(scheme, outgoing, filler),
        Auth::OAuth2(settings) if own && !oauth::goes_in_query(settings) => None,
        Auth::OAuth2(settings) => {
            let grant = Grant::new(settings, &outgoing.url, filler.context())?;
            let token = grant.access.as_deref().unwrap_or("{{token}}");
            let header = if oauth::goes_in_query(settings) {
                let name = Fields(&settings.other).template("query-name", "access_token");
                let name = filler.text("auth", name)?;
                // Bruno puts the token in the place of a parameter of that name.
                let own = outgoing.url.query().unwrap_or_default().split('&');
                let (same, others): (Vec<_>, Vec<_>) =
                    own.partition(|it| it.split('=').next() == Some(&name));
                if dialect == Dialect::Bruno && !same.is_empty() {
                    let query = others.join("&");
                    outgoing.url.set_query(Some(&query));
                }
                address::add_parameter(&mut outgoing.url, &name, token);
                None
            } else {
                let prefix = settings.header_prefix.as_deref().unwrap_or("Bearer");
                Some(prefixed(&filler.text("auth", prefix)?, token))
            };
            pending = Pending::OAuth(Box::new(grant));
            header
        }
        Auth::Other { kind, fields } => {
            let scheme = signing::scheme(kind, filler)?;
            let has_own_place = fields
                .get("in")
                .is_some_and(|it| it == "query" || it == "body");
            if !own && !has_own_place {
                outgoing.headers.remove(AUTHORIZATION);
            }
            if !own || has_own_place {
                pending = Pending::Signer(Signing::new(scheme, fields, filler)?);
            }
            if !scheme.covers_request {
                // A token may hold the time, so it is made again after a question.
                filler.now();
                let before = outgoing.headers.clone();
                std::mem::replace(&mut pending, Pending::Nothing).sign(outgoing)?;
                let set = outgoing
                    .headers
                    .iter()
                    .filter(|it| !before.iter().any(|old| old == *it));
                added.extend(set.map(|(name, _)| name.to_owned()));
            }
            None
        }
    };
    if let Some((name, value)) = header {
        outgoing.headers.remove(&name);
        outgoing.headers.push(&name, value);
        added.push(name);
    }
    if let Some(value) = in_address.filter(|_| !outgoing.headers.contains(AUTHORIZATION)) {
        outgoing.headers.push(AUTHORIZATION, value);
    }
    Ok((added, pending))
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
