//! A flow's loop beside `echolot run` on the same requests, and how its time grows.

use std::process::Command;

use echolot_core::flow::{Flow, Outline};
use echolot_core::workspace::Workspace;
use echolot_testkit::Scratch;
use serde_json::{Value, json};

use crate::harness::{Outcome, Row, Service, echolot, growth, race};

const REQUESTS: usize = 1_000;

pub fn measure() -> Outcome<Vec<Row>> {
    let served = tempfile::tempdir()?;
    std::fs::write(
        served.path().join("item"),
        r#"{"id": 7, "name": "Lamp", "tags": ["home", "light"]}"#,
    )?;
    let server = Service::nginx(served.path())?;
    let (folder, looped) = (Scratch::new(), Scratch::new());
    for index in 0..REQUESTS {
        folder.request(
            &format!("item-{index}"),
            "GET",
            &server.url(&format!("/item?n={index}")),
            "",
        );
    }
    looped.request("item", "GET", &server.url("/item?n={{n}}"), "");
    let sending = |rounds| {
        let body = json!({ "id": "body", "kind": "request", "from": ["n=rounds"], "settings": { "request": "item" } });
        flow(&looped, &format!("send-{rounds}"), rounds, body)
    };
    let deciding = |rounds| {
        let body = json!({ "id": "body", "kind": "if", "from": ["rounds"], "settings": { "condition": "value % 2 === 0" } });
        flow(&looped, &format!("if-{rounds}"), rounds, body)
    };

    let [ours, run] = race(9, sending(REQUESTS)?, echolot(&folder, &["run"])?)?;
    let [few, many] = race(5, sending(REQUESTS)?, sending(10 * REQUESTS)?)?;
    let [few_ifs, many_ifs] = race(5, deciding(10 * REQUESTS)?, deciding(100 * REQUESTS)?)?;
    Ok(vec![
        Row::race(
            "A flow's loop of 1,000 requests",
            ours,
            ("`echolot run`", run),
            "0.77x",
        ),
        Row::alone(
            "A loop of 1,000 and of 10,000 requests",
            growth(few, many),
            "about 10x",
        ),
        Row::alone(
            "A loop of 10,000 and of 100,000 conditions",
            growth(few_ifs, many_ifs),
            "about 10x",
        ),
    ])
}

/// Saves a flow that repeats `body`, and gives the command that runs it.
fn flow(scratch: &Scratch, name: &str, rounds: usize, body: Value) -> Outcome<Command> {
    let repeat = json!({ "id": "rounds", "kind": "repeat", "from": ["start"], "settings": { "count": rounds } });
    save(scratch, name, &[repeat, body])?;
    echolot(
        scratch,
        &["flow", "run", name, "--max-block-runs", "200000"],
    )
}

/// Saves a flow of these blocks.
pub fn save(scratch: &Scratch, name: &str, blocks: &[Value]) -> Outcome<()> {
    let outline: Outline = serde_json::from_value(json!({ "blocks": blocks }))?;
    let mut empty = Flow::default();
    (empty.slug, empty.name) = (name.into(), name.into());
    let mut flow = outline.apply(&empty)?;
    Workspace::open(scratch.root())?.edit("Add a flow", |draft| flow.save(draft))?;
    Ok(())
}
