//! Jobs over many requests: sending them in order, and validating them without sending.

mod data;
mod names;
mod plan;
mod report;
mod reports;
mod runner;
mod selection;
mod usage;
mod validate;

pub use data::Data;
pub use report::{Step, Totals};
pub use reports::{Format, Recorder, Report};
pub use runner::Run;
pub use selection::requests_in;
pub use validate::{Finding, Validation, validate, validate_with_data};

#[cfg(feature = "specs")]
pub(crate) use reports::OperationCase;
#[cfg(feature = "scripts")]
pub(crate) use usage::Usage;
