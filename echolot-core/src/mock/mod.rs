//! The `mock` module.
