//! The `spec` module.
