//! The responses of a session, by handle and by request.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crate::exchange::{DownloadError, Extracted, Response, Selector, extract};
use crate::lock;
use crate::secret::Masking;
use crate::send::{Engine, Exchange, SendError};
use crate::workspace::ItemPath;

/// Past any of these, the oldest responses lose their handles.
const MAX_RESPONSES: usize = 2_000;
const MAX_IN_MEMORY: u64 = 128 << 20;
const MAX_SPOOLED: usize = 64;

/// A saved request in an environment, and in one of several iterations.
type Key = (Option<String>, ItemPath, Option<u64>);

/// Real responses: nothing here is masked.
#[derive(Default)]
pub(in crate::send) struct Responses {
    kept: VecDeque<Arc<Exchange>>,
    dropped: usize,
    in_memory: u64,
    spooled: usize,
    /// With each, whether a `$response…` value uses it, so that it must outlive its handle.
    latest: HashMap<Key, (Arc<Exchange>, bool)>,
}

/// The bytes that an exchange holds in memory, and its spool files.
fn weight(exchange: &Exchange) -> (u64, usize) {
    let body = exchange.response.body.in_memory();
    (
        body.unwrap_or_default().len() as u64 + exchange.sent.body.len(),
        body.is_none().into(),
    )
}

fn key(exchange: &Exchange) -> Option<Key> {
    Some((
        exchange.environment.clone(),
        exchange.path.clone()?,
        exchange.lane,
    ))
}

impl Responses {
    /// Gives an exchange the next handle. One that was just `received` is its request's latest.
    pub fn add(&mut self, mut exchange: Exchange, received: bool) -> Arc<Exchange> {
        exchange.handle = format!("r{}", self.dropped + self.kept.len() + 1);
        let exchange = Arc::new(exchange);
        if let Some(key) = key(&exchange).filter(|_| received) {
            self.latest.insert(key, (exchange.clone(), false));
        }
        let (bytes, files) = weight(&exchange);
        (self.in_memory, self.spooled) = (self.in_memory + bytes, self.spooled + files);
        self.kept.push_back(exchange.clone());
        while self.kept.len() > 1
            && (self.kept.len() > MAX_RESPONSES
                || self.in_memory > MAX_IN_MEMORY
                || self.spooled > MAX_SPOOLED)
        {
            self.drop_oldest();
        }
        exchange
    }

    fn drop_oldest(&mut self) {
        let Some(oldest) = self.kept.pop_front() else {
            return;
        };
        let (bytes, files) = weight(&oldest);
        (self.in_memory, self.spooled) = (self.in_memory - bytes, self.spooled - files);
        self.dropped += 1;
        let unused = |key: &Key| {
            self.latest
                .get(key)
                .is_some_and(|(it, used)| !used && Arc::ptr_eq(it, &oldest))
        };
        if let Some(key) = key(&oldest).filter(unused) {
            self.latest.remove(&key);
        }
    }

    /// The latest response of a request, for a `$response…` value.
    pub fn use_latest(&mut self, key: &Key) -> Option<Arc<Exchange>> {
        let (exchange, used) = self.latest.get_mut(key)?;
        *used = true;
        Some(exchange.clone())
    }

    /// Every exchange that is kept.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Exchange>> {
        let used = self.latest.values().filter(|(_, used)| *used);
        self.kept.iter().chain(used.map(|(exchange, _)| exchange))
    }

    /// Ends an iteration.
    pub fn forget(&mut self, lane: Option<u64>) {
        self.latest.retain(|key, _| key.2 != lane);
    }

    fn get(&self, handle: &str) -> Result<Arc<Exchange>, SendError> {
        let number = handle
            .trim()
            .strip_prefix(['r', 'R'])
            .and_then(|number| number.parse::<usize>().ok());
        let found = number.and_then(|number| self.kept.get(number.checked_sub(self.dropped + 1)?));
        found.cloned().ok_or_else(|| SendError::NoResponse {
            handle: handle.to_owned(),
            known: match (self.kept.front(), self.kept.back()) {
                (Some(first), Some(last)) if first.handle != last.handle => {
                    format!("this session has {} to {}", first.handle, last.handle)
                }
                (Some(only), _) => format!("this session has only {}", only.handle),
                _ => "this session has none yet, so send the request first".to_owned(),
            },
        })
    }
}

impl Engine {
    /// The exchange with a handle such as `r1`; masked for an agent.
    pub fn exchange(&self, handle: &str) -> Result<Arc<Exchange>, SendError> {
        let exchange = lock(&self.shared.responses).get(handle)?;
        self.present(exchange)
    }

    /// The latest exchange of a saved request in this session and the active environment.
    pub fn latest(&self, path: &ItemPath) -> Result<Option<Arc<Exchange>>, SendError> {
        let key = (lock(&self.shared.environment).clone(), path.clone(), None);
        let latest = lock(&self.shared.responses)
            .latest
            .get(&key)
            .map(|(exchange, _)| exchange.clone());
        latest.map(|exchange| self.present(exchange)).transpose()
    }

    /// As [`latest`](Self::latest), or else the newest in the history, which is masked and has no handle.
    pub fn last_exchange(&self, path: &ItemPath) -> Result<Option<Arc<Exchange>>, SendError> {
        let latest = self.latest(path)?;
        #[cfg(feature = "history")]
        if latest.is_none() {
            return Ok(self.last_recorded(path)?.map(Arc::new));
        }
        Ok(latest)
    }

    /// Gives a handle to an exchange from elsewhere, such as the history. No `$response…` value
    /// ever reads it, so it may be masked.
    pub fn adopt(&self, exchange: Exchange) -> Result<Arc<Exchange>, SendError> {
        let exchange = lock(&self.shared.responses).add(exchange, false);
        self.present(exchange)
    }

    /// The exchanges that this agent made, in order and masked. Empty for the user.
    pub fn sent(&self) -> Vec<Arc<Exchange>> {
        lock(&self.actor.sent).clone()
    }

    /// One value of a response. For an agent the selector looks at the masked view, and a whole
    /// masked value comes back real and marked as secret.
    pub fn extract(&self, handle: &str, selector: &Selector) -> Result<Extracted, SendError> {
        let exchange = lock(&self.shared.responses).get(handle)?;
        extract(&exchange.response, selector, self.view())
            .map_err(|error| SendError::Invalid(error.to_string()))
    }

    /// The real response of an exchange, to be saved in a file. It must not reach a model.
    pub(crate) fn unmasked(&self, handle: &str) -> Result<Response, SendError> {
        Ok(lock(&self.shared.responses).get(handle)?.response.clone())
    }

    /// The body of an exchange byte for byte, for a file. One that holds anything which is masked
    /// for an agent is refused.
    pub fn download(&self, exchange: &Exchange) -> Result<Vec<u8>, DownloadError> {
        if exchange.response.from_history {
            return exchange.response.download(self.redactor(), Masking::ALL);
        }
        let real = self
            .unmasked(&exchange.handle)
            .map_err(|_| DownloadError::Altered)?;
        real.download(self.redactor(), Masking::ALL)
    }

    /// A real exchange as the actor may see it.
    pub(in crate::send) fn present(
        &self,
        exchange: Arc<Exchange>,
    ) -> Result<Arc<Exchange>, SendError> {
        match self.view() {
            Some(redactor) => Ok(Arc::new(exchange.masked(redactor)?)),
            None => Ok(exchange),
        }
    }
}
