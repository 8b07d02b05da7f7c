//! Keeps a teardown request from deleting what was there before the run.
//!
//! Its target is named by a variable that another request sets, or by a name that another request
//! creates. It is sent only if that request did so in this iteration.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::Run;
use super::target::{Name, Target};
use crate::send::{Exchange, LoadedRequest, SendError};
use crate::workspace::{Content, ItemPath, Request};

/// What became of a request that was tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Succeeded,
    /// It got an error status that its checks expect, and which does not say that the thing exists.
    Rejected,
    Failed(u16),
    Unanswered,
    NotSent,
}

impl Fate {
    /// `None` for a request that was interrupted.
    pub fn of(outcome: Option<&Result<Arc<Exchange>, SendError>>, passed: bool) -> Self {
        const CONFLICT: u16 = 409;
        match outcome {
            Some(Ok(exchange)) => match exchange.response.status {
                status if !status.is_error() && !exchange.is_unchecked_error() => Self::Succeeded,
                status if passed && status.code() != CONFLICT => Self::Rejected,
                status => Self::Failed(status.code()),
            },
            Some(Err(SendError::Skipped { .. } | SendError::Script { .. })) => Self::NotSent,
            Some(Err(error)) if error.is_in_files() || error.refusal().is_some() => Self::NotSent,
            _ => Self::Unanswered,
        }
    }
}

/// Why a teardown request is not sent.
pub(super) struct HeldBack {
    pub reason: String,
    /// Whether its target was made and is left behind, which fails the run.
    pub fails: bool,
}

/// How far an iteration has come.
pub(super) struct Progress<'a> {
    /// By the places of the requests in the run.
    pub fates: &'a HashMap<usize, Fate>,
    /// Whether this is a look ahead, in which every request sets all that it can.
    pub is_preview: bool,
}

/// The requests of the whole workspace, also those that the run leaves out.
#[derive(Default)]
struct Others {
    requests: Vec<(ItemPath, Arc<Request>)>,
    /// The requests and folders whose captures or scripts set a variable.
    setters: HashMap<String, Vec<ItemPath>>,
    places: HashMap<ItemPath, usize>,
}

pub(super) struct Guard<'a> {
    run: &'a Run,
    others: OnceLock<Others>,
}

impl<'a> Guard<'a> {
    pub fn new(run: &'a Run) -> Self {
        let others = OnceLock::new();
        Self { run, others }
    }

    /// Why the teardown request at `at` must not be sent, if it must not.
    pub fn hold_back(
        &self,
        at: usize,
        job: &LoadedRequest,
        progress: &Progress<'_>,
    ) -> Option<HeldBack> {
        self.check(&self.run.requests[at], job, progress).err()
    }

    fn check(
        &self,
        path: &ItemPath,
        job: &LoadedRequest,
        progress: &Progress<'_>,
    ) -> Result<(), HeldBack> {
        let (target, own) = (Target::of(job), job.names_set_before_sending());
        let mut is_ours = false;
        for name in &target.names {
            let variable = name.variable();
            if variable.is_some_and(|it| own.contains(it)) {
                continue;
            }
            let is_new = variable.map(|it| self.is_new(it, path, job, progress));
            let is_given = variable.is_some_and(|it| job.is_given(it));
            is_ours |= is_new.transpose()?.unwrap_or_default()
                || target.deletes && self.was_created(name, is_given, path, progress)?;
        }
        // What the run made lies in the parents that it was made in, however old their values are.
        let parents = target
            .parents
            .iter()
            .filter(|it| !is_ours && !own.contains(it.as_str()));
        parents
            .map(|it| self.is_new(it, path, job, progress))
            .try_for_each(|it| it.map(drop))
    }

