//! One try of an input, with the requests that follow from it: what was created is read back and
//! removed, and what was deleted must be gone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::FindingKind;
use super::case::{BODY, Case, PATH, is_in};
use super::confirm::Visit;
use super::ids::{Instance, Spot};
use super::inputs::unused_id;
use super::lost_update::{is_deferred, lacks, lost_field};
use super::names::has_word;
use super::plan::Role;
use super::resources::Owned;
use super::sender::Stop;
use super::session::{Answer, Fault, Session, Subject};
use super::verdict::Breach;
use crate::spec::plain_text;

/// So many deletions of a level are followed by a read.
const CHECKED_DELETIONS: usize = 2;
/// So many paths of what could not be removed are kept for each operation.
const MAX_LEFT_PATHS: usize = 3;
/// Words of a field or a description which say that deleting keeps a resource, in another state.
#[rustfmt::skip]
const SOFT_DELETE: &[&str] = &[
    "deleted", "soft", "archive", "archived", "trash", "trashed", "removed", "deactivate", "deactivated", "inactive",
    "disable", "disabled", "cancel", "cancelled", "canceled", "revoked", "closed", "hidden", "tombstone", "terminating",
    "deleting", "deletion", "expired", "retired",
];

/// What became of an input.
#[derive(Default)]
pub(super) struct Attempt {
    /// 0 without an answer.
    pub status: u16,
    pub faults: Vec<Fault>,
}

impl Attempt {
    pub fn is_accepted(&self) -> bool {
        (200..400).contains(&self.status)
    }
}

/// A read that contradicts a write. It is repeated later, as a server may take a moment.
pub(super) struct Suspect {
    fault: Fault,
    subject: Subject,
    since: Instant,
    history: Vec<Arc<Visit>>,
}

