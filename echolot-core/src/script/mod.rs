//! The `script` module.
