//! Jobs over many requests: sending them in order, and validating them without sending.

mod report;
mod runner;
mod validate;

pub use report::{Step, Totals};
pub use runner::{Run, requests_in};
pub use validate::{Finding, Validation, validate};
