//! Auth schemes that sign a request. Each is a struct of the keys of its `[auth]` table, and a
//! [`Signer`]. Add your own with [`EngineBuilder::signer`](crate::send::EngineBuilder::signer).
//!
//! ```
//! use echolot_core::send::signers::{Hawk, Signer};
//! use echolot_core::workspace::Request;
//!
//! let mut hawk = Hawk::default();
//! (hawk.id, hawk.key) = ("shop".into(), "{{hawkKey}}".into());
//! let mut request = Request::http("Orders", "GET", "{{base}}/orders");
//! request.auth = hawk.to_auth()?;
//! assert_eq!(request.auth.type_name(), "hawk");
//! # Ok::<(), echolot_core::send::signers::SignError>(())
//! ```

mod aws;
#[cfg(feature = "digest")]
mod digest;
mod hawk;
mod jwt;
mod oauth1;
mod signer;

pub use aws::AwsSignature;
#[cfg(feature = "digest")]
pub use digest::Digest;
pub use hawk::{Hawk, HawkAlgorithm};
pub use jwt::Jwt;
pub use oauth1::{OAuth1, OAuth1Method, OAuth1Place};
pub(crate) use signer::{AnySigner, ReadBody, Scheme};
pub use signer::{SignError, SignRequest, Signer};

/// The schemes that every engine has.
pub(crate) const BUILT_IN: &[Scheme] = &[
    Scheme::of::<AwsSignature>(),
    #[cfg(feature = "digest")]
    Scheme::of::<Digest>(),
    Scheme::of::<Hawk>(),
    Scheme::of::<Jwt>(),
    Scheme::of::<OAuth1>(),
];
