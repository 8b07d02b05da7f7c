//! Keeps values of a response in variables.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::misses::note_miss;
use crate::exchange::{Response, Selector, extract_as};
use crate::marks::Written;
use crate::secret::{is_credential, is_credential_name};
use crate::send::outcome::{CaptureResult, Captured};
use crate::send::render::RequestScope;
use crate::send::resolve::SendContext;
use crate::send::wire::as_messages;
use crate::template::has_token;
use crate::workspace::{Capture, CaptureSource};

const MAX_BODY_BYTES: u64 = 32 << 20;

/// Runs the request's captures, and holds their values for the session.
pub(super) fn capture(context: &SendContext, response: &Response) -> Vec<CaptureResult> {
    let enabled = || {
        context
            .resolved
            .request
            .captures
            .iter()
            .filter(|it| it.enabled)
    };
    let mut captures: Vec<_> = enabled().enumerate().collect();
    // Secrets first, so that no other capture can take a piece of one.
    captures.sort_by_key(|(_, it)| !(is_secret(context, it) || is_credential_name(&it.variable)));
    let mut results = BTreeMap::new();
    for (index, capture) in captures {
        let outcome = value_for(context, capture, response);
        if let Ok(captured) = &outcome {
            (context.group).note_new_value(&captured.variable, &captured.value, true);
            let agent = context.authorship();
            let is_agents = agent.wrote(Written::Capture(capture)) || agent.echoes(&captured.value);
            let mut session = context.engine.variables.session();
            session.set(captured.clone(), context.engine.redactor());
            session.note_author(captured, is_agents);
        }
        let variable = capture.variable.clone();
        results.insert(index, CaptureResult { variable, outcome });
    }
    let results: Vec<_> = results.into_values().collect();
    for (capture, result) in enabled().zip(&results) {
        // Two captures of one variable are two places to look for it.
        let fills = |it: &CaptureResult| it.variable == capture.variable && it.outcome.is_ok();
        if let Err(reason) = &result.outcome
            && !results.iter().any(fills)
        {
            note_miss(context, capture, reason);
        }
    }
    results
}

/// Teaches the redactor the secrets that will be captured, for a part of a response that an agent
/// sees before the captures run.
pub(crate) fn learn_secret_captures(context: &SendContext, part: &Response) {
    let captures = context.resolved.request.captures.iter();
    for capture in captures.filter(|it| it.enabled) {
        if let Ok(captured) = value_for(context, capture, part)
            && captured.secret
        {
            (context.engine.redactor()).learn(&captured.variable, &captured.value);
        }
    }
}

fn is_secret(context: &SendContext, capture: &Capture) -> bool {
    let name = &capture.variable;
    let mut declarations = context
        .resolved
        .levels()
        .flat_map(|(_, variables)| variables);
    capture.secret || declarations.any(|variable| variable.secret && variable.name == *name)
}

fn value_for(
    context: &SendContext,
    capture: &Capture,
    response: &Response,
) -> Result<Captured, String> {
    if response.status.is_error() {
        return Err(format!("the status is {}", response.status));
    }
    let mut is_agents = context.authorship().wrote(Written::Capture(capture));
    let mut capture = Cow::Borrowed(capture);
    if has_token(&capture.path) {
        capture.validate()?;
        let sources = RequestScope::new(context).written_by_agent(is_agents);
        capture.to_mut().path = super::path::fill(&capture.path, &sources)?;
        is_agents = sources.used_agents_value();
    }
    let capture = &*capture;
    let mut selector = selector(capture)?;
    let in_head = matches!(
        selector,
        Selector::Header(_) | Selector::Cookie(_) | Selector::Status
    );
    if !in_head && response.size > MAX_BODY_BYTES {
        return Err("the body is larger than 32 MB".to_owned());
    }
    // As a secret, it would be masked in every later response.
    if is_agents && selector == Selector::Status && is_secret(context, capture) {
        return Err("a status cannot be a secret's value".to_owned());
    }
    let is_in_messages = matches!(
        capture.from,
        CaptureSource::Message | CaptureSource::LastMessage
    );
    let log = is_in_messages.then(|| as_messages(response));
    let log = log
        .transpose()
        .map_err(|error| error.to_string())?
        .flatten();
    let response = log.as_ref().unwrap_or(response);
    if is_in_messages {
        let view = context.engine.view().filter(|_| is_agents);
        selector = super::in_messages::selector(capture, response, view)?;
    }
    let found = extract_as(context.engine.view(), response, &selector, is_agents)
        .map_err(|error| error.to_string())?;
    Ok(Captured {
        variable: capture.variable.clone(),
        secret: found.secret
            || is_secret(context, capture)
            || is_credential(&capture.variable, &found.text)
            || context.engine.redactor().holds_secret(&found.text),
        value: found.text,
        scope: capture.scope,
        environment: context.resolved.environment_slug(),
    })
}

impl Capture {
    /// Finds what keeps it from capturing anything, whatever the response.
    pub fn validate(&self) -> Result<(), String> {
        let judge = || {
            let name = &self.variable;
            if name.is_empty() || name.trim() != name || name.contains(['{', '}']) {
                return Err("write the variable's name without braces or spaces around it".into());
            }
            self.from.known()?;
            match selector(self)? {
                Selector::Status | Selector::Body => Ok(()),
                _ if self.path.trim().is_empty() => Err("it needs a `path`".to_owned()),
                Selector::JsonPath(path) => crate::check::written_path(&path),
                _ if has_token(&self.path) => {
                    Err("variables are filled into a JSONPath only; use a test script".to_owned())
                }
                _ => Ok(()),
            }
        };
        judge().map_err(|problem| format!("capture `{}`: {problem}", self.variable))
    }
}

fn selector(capture: &Capture) -> Result<Selector, String> {
    let path = capture.path.clone();
    Ok(match capture.from {
        CaptureSource::Json => Selector::JsonPath(path),
        CaptureSource::Message | CaptureSource::LastMessage if path.trim().is_empty() => {
            Selector::Body
        }
        CaptureSource::Message | CaptureSource::LastMessage => Selector::JsonPath(path),
        CaptureSource::Form => Selector::Form(path),
        CaptureSource::Xml => Selector::XPath(path),
        CaptureSource::Header => Selector::Header(path),
        CaptureSource::Cookie => Selector::Cookie(path),
        CaptureSource::Status => Selector::Status,
        CaptureSource::Body => Selector::Body,
        other => {
            return Err(format!("capturing from `{other}` is not supported"));
        }
    })
}
