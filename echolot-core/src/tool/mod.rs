//! The `tool` module.
