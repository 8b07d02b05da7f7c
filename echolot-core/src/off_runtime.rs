//! Runs a future whose steps read files or compute, so that they do not hold up other tasks.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use tokio::sync::Notify;

use crate::blocking;

struct Signal(Notify);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// Polls `future` on a blocking thread each time, and holds no thread while it waits. Dropping this
/// drops `future`: at once if it is waiting, and else when its step has ended.
pub async fn off_runtime<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    let (mut future, signal) = (Box::pin(future), Arc::new(Signal(Notify::new())));
    loop {
        let (waker, span) = (Waker::from(signal.clone()), tracing::Span::current());
        let step = move || {
            let poll = span.in_scope(|| future.as_mut().poll(&mut Context::from_waker(&waker)));
            (poll, future)
        };
        future = match blocking(step).await {
            (Poll::Ready(value), _) => return value,
            (Poll::Pending, future) => future,
        };
        signal.0.notified().await;
    }
}
