//! What a run would send, worked out without sending.

use std::collections::{HashMap, HashSet, VecDeque};

use super::Run;
use super::teardown::{Fate, Guard, Progress};
use crate::effect::{Effect, SendCause, SendEffect};
use crate::secret::{Masking, Redactor};
use crate::send::{LoadedRequest, PlannedEffects, SendError};
use crate::workspace::ItemPath;

/// One request of a run that has not started. All of it is masked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedStep {
    /// The request.
    pub path: ItemPath,
    /// Its iteration, from 0.
    pub iteration: usize,
    /// Whether it belongs to the teardown.
    pub teardown: bool,
    /// What goes out for it, itself last. Before it may come a sign-in, the fetch of a token, or a
    /// request whose response it needs.
    pub sends: Vec<PlannedSend>,
    /// Whether scripts run with it, which may change it or send more.
    pub has_scripts: bool,
    /// Why it could not be sent.
    pub problem: Option<String>,
    /// Why a teardown request would be skipped. It then has no sends.
    pub skip_reason: Option<String>,
}

/// A request as it would go out. A value that is captured during the run stands as `{{name}}`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedSend {
    /// The method.
    pub method: String,
    /// The address.
    pub url: String,
    /// Whether it may change something on the server.
    pub changes: bool,
    /// The display name of its environment, if that is protected.
    pub protected: Option<String>,
}

fn is_read_method(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS")
}

fn effect_of(job: &LoadedRequest) -> Option<Box<SendEffect>> {
    match job.draft() {
        Ok((Some(Effect::Send(send)), _)) => Some(send),
        _ => None,
    }
}

/// Whether `job` changes nothing. `sent` is the method that it went out with, which a script may
/// have changed.
pub(super) fn only_reads(job: &LoadedRequest, sent: Option<&str>) -> bool {
    match effect_of(job).filter(|send| sent.is_none_or(|it| it == send.sent.method)) {
        Some(send) => send.safe || send.safe_at_known_endpoint,
        None => is_read_method(sent.unwrap_or(&job.written().label())),
    }
}

/// The method and address of `job`, not masked.
pub(super) fn address_of(job: &LoadedRequest) -> Option<String> {
    effect_of(job).map(|send| format!("{} {}", send.sent.method, send.sent.url))
}

fn masked(redactor: &Redactor, text: &str) -> String {
    redactor
        .redact_with(text, Masking::CREDENTIALS)
        .into_string()
}

/// The steps for the `jobs` of one iteration, each of which comes with its place in the run.
pub(super) fn steps(
    run: &Run,
    iteration: usize,
    jobs: Vec<(usize, Result<LoadedRequest, SendError>)>,
) -> Result<Vec<PlannedStep>, SendError> {
    let redactor = run.engine.redactor();
    let effects = PlannedEffects::of(jobs.iter().flat_map(|(_, job)| job)).effects;
    let mut effects: VecDeque<_> = (effects.into_iter())
        .filter_map(|effect| match effect {
            Effect::Send(send) => Some(send),
            _ => None,
        })
        .collect();
    let environment = run.engine.environment_or(run.environment.as_deref())?;
    let protected = environment
        .filter(|it| it.protected)
        .map(|it| it.name.clone());
    let (mut captured, mut has_met_scripts, mut steps) = (HashSet::new(), false, Vec::new());
    let (guard, mut fates) = (Guard::new(run), HashMap::new());
    for (at, job) in jobs {
        let path = &run.requests[at];
        let mut step = PlannedStep {
            path: path.clone(),
            iteration,
            teardown: job.as_ref().is_ok_and(LoadedRequest::is_teardown),
            sends: Vec::new(),
            has_scripts: job.as_ref().is_ok_and(LoadedRequest::has_scripts),
            problem: job.as_ref().err().map(ToString::to_string),
            skip_reason: None,
        };
        has_met_scripts |= step.has_scripts;
        if let Ok(job) = job {
            let is_own = |send: &SendEffect| {
                send.request.as_ref() == Some(path) && send.cause == SendCause::Request
            };
            let count = effects
                .iter()
                .position(|it| is_own(it))
                .map_or(0, |at| at + 1);
            for send in effects.drain(..count) {
                captured.extend(send.set_earlier.keys().cloned());
                step.sends.push(PlannedSend {
                    method: masked(redactor, &send.sent.method),
                    url: masked(redactor, &send.sent.url),
                    changes: !(send.safe || send.safe_at_known_endpoint),
                    protected: send.environment.filter(|it| it.protected).map(|it| it.name),
                });
            }
            let request = job.written();
            if count == 0 {
                step.sends.push(PlannedSend {
                    method: request.label(),
                    url: masked(redactor, &request.url),
                    changes: !is_read_method(&request.label()),
                    protected: protected.clone(),
                });
            }
            step.problem = match job.draft() {
                Ok((_, gaps)) => (gaps.variables.iter())
                    .filter(|(_, error)| {
                        !(request.settings.allow_unresolved
                            && matches!(error, crate::template::TemplateError::Unresolved { .. }))
                    })
                    .find(|(name, _)| !has_met_scripts && !captured.contains(*name))
                    .map(|(_, error)| error.to_string()),
                Err(error) => (!step.has_scripts).then(|| error.to_string()),
            };
            let captures = request.captures.iter().filter(|it| it.enabled);
            captured.extend(captures.map(|it| it.variable.clone()));
            let progress = Progress {
                fates: &fates,
                is_preview: true,
            };
            if step.teardown
                && let Some(held) = guard.hold_back(at, &job, &progress)
            {
                (step.sends, step.problem) = (Vec::new(), None);
                step.skip_reason = Some(masked(redactor, &held.reason));
            } else {
                fates.insert(at, Fate::Succeeded);
            }
        }
        step.problem = step.problem.map(|it| masked(redactor, &it));
        steps.push(step);
    }
    Ok(steps)
}
