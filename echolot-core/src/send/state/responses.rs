//! The responses of a session, by handle and by request.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use echolot_policy::Host;

use crate::exchange::holds;
use crate::network::address;
use crate::send::SendError;
use crate::send::outcome::Exchange;
use crate::workspace::ItemPath;

/// Past any of these, the oldest responses lose their handles.
const MAX_RESPONSES: usize = 2_000;
const MAX_IN_MEMORY: u64 = 128 << 20;
const MAX_SPOOLED: usize = 64;

/// A saved request in an environment, and in one of several iterations.
type Key = (Option<String>, ItemPath, Option<u64>);

/// Real responses: nothing here is masked.
#[derive(Default)]
pub(crate) struct Responses {
    kept: VecDeque<Arc<Exchange>>,
    /// The number of the last handle that was given or reserved.
    last_number: usize,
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
    /// The number of the next handle, which no exchange gets but by naming it.
    pub fn reserve(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    /// Takes back a number that was not used, unless a later one was given.
    pub fn release(&mut self, number: usize) {
        self.last_number -= usize::from(self.last_number == number);
    }

    /// Gives an exchange the handle that was `reserved`, or the next. One that was just `received`
    /// is its request's latest.
    pub fn add(
        &mut self,
        mut exchange: Exchange,
        received: bool,
        reserved: Option<usize>,
    ) -> Arc<Exchange> {
        exchange.handle = format!("r{}", reserved.unwrap_or_else(|| self.reserve()));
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

    pub fn latest(&self, key: &Key) -> Option<Arc<Exchange>> {
        self.latest.get(key).map(|(exchange, _)| exchange.clone())
    }

    /// Up to `most` responses that a request got in this session, the newest first.
    #[cfg(feature = "scripts")]
    pub fn newest(
        &self,
        path: &ItemPath,
        environment: &Option<String>,
        most: usize,
    ) -> Vec<Arc<Exchange>> {
        let is_its = |it: &&Arc<Exchange>| {
            it.path.as_ref() == Some(path)
                && it.environment == *environment
                && !it.response.from_history
        };
        self.kept
            .iter()
            .rev()
            .filter(is_its)
            .take(most)
            .cloned()
            .collect()
    }

    /// The hosts whose responses hold `value`.
    pub fn issuers_of(&self, value: &str) -> BTreeSet<Host> {
        let used = self.latest.values().filter(|(_, used)| *used);
        let all = self.kept.iter().chain(used.map(|(exchange, _)| exchange));
        let holding = all.filter(|it| holds(&it.response.headers, &it.response.body, value));
        let urls = holding.filter_map(|it| address::parse_any(&it.response.url).ok());
        urls.map(|url| address::host(&url)).collect()
    }

    /// Ends an iteration.
    pub fn forget(&mut self, lane: Option<u64>) {
        self.latest.retain(|key, _| key.2 != lane);
    }

    pub fn get(&self, handle: &str) -> Result<Arc<Exchange>, SendError> {
        let wanted = handle.trim();
        let found = self
            .kept
            .iter()
            .rfind(|it| it.handle.eq_ignore_ascii_case(wanted));
        let number = |it: &&Arc<Exchange>| it.handle[1..].parse::<usize>().unwrap_or_default();
        found.cloned().ok_or_else(|| SendError::NoResponse {
            handle: handle.to_owned(),
            known: match (
                self.kept.iter().min_by_key(number),
                self.kept.iter().max_by_key(number),
            ) {
                (Some(first), Some(last)) if first.handle != last.handle => {
                    format!("this session has {} to {}", first.handle, last.handle)
                }
                (Some(only), _) => format!("this session has only {}", only.handle),
                _ => "this session has none yet, so send the request first".to_owned(),
            },
        })
    }
}

/// The number of the handle that an agent's next response gets.
#[derive(Clone)]
struct ReservedHandle(usize);

impl super::Actor {
    pub fn reserve_handle(&self, responses: &std::sync::Mutex<Responses>) {
        if let super::Role::Agent { results, .. } = &self.role {
            let number = crate::lock(responses).reserve();
            crate::lock(results).insert(ReservedHandle(number));
        }
    }

    pub fn take_reserved_handle(&self) -> Option<usize> {
        let super::Role::Agent { results, .. } = &self.role else {
            return None;
        };
        crate::lock(results)
            .remove()
            .map(|ReservedHandle(number)| number)
    }
}
