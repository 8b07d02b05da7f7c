//! OpenAPI 3.0, 3.1, 3.2 and Swagger 2.0, in YAML or JSON.
//!
//! A [`Document`] is a file's text: it is read by pointer, linted, and edited in place. A [`Spec`]
//! is the API that a document describes: its [`Operation`]s look the same in every version, make
//! example data and validate requests and responses. [`Spec::import`] and [`Followed`] turn a spec
//! into requests; [`Traffic`] turns requests and their responses into a spec. [`Spec::diff`]
//! grades what has changed between two specs, and [`Spec::coverage`] shows what has no check.

mod api;
mod check;
mod coverage;
mod diff;
mod document;
mod error;
mod files;
mod folder;
mod follow;
mod lint;
mod masked;
mod operation;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod text;
mod traffic;
pub(crate) mod words;

pub use api::{Spec, Version};
pub(crate) use check::Checker;
pub use coverage::{Coverage, OperationCoverage, StatusCoverage};
pub use diff::{Change, Changes, Grade};
pub use document::{Document, lint};
pub use error::SpecError;
pub(crate) use follow::without_credentials;
pub use follow::{Applied, Difference, Drift, Followed, Imported, Step};
pub use lint::{Finding, Findings, Severity};
pub(crate) use operation::Incoming;
pub use operation::{
    Body, Example, Location, Media, Operation, Outcome, Parameter, Sample, Security, SecurityKind,
};
pub(crate) use operation::{
    Refusal, essence, form_parts, is_json, path_pattern, placeholders, plain_text,
};
pub use read::Reading;
pub(crate) use schema::{Field, Shape, Type};
pub use schema::{Sampler, Schema};
pub use text::Edit;
pub use traffic::{Report, Traffic, Verdict};

/// The largest file that is read.
const MAX_FILE_BYTES: u64 = 128 << 20;
