//! The `body` module.
