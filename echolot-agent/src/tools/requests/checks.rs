//! The checks and captures that the request tools take.

use echolot_core::check;
use echolot_core::items::supersedes;
use echolot_core::secret::is_credential_name;
use echolot_core::tool::{JsonText, ToolError};
use echolot_core::workspace::{Assertion, Capture, CaptureSource, Check, Request, Target};
use schemars::JsonSchema;
use serde::Deserialize;

use super::fields::{Lists, given, merged, replace};
use crate::tools::saved::View;

/// An [`Assertion`] whose `expected` may also be JSON, as a schema is.
#[derive(Clone, Deserialize, JsonSchema)]
pub(super) struct CheckArgs {
    target: Target,
    name: Option<String>,
    path: Option<String>,
    on: Option<String>,
    /// By default the one that the target is for.
    check: Option<Check>,
    expected: Option<JsonText>,
    label: Option<String>,
    enabled: Option<bool>,
    /// Takes out the saved checks that have the given parts.
    remove: Option<bool>,
}

impl CheckArgs {
    fn selects(&self, saved: &Assertion) -> bool {
        let expected = self.expected.clone().map(|it| it.0);
        let texts = [
            (&self.name, &saved.name),
            (&self.path, &saved.path),
            (&self.on, &saved.on),
            (&self.label, &saved.label),
            (&expected, &saved.expected),
        ];
        let fits = |(wanted, own): (&Option<String>, &String)| {
            given(wanted.clone()).is_none_or(|it| it.trim().eq_ignore_ascii_case(own.trim()))
        };
        self.target == saved.target
            && self.check.is_none_or(|it| it == saved.check)
            && texts.into_iter().all(fits)
    }
}

impl From<CheckArgs> for Assertion {
    fn from(args: CheckArgs) -> Self {
        let check = args.check.unwrap_or(match (&args.target, &args.expected) {
            (Target::Schema | Target::Openapi | Target::McpOutputSchema, _) => Check::MatchesSchema,
            (Target::GraphqlErrors | Target::McpError, None) => Check::NotExists,
            (_, None) => Check::Exists,
            (_, Some(_)) => Check::Equals,
        });
        let mut it = Self::new(args.target, check, args.expected.unwrap_or_default().0);
        [it.name, it.path, it.on] = [args.name, args.path, args.on].map(Option::unwrap_or_default);
        it.label = args.label.unwrap_or_default();
        // Only a header has a name, so that of another check is meant for its results.
        if it.target != Target::Header && it.label.is_empty() {
            it.label = std::mem::take(&mut it.name);
        }
        it.enabled = args.enabled.unwrap_or(true);
        it
    }
}

pub(super) fn set_checks(
    request: &mut Request,
    checks: Vec<CheckArgs>,
    lists: Lists,
    view: &View<'_>,
) -> Result<(), ToolError> {
    let (removals, checks): (Vec<_>, Vec<_>) =
        checks.into_iter().partition(|it| it.remove == Some(true));
    let is_removed = |saved: &Assertion| removals.iter().any(|it| it.selects(saved));
    request.assertions.retain(|it| !is_removed(it));
    let checks = checks.into_iter().map(Assertion::from).collect();
    let mut checks = view.restore(&request.assertions, checks)?;
    let new = checks
        .iter()
        .enumerate()
        .filter(|(_, it)| !request.assertions.contains(it));
    for (index, assertion) in new {
        check::validate(assertion)
            .map_err(|error| ToolError::new(format!("checks[{index}]: {error}")))?;
    }
    if lists == Lists::Add || !removals.is_empty() {
        let enabled = request.assertions.iter().filter(|it| it.enabled);
        checks = merged(enabled.cloned().collect(), checks, supersedes);
    }
    replace(&mut request.assertions, checks, |assertion| {
        assertion.enabled
    });
    Ok(())
}

pub(super) fn set_captures(
    request: &mut Request,
    mut captures: Vec<Capture>,
    lists: Lists,
) -> Result<(), ToolError> {
    for (index, capture) in captures.iter_mut().enumerate() {
        let wrong = |problem: &dyn std::fmt::Display| {
            ToolError::new(format!("captures[{index}]: {problem}"))
        };
        if capture.variable.trim().is_empty() || capture.variable.contains(['{', '}']) {
            return Err(wrong(&"`variable` is a name without braces"));
        }
        match capture.from {
            from @ CaptureSource::Unknown(_) if !request.captures.contains(capture) => {
                from.known().map_err(|problem| wrong(&problem))?;
            }
            CaptureSource::Unknown(_) => {}
            CaptureSource::Status | CaptureSource::Body => {}
            CaptureSource::Message | CaptureSource::LastMessage if capture.path.is_empty() => {}
            from if capture.path.is_empty() => {
                return Err(wrong(&format_args!("a capture from `{from}` needs `path`")));
            }
            _ if request.captures.contains(capture) => {}
            _ => capture.validate().map_err(|error| wrong(&error))?,
        }
        if !request.captures.contains(capture) {
            let was_secret = request
                .captures
                .iter()
                .any(|old| old.secret && old.variable == capture.variable);
            capture.secret |= was_secret || is_credential_name(&capture.variable);
        }
    }
    if lists == Lists::Add {
        let enabled = request.captures.iter().filter(|it| it.enabled);
        captures = merged(enabled.cloned().collect(), captures, |a, b| {
            a.variable == b.variable
        });
    }
    replace(&mut request.captures, captures, |capture| capture.enabled);
    Ok(())
}
