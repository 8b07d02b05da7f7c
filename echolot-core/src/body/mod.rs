//! Bodies of any size, and the ways to look into them.
//!
//! A [`Body`] is held in memory while it is small and in a private, unlinked file when it is not.
//! Everything here reads it through a buffer, so memory does not grow with its size.

mod brief;
mod error;
mod export;
mod json;
mod path;
mod pretty;
mod search;
mod store;
mod strings;
pub(crate) mod table;
mod text;
mod xml_outline;

pub(crate) use brief::{MAX_QUOTED, quoted};
pub use error::BodyError;
pub use export::{Export, ExportError, Format, export};
pub(crate) use json::Number;
pub use json::{Kind, Value};
pub(crate) use path::key_step;
pub use path::{Found, JsonPath, Match, Page, PathError};
pub use pretty::Pretty;
#[cfg(feature = "scripts")]
pub(crate) use pretty::indent_json;
#[cfg(feature = "history")]
pub(crate) use search::finder;
pub use search::{Hit, Search};
pub(crate) use store::BodyWriter;
pub use store::{Body, BodyReader};
pub(crate) use strings::xml_escaped;
pub use strings::{clip, quoted_len};
pub use text::Slice;
pub(crate) use xml_outline::xml_outline;
