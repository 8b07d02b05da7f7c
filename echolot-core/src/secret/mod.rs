//! The `secret` module.
