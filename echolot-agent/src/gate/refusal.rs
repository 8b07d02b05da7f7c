//! The words of a refusal: why, and the flag or step that would allow the call.

use echolot_core::effect::Refusal;
use echolot_core::hint::Hint;
use echolot_policy::{Action, Preset, Reason, Rule, RuleOrigin, Verdict};

/// The most things that a refusal names one by one.
const MAX_NAMED: usize = 8;

/// A refusal for what a rule forbids: each thing's title, with its verdict.
pub(super) fn by_rule(refused: &[(String, &Verdict)]) -> Refusal {
    let reasons = refused.iter().flat_map(|(_, verdict)| &verdict.reasons);
    let reasons: Vec<_> = reasons
        .filter(|it| it.rule() == Some(Rule::Refuse))
        .collect();
    let mut steps: Vec<_> = reasons
        .iter()
        .filter_map(|reason| step_past_refusal(reason))
        .collect();
    // Only one preset can be given, and the wider one allows what the other does.
    if steps.contains(&pass(Preset::Permissive)) {
        steps.retain(|step| *step != pass(Preset::Standard));
    }
    Refusal::Rule {
        reason: sentence(
            refused,
            reasons.iter().map(ToString::to_string),
            steps.into_iter(),
        ),
    }
}

/// A refusal for what would ask, in a session without an approver.
pub(super) fn nobody_to_ask(asking: &[(String, &Verdict)], remarks: Vec<String>) -> Refusal {
    let verdicts = || asking.iter().map(|(_, verdict)| *verdict);
    let causes = verdicts().flat_map(|verdict| {
        let rules = verdict
            .reasons
            .iter()
            .filter(|it| it.rule() == Some(Rule::Ask));
        let facts = verdict.reasons.iter().filter(|it| it.rule().is_none());
        facts.chain(rules).map(ToString::to_string)
    });
    let mut steps: Vec<_> = verdicts().flat_map(steps_past_question).collect();
    if steps.contains(&None) {
        steps = vec![Some(format!(
            "approve it in person{}, as no rule allows it",
            Hint::Approve
        ))];
    }
    Refusal::NobodyToAsk {
        reason: sentence(asking, causes.chain(remarks), steps.into_iter().flatten()),
    }
}

/// What a question should point out: everything but the preset's ordinary caution.
pub(super) fn remarks<'a>(verdicts: impl Iterator<Item = &'a Verdict>) -> Vec<String> {
    let reasons = verdicts.flat_map(|verdict| &verdict.reasons);
    distinct(reasons.filter_map(|reason| match reason {
        Reason::Rule(_, Rule::Ask, RuleOrigin::Own | RuleOrigin::Workspace) => {
            Some(reason.to_string())
        }
        Reason::Rule(..) => None,
        Reason::TieAddedByAgent { .. } => {
            Some(format!("{reason} (confirm it{})", Hint::ConfirmAtQuestion))
        }
        Reason::HostAddedByAgent(host) => Some(format!(
            "{reason} (confirm it{})",
            Hint::ConfirmHostAtQuestion(&host.to_string())
        )),
        Reason::UntrustedRule(_) | Reason::UntrustedHost(_) => {
            Some(format!("{reason} (confirm it{})", Hint::ConfirmAtQuestion))
        }
        _ => Some(reason.to_string()),
    }))
}

/// Each text once, in the order of first appearance.
pub(super) fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}

fn sentence(
    things: &[(String, &Verdict)],
    causes: impl Iterator<Item = String>,
    steps: impl Iterator<Item = String>,
) -> String {
    let titles = brief(things.iter().map(|(title, _)| title.clone()), ", ");
    let causes = brief(causes, "; ");
    let mut text = if titles.is_empty() {
        causes
    } else {
        format!("{titles}: {causes}")
    };
    let steps = brief(steps, ", and ");
    if !steps.is_empty() {
        text += &format!(". To allow it, the user can {steps}");
    }
    text
}

pub(super) fn brief(texts: impl Iterator<Item = String>, separator: &str) -> String {
    let mut texts = distinct(texts);
    if texts.len() > MAX_NAMED {
        let more = texts.len() - MAX_NAMED;
        texts.truncate(MAX_NAMED);
        texts.push(format!("{more} more"));
    }
    texts.join(separator)
}

fn pass(preset: Preset) -> String {
    format!(
        "choose the {preset} rules{}",
        Hint::ChoosePreset(&preset.to_string())
    )
}

fn step_past_refusal(reason: &Reason) -> Option<String> {
    match reason {
        Reason::Rule(action, _, RuleOrigin::Preset(_)) => {
            let allows = |preset: &Preset| preset.rule(*action) == Rule::Allow;
            Some(match Preset::ALL.into_iter().find(allows) {
                Some(preset) => pass(preset),
                None => format!("approve it in person{}", Hint::Approve),
            })
        }
        Reason::Rule(action, _, source) => Some(format!("change `{action}` in {source}")),
        Reason::SessionLimit(..) => Some("raise that limit or start a new session".to_owned()),
        _ => None,
    }
}

/// A step for each reason to ask; `None` where only a person's approval will do.
fn steps_past_question(verdict: &Verdict) -> impl Iterator<Item = Option<String>> + '_ {
    let holds = |reason: Reason| verdict.reasons.contains(&reason);
    verdict.reasons.iter().filter_map(move |reason| {
        let step = match reason {
            Reason::UntrustedRule(_) | Reason::UntrustedHost(_) => format!("trust the workspace's rules{}", Hint::TrustRules),
            Reason::UnknownHost(host) if !holds(Reason::UntrustedHost(host.clone())) => {
                format!("allow the host{}", Hint::AllowHost(&host.to_string()))
            }
            Reason::TieAddedByAgent { host, .. } if host.is_program() => {
                format!("confirm what agents did{}", Hint::Confirm)
            }
            Reason::HostAddedByAgent(host) | Reason::TieAddedByAgent { host, .. } => {
                format!("add the host{}, or confirm what agents did{}", Hint::AddHost(&host.to_string()), Hint::Confirm)
            }
            Reason::SecretTied { secret, .. } => {
                let is_marked = |it: &Reason| matches!(it, Reason::TieAddedByAgent { secret: marked, .. } if marked == secret);
                return (!verdict.reasons.iter().any(is_marked)).then_some(None);
            }
            Reason::Rule(action, Rule::Ask, source) => match (action, source) {
                (Action::NewHost, _) => return None,
                (Action::UntrustedCommand, _) => {
                    format!("trust the server{}", Hint::TrustServer("NAME"))
                }
                (_, RuleOrigin::Always) => return Some(None),
                (_, RuleOrigin::Preset(_)) if holds(Reason::UntrustedRule(*action)) => return None,
                (_, RuleOrigin::Preset(_)) if action.is_routine_change() => pass(Preset::Permissive),
                (_, RuleOrigin::Preset(_)) => {
                    format!("give `{action} = \"allow\"` under [rules]{}", Hint::GiveRules)
                }
                _ => format!("change `{action}` in {source}"),
            },
            _ => return None,
        };
        Some(Some(step))
    })
}
