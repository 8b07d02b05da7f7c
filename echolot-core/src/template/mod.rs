//! `{{variables}}` and `{{$dynamic}}` values in the text of a request.
//!
//! ```
//! use echolot_core::template::{literal, variables_in};
//!
//! assert_eq!(variables_in("{{base}}/books/{{$uppercase(id)}}"), ["base", "id"]);
//! assert!(variables_in(&literal("{{not filled in}}")).is_empty());
//! ```

mod error;
mod escape;
mod fake;
mod foreign;
#[cfg(test)]
mod fuzz;
mod generate;
mod jwt;
mod names;
mod parse;
mod reference;
mod render;
mod scope;
#[cfg(test)]
mod tests;
mod time;
mod transform;

pub use error::TemplateError;
pub(crate) use escape::{COMPONENT, Escape, JsonPosition};
#[cfg(feature = "specs")]
pub(crate) use foreign::map_foreign_text;
pub(crate) use jwt::jwt;
#[cfg(feature = "scripts")]
pub(crate) use jwt::signature_of;
pub(crate) use names::dynamic_values;
pub use names::generated_values;
pub(crate) use parse::{Expression, map_text, visit};
pub use parse::{Piece, Template, has_token, literal, variables_in};
pub(crate) use render::Renderer;
pub use scope::Value;
pub(crate) use scope::{Freshness, RequestPart, Scope, ValueKind};
pub(crate) use transform::sign;

pub(crate) use escape::json_escaped;
#[cfg(feature = "specs")]
pub(crate) use {
    generate::{Generator, fake},
    parse::{choice, token_at},
};
