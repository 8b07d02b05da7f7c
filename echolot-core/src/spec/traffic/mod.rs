//! Real exchanges written into specs: as operations, and as examples.

mod describe;
mod examples;
mod gather;
mod infer;
mod models;
mod operations;
mod report;
mod route;
mod samples;
mod undocumented;
mod widen;
mod writer;

pub use gather::Traffic;
pub use report::{Report, Verdict};
pub(super) use route::{fits, segments};
