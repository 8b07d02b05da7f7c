//! The connections of a session.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use echolot_policy::Fingerprint;

use super::Connection;
use crate::lock;

/// A connection, with a digest of what it was made from.
type Slot = Arc<tokio::sync::Mutex<Option<(Fingerprint, Arc<Connection>)>>>;

/// One connection for each server and environment. An edit of either replaces it.
#[derive(Default)]
pub(crate) struct Pool(Mutex<HashMap<String, Slot>>);

impl Pool {
    /// The connection, if it is open and not being made just now.
    pub fn peek(&self, key: &str, made_from: Fingerprint) -> Option<Arc<Connection>> {
        let slot = lock(&self.0).get(key)?.clone();
        let held = slot.try_lock().ok()?;
        usable(held.as_ref(), made_from)
    }

    /// The open connection, or the one that `open` makes. Calls that come meanwhile share it.
    pub async fn get<E>(
        &self,
        key: &str,
        made_from: Fingerprint,
        open: impl Future<Output = Result<Connection, E>>,
    ) -> Result<Arc<Connection>, E> {
        let slot = lock(&self.0).entry(key.to_owned()).or_default().clone();
        let mut held = slot.lock().await;
        if let Some(connection) = usable(held.as_ref(), made_from) {
            return Ok(connection);
        }
        *held = None;
        let connection = Arc::new(open.await?);
        *held = Some((made_from, connection.clone()));
        Ok(connection)
    }

    pub async fn close(&self) {
        let slots = std::mem::take(&mut *lock(&self.0));
        let held = slots
            .into_values()
            .filter_map(|slot| slot.try_lock().ok()?.take());
        let connections: Vec<_> = held.map(|(_, connection)| connection).collect();
        for connection in connections {
            connection.close().await;
        }
    }
}

fn usable(
    held: Option<&(Fingerprint, Arc<Connection>)>,
    made_from: Fingerprint,
) -> Option<Arc<Connection>> {
    let (digest, connection) = held?;
    (*digest == made_from && connection.is_usable()).then(|| connection.clone())
}
