//! From a wrong answer to a finding: is it new, what is the smallest input that gets it, and does
//! it come again?

use std::sync::Arc;

use serde_json::Value;

use super::FindingKind;
use super::case::{Case, Change, Edit, Step, place};
use super::confirm::Visit;
use super::edges::{LONG, MOST, SHORT};
use super::explore::Trial;
use super::inputs::{PRESENT, RANDOM};
use super::names::MARK;
use super::sender::Stop;
use super::session::{Fault, Session};
use super::verdict::general_place;
use crate::check::Diagnostic;

/// The most findings of one kind for an operation, and further lines for each.
const MAX_ALIKE: usize = 8;
const MAX_ALSO: usize = 40;
/// The most tries to make an input smaller.
const MAX_SHRINKS: usize = 40;

/// A fault, with the others that have its cause.
pub(super) struct Found {
    pub fault: Fault,
    /// The operation that was being tested.
    pub tested: usize,
    /// The changes that bring it about: its own first, then those of the others.
    pub culprits: Vec<Vec<Change>>,
    pub also: Vec<String>,
    pub repeats: bool,
    /// What was sent for its resource, until its steps are confirmed on a new one.
    pub history: Vec<Arc<Visit>>,
    /// The position of the waiver that covers it.
    pub waiver: Option<usize>,
}

/// ` when query limit is 0`, or nothing without changes.
pub(super) fn when(changes: &[Change]) -> String {
    let shown = changes.iter().take(4);
    let parts: Vec<String> = shown.map(described).collect();
    match changes.len() {
        0 => String::new(),
        1..=4 => format!(" when {}", parts.join(" and ")),
        count => format!(
            " when {} and {} more values are given",
            parts.join(", "),
            count - 4
        ),
    }
}

fn described(change: &Change) -> String {
    let place = place(&change.path);
    match &change.edit {
        Edit::Set(value)
            if [RANDOM, SHORT].contains(&&*change.label) && value.to_string().len() <= 40 =>
        {
            format!("{place} is {value}")
        }
        _ => format!("{place} {}", change.label),
    }
}

/// Where the only one of `changes` puts a text that is not ASCII.
fn non_ascii_place(changes: &[Change]) -> Option<&[Step]> {
    match changes {
        [
            Change {
                path,
                edit: Edit::Set(Value::String(text)),
                ..
            },
        ] if !text.is_ascii() => Some(path),
        _ => None,
    }
}

/// What tells one problem of a body or a header from another.
fn rule(problem: &Diagnostic) -> String {
    let is_missing = problem.message.contains("required property");
    let name = problem.message.split(' ').next().filter(|_| is_missing);
    format!(
        "{} {}",
        general_place(&problem.place),
        name.unwrap_or_default()
    )
}

impl Fault {
    pub fn is_like(&self, other: &Self) -> bool {
        let is_any_success = matches!(
            self.breach.kind,
            FindingKind::InvalidAccepted | FindingKind::AuthNotEnforced
        );
        (self.plan, self.breach.kind) == (other.plan, other.breach.kind)
            && (is_any_success || self.status == other.status)
    }

    pub fn has(&self, problem: &Diagnostic) -> bool {
        self.breach
            .problems
            .iter()
            .any(|it| rule(it) == rule(problem))
    }

    /// Whether it is told from others by its input, as the answer says nothing of the cause.
    fn is_known_by_input(&self) -> bool {
        matches!(
            self.breach.kind,
            FindingKind::ServerError | FindingKind::InvalidAccepted
        )
    }
}

/// Whether an input with `changes` has all of `culprits` in it.
fn includes(changes: &[Change], culprits: &[Change]) -> bool {
    culprits.iter().all(|culprit| {
        changes.iter().any(|it| match culprit.edit {
            Edit::Typical if culprit.label == PRESENT => it.path.starts_with(&culprit.path),
            _ => {
                it.path == culprit.path
                    && (it.edit == culprit.edit || it.label == culprit.label && it.label != RANDOM)
            }
        })
    })
}

