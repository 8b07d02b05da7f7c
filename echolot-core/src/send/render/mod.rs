//! The render stage: fills in the templates of a request.

mod fill;
mod scope;

pub(super) use fill::Filler;
pub(crate) use fill::MIN_CREDENTIAL_LENGTH;
pub(super) use scope::RequestScope;
pub(crate) use scope::{Gaps, escape_of};
