//! Tests of `echolot-cli`, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stderr)]

mod agent;
#[cfg(unix)]
mod by_hand;
mod chat;
mod cli_agent;
mod differential;
mod explain;
mod flow;
mod fuzz;
mod graphql;
mod grpc;
mod history;
mod import;
mod kills;
mod limits;
mod manual;
mod marks;
#[cfg(unix)]
mod mcp_client;
mod mcp_serve;
mod mcp_sign_in;
mod mock;
mod mqtt;
#[cfg(target_os = "linux")]
mod output;
mod outside;
mod policy;
mod production;
mod provider;
mod run;
mod runner;
mod scripts;
mod secret;
mod send;
mod sign_in;
mod signing;
mod sockets;
mod spec;
mod stored;
mod suites;
mod support;
mod typos;
mod usage;
mod validate;
mod verdicts;
mod wire;
mod workspace;