impl Session<'_> {
    pub async fn attempt(&mut self, subject: &mut Subject, case: &Case) -> Result<Attempt, Stop> {
        let plan = &self.plans[subject.plan];
        let names_other = case.changes.iter().any(|it| is_in(&it.path, PATH));
        let is_own = subject.instance.is_own() && !names_other;
        let deletes_own = plan.role == Role::Deletes && plan.is_item && is_own;
        let level = plan.level.unwrap_or_default();
        let before = if deletes_own {
            self.read_before_deleting(level, &subject.instance).await?
        } else {
            None
        };
        let Some(mut answer) = self.ask(subject, case).await? else {
            return Ok(Attempt::default());
        };
        let mut faults = std::mem::take(&mut answer.faults);
        let is_put = plan.operation.method == "PUT" && plan.is_item;
        let (mut is_spent, mut is_suspect) = (false, false);
        match plan.role {
            _ if !answer.is_success() => {}
            Role::Creates => {
                self.follow_creation(subject, case, &answer, &mut faults)
                    .await?
            }
            Role::Changes if is_put && !is_own && !plan.changes_existing => {
                self.follow_creation(subject, case, &answer, &mut faults)
                    .await?;
            }
            Role::Changes if is_own => {
                self.follow_renaming(subject, &answer);
                let read = if plan.is_item {
                    self.read(level, &subject.instance).await?
                } else {
                    None
                };
                let is_lost = read.as_ref().is_some_and(|it| it.status() == 404);
                is_suspect = case.probe.is_none()
                    && (read.as_ref())
                        .is_some_and(|read| self.suspect_lost(&subject.instance, &answer, read));
                let after = read.into_iter().flat_map(|it| it.faults);
                faults.extend(after.map(|fault| preceded(fault, &answer)));
                // The next input must not be judged by what this one has done to the resource.
                is_spent = is_lost
                    || faults
                        .iter()
                        .any(|it| it.breach.kind != FindingKind::InvalidAccepted);
            }
            Role::Deletes if deletes_own => {
                self.disown(&subject.instance);
                self.follow_deletion(level, &subject.instance, &answer, before)
                    .await?;
                is_spent = true;
            }
            _ => {}
        }
        if is_spent || is_suspect {
            // A suspect stays as it is for its second look.

            if !is_suspect {
                self.remove(&subject.instance).await?;
            }
            subject.instance = match self.create(level).await? {
                Some(fresh) => fresh,
                None => self.unused(subject.plan).await?.ok_or(Stop::Share)?,
            };
        }
        Ok(Attempt {
            status: answer.status(),
            faults,
        })
    }

    async fn read(&mut self, level: usize, instance: &Instance) -> Result<Option<Answer>, Stop> {
        match self.levels[level].reader {
            Some(reader) => {
                self.ask_plainly(&Subject::new(reader, instance.clone()))
                    .await
            }
            None => Ok(None),
        }
    }

    async fn follow_creation(
        &mut self,
        subject: &Subject,
        case: &Case,
        answer: &Answer,
        faults: &mut Vec<Fault>,
    ) -> Result<(), Stop> {
        let Some(owned) = self
            .take_over(subject, answer)
            .await?
            .and_then(|(_, owned)| owned)
        else {
            return Ok(());
        };
        let (level, instance) = (&self.levels[owned.level], &owned.instance);
        // What follows from invalid input has that input's acceptance as its cause.
        let is_valid = faults
            .iter()
            .all(|it| it.breach.kind != FindingKind::InvalidAccepted);
        let mut before = None;
        if let Some(read) = self.read(owned.level, instance).await?.filter(|_| is_valid) {
            if matches!(read.status(), 404 | 410)
                && answer.status() != 202
                && self.suspect_missing(&owned, &read)
            {
                return Ok(());
            }
            before = read.is_success().then(|| read.json());
            faults.extend(read.faults);
        }
        let lister = level
            .listers
            .first()
            .filter(|it| it.is_certain && case.is_listed && is_valid);
        if let Some(lister) = lister.filter(|it| self.plans[it.plan].level == level.parent) {
            let list = self
                .ask_plainly(&Subject::new(lister.plan, instance.first(level.start)))
                .await?;
            faults.extend(
                list.into_iter()
                    .flat_map(|it| it.faults)
                    .map(|it| preceded(it, answer)),
            );
        }
        if let Some(mut deletion) = self.remove(instance).await? {
            if deletion.is_success() {
                self.follow_deletion(owned.level, instance, &deletion, before)
                    .await?;
            }
            faults.extend(deletion.faults.drain(..).filter(|_| is_valid));
        }
        Ok(())
    }

    /// Keeps a resource that seems to be missing for a second look, if nothing else explains it.
    fn suspect_missing(&mut self, owned: &Owned, read: &Answer) -> bool {
        let plan = &self.plans[read.sent.plan];
        let has_only_path = (plan.inputs()[0].slots.iter())
            .all(|it| it.path.len() != 2 || !it.required || is_in(&it.path, PATH));
        let is_plain = self
            .wire(&read.sent, &read.sent.input)
            .is_some_and(|it| !it.is_unusual);
        let message = format!("answers {} for what was just created", read.status());
        let fault = read.fault(
            Breach::new(FindingKind::CreatedMissing, "", message),
            self.target,
        );
        owned.is_certain && has_only_path && is_plain && self.suspect(fault, &owned.instance)
    }

    /// Keeps a resource that seems to have lost an update for a second look.
    fn suspect_lost(&mut self, instance: &Instance, update: &Answer, read: &Answer) -> bool {
        let [writer, reader] = [update, read].map(|it| self.plans[it.sent.plan].operation);
        let is_update = ["PUT", "PATCH"].contains(&&*writer.method);
        let is_prompt = is_update && !is_deferred(writer) && !is_deferred(reader);
        let Some(field) = is_prompt.then(|| lost_field(update, read)).flatten() else {
            return false;
        };
        let message = format!(
            "answers 200 with a new {field}, but {} still has the old one",
            reader.key()
        );
        let mut fault = update.fault(
            Breach::new(FindingKind::LostUpdate, "", message),
            self.target,
        );
        fault.steps.push(read.sent.clone());
        self.suspect(fault, instance)
    }

    fn suspect(&mut self, fault: Fault, instance: &Instance) -> bool {
        let history = self.history_of(&fault);
        let suspects = &mut self.resources.suspects;
        let is_alike = |it: &&Suspect| {
            it.fault.plan == fault.plan && it.fault.breach.kind == fault.breach.kind
        };
        let is_new = !suspects.iter().any(|it| is_alike(&it));
        if is_new {
            let reader = fault.steps.last().map_or(fault.plan, |it| it.plan);
            let (subject, since) = (Subject::new(reader, instance.clone()), Instant::now());
            suspects.push(Suspect {
                fault,
                subject,
                since,
                history,
            });
        }
        is_new
    }

    async fn read_before_deleting(
        &mut self,
        level: usize,
        instance: &Instance,
    ) -> Result<Option<Value>, Stop> {
        if self.resources.deletions_checked.get(&level) >= Some(&CHECKED_DELETIONS) {
            return Ok(None);
        }
        let read = self.read(level, instance).await?;
        Ok(read.filter(Answer::is_success).map(|it| it.json()))
    }

    /// `before` is how the resource read before, if it could be read.
    async fn follow_deletion(
        &mut self,
        level: usize,
        instance: &Instance,
        deletion: &Answer,
        before: Option<Value>,
    ) -> Result<(), Stop> {
        let operation = self.plans[deletion.sent.plan].operation;
        let described = [&operation.summary, &operation.description];
        let is_soft = described
            .into_iter()
            .flatten()
            .any(|text| has_word(&text.to_lowercase().replace("deleted", ""), SOFT_DELETE));
        let checked = self.resources.deletions_checked.entry(level).or_default();
        let Some(before) =
            before.filter(|_| *checked < CHECKED_DELETIONS && deletion.status() != 202 && !is_soft)
        else {
            return Ok(());
        };
        *checked += 1;
        let Some(read) = self
            .read(level, instance)
            .await?
            .filter(|it| it.status() == 200)
        else {
            return Ok(());
        };
        if !is_marked_deleted(&before, &read.json(), 0) {
            let message = "answers 200 for what was just deleted";
            let fault = read.fault(
                Breach::new(FindingKind::DeletedStillThere, "", message),
                self.target,
            );
            self.suspect(preceded(fault, deletion), instance);
        }
        Ok(())
    }

    /// Follows a resource whose update has changed what its path names it by.
    pub fn follow_renaming(&mut self, subject: &mut Subject, answer: &Answer) {
        let plan = &self.plans[subject.plan];
        let is_rename = plan.noun == "rename";
        let Some(last) = subject
            .instance
            .values
            .last_mut()
            .filter(|_| plan.is_item || is_rename)
        else {
            return;
        };
        let Some((_, Spot::Body(keys))) = &last.origin else {
            return;
        };
        let (body, sent) = (answer.json(), &answer.sent.input[BODY]);
        let at_keys = keys.iter().try_fold(&body, |value, key| value.get(key));
        let mut fields = sent.as_object().into_iter().flatten();
        let new_name = fields.find(|(name, _)| is_rename && has_word(name, &["new", "name"]));
        let requested = (keys.last().and_then(|key| sent.get(key))).or(new_name.map(|(_, it)| it));
        // Only a name that the request gave, or that follows from it, is taken: nothing else is ours.
        let is_ours =
            |it: &&Value| requested == Some(*it) || plain_text(it).contains(&answer.sent.mark);
        let renamed = at_keys
            .or(requested)
            .filter(|it| it.is_string() && *it != "")
            .filter(is_ours);
        if let Some(name) = renamed.filter(|it| **it != last.value) {
            last.value = name.clone();
            if let Some(owned) = self.disown(&subject.instance) {
                let instance = subject.instance.clone();
                self.resources.owned.push(Owned { instance, ..owned });
            }
        }
    }

    /// Deletes a resource of the run's own, unless that is done already.
    pub async fn remove(&mut self, instance: &Instance) -> Result<Option<Answer>, Stop> {
        let Some(owned) = self.disown(instance) else {
            return Ok(None);
        };
        let answer = match self.levels[owned.level].deleter {
            Some(deleter) => {
                self.ask_plainly(&Subject::new(deleter, owned.instance.clone()))
                    .await
            }
            None => Ok(None),
        };
        match &answer {
            Ok(Some(answer)) if answer.is_success() || matches!(answer.status(), 404 | 410) => {}
            Ok(_) => self.leave_behind(&owned),
            Err(_) => self.resources.owned.push(owned),
        }
        answer
    }

    pub fn leave_behind(
        &mut self,
        Owned {
            level, instance, ..
        }: &Owned,
    ) {
        let level = &self.levels[*level];
        let origin = instance.values.last().and_then(|it| it.origin.as_ref());
        // What lies in another of the run's resources goes with it.
        if let Some((creation, _)) = origin.filter(|_| !instance.first(level.start).lies_in_own()) {
            let (paths, count) = self
                .resources
                .left_behind
                .entry(creation.sent.plan)
                .or_default();
            let fill = |path: String, it: &super::ids::Binding| {
                path.replacen("{}", &plain_text(&it.value), 1)
            };
            let path = instance.values.iter().fold(level.pattern.clone(), fill);
            paths.extend((paths.len() < MAX_LEFT_PATHS && path.len() < 200).then_some(path));
            *count += 1;
        }
    }

    /// Reads each suspect again once `patience` has passed, and records those that are still wrong.
    pub async fn settle_suspects(&mut self, patience: Duration) -> Result<(), Stop> {
        for Suspect {
            fault,
            subject,
            since,
            history,
        } in std::mem::take(&mut self.resources.suspects)
        {
            self.sender
                .pause(patience.saturating_sub(since.elapsed()))
                .await?;
            let again = self.ask_plainly(&subject).await?;
            let is_still_wrong = match again.filter(|it| Some(it.status()) == fault.status) {
                None => false,
                Some(read) => match fault.breach.kind {
                    FindingKind::LostUpdate => lacks(&read, &fault.steps[0].mark),
                    FindingKind::DeletedStillThere => !self.answers_any_id(&subject).await?,
                    _ => true,
                },
            };
            if is_still_wrong {
                let tested = fault.plan;
                self.record(fault, &[], tested, true, history);
            }
        }
        Ok(())
    }

    /// Whether a read succeeds for an id that never was, so that its success says nothing.
    async fn answers_any_id(&mut self, subject: &Subject) -> Result<bool, Stop> {
        let fields = &self.plans[subject.plan].inputs()[0].root.fields[0]
            .shape
            .fields;
        let Some(id) = fields
            .last()
            .and_then(|it| unused_id(&it.shape, &mut self.random))
        else {
            return Ok(false);
        };
        let unknown = subject.instance.first(fields.len() - 1).with([id]);
        Ok(self
            .ask_until_accepted(&Subject::new(subject.plan, unknown))
            .await?
            .is_some())
    }
}

fn preceded(mut fault: Fault, first: &Answer) -> Fault {
    fault.steps.insert(0, first.sent.clone());
    fault
}

/// Whether a resource that can still be read says that it was deleted.
pub(super) fn is_marked_deleted(before: &Value, after: &Value, depth: usize) -> bool {
    let Some(fields) = after.as_object().filter(|it| !it.is_empty()) else {
        return depth == 0 && before != after;
    };
    fields.iter().any(|(name, value)| {
        let is_state = has_word(
            name,
            &["status", "state", "active", "enabled", "visible", "phase"],
        ) || has_word(name, SOFT_DELETE)
            || value.is_boolean()
            || value.as_str().is_some_and(|it| has_word(it, SOFT_DELETE));
        is_state && before[name] != *value
            || depth < 2 && is_marked_deleted(&before[name], value, depth + 1)
    })
}
