//! Workspace folders: their files as models, and changes to them as values.

mod error;
mod model;
mod names;
mod path;

pub use error::WorkspaceError;
pub use model::*;
pub use names::{near_matches, slugify, unique_slug};
pub use path::ItemPath;
