//! Schemas of all three versions: validation, and data that fits them.

mod convert;
mod discriminator;
mod handle;
mod parts;
mod sample;
mod strings;

pub(super) use handle::Side;
pub use handle::{Problem, Schema};
pub use sample::Sampler;
