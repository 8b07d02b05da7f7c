//! An export sends and judges in newman and bru what its workspace does here.
//!
//! `cases/export/NAME` is a workspace, and `NAME.postman.expected` and `NAME.bruno.expected` are what
//! those programs made of its exports. The exports also run in echolot, which needs neither program.

use std::fs;
use std::path::Path;

use super::programs::{REASON, Tool};
use super::server::Server;
use crate::support::Sandbox;

enum Run<'a> {
    Workspace,
    ExportHere,
    ExportIn(&'a str),
}

fn transcript(tool: Tool, format: &str, case: &Path, run: Run<'_>) -> String {
    let (server, sandbox) = (Server::start(), Sandbox::new());
    let (source, out) = (sandbox.home().join("source"), sandbox.home().join("out"));
    super::copy(case, &source, server.host());
    let target = if format == "postman" {
        out.join("collection.json")
    } else {
        out.clone()
    };
    let (from, to) = (source.to_str().unwrap(), target.to_str().unwrap());
    sandbox
        .run(&["export", to, "-w", from, "--format", format])
        .exits(0);
    if format == "postman" {
        fs::rename(
            out.join("local.postman_environment.json"),
            out.join("environment.json"),
        )
        .unwrap();
    }
    let mut verdicts = match run {
        Run::Workspace => Tool::Bru.our_verdicts(&sandbox, &source, &["--env", "local"]),
        Run::ExportHere => tool.our_verdicts(&sandbox, &out, &["--file-root", from]),
        Run::ExportIn(program) => tool.verdicts(program, &out, &[]),
    };
    verdicts.sort();
    let requests = server.requests().into_iter().map(|it| it.describe(false));
    let verdicts = verdicts
        .iter()
        .map(|it| format!("{}\n", it.split(REASON).next().unwrap()));
    requests
        .chain(verdicts)
        .collect::<String>()
        .replace(server.host(), "SERVER")
}

fn agrees(tool: Tool, format: &str) {
    let case =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/differential/cases/export/shop");
    let recorded = case.with_extension(format!("{format}.expected"));
    if let Ok(program) = std::env::var(tool.variable()) {
        fs::write(
            &recorded,
            transcript(tool, format, &case, Run::ExportIn(&program)),
        )
        .unwrap();
    }
    let theirs = fs::read_to_string(recorded).expect("the case is recorded");
    let mut differences = String::new();
    for (name, run) in [
        ("the workspace", Run::Workspace),
        ("the export", Run::ExportHere),
    ] {
        let ours = transcript(tool, format, &case, run);
        if ours != theirs {
            let (ours, theirs) = (super::only(&ours, &theirs), super::only(&theirs, &ours));
            differences +=
                &format!("{name} differs\nonly echolot:\n{ours}only {tool:?}:\n{theirs}");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn an_export_runs_in_newman_as_its_workspace_does_here() {
    agrees(Tool::Newman, "postman");
}

#[test]
fn an_export_runs_in_bru_as_its_workspace_does_here() {
    agrees(Tool::Bru, "bruno");
}
