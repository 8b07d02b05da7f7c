//! The Rust snippets of README.md and docs/, which `cargo test` compiles as doctests.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/snippets.rs"));
