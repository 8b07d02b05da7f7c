//! What a conversation keeps of a send.

use echolot_core::secret::Redactor;
use echolot_core::send::{Engine, Exchange};
use echolot_core::workspace::{Auth, ItemPath, Request, Variable};
use serde::{Deserialize, Serialize};

use super::literals::{mask_written_out, name_variables};
use crate::masked::Mask;

/// A request as it was written when a call sent it, and what it got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sent {
    /// The id of the call; empty if the user sent it by hand.
    pub(crate) call: String,
    pub(crate) handle: String,
    pub(crate) path: Option<ItemPath>,
    /// The session's environment at the time. The call may have named another.
    pub(crate) active_environment: Option<String>,
    /// The environment that it was sent in; empty for none. Version 0.1 did not note it.
    #[serde(default)]
    pub(crate) environment: Option<String>,
    /// With the send's own variables, and without the captures that found nothing.
    pub(crate) request: Request,
    pub(crate) status: u16,
    /// One for each enabled check of the request, in order; then the tests of its scripts.
    pub(crate) checks: Vec<Checked>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checked {
    pub(crate) check: String,
    pub(crate) passed: bool,
}

impl Sent {
    pub(crate) fn new(call: &str, exchange: &Exchange, engine: &Engine) -> Self {
        let mut request = Request::clone(&exchange.request);
        request
            .variables
            .retain(|variable| !exchange.variables.contains_key(&variable.name));
        let own = exchange
            .variables
            .iter()
            .map(|(name, value)| Variable::new(name, value));
        request.variables.extend(own);
        request.captures.retain(|capture| {
            let mut results = exchange.captures.iter();
            results.any(|result| result.variable == capture.variable && result.outcome.is_ok())
        });
        name_variables(&mut request, engine, exchange.environment.as_deref());
        let active = engine.environment().ok().flatten();
        let checks = exchange.checks.iter().map(|result| Checked {
            check: result.description.clone(),
            passed: result.passed,
        });
        Self {
            call: call.to_owned(),
            handle: exchange.handle.clone(),
            path: exchange.path.clone(),
            active_environment: active.map(|it| it.slug.clone()),
            environment: Some(exchange.environment.clone().unwrap_or_default()),
            request,
            status: exchange.response.status.code(),
            checks: checks.collect(),
        }
    }

    /// The name of its test. Of an address that the user typed, the path is enough.
    pub(crate) fn test_name(&self) -> String {
        let address = self.request.url.split('?').next().unwrap_or_default();
        let address = address.split_once("://").map_or(address, |(_, rest)| rest);
        match address
            .find('/')
            .filter(|_| self.call.is_empty() && self.path.is_none())
        {
            Some(start) => format!("{} {}", self.request.label(), &address[start..]),
            None => self.name(),
        }
    }

    /// The request's name, or else its method and address.
    pub(crate) fn name(&self) -> String {
        match &self.path {
            Some(_) => self.request.name.clone(),
            None => format!("{} {}", self.request.label(), self.request.url),
        }
    }
}

impl Mask for Sent {
    fn mask(&mut self, redactor: &Redactor) -> bool {
        let mut changed = false;
        for checked in &mut self.checks {
            changed |= checked.check.mask(redactor);
        }
        let mut json = serde_json::to_string(&self.request).unwrap_or_default();
        if json.mask(redactor) {
            // A secret that is spelled like a key or keyword leaves no request to keep.
            self.request = serde_json::from_str(&json).unwrap_or_default();
            changed = true;
        }
        // What a model wrote into an unsaved request is in the record of its call anyway, but one
        // with a name or with auth may have taken them from a saved request.
        let is_users = self.path.is_some()
            || !self.request.name.is_empty()
            || self.request.auth != Auth::Inherit;
        changed | (is_users && mask_written_out(&mut self.request))
    }
}