impl Session<'_> {
    /// Whether `changes` hold values that are known to make the operation fail.
    pub fn has_known_culprits(&self, trial: &Trial, changes: &[Change]) -> bool {
        let own = self
            .found
            .iter()
            .filter(|it| it.tested == trial.subject.plan);
        let errors =
            own.filter(|it| it.fault.breach.kind == FindingKind::ServerError && it.repeats);
        let mut culprits = errors.flat_map(|it| &it.culprits);
        culprits.any(|it| !it.is_empty() && includes(changes, it))
    }

    pub async fn investigate(
        &mut self,
        trial: &mut Trial,
        case: &Case,
        mut fault: Fault,
    ) -> Result<(), Stop> {
        let tested = trial.subject.plan;
        let alike: Vec<&Found> = self
            .found
            .iter()
            .filter(|it| it.fault.is_like(&fault))
            .collect();
        let is_known = match fault.breach.kind {
            FindingKind::InvalidAccepted => false,
            FindingKind::ServerError => alike.iter().any(|found| {
                found.culprits.iter().any(|culprits| match culprits[..] {
                    [] => !trial.is_accepted || fault.plan != tested,
                    _ => found.tested == tested && includes(&case.changes, culprits),
                })
            }),
            _ => {
                fault
                    .breach
                    .problems
                    .retain(|it| alike.iter().all(|found| !found.fault.has(it)));
                fault.breach.problems.is_empty()
            }
        };
        let has_room = alike.iter().filter(|it| it.waiver.is_none()).count() < MAX_ALIKE;
        if is_known || !has_room || !self.plans[fault.plan].is_selected {
            return Ok(());
        }
        let own = |case: &Case, trial: &Trial| -> Vec<Change> {
            let is_own = |it: &&Change| {
                !trial.baseline.changes.contains(it)
                    && it.path.len() + usize::from(it.edit != Edit::Typical) > 1
            };
            case.changes.iter().filter(is_own).cloned().collect()
        };
        let culprits = own(case, trial);
        if culprits.len() == 1 && self.related(&fault, &culprits, tested).is_some() {
            self.record(fault, &culprits, tested, true, Vec::new());
            return Ok(());
        }
        let (mut case, mut repeats) = (case.clone(), false);
        let shrunk = self
            .shrink(trial, &mut case, &mut fault, &mut repeats)
            .await;
        // A gateway's hiccup and a lost connection are findings only if the input brings them about.
        let is_doubtful = fault.breach.kind == FindingKind::AuthNotEnforced
            || matches!(fault.status, None | Some(502..=504));
        if repeats || !is_doubtful {
            let history = self.history_of(&fault);
            self.record(
                fault,
                &own(&case, trial),
                tested,
                repeats || shrunk.is_err(),
                history,
            );
        }
        shrunk
    }

    /// Leaves out changes and shortens texts for as long as the fault stays.
    async fn shrink(
        &mut self,
        trial: &mut Trial,
        case: &mut Case,
        fault: &mut Fault,
        repeats: &mut bool,
    ) -> Result<(), Stop> {
        for _ in 0..2 {
            *repeats = *repeats || self.recurs(trial, case, fault).await?;
        }
        let mut tries = if *repeats { MAX_SHRINKS } else { 0 };
        let mut size = case.changes.len().div_ceil(2);
        while size > 0 {
            let mut start = 0;
            while start < case.changes.len() && tries > 0 {
                let mut smaller = case.clone();
                let end = (start + size).min(case.changes.len());
                let has_probe = smaller
                    .changes
                    .drain(start..end)
                    .any(|it| case.probe.as_ref() == Some(&it.path));
                let is_baseline = trial.is_accepted
                    && case.changes.len() == 1
                    && smaller.changes == trial.baseline.changes
                    && fault.is_known_by_input()
                    && fault.plan == trial.subject.plan;
                tries -= 1;
                if !has_probe && !is_baseline && self.recurs(trial, &smaller, fault).await? {
                    *case = smaller;
                } else {
                    start = end;
                }
            }
            size /= 2;
        }
        let inputs = &self.plans[trial.subject.plan].inputs()[trial.subject.form];
        for at in 0..case.changes.len() {
            let change = &case.changes[at];
            let Edit::Set(Value::String(text)) = change.edit.clone() else {
                continue;
            };
            // The start of an address or of an id may be that of something real.
            let is_free = inputs.slot(&change.path).is_some_and(|it| {
                it.address().is_none() && (!inputs.is_guarded(it) || text.starts_with(MARK))
            });
            let is_long = [LONG, MOST].contains(&&*change.label);
            let (mut passing, mut failing) = (MARK.len(), text.chars().count());
            while is_free && case.probe.is_none() && failing > passing + 1 && tries > 0 {
                let (middle, mut shorter) = ((passing + failing) / 2, case.clone());
                shorter.changes[at].edit =
                    Edit::Set(text.chars().take(middle).collect::<String>().into());
                if is_long {
                    shorter.changes[at].label = format!("has {middle} characters");
                }
                tries -= 1;
                if self.recurs(trial, &shorter, fault).await? {
                    (*case, failing) = (shorter, middle);
                } else {
                    passing = middle;
                }
            }
        }
        Ok(())
    }

    /// Whether `case` gets the same fault, which then becomes the one that is shown.
    async fn recurs(
        &mut self,
        trial: &mut Trial,
        case: &Case,
        fault: &mut Fault,
    ) -> Result<bool, Stop> {
        let attempt = self.attempt(&mut trial.subject, case).await?;
        let first = &fault.breach.problems[0];
        let Some(mut again) = attempt
            .faults
            .into_iter()
            .find(|it| it.is_like(fault) && it.has(first))
        else {
            return Ok(false);
        };
        again.breach.problems.retain(|it| fault.has(it));
        *fault = again;
        Ok(true)
    }

    /// The finding whose cause is at the same place, or is the same kind of value.
    fn related(&self, fault: &Fault, culprits: &[Change], tested: usize) -> Option<usize> {
        let waiver = self.waiver_for(fault, culprits);
        let is_same = |known: &Vec<Change>| {
            let is_close = |(a, b): (&Change, &Change)| {
                a.path == b.path || a.label == b.label && a.label != PRESENT && a.label != RANDOM
            };
            known.len() == culprits.len() && known.iter().zip(culprits).all(is_close)
        };
        self.found.iter().position(|it| {
            fault.is_known_by_input()
                && it.fault.is_like(fault)
                && it.waiver == waiver
                && (it.tested == tested || culprits.is_empty())
                && it.culprits.iter().any(is_same)
        })
    }

    fn waiver_for(&self, fault: &Fault, culprits: &[Change]) -> Option<usize> {
        let mut places = vec![general_place(&fault.breach.problems[0].place)];
        if fault.is_known_by_input() {
            places.extend(culprits.iter().map(|it| general_place(&place(&it.path))));
        }
        self.waivers.covering(
            self.plans[fault.plan].operation,
            fault.breach.kind,
            fault.status,
            &places,
        )
    }

    pub fn record(
        &mut self,
        mut fault: Fault,
        culprits: &[Change],
        tested: usize,
        repeats: bool,
        history: Vec<Arc<Visit>>,
    ) {
        if !self.plans[fault.plan].is_selected {
            return;
        }
        if let Some(at) = self.related(&fault, culprits, tested) {
            let found = &mut self.found[at];
            let line = when(culprits).trim_start().to_owned();
            let is_new = !line.is_empty()
                && when(&found.culprits[0]).trim_start() != line
                && !found.also.contains(&line)
                && (non_ascii_place(culprits)).is_none_or(|at| {
                    found
                        .culprits
                        .iter()
                        .all(|it| non_ascii_place(it) != Some(at))
                });
            found
                .also
                .extend((is_new && found.also.len() < MAX_ALSO).then_some(line));
            found.culprits.push(culprits.to_vec());
            return;
        }
        // Each problem of a body is waived by itself.
        let mut groups: Vec<(Option<usize>, Vec<Diagnostic>)> = Vec::new();
        for problem in std::mem::take(&mut fault.breach.problems) {
            fault.breach.problems = vec![problem.clone()];
            let waiver = self.waiver_for(&fault, culprits);
            match groups.iter_mut().find(|(it, _)| *it == waiver) {
                Some((_, problems)) => problems.push(problem),
                None => groups.push((waiver, vec![problem])),
            }
        }
        for (waiver, problems) in groups {
            let also = problems
                .iter()
                .skip(1)
                .take(MAX_ALSO)
                .map(ToString::to_string)
                .collect();
            fault.breach.problems = problems;
            let (fault, culprits) = (fault.clone(), vec![culprits.to_vec()]);
            self.found.push(Found {
                fault,
                tested,
                culprits,
                also,
                repeats,
                history: waiver.map_or(history.clone(), |_| Vec::new()),
                waiver,
            });
        }
    }
}
