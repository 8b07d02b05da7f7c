//! Finds what makes a document invalid (errors), unwise (warnings) or less helpful (hints).

mod examples;
mod finding;
mod paths;
mod rules;
mod shapes;
mod walk;

pub use crate::check::{Diagnostic as Finding, Severity};
pub use finding::Findings;
pub(super) use walk::{lint, lint_structure};
