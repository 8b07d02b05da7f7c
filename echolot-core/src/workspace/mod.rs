//! The `workspace` module.
