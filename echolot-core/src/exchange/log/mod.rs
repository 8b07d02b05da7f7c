//! The messages of a connection that stays open.
//!
//! The log of them is the body of the response: a JSON array with one entry a line. So it is
//! spooled, searched, masked and stored like any other body.

mod borders;
mod ending;
mod entries;
mod masked;
mod message;

pub use ending::{Close, CloseKind, EndCause, Ending};
pub(crate) use entries::LogWriter;
pub use entries::Messages;
pub(crate) use masked::{PieceMasker, mask_lines, mask_messages};
pub use message::{Direction, Message};
