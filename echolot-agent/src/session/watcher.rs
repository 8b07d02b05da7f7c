//! Showing the calls that a call makes, as the code of `run_code` does.

use tokio::sync::{mpsc, oneshot};

use crate::Event;

/// The start or the end of an inner call. That call waits until this is dropped, so whoever
/// watches sees it, and can stop it, before it does or asks anything.
pub(crate) type InnerEvent = (Event, oneshot::Sender<()>);

/// Where the inner calls of one call are shown.
#[cfg_attr(
    not(feature = "scripts"),
    expect(dead_code, reason = "only code makes inner calls")
)]
pub(crate) struct Watcher {
    /// The id of the outer call.
    pub id: String,
    pub events: mpsc::UnboundedSender<InnerEvent>,
}

#[cfg(feature = "scripts")]
impl Watcher {
    pub(super) fn id_of(&self, number: usize) -> String {
        format!("{}.{number}", self.id)
    }

    pub(super) async fn show(&self, event: Event) {
        let (seen, is_seen) = oneshot::channel();
        self.events.send((event, seen)).ok();
        is_seen.await.ok();
    }
}
