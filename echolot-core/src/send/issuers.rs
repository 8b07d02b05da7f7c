//! Which hosts a value came from.

use std::collections::BTreeSet;

use echolot_policy::Host;
use memchr::memmem;

use crate::body::Body;
use crate::exchange::{Headers, SentRequest};
use crate::lock;
use crate::network::address;
use crate::send::Engine;

impl Engine {
    /// The hosts whose responses in this session hold `value`, and which therefore know it.
    pub fn issuers_of(&self, value: &str) -> BTreeSet<Host> {
        let responses = lock(&self.shared.responses);
        let responses = responses.all().map(|exchange| &exchange.response);
        let holding = responses.filter(|it| holds(&it.headers, &it.body, value));
        let urls = holding.filter_map(|response| address::parse(&response.url).ok());
        urls.map(|url| address::host(&url)).collect()
    }
}

impl SentRequest {
    /// Whether `value` stands in its address, a header or its body, as it is.
    pub fn holds(&self, value: &str) -> bool {
        self.url.contains(value) || holds(&self.headers, &self.body, value)
    }
}

fn holds(headers: &Headers, body: &Body, value: &str) -> bool {
    headers.iter().any(|(_, text)| text.contains(value))
        || memmem::find(body.in_memory().unwrap_or_default(), value.as_bytes()).is_some()
}
