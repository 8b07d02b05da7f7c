//! Short ways to make and run flows.

use echolot_core::flow::{Finished, Flow, Outline, Plan, Run};
use echolot_core::send::Engine;
use echolot_core::workspace::Workspace;
use echolot_testkit::Scratch;
use serde_json::{Value, json};

/// A line per block: `id kind from,from {settings}`. A line `input {…}` declares an input.
pub fn outline(lines: &str) -> Outline {
    let (mut inputs, mut blocks) = (Vec::new(), Vec::new());
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (head, settings) = line.split_at(line.find('{').unwrap_or(line.len()));
        let settings: Value =
            serde_json::from_str(if settings.is_empty() { "{}" } else { settings }).expect(line);
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            ["input"] => inputs.push(settings),
            [id, kind, ref from @ ..] => {
                let from: Vec<_> = from.iter().flat_map(|from| from.split(',')).collect();
                blocks.push(json!({ "id": id, "kind": kind, "from": from, "settings": settings }));
            }
            _ => panic!("{line}"),
        }
    }
    serde_json::from_value(json!({ "inputs": inputs, "blocks": blocks })).unwrap()
}

pub fn workspace(scratch: &Scratch) -> Workspace {
    Workspace::open(scratch.root()).unwrap()
}

pub fn engine(scratch: &Scratch) -> Engine {
    Engine::builder(workspace(scratch)).build().unwrap()
}

pub fn save(scratch: &Scratch, mut flow: Flow) -> Plan {
    let workspace = workspace(scratch);
    let mut draft = workspace.draft();
    flow.save(&mut draft).unwrap();
    workspace.apply(&draft.finish("Save").unwrap()).unwrap();
    Plan::load(&workspace, &flow.slug).unwrap()
}

/// Saves a flow whose slug is `name`, and loads it again.
pub fn plan(scratch: &Scratch, name: &str, lines: &str) -> Plan {
    let mut base = Flow::default();
    base.name = name.into();
    base.slug = name.into();
    save(scratch, outline(lines).apply(&base).unwrap())
}

pub async fn run(scratch: &Scratch, lines: &str) -> Finished {
    Run::new(&engine(scratch), &plan(scratch, "test", lines))
        .start()
        .await
        .unwrap()
}

/// The output of a run that must pass.
#[track_caller]
pub fn output(finished: &Finished) -> &str {
    assert!(finished.record.failure.is_none(), "{}", finished.record);
    finished.output.as_deref().unwrap_or("(none)")
}

/// `block: message` of a run that must fail.
#[track_caller]
pub fn failure(finished: &Finished) -> String {
    let failure = finished
        .record
        .failure
        .as_ref()
        .unwrap_or_else(|| panic!("{}", finished.record));
    format!("{}: {}", failure.block, failure.message)
}

pub fn ran(finished: &Finished) -> String {
    finished
        .record
        .blocks
        .iter()
        .map(|run| &*run.block)
        .collect::<Vec<_>>()
        .join(", ")
}
