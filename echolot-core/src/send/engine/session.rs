//! What a session tells the engine about an agent's work.

use super::Engine;
use crate::lock;

/// Gives a handle back that no response has taken.
struct Reservation(Engine);

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(number) = self.0.state.actor.take_reserved_handle() {
            lock(&self.0.state.shared.responses).release(number);
        }
    }
}

impl Engine {
    /// Sets the next handle aside for this agent's next response, until the result is dropped. So
    /// sends that run side by side are numbered in the order in which they were asked for.
    #[must_use]
    pub fn reserve_handle(&self) -> impl Drop + Send + use<> {
        self.state
            .actor
            .reserve_handle(&self.state.shared.responses);
        Reservation(self.clone())
    }

    /// Lets a script with this code run for agents, although it was not there when the session
    /// began. This is the user's act.
    #[cfg(feature = "scripts")]
    pub fn accept_script(&self, code: &str) {
        self.state.shared.marks.accept_script(code);
    }
}
