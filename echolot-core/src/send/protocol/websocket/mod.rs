//! WebSocket, and the connection that other protocols run on.

mod handshake;
mod pipe;
mod request;

pub(crate) use self::handshake::Handshake;
pub(crate) use self::pipe::Pipe;
pub(super) use self::request::WebSocket;
