//! Makes sure that the steps of a finding bring it about on a new resource. A fault may depend on
//! what was sent for the resource before, such as a read that filled a cache.

use std::sync::Arc;

use super::FindingKind;
use super::case::Case;
use super::ids::{Creation, Instance};
use super::lost_update::lost_field;
use super::plan::Role;
use super::sender::Stop;
use super::session::{Answer, Fault, Sent, Session, Subject};

/// So many of the latest requests for the test's own resources are remembered.
const MAX_VISITS: usize = 512;
/// So many of them are sent again for one finding.
const MAX_HISTORY: usize = 32;
/// The most tries to do with fewer of them.
const MAX_SHORTENINGS: usize = 16;
/// A history that could not be sent again is shown whole if it has at most so many requests.
const MAX_UNTRIED_STEPS: usize = 6;
/// The requests that a limited test keeps back for each finding that it has yet to confirm.
pub(super) const SENDS_TO_CONFIRM: usize = 10;

/// A request whose path names a resource of the test's own.
#[derive(Debug)]
pub(super) struct Visit {
    subject: Subject,
    case: Case,
    sent: Arc<Sent>,
}

fn creation_of(instance: &Instance) -> Option<&Arc<Creation>> {
    Some(&instance.values.last()?.origin.as_ref()?.0)
}

impl Visit {
    fn is_step_of(&self, fault: &Fault) -> bool {
        fault.steps.iter().any(|it| Arc::ptr_eq(it, &self.sent))
    }
}

