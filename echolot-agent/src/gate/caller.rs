//! Asking whoever made a call, in a session that has no approver of its own.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::{Approver, SessionGate};

tokio::task_local! {
    static CALLER: Caller;
}

/// The way to the user behind one call, such as the user of an MCP client.
#[cfg_attr(
    not(feature = "mcp"),
    allow(dead_code, reason = "only MCP has callers")
)]
pub(crate) struct Caller {
    approver: Arc<dyn Approver>,
    /// Stands in for the session's one question at a time.
    own_floor: Option<Arc<Mutex<()>>>,
}

#[cfg(feature = "mcp")]
impl Caller {
    /// A caller whose questions take turns with the others of the session.
    pub(crate) fn new(approver: impl Approver + 'static) -> Self {
        Self {
            approver: Arc::new(approver),
            own_floor: None,
        }
    }

    /// For a caller that may leave a question open without a word: no other call waits for it.
    pub(crate) fn out_of_turn(mut self) -> Self {
        self.own_floor = Some(Arc::default());
        self
    }

    /// Runs `call`, whose questions go to this caller. Those of any other call do not.
    pub(crate) fn attend<F: Future>(self, call: F) -> impl Future<Output = F::Output> {
        CALLER.scope(self, call)
    }
}

pub(super) fn own_floor() -> Option<Arc<Mutex<()>>> {
    CALLER.try_with(|caller| caller.own_floor.clone()).ok()?
}

impl SessionGate {
    /// Who is asked about the call that is running.
    pub(super) fn approver(&self) -> Option<Arc<dyn Approver>> {
        let of_caller = || CALLER.try_with(|caller| caller.approver.clone()).ok();
        self.0.options.approver.clone().or_else(of_caller)
    }
}
