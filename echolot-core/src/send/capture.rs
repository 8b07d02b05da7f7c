//! Keeping values of a response in variables.

mod misses;

pub(in crate::send) use misses::Misses;

use crate::body::JsonPath;
use crate::exchange::{Response, Selector};
use crate::lock;
use crate::marks::Written;
use crate::secret::{Redactor, is_credential, is_credential_name, mask_for};
use crate::send::SendContext;
use crate::workspace::{Capture, CaptureScope, CaptureSource};

const MAX_BODY_BYTES: u64 = 32 << 20;

/// What came of one capture.
#[derive(Debug, Clone)]
pub struct CaptureResult {
    /// The variable's name.
    pub variable: String,
    /// The value, or why there is none. For the rest of a run or flow the variable then has no value.
    pub outcome: Result<Captured, String>,
}

/// A value that the session holds for a variable. It is data: tokens in it are never expanded.
#[derive(Clone, PartialEq, Eq)]
pub struct Captured {
    /// The variable's name.
    pub variable: String,
    /// The value.
    pub value: String,
    /// Whether it is a secret.
    pub secret: bool,
    /// The level that it belongs to.
    pub scope: CaptureScope,
    /// The slug of the environment that it was obtained in.
    pub environment: Option<String>,
}

impl std::fmt::Debug for Captured {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Captured")
            .field("variable", &self.variable)
            .finish_non_exhaustive()
    }
}

impl CaptureResult {
    pub(in crate::send) fn mask(&mut self, redactor: &Redactor) {
        match &mut self.outcome {
            Ok(captured) if captured.secret => captured.value = mask_for(&captured.variable),
            Ok(Captured { value: text, .. }) | Err(text) => {
                *text = redactor.redact_result(text).into_string()
            }
        }
    }
}

impl SendContext {
    /// Runs the request's captures, and holds their values for the session.
    pub(in crate::send) fn capture(&self, response: &Response) -> Vec<CaptureResult> {
        let mut captures: Vec<_> = self
            .resolved
            .request
            .captures
            .iter()
            .filter(|it| it.enabled)
            .enumerate()
            .collect();
        // Secrets first, so that no other capture can take a piece of one.
        captures.sort_by_key(|(_, capture)| {
            !(self.is_secret(capture) || is_credential_name(&capture.variable))
        });
        let mut results: Vec<_> = (captures.into_iter())
            .map(|(index, capture)| {
                let outcome = self.value_for(capture, response);
                if let Ok(captured) = &outcome {
                    lock(self.engine.held_values()).set(captured.clone(), self.engine.redactor());
                    let is_agents = self.agent_wrote(Written::Capture(capture))
                        || self.echoes_agent(&captured.value);
                    self.engine.note_author(captured, is_agents);
                }
                (
                    index,
                    CaptureResult {
                        variable: capture.variable.clone(),
                        outcome,
                    },
                )
            })
            .collect();
        results.sort_by_key(|(index, _)| *index);
        // Two captures of one variable are two places to look for it.
        let enabled = self
            .resolved
            .request
            .captures
            .iter()
            .filter(|it| it.enabled);
        for (capture, (_, result)) in enabled.zip(&results) {
            let fills = |(_, other): &(usize, CaptureResult)| {
                other.variable == capture.variable && other.outcome.is_ok()
            };
            if let Err(reason) = &result.outcome
                && !results.iter().any(fills)
            {
                self.note_miss(capture, reason);
            }
        }
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn is_secret(&self, capture: &Capture) -> bool {
        let name = &capture.variable;
        let mut declarations = self.resolved.levels().flat_map(|(_, variables)| variables);
        capture.secret || declarations.any(|variable| variable.secret && variable.name == *name)
    }

    fn value_for(&self, capture: &Capture, response: &Response) -> Result<Captured, String> {
        if response.status >= 400 {
            return Err(format!("the status is {}", response.status));
        }
        let selector = selector(capture)?;
        let in_head = matches!(
            selector,
            Selector::Header(_) | Selector::Cookie(_) | Selector::Status
        );
        if !in_head && response.size > MAX_BODY_BYTES {
            return Err("the body is larger than 32 MB".to_owned());
        }
        let is_agents = self.agent_wrote(Written::Capture(capture));
        let found = self
            .extract(response, &selector, is_agents)
            .map_err(|error| error.to_string())?;
        Ok(Captured {
            variable: capture.variable.clone(),
            secret: found.secret
                || self.is_secret(capture)
                || is_credential(&capture.variable, &found.text)
                || self.engine.redactor().holds_secret(&found.text),
            value: found.text,
            scope: capture.scope,
            environment: self.resolved.environment_slug(),
        })
    }
}

impl Capture {
    /// Finds what keeps it from capturing anything, whatever the response.
    pub(crate) fn validate(&self) -> Result<(), String> {
        let judge = || {
            let name = &self.variable;
            if name.is_empty() || name.trim() != name || name.contains(['{', '}']) {
                return Err("write the variable's name without braces or spaces around it".into());
            }
            self.from.known()?;
            match selector(self)? {
                Selector::Status | Selector::Body => Ok(()),
                _ if self.path.trim().is_empty() => Err("it needs a `path`".to_owned()),
                _ if crate::template::has_token(&self.path) => {
                    Err("variables are not filled into a `path`; use a test script".to_owned())
                }
                Selector::JsonPath(path) => {
                    (JsonPath::parse(path.trim()).map(drop)).map_err(|error| error.to_string())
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
