//! `{{variables}}` and `{{$dynamic}}` values in the text of a request.
//!
//! ```
//! use std::collections::HashMap;
//!
//! use echolot_core::secret::Redactor;
//! use echolot_core::template::{Escape, Renderer, Value};
//!
//! let scope = HashMap::from([("name".to_owned(), Value::plain("a \"b\""))]);
//! let redactor = Redactor::new();
//! let mut renderer = Renderer::new(&scope, &redactor, 7, jiff::Timestamp::now());
//! let body = renderer.render(r#"{"name":"{{$uppercase(name)}}"}"#, Escape::Json)?;
//! assert_eq!(body.text, r#"{"name":"A \"B\""}"#);
//! # Ok::<(), echolot_core::template::TemplateError>(())
//! ```

mod error;
mod escape;
mod fake;
mod foreign;
mod generate;
mod jwt;
mod names;
mod parse;
mod reference;
mod render;
mod scope;
mod time;
mod transform;

pub use error::TemplateError;
pub use escape::Escape;
pub(crate) use escape::{COMPONENT, JsonPosition};
#[cfg(feature = "specs")]
pub(crate) use foreign::map_foreign_text;
pub(crate) use jwt::jwt;
#[cfg(feature = "scripts")]
pub(crate) use jwt::signature_of;
pub use names::{dynamic_values, generated_values};
pub(crate) use parse::{Expression, map_text, visit};
pub use parse::{Piece, Template, has_token, literal, variables_in};
pub use render::{Rendered, Renderer};
pub use scope::{Freshness, RequestPart, Scope, Value, ValueKind};
pub(crate) use transform::sign;

pub(crate) use escape::json_escaped;
#[cfg(feature = "specs")]
pub(crate) use {
    generate::{Generator, fake},
    parse::{choice, token_at},
};
