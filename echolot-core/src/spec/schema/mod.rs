//! Schemas of all three versions: validation, and data that fits them.

mod compiled;
mod convert;
mod discriminator;
mod handle;
mod parts;
mod received;
mod sample;
mod shape;
mod strings;

pub(super) use compiled::Validators;
pub use handle::Schema;
pub(super) use handle::{Side, field_step};
pub(super) use parts::Parts;
pub use sample::Sampler;
pub(crate) use shape::{Field, Shape, Type};
