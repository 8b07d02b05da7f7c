//! The `effect` module.
