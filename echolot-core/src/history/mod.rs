//! Past sends, kept in SQLite on this machine, outside the workspace and masked.
//!
//! Give a [`History`] to the engine's builder, and it records every send.

mod cleanup;
mod error;
mod query;
mod record;
mod recorder;
mod store;

pub use error::HistoryError;
pub use query::{Filter, Selection};
pub use record::{Entry, Record};
pub use recorder::History;
