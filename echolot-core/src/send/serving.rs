//! The servers that a session runs itself, such as its mocks.

use std::sync::{Arc, Mutex};

use echolot_policy::Host;

use crate::lock;
use crate::send::Engine;

/// Keeps a host among the session's own servers until it is dropped.
#[derive(Debug)]
pub struct Serving(Arc<Mutex<Vec<Host>>>, Host);

impl Drop for Serving {
    fn drop(&mut self) {
        let mut hosts = lock(&self.0);
        if let Some(index) = hosts.iter().position(|host| *host == self.1) {
            hosts.swap_remove(index);
        }
    }
}

impl Engine {
    /// Says that this session runs a server at `host`, such as a mock, which makes it a known host.
    #[must_use = "the host is known only while this value lives"]
    pub fn serving(&self, host: Host) -> Serving {
        lock(&self.shared.serving).push(host.clone());
        Serving(self.shared.serving.clone(), host)
    }

    /// Whether this session runs a server at `host`. `localhost` means `127.0.0.1` here.
    pub fn is_serving(&self, host: &Host) -> bool {
        let name = if host.name() == "localhost" {
            "127.0.0.1"
        } else {
            host.name()
        };
        lock(&self.shared.serving)
            .iter()
            .any(|own| own == host || (own.name(), own.port()) == (name, host.port()))
    }
}
