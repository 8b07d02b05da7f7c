//! YAML and JSON text as a tree that remembers where each value was written.

mod build;
mod edit;
mod emit;
mod json;
pub(super) mod pointer;
mod splice;
mod tree;
mod yaml;

pub use edit::Edit;
pub(super) use edit::apply;
pub(super) use tree::{Format, Kind, Node, NodeId, Tree};
