//! The results of a test, from its state at the end.

use std::time::Duration;

use super::SpecTest;
use crate::spec_test::plan::Plan;
use crate::spec_test::sender::Stop;
use crate::spec_test::session::{Session, Tally};
use crate::spec_test::{OperationResult, Results};

/// So many operations that refused every input have their answer quoted.
const MAX_COMPLAINTS: usize = 5;

impl SpecTest {
    pub(super) fn results(
        &self,
        session: &Session<'_>,
        stop: Option<Stop>,
        time: Duration,
    ) -> Results {
        let masked = |text: String| self.engine.redactor().redact(&text).into_string();
        let mut found: Vec<_> = session
            .found
            .iter()
            .filter(|it| it.waiver.is_none())
            .collect();
        found.sort_by_key(|it| (it.fault.breach.kind, it.fault.plan));
        let selected = session
            .plans
            .iter()
            .zip(&session.tallies)
            .filter(|(plan, _)| plan.is_selected);
        let untested = nothing_tested(selected.clone().map(|(_, tally)| tally));
        let is_shut_out = untested.is_some();
        let result = |(plan, tally): (&Plan<'_>, &Tally)| {
            let refused = tally
                .refusal
                .filter(|it| tally.successes == 0 && (400..500).contains(it));
            let refused = refused.map(|status| format!("no request got past {status}"));
            let unreached = (tally.answers == 0).then(|| "the test did not get to it".to_owned());
            OperationResult {
                operation: plan.operation.key(),
                is_tested: tally.answers > 0 && !is_shut_out,
                sends: tally.sends,
                note: (plan
                    .barred
                    .map(str::to_owned)
                    .or(tally.note.clone())
                    .or(refused)
                    .or(unreached))
                .map(masked),
            }
        };
        let error = match stop {
            Some(Stop::Interrupted) => Some("The test was interrupted.".to_owned()),
            Some(Stop::Failed(error)) => Some(format!("The test ended early: {error}")),
            Some(Stop::Server(problem)) => Some(format!("The test ended early: {problem}")),
            Some(Stop::Share) | None => untested,
        };
        let waived = session.found.iter().filter_map(|it| it.waiver);
        let unused = (0..self.waivers.len()).filter(|at| !waived.clone().any(|it| it == *at));
        let unused = unused.map(|at| format!("Waiver {} covers no finding of this test.", at + 1));
        let left = session
            .resources
            .left_behind
            .iter()
            .map(|(plan, (paths, count))| {
                let such_as = if paths.is_empty() {
                    String::new()
                } else {
                    format!(", such as {}", paths.join(", "))
                };
                format!(
                    "Could not remove {count} of what {} created{such_as}.",
                    session.plans[*plan].operation.key()
                )
            });
        let complaints = selected.clone().filter_map(|(plan, tally)| {
            let is_stuck = tally.successes == 0 && matches!(tally.refusal, Some(400 | 422));
            let complaint = tally.complaint.as_ref().filter(|_| is_stuck)?;
            Some(format!(
                "{} was refused with: {complaint}",
                plan.operation.key()
            ))
        });
        let document = self.spec.document();
        Results {
            findings: found.iter().map(|it| session.finding(it)).collect(),
            waived: waived.clone().count(),
            operations: selected.map(result).collect(),
            notes: (session.target.notes.iter().cloned())
                .chain(complaints.take(MAX_COMPLAINTS))
                .chain(left)
                .chain(unused)
                .map(masked)
                .collect(),
            error: error.map(masked),
            seed: self.seed,
            sends: session.sender.sends,
            time,
            title: self.spec.title().to_string(),
            base: session.target.base.clone(),
            environment: (self.engine.environment_or(self.environment.as_deref()))
                .unwrap_or_default(),
            folder: session.target.folder.clone(),
            is_for_agent: self.engine.is_agent(),
            spec_in_workspace: document
                .lies_in(self.engine.workspace())
                .then(|| document.name()),
        }
    }
}

/// A test that never got into the API must not pass.
fn nothing_tested<'a>(tallies: impl Iterator<Item = &'a Tally> + Clone) -> Option<String> {
    let mut refusals = tallies.clone().filter_map(|it| it.refusal);
    let advice = match refusals.clone().next() {
        _ if tallies.clone().any(|it| it.successes > 0) => return None,
        None if tallies.clone().all(|it| it.sends == 0) => "No request was sent",
        None => "No request was answered",
        _ if refusals.clone().all(|it| matches!(it, 401 | 403)) => {
            "Every request was refused; check the credentials"
        }
        _ if refusals.all(|it| it == 404) => "Every request got 404; check the base URL",
        _ => return None,
    };
    Some(format!("Nothing was tested. {advice}."))
}
