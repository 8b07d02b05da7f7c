//! The bytes to and from a broker, over TCP, TLS or WebSocket.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio_util::io::{poll_read_buf, poll_write_buf};

use super::packet::MAX_PACKET_BYTES;
use crate::exchange::{Close, CloseKind, EndCause, Message};
use crate::network::client::Socket;
use crate::send::protocol::messages::{Channel, Incoming};
use crate::send::protocol::websocket::Pipe;

const READ_BYTES: usize = 64 << 10;
/// Our acknowledgements would pile up at a broker that sends and never reads.
const MAX_UNWRITTEN_BYTES: usize = MAX_PACKET_BYTES + (1 << 20);
const MAX_FRAME_BYTES: usize = 1 << 20;

pub(super) enum Wire {
    Stream(Socket),
    WebSocket(Box<Pipe>),
}

pub(super) struct Transport {
    wire: Wire,
    /// What has been read, and not yet taken as packets.
    pub inbox: BytesMut,
    /// What is to be written.
    pub outbox: BytesMut,
    /// Whether a stream may still hold back some of what it was given.
    needs_flush: bool,
    /// Whether a write has failed. What the broker said before may still be read.
    is_broken: bool,
}

pub(super) enum Moved {
    Read,
    /// Nothing is left to write.
    Written,
}

impl Transport {
    pub fn new(wire: Wire) -> Self {
        Self {
            wire,
            inbox: BytesMut::new(),
            outbox: BytesMut::new(),
            needs_flush: false,
            is_broken: false,
        }
    }

    pub fn unwritten(&self) -> usize {
        self.outbox.len()
            + match &self.wire {
                Wire::Stream(_) => usize::from(self.needs_flush),
                Wire::WebSocket(pipe) => pipe.unsent(),
            }
    }

    /// Writes and reads, until one of them has come to something.
    pub fn poll(&mut self, context: &mut Context<'_>) -> Poll<Result<Moved, EndCause>> {
        if self.outbox.len() > MAX_UNWRITTEN_BYTES {
            let problem = "the broker goes on sending, and does not read what it is sent";
            return Poll::Ready(Err(EndCause::Failed(problem.to_owned())));
        }
        let is_writing = self.unwritten() > 0 && !self.is_broken;
        let socket = match &mut self.wire {
            Wire::Stream(socket) => socket,
            Wire::WebSocket(pipe) => {
                return poll_pipe(pipe, &mut self.inbox, &mut self.outbox, context);
            }
        };
        if is_writing {
            self.needs_flush = true;
            match poll_write(socket, &mut self.outbox, context) {
                Poll::Ready(Ok(())) => {
                    self.needs_flush = false;
                    return Poll::Ready(Ok(Moved::Written));
                }
                Poll::Ready(Err(_)) => self.is_broken = true,
                Poll::Pending => {}
            }
        }
        if self.inbox.capacity() - self.inbox.len() < READ_BYTES / 4 {
            self.inbox.reserve(READ_BYTES);
        }
        Poll::Ready(
            match ready!(poll_read_buf(Pin::new(socket), context, &mut self.inbox)) {
                Ok(0) => Err(dropped("the broker gave no reason")),
                Ok(_) => Ok(Moved::Read),
                Err(error) => Err(dropped(&error.to_string())),
            },
        )
    }

    pub async fn close(&mut self) {
        match &mut self.wire {
            Wire::Stream(socket) => drop(socket.shutdown().await),
            Wire::WebSocket(pipe) => pipe.close().await,
        }
    }
}

fn poll_write(
    socket: &mut Socket,
    outbox: &mut BytesMut,
    context: &mut Context<'_>,
) -> Poll<std::io::Result<()>> {
    while !outbox.is_empty() {
        if ready!(poll_write_buf(Pin::new(&mut *socket), context, outbox))? == 0 {
            return Poll::Ready(Err(std::io::ErrorKind::WriteZero.into()));
        }
    }
    Pin::new(socket).poll_flush(context)
}

/// A WebSocket message holds any run of the bytes, without regard to packets.
fn poll_pipe(
    pipe: &mut Pipe,
    inbox: &mut BytesMut,
    outbox: &mut BytesMut,
    context: &mut Context<'_>,
) -> Poll<Result<Moved, EndCause>> {
    loop {
        if pipe.unsent() == 0 && !outbox.is_empty() {
            let bytes = outbox.split_to(outbox.len().min(MAX_FRAME_BYTES));
            (pipe.queue(&mut Message::binary(bytes))).map_err(EndCause::Failed)?;
        }
        return Poll::Ready(match ready!(pin!(pipe.next()).poll(context)) {
            Incoming::Message(message) => {
                inbox.extend_from_slice(&message.data);
                Ok(Moved::Read)
            }
            Incoming::Progress if outbox.is_empty() => Ok(Moved::Written),
            Incoming::Progress => continue,
            // MQTT has ways of its own to end in order, so this is none.
            Incoming::End(EndCause::Closed(close)) => Err(dropped(&format!("WebSocket {close}"))),
            Incoming::End(cause) => Err(cause),
        });
    }
}

pub(super) fn dropped(reason: &str) -> EndCause {
    EndCause::Closed(Close::new(CloseKind::Dropped, None, reason))
}
