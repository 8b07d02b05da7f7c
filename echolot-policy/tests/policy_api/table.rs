//! The table of approvals, and the words of each reason.

use std::time::Duration;

use echolot_policy::{
    AgentRules, Call, Fingerprint, Host, Policy, Preset, Reason, Rule, State, decide,
};

fn host(name: &str) -> Host {
    Host::new(name, 443)
}

fn state() -> State {
    let mut state = State::default();
    let known = state.known.host(host("a.test")).host(host("b.test"));
    known.protected_host(host("live.test"));
    known.host(host("c.test")).added_by_agent(host("c.test"));
    known.tie("token", host("a.test")).protected_secret("key");
    state
}

fn reasons(policy: &Policy, state: &State, call: &Call, seconds: u64) -> String {
    let verdict = decide(policy, state, call, Duration::from_secs(seconds));
    let reasons: Vec<_> = verdict.reasons.iter().map(Reason::to_string).collect();
    format!("{}: {}", verdict.rule, reasons.join("; "))
}

#[test]
fn every_row() {
    let get = |name| Call::send("GET", host(name));
    let rows = [
        ("read", Call::read()),
        ("GET", get("a.test")),
        ("query", Call::send("POST", host("a.test")).safe(true)),
        ("POST", Call::send("POST", host("a.test"))),
        ("change", Call::change()),
        ("delete", Call::delete("orders")),
        ("new host", get("new.test")),
        ("POST there", Call::send("POST", host("new.test"))),
        ("protected", get("a.test").protected(true)),
        ("flow", Call::flow(Fingerprint::of(["v1"]))),
        ("command", Call::command(Fingerprint::of(["npx"]))),
    ];
    let policies = [
        Policy::default(),
        Policy::default().ask_less(true),
        Preset::Readonly.into(),
        Preset::Permissive.into(),
    ];
    let mut table = "            plain  less   ro     perm   enter offer covers".to_owned();
    for (name, call) in rows {
        let verdicts = policies
            .each_ref()
            .map(|p| decide(p, &state(), &call, Duration::ZERO));
        let rules = verdicts
            .each_ref()
            .map(|v| format!("{:<7}", v.rule))
            .concat();
        let [plain, ..] = verdicts;
        let covers = plain
            .grant
            .map_or("-".to_owned(), |grant| grant.to_string());
        let (enter, offer) = (plain.enter_allows, plain.offers_ask_less);
        table += &format!("\n{name:<12}{rules}{enter:<6}{offer:<6}{covers}");
    }
    insta::assert_snapshot!(table);
}

#[test]
fn verdicts_say_why() {
    let get = |name| Call::send("GET", host(name));
    let workspace = |text: &str| Policy::default().workspace_rules(text.parse().unwrap());
    let (plain, mut state) = (Policy::default(), state());
    state.record(&get("a.test"), Duration::from_secs(10));
    let lines = [
        (plain.clone(), get("c.test")),
        (plain.clone(), get("b.test").with_secret("token")),
        (plain.clone(), get("live.test")),
        (plain, get("a.test").with_secret("key")),
        (workspace("allowed-hosts = ['d.test']"), get("d.test")),
        (workspace("rules.workspace-write = 'allow'"), Call::change()),
        (workspace("rules.read = 'refuse'"), Call::read()),
        (workspace("enabled = false"), Call::read()),
        (workspace("max-requests = 1"), get("a.test")),
        (workspace("max-requests-per-minute = 1"), get("a.test")),
    ];
    let lines = lines.map(|(policy, call)| reasons(&policy, &state, &call, 25));
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn an_answer_about_queries_does_not_cover_mutations() {
    let rules: AgentRules = "rules.safe-send = 'ask'".parse().unwrap();
    let (policy, mut state) = (Policy::default().workspace_rules(rules), state());
    let mutation = Call::send("POST", host("a.test"));
    let query = mutation.clone().safe(true);

    let grant = decide(&policy, &state, &query, Duration::ZERO)
        .grant
        .unwrap();
    assert_eq!(grant.to_string(), "every read-only POST to a.test:443");
    state.grant(grant);

    let rule = |call| decide(&policy, &state, call, Duration::ZERO).rule;
    assert_eq!((rule(&query), rule(&mutation)), (Rule::Allow, Rule::Ask));
}
