//! The `send` module.
