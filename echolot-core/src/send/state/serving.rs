//! The servers that a session runs itself, such as its mocks.

use std::sync::{Arc, Mutex};

use echolot_policy::Host;

use crate::lock;

#[derive(Debug, Clone, Default)]
pub(crate) struct OwnServers(Arc<Mutex<Vec<Host>>>);

impl OwnServers {
    pub fn add(&self, host: Host) -> Serving {
        lock(&self.0).push(host.clone());
        Serving(self.clone(), host)
    }

    pub fn contains(&self, host: &Host) -> bool {
        let name = match host.name() {
            "localhost" => "127.0.0.1",
            name => name,
        };
        (lock(&self.0).iter())
            .any(|own| own == host || (own.name(), own.port()) == (name, host.port()))
    }
}

/// Keeps a host among the session's own servers until it is dropped.
#[derive(Debug)]
pub struct Serving(OwnServers, Host);

impl Drop for Serving {
    fn drop(&mut self) {
        let mut hosts = lock(&self.0.0);
        if let Some(index) = hosts.iter().position(|host| *host == self.1) {
            hosts.swap_remove(index);
        }
    }
}
