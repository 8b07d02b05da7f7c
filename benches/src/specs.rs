//! GitHub's REST description (13 MB): linting beside Redocly, and importing.

use std::process::{Command, Stdio};

use echolot_testkit::Scratch;

use crate::harness::{Outcome, Row, echolot, finish, medians, peer, shown};

const DESCRIPTION: &str = "node_modules/@octokit/openapi/generated/api.github.com.json";

/// Runs a linter to its summary. It exits with 1 when it finds errors, as both do here.
fn lint(command: &mut Command, summary: &str) -> Outcome<()> {
    let output = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .output()?;
    match String::from_utf8_lossy(&output.stderr).contains(summary) {
        true => Ok(()),
        false => Err(format!("{command:?} ended with {} and no summary", output.status).into()),
    }
}

pub fn measure() -> Outcome<Vec<Row>> {
    let peers = std::env::var("ECHOLOT_PEERS").map_err(|_| "run this through benches/run")?;
    let file = format!("{peers}/{DESCRIPTION}");
    let scratch = Scratch::new();
    let mut ours = echolot(&scratch, &["spec", "lint", "--hints", &file])?;
    let mut theirs = peer("redocly", &["lint", "--format", "stylish", &file]);
    theirs
        .current_dir(scratch.root())
        .env("REDOCLY_TELEMETRY", "off")
        .env("REDOCLY_SUPPRESS_UPDATE_NOTICE", "true")
        .env("CI", "true");
    let [ours, theirs] = medians(
        5,
        [&mut || lint(&mut ours, " warning"), &mut || {
            lint(&mut theirs, "validated in")
        }],
    )?;

    // The workspaces are removed after the timing, not within it.
    let mut used = Vec::new();
    let [import] = medians(
        5,
        [&mut || {
            used.push(Scratch::new());
            finish(&mut echolot(&used[used.len() - 1], &["import", &file])?)
        }],
    )?;
    Ok(vec![
        Row::race(
            "Lint GitHub's REST description",
            ours,
            ("Redocly", theirs),
            "10x",
        ),
        Row::alone(
            "Import GitHub's REST description",
            shown(import),
            "under 2 s",
        ),
    ])
}
