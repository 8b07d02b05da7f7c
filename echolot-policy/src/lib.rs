//! The echolot policy crate.