impl Session<'_> {
    pub fn note_visit(&mut self, subject: &Subject, case: &Case, sent: &Arc<Sent>) {
        let is_named = creation_of(&subject.instance).is_some_and(|creation| {
            let mut uses = sent.uses.iter();
            uses.any(|(at, used, _)| at.starts_with("/path/") && Arc::ptr_eq(used, creation))
        });
        let level = self.plans[subject.plan].level.map(|it| &self.levels[it]);
        let is_whole =
            level.is_some_and(|it| it.start + it.names.len() == subject.instance.values.len());
        if is_named && is_whole {
            let visits = &mut self.resources.visits;
            if visits.len() == MAX_VISITS {
                visits.pop_front();
            }
            let (subject, case, sent) = (subject.clone(), case.clone(), sent.clone());
            visits.push_back(Arc::new(Visit {
                subject,
                case,
                sent,
            }));
        }
    }

    /// What was sent for the fault's resource up to the wrong answer. It is empty if the fault's
    /// steps are all of that, or are not for one resource of the test's own.
    pub fn history_of(&self, fault: &Fault) -> Vec<Arc<Visit>> {
        let earlier = self.resources.visits.iter().rev();
        let mut earlier = earlier.skip_while(|it| !it.is_step_of(fault)).peekable();
        let resource = |visit: &Visit| creation_of(&visit.subject.instance).map(Arc::as_ptr);
        let wanted = earlier.peek().and_then(|it| resource(it));
        let same = earlier.filter(|it| resource(it) == wanted);
        let mut history: Vec<_> = same.take(MAX_HISTORY).cloned().collect();
        history.reverse();
        let steps = history.iter().filter(|it| it.is_step_of(fault)).count();
        if steps < fault.steps.len() || steps == history.len() {
            history.clear();
        }
        history
    }

    /// Gives each finding that has a history the fewest steps that are seen to bring it about.
    pub async fn confirm_findings(&mut self) -> Result<(), Stop> {
        for at in 0..self.found.len() {
            let (fault, history) = (self.found[at].fault.clone(), self.found[at].history.clone());
            if history.is_empty() {
                continue;
            }
            let mut steps = history.clone();
            steps.retain(|it| it.is_step_of(&fault));
            if self.try_steps(at, &steps).await? || !self.try_steps(at, &history).await? {
                continue;
            }
            let (mut steps, mut tries) = (history, MAX_SHORTENINGS);
            let mut size = steps.len() / 2;
            while size > 0 {
                let mut start = 0;
                while start < steps.len() && tries > 0 {
                    let is_kept = |(position, it): &(usize, &Arc<Visit>)| {
                        !(start..start + size).contains(position) || it.is_step_of(&fault)
                    };
                    let fewer = steps.iter().enumerate().filter(is_kept);
                    let fewer: Vec<_> = fewer.map(|(_, it)| it.clone()).collect();
                    let is_new = (fault.steps.len() + 1..steps.len()).contains(&fewer.len());
                    tries -= usize::from(is_new);
                    if is_new && self.try_steps(at, &fewer).await? {
                        steps = fewer;
                    } else {
                        start += size;
                    }
                }
                size /= 2;
            }
        }
        Ok(())
    }

    /// A finding that was not confirmed shows what happened to its resource, if that is short.
    pub fn show_short_histories(&mut self) {
        for found in &mut self.found {
            if (1..=MAX_UNTRIED_STEPS).contains(&found.history.len()) {
                found.fault.steps = found.history.iter().map(|it| it.sent.clone()).collect();
            }
        }
    }

    /// Sends `steps` for a new resource. If the finding at `at` comes again, they become its steps.
    async fn try_steps(&mut self, at: usize, steps: &[Arc<Visit>]) -> Result<bool, Stop> {
        let level = steps.last().and_then(|it| self.plans[it.sent.plan].level);
        let Some(level) = level else { return Ok(false) };
        let Some(mut instance) = self.create(level).await? else {
            return Ok(false);
        };
        let outer = self.resources.owned.len();
        let answers = self.send_again(steps, &mut instance).await?;
        let found = &mut self.found[at];
        let is_repeated = answers.len() == steps.len() && is_shown_by(&found.fault, &answers);
        if is_repeated {
            found.fault.steps = answers.iter().map(|it| it.sent.clone()).collect();
            found.history.clear();
            found.repeats = true;
        }
        while let Some(inner) = self.resources.owned.get(outer).cloned() {
            self.remove(&inner.instance).await?;
        }
        self.remove(&instance).await?;
        Ok(is_repeated)
    }

    /// The answers, up to the first step that cannot be sent. `instance` follows a new name.
    async fn send_again(
        &mut self,
        steps: &[Arc<Visit>],
        instance: &mut Instance,
    ) -> Result<Vec<Answer>, Stop> {
        let (mut answers, mut is_deleted) = (Vec::new(), false);
        for step in steps {
            let plan = &self.plans[step.subject.plan];
            let mut subject = Subject {
                instance: instance.clone(),
                ..step.subject.clone()
            };
            // The id may be that of someone else's resource by now.
            if is_deleted && plan.role != Role::Reads {
                break;
            }
            let Some(answer) = self.ask(&subject, &step.case).await? else {
                break;
            };
            match plan.role {
                _ if !answer.is_success() => {}
                Role::Creates => drop(self.take_over(&subject, &answer).await?),
                Role::Changes => self.follow_renaming(&mut subject, &answer),
                Role::Deletes if plan.is_item => is_deleted = self.disown(instance).is_some(),
                _ => {}
            }
            *instance = subject.instance;
            answers.push(answer);
        }
        Ok(answers)
    }
}

/// Whether the last of `answers` is wrong as `fault` is.
fn is_shown_by(fault: &Fault, answers: &[Answer]) -> bool {
    match (fault.breach.kind, answers) {
        (FindingKind::CreatedMissing, [.., read]) => Some(read.status()) == fault.status,
        (FindingKind::DeletedStillThere, [.., deletion, read]) => {
            deletion.is_success() && read.status() == 200
        }
        (FindingKind::LostUpdate, [.., update, read]) => lost_field(update, read).is_some(),
        (_, [.., last]) => {
            let is_same = |it: &Fault| it.is_like(fault) && it.has(&fault.breach.problems[0]);
            last.faults.iter().any(is_same)
        }
        (_, []) => false,
    }
}
