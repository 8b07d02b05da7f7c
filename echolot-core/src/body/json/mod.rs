//! Reading JSON in place: a validating cursor, and values that keep their text.

mod cursor;
mod number;
mod outline;
mod token;
mod value;

pub(super) use cursor::{Children, Cursor, Mark, Span};
pub(crate) use number::Number;
pub use value::{Kind, Value};