    /// Whether a response of this iteration gave `variable` its value. It is an error if one should
    /// have, and did not.
    fn is_new(
        &self,
        variable: &str,
        path: &ItemPath,
        job: &LoadedRequest,
        progress: &Progress<'_>,
    ) -> Result<bool, HeldBack> {
        match job.set_by_iteration(variable) {
            _ if job.is_given(variable) => return Ok(false),
            Some(set) if job.sees_value(variable, &set.text) => return Ok(set.is_from_response),
            Some(_) => {
                let reason = format!(
                    "not sent: a saved variable `{variable}` hides the value that this run gave it; remove that variable"
                );
                return Err(HeldBack {
                    reason,
                    fails: true,
                });
            }
            None => {}
        }
        let setters = self.others().setters.get(variable).into_iter().flatten();
        let setters = setters.filter(|it| *it != path);
        // Of several, the one in this run that is nearest to the teardown request is to blame.
        let nearness = |it: &ItemPath| it.ancestors().filter(|it| path.starts_with(it)).count();
        let Some(setter) = setters.max_by_key(|it| (self.place_of(it).is_some(), nearness(it)))
        else {
            return Ok(false);
        };
        let fate = self.fate_of(setter, progress);
        if fate == Some(Fate::Succeeded) && progress.is_preview {
            return Ok(true);
        }
        let is_capture = |(it, request): &(ItemPath, Arc<Request>)| {
            it == setter && request.captures.iter().any(|it| it.variable == variable)
        };
        let fails = fate == Some(Fate::Succeeded) && self.others().requests.iter().any(is_capture);
        let what = self.what_happened(setter, fate);
        let reason = format!(
            "not sent: this run has no `{variable}` of its own, as {what}; an older value could name something that was there before"
        );
        Err(HeldBack { reason, fails })
    }

    /// Whether a request of this iteration created `name`. It is an error if one should have, and
    /// did not.
    fn was_created(
        &self,
        name: &Name,
        is_given: bool,
        path: &ItemPath,
        progress: &Progress<'_>,
    ) -> Result<bool, HeldBack> {
        let all = self.others().requests.iter();
        let all = all
            .filter(|(it, request)| it != path && !request.teardown && name.is_created_by(request));
        let (in_run, left_out): (Vec<_>, Vec<_>) = all
            .map(|(it, _)| it)
            .partition(|it| self.place_of(it).is_some());
        // The first one decides: a later one may only have changed what was there.
        let mut deciding = in_run
            .iter()
            .filter(|it| self.fate_of(it, progress) != Some(Fate::Rejected));
        let left_out = left_out.first().filter(|_| !is_given);
        let Some(creator) = deciding.next().or(in_run.first()).or(left_out) else {
            return Ok(false);
        };
        match self.fate_of(creator, progress) {
            Some(Fate::Succeeded) => Ok(true),
            fate => Err(HeldBack {
                reason: format!(
                    "not sent: this run did not create {name}, as {}; it may have been there before",
                    self.what_happened(creator, fate)
                ),
                fails: false,
            }),
        }
    }

    fn what_happened(&self, item: &ItemPath, fate: Option<Fate>) -> String {
        let what = match fate {
            None if self.place_of(item).is_none() => "is not part of this run".to_owned(),
            None | Some(Fate::NotSent) => "was not sent".to_owned(),
            Some(Fate::Succeeded) => "did not set it".to_owned(),
            Some(Fate::Rejected) => "got an error status".to_owned(),
            Some(Fate::Failed(status)) => format!("failed with status {status}"),
            Some(Fate::Unanswered) => "got no response".to_owned(),
        };
        let item = if item.is_root() {
            "the top folder"
        } else {
            item.as_str()
        };
        format!("{item} {what}")
    }

    /// The place of a request in the run, or that of a folder's first request.
    fn place_of(&self, item: &ItemPath) -> Option<usize> {
        self.others().places.get(item).copied()
    }

    fn fate_of(&self, item: &ItemPath, progress: &Progress<'_>) -> Option<Fate> {
        progress.fates.get(&self.place_of(item)?).copied()
    }

    fn others(&self) -> &Others {
        self.others.get_or_init(|| {
            let (workspace, root) = (self.run.engine.workspace(), ItemPath::root());
            let mut others = Others::default();
            for (at, path) in self.run.requests.iter().enumerate() {
                for item in path.ancestors().chain([path.clone()]) {
                    others.places.entry(item).or_insert(at);
                }
            }
            let items = workspace.read_all(&root).into_iter().flatten();
            let items = items.map(|(item, content)| (item.path, content));
            let top = workspace.folder(&root).map(Content::Folder);
            for (path, content) in items.chain([(root.clone(), top)]) {
                let names: HashSet<&str> = match &content {
                    Ok(Content::Folder(folder)) => folder.scripts.assigned_names().collect(),
                    Ok(Content::Request(request)) => {
                        others.requests.push((path.clone(), request.clone()));
                        let captures = request.captures.iter().filter(|it| it.enabled);
                        let captured = captures.map(|it| &*it.variable);
                        captured.chain(request.scripts.assigned_names()).collect()
                    }
                    Err(_) => continue,
                };
                for name in names {
                    others
                        .setters
                        .entry(name.to_owned())
                        .or_default()
                        .push(path.clone());
                }
            }
            others
        })
    }
}
