//! Bodies of any size, and the ways to look into them.
//!
//! A [`Body`] is held in memory while it is small and in a private, unlinked file when it is not.
//! Everything here reads it through a buffer, so memory does not grow with its size.

mod error;
mod json;
mod path;
mod search;
mod store;
mod text;

pub use error::BodyError;
pub(crate) use json::Number;
pub use json::{Kind, Value};
pub use path::{Found, JsonPath, Match, Page, PathError};
pub use search::{Hit, Search};
pub use store::{Body, BodyReader, BodyWriter};
pub use text::Slice;
