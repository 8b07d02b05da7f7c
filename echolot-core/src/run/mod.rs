//! Jobs over many requests: sending them in order, and validating them without sending.

mod data;
mod plan;
mod report;
mod reports;
mod runner;
mod validate;

pub use data::Data;
pub use report::{Step, Totals};
pub use reports::{Format, Recorder, Report};
pub use runner::{Run, requests_in};
pub use validate::{Finding, Validation, validate};
