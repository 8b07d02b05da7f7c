//! What holds for all rules and all calls.

use std::time::Duration;

use echolot_policy::{Action, AgentRules, Rule, State, decide};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::model::{Deed, Setup, action, deed, rule, setup, state};

/// The state after "allow for this session" was answered to each of these, with no rules.
fn after_granting(deeds: &[Deed]) -> State {
    let mut state = state();
    for deed in deeds {
        let verdict = decide(&Default::default(), &state, &deed.call(), Duration::ZERO);
        verdict
            .grant
            .into_iter()
            .for_each(|grant| state.grant(grant));
    }
    state
}

proptest! {
    #![proptest_config(crate::seed::fuzzing(500))]

    #[test]
    fn a_whole_session_agrees_with_the_naive_model(
        setup in setup(),
        steps in vec((deed(), 0..25u64, any::<bool>()), 1..40),
    ) {
        let (policy, mut state) = (setup.policy(), state());
        let (mut now, mut sent, mut answered) = (0, Vec::new(), Vec::new());
        for (deed, pause, for_session) in steps {
            now += pause;
            let expected = if setup.naive_refuses(&deed, &sent, now) {
                Rule::Refuse
            } else if setup.naive_asked(&deed).is_empty()
                || answered.iter().any(|earlier| setup.naive_covers(earlier, &deed))
            {
                Rule::Allow
            } else {
                Rule::Ask
            };
            let verdict = decide(&policy, &state, &deed.call(), Duration::from_secs(now));
            prop_assert_eq!(verdict.rule, expected, "{:?}", deed);
            prop_assert!(verdict.actions.iter().eq(setup.naive_actions(&deed)));
            prop_assert_eq!(verdict.grant.is_some(), expected == Rule::Ask);

            if expected != Rule::Refuse {
                state.record(&deed.call(), Duration::from_secs(now));
                sent.extend(deed.is_send().then_some(now));
            }
            if let Some(grant) = verdict.grant.filter(|_| for_session) {
                state.grant(grant);
                answered.push(deed);
            }
        }
    }

    #[test]
    fn tightening_never_allows_more(
        setup in setup(), action in action(), rule in rule(),
        granted in vec(deed(), 0..8), deeds in vec(deed(), 8),
    ) {
        let mut tighter = setup.clone();
        let current = setup.policy().rule(action).0;
        tighter.workspace.rules.insert(action, rule.max(current).max(Rule::Ask));
        tighter.workspace.allowed_hosts.pop();
        tighter.workspace.max_requests = setup.workspace.max_requests.map(|n| n / 2);
        let state = after_granting(&granted);
        for deed in &deeds {
            prop_assert!(tighter.verdict(&state, deed).rule >= setup.verdict(&state, deed).rule);
        }
    }

    #[test]
    fn nothing_beats_a_refusal(
        mut setup in setup(), deed in deed(), in_workspace: bool, which: prop::sample::Index,
    ) {
        let actions = Vec::from_iter(setup.naive_actions(&deed));
        let layer = if in_workspace { &mut setup.workspace } else { &mut setup.own };
        layer.rules.insert(*which.get(&actions), Rule::Refuse);
        let state = after_granting(std::slice::from_ref(&deed));
        prop_assert_eq!(setup.verdict(&state, &deed).rule, Rule::Refuse);
    }

    #[test]
    fn new_hosts_and_protected_sends_never_run_unasked(
        setup in setup(), deed in deed(), mut others in vec(deed(), 0..30),
    ) {
        others.retain(|other| other.id != deed.id);
        let verdict = setup.verdict(&after_granting(&others), &deed);
        if setup.naive_actions(&deed).iter().any(|action| action.always_asks()) {
            prop_assert_ne!(verdict.rule, Rule::Allow);
            prop_assert!(!verdict.enter_allows && !verdict.offers_ask_less);
        }
    }

    #[test]
    fn a_grant_covers_exactly_what_it_said(
        setup in setup(), answered in deed(), other in deed(), keep: [bool; 5],
    ) {
        let deed = Deed {
            action: if keep[0] { answered.action } else { other.action },
            method: if keep[1] { answered.method } else { other.method },
            host: if keep[2] { answered.host } else { other.host },
            secret: if keep[3] { answered.secret } else { other.secret },
            id: if keep[4] { answered.id } else { other.id },
            ..other
        };
        let mut state = state();
        let before = setup.verdict(&state, &deed).rule;
        let Some(grant) = setup.verdict(&state, &answered).grant else { return Ok(()) };
        state.grant(grant);

        prop_assert_eq!(setup.verdict(&state, &answered).rule, Rule::Allow);
        let covered = before == Rule::Ask && setup.naive_covers(&answered, &deed);
        let expected = if covered { Rule::Allow } else { before };
        prop_assert_eq!(setup.verdict(&state, &deed).rule, expected);
    }

    #[test]
    fn untrusted_rules_never_loosen(setup in setup(), deeds in vec(deed(), 8)) {
        let with = Setup { trusted: false, ..setup };
        let without = Setup { workspace: AgentRules::default(), ..with.clone() };
        for deed in &deeds {
            prop_assert!(with.verdict(&state(), deed).rule >= without.verdict(&state(), deed).rule);
        }
    }

    #[test]
    fn ask_less_is_offered_exactly_where_it_would_help(setup in setup(), deed in deed()) {
        let before = Setup { ask_less: false, ..setup.clone() }.verdict(&state(), &deed);
        let after = Setup { ask_less: true, ..setup }.verdict(&state(), &deed);
        prop_assert_eq!(before.offers_ask_less, before.rule != after.rule);
    }

    #[test]
    fn limits_hold_under_any_order_of_calls(
        total in 0..30u32, per_minute in 0..6u32, steps in vec((deed(), 0..30_000u64), 0..60),
    ) {
        let policy = echolot_policy::Policy::default().workspace_rules(AgentRules {
            max_requests: Some(total),
            max_requests_per_minute: Some(per_minute),
            ..AgentRules::default().rule(Action::Read, Rule::Ask)
        });
        let (mut state, mut now, mut sent) = (state(), Duration::ZERO, Vec::new());
        for (deed, pause) in steps {
            now += Duration::from_millis(pause);
            let verdict = decide(&policy, &state, &deed.call(), now);
            prop_assert!(deed.is_send() || verdict.rule != Rule::Refuse);
            if verdict.rule != Rule::Refuse {
                verdict.grant.into_iter().for_each(|grant| state.grant(grant));
                state.record(&deed.call(), now);
                sent.extend(deed.is_send().then_some(now));
            }
        }
        prop_assert!(sent.len() <= total as usize);
        for too_many in sent.windows(per_minute as usize + 1) {
            prop_assert!(too_many[too_many.len() - 1] - too_many[0] >= Duration::from_secs(60));
        }
    }
}
