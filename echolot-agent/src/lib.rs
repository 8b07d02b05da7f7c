//! The echolot agent crate.
