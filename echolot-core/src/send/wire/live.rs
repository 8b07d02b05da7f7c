//! What joins a running send to a caller who watches it.

use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::effect::SendEffect;
use crate::exchange::{Message, Response};

/// Something that a [`Connection`](crate::send::Connection) has brought.
#[derive(Debug)]
#[non_exhaustive]
pub enum Arrival {
    /// The server has accepted it. This is the response without its body.
    Opened(Box<Response>),
    /// Messages that were received, in order.
    Messages(Vec<Message>),
    /// The next piece of an HTTP body that is a stream. An agent gets none.
    Bytes(Bytes),
}

/// The send's end of it.
pub(crate) struct Link {
    pub arrivals: mpsc::Sender<Arrival>,
    /// The caller's messages. Only the first connection that opens gets them.
    #[cfg_attr(not(any(feature = "websocket", feature = "grpc")), expect(dead_code))]
    pub input: Mutex<Option<mpsc::Receiver<Vec<Message>>>>,
    /// Whether the caller may add messages, or only watches.
    #[cfg_attr(not(feature = "grpc"), expect(dead_code))]
    pub has_sender: bool,
    #[cfg_attr(not(feature = "grpc"), expect(dead_code))]
    pub check: MessageCheck,
    pub state: watch::Sender<LinkState>,
    pub stop: CancellationToken,
}

/// Says what is wrong with a caller's message, where only the open connection knows what fits.
pub(crate) type MessageCheck =
    Arc<OnceLock<Box<dyn Fn(&Message) -> Result<(), String> + Send + Sync>>>;

pub(crate) enum LinkState {
    Connecting,
    /// A connection that takes messages says what the gate was asked about it.
    Open(Option<Arc<SendEffect>>),
}

impl Link {
    /// Tells the caller that the server has accepted the connection.
    pub async fn opened(&self, head: &Response, effect: Option<SendEffect>) {
        self.state.send_if_modified(|state| {
            let is_first = matches!(state, LinkState::Connecting);
            if is_first {
                *state = LinkState::Open(effect.map(Arc::new));
            }
            is_first
        });
        self.show(Arrival::Opened(Box::new(head.clone()))).await;
    }

    /// Waits until the caller, if there is one, says to stop.
    pub async fn stopped(link: Option<&Self>) {
        match link {
            Some(link) => link.stop.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// Waits until the caller has room for it. One who no longer looks gets nothing.
    pub async fn show(&self, arrival: Arrival) {
        let _ = self.arrivals.send(arrival).await;
    }
}
