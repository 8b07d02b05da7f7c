//! An open WebSocket connection.

use std::future::poll_fn;
use std::task::{Context, Poll, ready};

use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message as Frame};

use crate::exchange::{Close, CloseKind, EndCause, Message};
use crate::send::protocol::messages::{Channel, Incoming, MAX_MESSAGE_BYTES, too_large};

/// The most that a frame adds to its content.
const FRAME_HEAD_BYTES: usize = 14;
/// The buffer is cleared before each read, so a large one slows a conversation down.
const READ_BYTES: usize = 32 << 10;

/// Carries text and binary messages, and answers pings.
pub(crate) struct Pipe {
    socket: WebSocketStream<TokioIo<Upgraded>>,
    unsent: usize,
    /// Whether a write has failed. What the server said before may still be read.
    is_broken: bool,
    /// The code to close with; none once the server has ended the connection.
    goodbye: Option<CloseCode>,
}

impl Pipe {
    pub(super) async fn new(socket: TokioIo<Upgraded>) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BYTES)
            .max_write_buffer_size(MAX_MESSAGE_BYTES + (4 << 20))
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES));
        Self {
            socket: WebSocketStream::from_raw_socket(socket, Role::Client, Some(config)).await,
            unsent: 0,
            is_broken: false,
            goodbye: Some(CloseCode::Normal),
        }
    }

    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Incoming> {
        if self.unsent > 0
            && !self.is_broken
            && let Poll::Ready(written) = self.socket.poll_flush_unpin(context)
        {
            self.is_broken = written.is_err();
            if !self.is_broken {
                self.unsent = 0;
                return Poll::Ready(Incoming::Progress);
            }
        }
        loop {
            let incoming = match ready!(self.socket.poll_next_unpin(context)) {
                Some(Ok(Frame::Text(text))) => Incoming::Message(Message {
                    data: text.into(),
                    ..Message::default()
                }),
                Some(Ok(Frame::Binary(data))) => Incoming::Message(Message::binary(data)),
                Some(Ok(Frame::Close(frame))) => {
                    self.goodbye = None;
                    Incoming::End(closed(frame))
                }
                Some(Ok(_)) => continue,
                Some(Err(error)) => Incoming::End(self.failed(error)),
                None => Incoming::End(self.failed(Error::ConnectionClosed)),
            };
            return Poll::Ready(incoming);
        }
    }

    fn failed(&mut self, error: Error) -> EndCause {
        let broke = |error| EndCause::Failed(format!("the server broke the protocol: {error}"));
        let (code, cause) = match error {
            Error::Capacity(_) => (Some(CloseCode::Size), too_large("a message of the server")),
            Error::Utf8(_) => (
                Some(CloseCode::Invalid),
                broke("a text message is not UTF-8".to_owned()),
            ),
            Error::Protocol(error) if error != ProtocolError::ResetWithoutClosingHandshake => {
                (Some(CloseCode::Protocol), broke(error.to_string()))
            }
            _ => {
                let code = Some(CloseCode::Abnormal.into());
                let close = Close::new(CloseKind::Dropped, code, "no close frame");
                (None, EndCause::Closed(close))
            }
        };
        self.goodbye = code;
        cause
    }
}

fn closed(frame: Option<CloseFrame>) -> EndCause {
    let (code, reason) = frame.map_or((CloseCode::Status, String::new()), |frame| {
        (frame.code, frame.reason.to_string())
    });
    let kind = match code {
        CloseCode::Normal | CloseCode::Away | CloseCode::Status => CloseKind::Normal,
        _ => CloseKind::Error,
    };
    EndCause::Closed(Close::new(kind, Some(code.into()), reason))
}

impl Channel for Pipe {
    fn queue(&mut self, message: &mut Message) -> Result<(), String> {
        let data = message.data.clone();
        self.unsent += data.len() + FRAME_HEAD_BYTES;
        let frame = if message.is_binary {
            Frame::Binary(data)
        } else {
            Frame::Text(
                data.try_into()
                    .map_err(|_| "a text message must be UTF-8")?,
            )
        };
        // The socket buffers what it cannot write yet. Reading finds out why a write failed.
        self.is_broken = self.is_broken || self.socket.start_send_unpin(frame).is_err();
        Ok(())
    }

    fn unsent(&self) -> usize {
        self.unsent
    }

    fn next(&mut self) -> impl Future<Output = Incoming> + Send {
        poll_fn(|context| self.poll_next(context))
    }

    async fn close(&mut self) {
        let Some(code) = self.goodbye.take() else {
            // This answers the server's close frame, if there was one.
            let _ = self.socket.flush().await;
            return;
        };
        let reason = "".into();
        if self
            .socket
            .close(Some(CloseFrame { code, reason }))
            .await
            .is_ok()
        {
            // Hanging up on unread data resets the connection, which may lose what was sent.
            while let Some(Ok(frame)) = self.socket.next().await
                && !frame.is_close()
            {}
        }
    }
}
