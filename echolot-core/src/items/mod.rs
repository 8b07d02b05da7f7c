//! Working on requests by hand: finding one, changing it for one send or for good, and keeping one
//! that worked.
//!
//! ```
//! use echolot_core::items::ItemEdit;
//! use echolot_core::workspace::Request;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut edit = ItemEdit::default();
//! edit.add_field("title=Emma")?;
//! edit.checks.push("status equals 201".parse()?);
//! edit.captures.push("id=$.id".parse()?);
//!
//! let request = edit.new_request("{{base}}/books")?;
//! assert_eq!(request.label(), "POST");
//! assert_eq!(request.assertions[0].notation(), "status equals 201");
//! # Ok(()) }
//! ```

mod auth;
mod edit;
mod fields;
mod find;
mod mqtt;
mod notation;
mod placed;
#[cfg(feature = "history")]
mod recorded;
mod save;
mod schemas;
mod sockets;

pub use crate::resolved::auth_of;
pub use edit::{BodyEdit, ItemEdit, set_body, set_method, supersedes};
pub use find::{FoundRequest, find_request, search_requests};
pub use mqtt::mqtt_message;
pub use notation::parse_part;
pub use placed::placed;
#[cfg(feature = "history")]
pub use recorded::request_of_record;
pub use save::{Lifted, NewRequest, check_body, check_text};
pub use schemas::{FileSchema, file_schemas};
pub use sockets::{SocketEdit, is_socket_address};

use crate::workspace::WorkspaceError;

/// Why a typed check, capture or change cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EditError(String);

impl EditError {
    fn new(problem: impl ToString) -> Self {
        Self(problem.to_string())
    }
}

impl From<EditError> for WorkspaceError {
    fn from(error: EditError) -> Self {
        Self::BadEdit(error.0)
    }
}
