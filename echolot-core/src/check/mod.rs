//! Checks on a response: is it what the request's assertions say it should be?
//!
//! ```
//! use echolot_core::check::evaluate;
//! use echolot_core::exchange::{Headers, Response};
//! use echolot_core::workspace::{Assertion, Check, Target};
//!
//! let response = Response::new(200, Headers::new(), r#"{"total": 3}"#.into());
//! let mut assertion = Assertion::new(Target::Json, Check::AtLeast, "5");
//! assertion.path = "$.total".into();
//! let result = evaluate(&assertion, &assertion.expected, &response);
//! assert_eq!(result.to_string(), "$.total at least 5: got 3");
//! ```

#[cfg(feature = "schema")]
mod big_numbers;
#[cfg(feature = "schema")]
mod chains;
mod compare;
mod diagnostic;
#[cfg(feature = "schema")]
pub(crate) mod discriminator;
mod grpc;
mod json;
#[cfg(feature = "schema")]
mod keywords;
mod lists;
mod masked;
mod messages;
mod plan;
mod result;
#[cfg(feature = "schema")]
pub(crate) mod schema;
mod targets;
mod xml;

#[cfg(feature = "specs")]
pub(crate) use compare::Comparison;
pub use diagnostic::{Diagnostic, Severity};
pub(crate) use masked::{MaskedResponse, masked_verdict};
pub(crate) use plan::written_path;
pub use plan::{InvalidCheck, validate};
pub use result::CheckResult;
pub(crate) use result::describe;
pub use targets::evaluate;
