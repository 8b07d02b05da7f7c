//! Ending the HTTP sessions of clients that left without saying so.

use std::sync::{Arc, Mutex};

use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

use crate::lock;

/// How many sessions are kept that no client is connected to. Each may hold open files and sockets.
pub(super) const MAX_IDLE_SESSIONS: usize = 64;

/// A session's id. While a clone of it is held elsewhere, the session is in use.
pub(super) type InUse = Arc<str>;

pub(super) struct Sessions {
    manager: Arc<LocalSessionManager>,
    /// The one that was used longest ago first.
    by_use: Mutex<Vec<InUse>>,
}

impl Sessions {
    pub(super) fn new(manager: Arc<LocalSessionManager>) -> Self {
        let by_use = Mutex::default();
        Self { manager, by_use }
    }

    pub(super) fn used(&self, id: &str) -> Option<InUse> {
        let mut by_use = lock(&self.by_use);
        let place = by_use.iter().position(|known| **known == *id)?;
        by_use[place..].rotate_left(1);
        by_use.last().cloned()
    }

    /// Notes a new session, and ends the idle ones that are too many.
    pub(super) async fn begun(&self, id: &str) {
        let ended: Vec<InUse> = {
            let open = self.manager.sessions.read().await;
            let mut by_use = lock(&self.by_use);
            by_use.retain(|known| open.contains_key(&**known));
            by_use.push(id.into());
            let is_idle = |id: &InUse| Arc::strong_count(id) == 1;
            let idle = by_use.iter().filter(|id| is_idle(id)).count();
            let oldest = by_use.extract_if(.., |id| is_idle(id));
            oldest
                .take(idle.saturating_sub(MAX_IDLE_SESSIONS))
                .collect()
        };
        for id in ended {
            // It fails only for a session that has ended by itself.
            _ = self.manager.close_session(&id).await;
        }
    }
}
