//! Long computations, on a thread that gives up when nobody listens any more.

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub(super) type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The way back from a worker.
pub(super) struct Reporter<T>(UnboundedSender<Fallible<T>>);

impl<T> Reporter<T> {
    /// Fails once the listener is gone.
    pub fn check(&self) -> Fallible<()> {
        if self.0.is_closed() {
            Err("it was cancelled".into())
        } else {
            Ok(())
        }
    }

    pub fn send(&self, item: T) -> Fallible<()> {
        self.0.send(Ok(item)).or_else(|_| self.check())
    }
}

/// What `work` reports, and last what it returns. The thread is not one of tokio's, which would
/// hold up the end of the runtime.
pub(super) fn spawn<T: Send + 'static>(
    work: impl FnOnce(&Reporter<T>) -> Fallible<T> + Send + 'static,
) -> UnboundedReceiver<Fallible<T>> {
    let (sender, receiver) = unbounded_channel();
    std::thread::spawn(move || {
        let reporter = Reporter(sender);
        // Nobody is left to tell of a failure to send.
        let _ = reporter.0.send(work(&reporter));
    });
    receiver
}

/// An error's message without the backtrace that candle may append.
pub(super) fn problem(error: &dyn std::error::Error) -> String {
    let message = error.to_string();
    message.lines().next().unwrap_or_default().to_owned()
}
