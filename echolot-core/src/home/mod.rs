//! The `home` module.
