//! Bodies of any size, and the ways to look into them.
//!
//! A [`Body`] is held in memory while it is small and in a private, unlinked file when it is not.
//! Everything here reads it through a buffer, so memory does not grow with its size.

mod error;
mod store;
mod text;

pub use error::BodyError;
pub use store::{Body, BodyReader, BodyWriter};
pub use text::Slice;
