//! The messages that a caller adds to an open call.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::{Stream, stream};
use prost_reflect::MethodDescriptor;
use tokio::sync::{Notify, mpsc};

use super::frames::framed;
use crate::exchange::Message;
use crate::grpc::encode;
use crate::lock;
use crate::workspace::Compression;

/// The caller's end.
pub(super) struct Input {
    method: MethodDescriptor,
    compression: Compression,
    queue: Arc<Queue>,
    /// Absent once the input has ended.
    sender: Option<mpsc::UnboundedSender<Bytes>>,
}

/// The end that the request's body reads.
#[derive(Clone)]
pub(super) struct Later(Arc<Queue>);

struct Queue {
    frames: Mutex<mpsc::UnboundedReceiver<Bytes>>,
    unsent: AtomicUsize,
    has_begun: AtomicBool,
    /// The server must not take what it has got so far for the whole.
    is_partial: AtomicBool,
    emptied: Notify,
}

/// `message` as a further one of a call to `method`.
pub(super) fn encoded(method: &MethodDescriptor, message: &Message) -> Result<Vec<Bytes>, String> {
    if !method.is_client_streaming() {
        let name = method.name();
        return Err(format!(
            "{name} takes only the message that it is called with"
        ));
    }
    encode(method, &message.shown()).map_err(|it| it.to_string())
}

impl Input {
    /// If it is dropped before its [`end`](Self::end), a call with one answer is cancelled.
    pub(super) fn new(method: &MethodDescriptor, compression: Compression) -> Self {
        let (sender, frames) = mpsc::unbounded_channel();
        let queue = Queue {
            frames: Mutex::new(frames),
            unsent: AtomicUsize::new(0),
            has_begun: AtomicBool::new(false),
            is_partial: AtomicBool::new(!method.is_server_streaming()),
            emptied: Notify::new(),
        };
        Self {
            method: method.clone(),
            compression,
            queue: Arc::new(queue),
            sender: Some(sender),
        }
    }

    pub fn later(&self) -> Later {
        Later(self.queue.clone())
    }

    pub fn add(&self, message: &mut Message) -> Result<(), String> {
        let messages = encoded(&self.method, message)?;
        message.is_bare = true;
        if let Some(sender) = self.sender.as_ref().filter(|_| !messages.is_empty()) {
            let frames = framed(messages, self.compression)?;
            self.queue.unsent.fetch_add(frames.len(), SeqCst);
            // This holds the receiver, so the channel is open.
            let _ = sender.send(frames);
        }
        Ok(())
    }

    pub fn unsent(&self) -> usize {
        self.queue.unsent.load(SeqCst)
    }

    /// Waits until what is queued has been written.
    pub async fn emptied(&self) {
        self.queue.emptied.notified().await;
    }

    /// Tells the server that no more will come.
    pub fn end(&mut self) {
        self.queue.is_partial.store(false, SeqCst);
        self.sender = None;
    }

    pub fn has_ended(&self) -> bool {
        self.sender.is_none()
    }
}

impl Later {
    pub fn has_begun(&self) -> bool {
        self.0.has_begun.load(SeqCst)
    }

    pub fn frames(self) -> impl Stream<Item = io::Result<Bytes>> {
        stream::poll_fn(move |context| {
            let queue = &self.0;
            lock(&queue.frames).poll_recv(context).map(|frame| {
                let Some(frame) = frame else {
                    let is_partial = queue.is_partial.load(SeqCst);
                    return is_partial.then(|| Err(io::Error::other("the call is cancelled")));
                };
                queue.has_begun.store(true, SeqCst);
                if queue.unsent.fetch_sub(frame.len(), SeqCst) == frame.len() {
                    queue.emptied.notify_one();
                }
                Some(Ok(frame))
            })
        })
    }
}
