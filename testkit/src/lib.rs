//! Scratch workspaces and loopback servers for echolot's own tests and benchmarks.

mod broker;
mod faulty_api;
mod grpc;
mod mcp;
mod mcp_oauth;
mod model;
mod mutate;
mod pty;
mod scratch;
mod seed;
mod server;
mod socket;
mod tables;

pub use broker::Broker;
pub use faulty_api::FaultyApi;
pub use grpc::{GrpcAnswer, grpc_server};
pub use mcp::mcp_reply;
pub use mcp_oauth::ProtectedMcp;
pub use model::ScriptedServer;
pub use mutate::{Mutation, damaged, mutated};
pub use pty::Pty;
pub use scratch::{Scratch, test_data};
pub use seed::fuzzing;
pub use server::{Reply, Seen, Server, closed_address};
pub use socket::{Frame, Peer, SocketServer};
pub use tables::{check, secret, variable};
