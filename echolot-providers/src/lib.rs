//! The echolot providers crate.
