//! Jobs over many requests: sending them in order, and validating them without sending.

mod data;
mod latency;
mod names;
mod plan;
mod preview;
mod report;
mod reports;
mod runner;
mod running;
mod selection;
mod stages;
mod target;
mod teardown;
mod usage;
mod validate;

pub use data::Data;
pub use latency::{Latencies, Percentiles};
pub use preview::{PlannedSend, PlannedStep};
pub use report::{Step, Totals};
pub use reports::{Format, Recorder, Report, failure_excerpt};
pub use runner::Run;
pub use selection::{Filter, requests_in};
pub use usage::unused_variables;
pub use validate::{Finding, Validation, validate, validate_with_data};

#[cfg(feature = "specs")]
pub(crate) use reports::OperationCase;
