//! Tests of `echolot-providers`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]

mod anthropic;
mod compatible;
#[cfg(feature = "embedded")]
mod embedded;
mod every_format;
mod fuzz;
mod gemini;
mod live;
mod models;
mod openai;
mod prices;
mod retries;
mod scripted;
mod support;
mod transport;
