//! Checks a team's agent rules with `echolot-policy` alone: no workspace, model or network.

use std::time::Duration;

use echolot_policy::{AgentRules, Call, Error, Host, Policy, Rule, State, decide};

const RULES: &str = r#"
max-requests-per-minute = 30
[rules]
unsafe-send = "allow"
destructive = "refuse"
"#;

fn main() -> Result<(), Error> {
    let policy = Policy::default().rules(RULES.parse::<AgentRules>()?);
    let (staging, live) = (
        Host::new("staging.shop.test", 443),
        Host::new("shop.test", 443),
    );
    let mut state = State::default();
    state
        .known
        .host(staging.clone())
        .protected_host(live.clone());

    for (what, call, expected) in [
        ("POST to staging", Call::send("POST", staging), Rule::Allow),
        ("GET from production", Call::send("GET", live), Rule::Ask),
        ("deleting a folder", Call::delete("orders"), Rule::Refuse),
    ] {
        let verdict = decide(&policy, &state, &call, Duration::ZERO);
        assert_eq!(verdict.rule, expected);
        println!("{what}: {}", verdict.rule);
        for reason in &verdict.reasons {
            println!("  {reason}");
        }
    }
    Ok(())
}
