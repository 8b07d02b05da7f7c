//! GraphQL schemas: what a server says of itself, and that as text.
//!
//! ```
//! use echolot_core::graphql::Schema;
//!
//! let answer = r#"{"data": {"__schema": {"queryType": {"name": "Query"}, "types": [
//!     {"kind": "OBJECT", "name": "Query", "fields": [
//!         {"name": "hello", "args": [], "type": {"kind": "SCALAR", "name": "String"}}]}]}}}"#;
//! let schema = Schema::from_introspection(answer)?;
//! assert_eq!(schema.to_string(), "type Query {\n  hello: String\n}\n");
//! # Ok::<(), echolot_core::graphql::SchemaError>(())
//! ```

mod operations;
mod read;
mod schema;
mod sdl;
#[cfg(feature = "graphql")]
mod validate;

pub(crate) use operations::*;
pub(crate) use schema::{Field, InputValue, Type, TypeKind, TypeRef};
pub use schema::{INTROSPECTION_QUERY, Schema, SchemaError};
#[cfg(feature = "graphql")]
pub(crate) use validate::SavedSchema;
