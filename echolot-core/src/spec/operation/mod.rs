//! Operations, in one form for Swagger 2.0 and OpenAPI 3.

mod gather;
mod media;
mod model;
mod multipart;
mod security;
mod serialize;
mod strict;
mod validate;

pub(super) use gather::{METHODS, example_value, gather, operation_nodes, server_url, server_urls};
pub(crate) use gather::{path_pattern, placeholders};
pub use media::{Example, Media, Sample};
pub(crate) use media::{essence, is_json, plain_text};
pub use model::{Body, Location, Operation, Outcome, Parameter, Security, SecurityKind};
pub(crate) use multipart::form_parts;
pub(crate) use strict::Refusal;
pub(crate) use validate::Incoming;
