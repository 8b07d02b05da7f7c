//! Operations, in one form for Swagger 2.0 and OpenAPI 3.

mod gather;
mod media;
mod model;
mod security;
mod serialize;
mod validate;

pub(super) use gather::{METHODS, example_value, gather, operation_nodes, server_url, server_urls};
pub(crate) use gather::{path_pattern, placeholders};
pub use media::{Example, Media, Sample};
pub(crate) use media::{essence, is_json, plain_text};
pub use model::{Body, Location, Operation, Outcome, Parameter, Security, SecurityKind};
pub use validate::Incoming;
