//! Tests of `echolot-core`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]
mod auth;
mod body;
#[cfg(feature = "scripts")]
mod canonical;
mod checks;
mod compare;
mod engine;
mod export;
mod extract;
#[cfg(feature = "scripts")]
mod flow_faults;
#[cfg(feature = "scripts")]
mod flow_files;
#[cfg(feature = "scripts")]
mod flow_kit;
#[cfg(feature = "scripts")]
mod flow_runs;
#[cfg(feature = "scripts")]
mod flow_secrets;
mod fuzz;
#[cfg(feature = "history")]
mod history;
mod index_cache;
mod items;
mod jsonpath;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "mcp")]
mod mcp_sign_in;
#[cfg(feature = "specs")]
mod mocks;
#[cfg(feature = "mqtt")]
mod mqtt;
mod reach;
mod redactor;
mod secrets;
#[cfg(feature = "specs")]
mod sockets;
mod spec;
mod spec_test;
#[cfg(all(feature = "certificates", feature = "specs"))]
mod tls;
mod workspace_files;
mod workspace_items;
