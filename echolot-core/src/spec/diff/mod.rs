//! What has changed between two versions of a spec, and whether it breaks a client.

mod change;
mod graph;
mod keywords;
mod operations;
mod properties;
mod role;
mod view;

pub use change::{Change, Changes, Grade};
