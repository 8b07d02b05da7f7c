//! The decision.

use std::time::Duration;

use crate::call::Kind;
use crate::{
    Action, Actions, Call, Grant, Host, Known, Policy, Reason, Rule, RuleOrigin, State, Verdict,
};

/// Whether a call may run. It reads no file and no clock, and changes nothing: tell `state` of
/// the user's answer with [`State::grant`], and of a call that ran with [`State::record`].
///
/// `now` is the time since any fixed moment, and matters only to `max-requests-per-minute`.
pub fn decide(policy: &Policy, state: &State, call: &Call, now: Duration) -> Verdict {
    let mut reasons = Vec::with_capacity(4);
    let actions = classify(policy, &state.known, call, &mut reasons);

    let mut asked = Actions::default();
    let mut offers_ask_less = true;
    for action in actions.iter() {
        let (rule, source) = policy.rule(action);
        reasons.push(Reason::Rule(action, rule, source));
        if rule == Rule::Ask {
            asked.insert(action);
            offers_ask_less &=
                action.is_routine_change() && matches!(source, RuleOrigin::Preset(_));
            if policy.awaits_trust(action) {
                reasons.push(Reason::UntrustedRule(action));
            }
        }
    }
    reasons.extend(policy.disabled_by().map(Reason::Disabled));
    if call.is_send() {
        reasons.extend(reached_limit(policy, state, now));
    }

    let strictest = reasons.iter().filter_map(Reason::rule).max();
    let mut rule = strictest.unwrap_or(Rule::Allow);
    let mut grant = (rule == Rule::Ask).then(|| Grant::new(call, asked));
    if let Some(given) = grant.take_if(|wanted| state.covers(call, wanted)) {
        rule = Rule::Allow;
        reasons.push(Reason::Granted(given));
    }
    let asks = rule == Rule::Ask;
    Verdict {
        rule,
        actions,
        reasons,
        grant,
        enter_allows: asks && !asked.iter().any(Action::is_grave),
        offers_ask_less: asks && offers_ask_less,
    }
}

fn classify(policy: &Policy, known: &Known, call: &Call, reasons: &mut Vec<Reason>) -> Actions {
    let mut actions = call.actions();
    if let Kind::Send { host, .. } = &call.kind {
        let mut add = |action, found: Vec<Reason>| {
            if !found.is_empty() {
                actions.insert(action);
                reasons.extend(found);
            }
        };
        add(Action::NewHost, why_new(policy, known, call, host));
        add(Action::ProtectedSend, why_protected(known, call, host));
    }
    actions
}

fn why_new(policy: &Policy, known: &Known, call: &Call, host: &Host) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if call.own_server {
        return reasons;
    }
    if !host.is_program() && !known.knows(host) && !policy.allows_host(host) {
        reasons.push(if known.was_added_by_agent(host) {
            Reason::HostAddedByAgent(host.clone())
        } else {
            Reason::UnknownHost(host.clone())
        });
        if policy.workspace_lists(host) {
            reasons.push(Reason::UntrustedHost(host.clone()));
        }
    }
    for secret in &call.secrets {
        if let Some(hosts) = known.ties(secret).filter(|hosts| !hosts.contains(host)) {
            reasons.push(Reason::SecretTied {
                secret: secret.clone(),
                hosts: hosts.iter().cloned().collect(),
            });
            if known.was_tie_added_by_agent(secret, host) {
                let (secret, host) = (secret.clone(), host.clone());
                reasons.push(Reason::TieAddedByAgent { secret, host });
            }
        }
    }
    reasons
}

fn why_protected(known: &Known, call: &Call, host: &Host) -> Vec<Reason> {
    if call.protected {
        return vec![Reason::ProtectedEnvironment];
    }
    let host = known.is_protected_host(host).then(|| host.clone());
    let secrets = call.secrets.iter().filter(|s| known.is_protected_secret(s));
    let secrets = secrets.cloned().map(Reason::ProtectedSecret);
    let host = host.map(Reason::ProtectedHost);
    host.into_iter().chain(secrets).collect()
}

fn reached_limit(policy: &Policy, state: &State, now: Duration) -> Option<Reason> {
    if let Some((limit, source)) = policy.max_requests()
        && state.sends() >= u64::from(limit)
    {
        return Some(Reason::SessionLimit(limit, source));
    }
    let (limit, source) = policy.max_requests_per_minute()?;
    let wait = state.wait_for(limit, now)?;
    Some(Reason::RateLimit {
        limit,
        source,
        wait,
    })
}
