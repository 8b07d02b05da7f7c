//! Operations, in one form for Swagger 2.0, OpenAPI 3.0 and 3.1.

mod gather;
mod media;
mod model;
mod validate;

pub(super) use gather::{METHODS, gather, operation_nodes, path_pattern, placeholders, server_url};
pub use media::{Example, Media, Sample};
pub(super) use media::{essence, is_json, plain_text};
pub use model::{Body, Location, Operation, Outcome, Parameter, Security, SecurityKind};
pub use validate::Incoming;
