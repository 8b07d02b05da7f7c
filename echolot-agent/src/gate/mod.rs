//! The gate between an agent and its effects, and the questions that it asks.

mod approver;
mod question;

pub use approver::{Answer, Approver, OpenQuestion, channel};
pub use question::{Preview, PreviewKind, Question, Waiting};
