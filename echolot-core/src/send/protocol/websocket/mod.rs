//! WebSocket, and the connection that other protocols run on.
#![allow(dead_code, unused_imports)]

mod handshake;
mod pipe;

pub(crate) use self::handshake::Handshake;
pub(crate) use self::pipe::Pipe;
