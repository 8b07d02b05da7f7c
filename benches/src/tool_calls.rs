//! The agent loop's own cost: 50 tool calls, one a turn, against an instant scripted server.

use std::process::Command;

use echolot_providers::{Scripted, Step};
use echolot_testkit::{Scratch, ScriptedServer};
use serde_json::json;

use crate::harness::{Outcome, Row, echolot, finish, medians, peer};

const CALLS: usize = 50;
const TASK: &str = "Find each order request";
const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/tool_calls.py");

pub fn measure() -> Outcome<Vec<Row>> {
    let scratch = Scratch::new();
    for number in 0..CALLS {
        scratch.request(&slug(number), "GET", "{{base}}/orders", "");
    }
    let script = Scripted::new().otherwise(|request| match request.results().len() {
        CALLS => Step::new().say("Done."),
        made => Step::new().call("list_requests", json!({"query": slug(made)})),
    });
    let server = ScriptedServer::start(script.clone());

    let mut ours = echolot(&scratch, &["agent", TASK, "--max-steps", "60"])?;
    ours.args(server.flags());
    let mut theirs = peer("python3", &[PEER, &server.base_url(), TASK]);
    theirs.current_dir(scratch.root());

    let run = |command: &mut Command| -> Outcome<()> {
        finish(command)?;
        let last = script.last_request();
        let results = last.results().into_iter().enumerate();
        let found =
            results.filter(|(n, result)| !result.is_error && result.content.contains(&slug(*n)));
        match found.count() {
            CALLS => Ok(()),
            count => Err(format!("{command:?} got {count} of {CALLS} calls right").into()),
        }
    };
    let [ours, theirs] = medians(7, [&mut || run(&mut ours), &mut || run(&mut theirs)])?;
    let job = format!("{CALLS} tool calls, scripted model, whole process");
    Ok(vec![Row::race(
        job,
        ours,
        ("OpenAI Agents SDK", theirs),
        "20x",
    )])
}

fn slug(number: usize) -> String {
    format!("order-{number:02}")
}
