//! The render stage: fills in the templates of a request.

mod auth_header;
mod earlier;
mod fill;
mod scope;
mod typed;

pub(super) use auth_header::{AUTHORIZATION, auth_header, basic, prefixed};
pub(super) use earlier::EarlierSends;
pub(super) use fill::Filler;
pub(crate) use fill::MIN_CREDENTIAL_LENGTH;
pub(crate) use scope::{Gaps, escape_of};
pub(super) use scope::{Inputs, RequestScope};
#[cfg(feature = "scripts")]
pub(super) use typed::UNDEFINED;
