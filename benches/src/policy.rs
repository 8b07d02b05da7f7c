//! How long a decision takes, in a session that knows much and has been told much.

use std::hint::black_box;
use std::time::{Duration, Instant};

use echolot_policy::{Call, Fingerprint, Host, Policy, Rule, State, decide};

use crate::harness::{Outcome, Row};

const RULES: &str = "allowed-hosts = ['*.cdn.test', 'auth.test']\nmax-requests = 100000\n\
    max-requests-per-minute = 10000\nrules.destructive = 'refuse'";
const ROUNDS: u32 = 200_000;

pub fn measure() -> Outcome<Vec<Row>> {
    let host = |n: u32| Host::new(&format!("api-{n}.shop.test"), 443);
    let policy = Policy::default().workspace_rules(RULES.parse()?);
    let (mut state, now) = (State::default(), Duration::from_secs(30));
    for n in 0..1000 {
        state
            .known
            .host(host(n))
            .tie(format!("token-{}", n % 100), host(n));
        let post = Call::send("POST", host(n));
        decide(&policy, &state, &post, now)
            .grant
            .into_iter()
            .for_each(|grant| state.grant(grant));
        state.record(&post, now);
    }

    let send = |method, n| Call::send(method, host(n)).identified_by(Fingerprint::of(["call"]));
    let cases = [
        (
            "a GET with a secret",
            send("GET", 7).with_secret("token-7"),
            Rule::Allow,
        ),
        (
            "a POST that a session answer covers",
            send("POST", 7),
            Rule::Allow,
        ),
        ("a POST to a new host", send("POST", 5000), Rule::Ask),
    ];
    let rows = cases.into_iter().map(|(what, call, expected)| {
        if decide(&policy, &state, &call, now).rule != expected {
            return Err(format!("{what} did not get `{expected}`").into());
        }
        let start = Instant::now();
        for _ in 0..ROUNDS {
            black_box(decide(
                black_box(&policy),
                black_box(&state),
                black_box(&call),
                now,
            ));
        }
        let job = format!("Decide on {what} (1,000 hosts and session answers)");
        Ok(Row::alone(
            job,
            format!("{} ns", (start.elapsed() / ROUNDS).as_nanos()),
            "about 1 µs",
        ))
    });
    rows.collect()
}
