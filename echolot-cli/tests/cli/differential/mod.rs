//! The collections in `cases/` give the requests and verdicts that newman and bru gave.
//!
//! A case is `postman/NAME.json` or the directory `bruno/NAME`, with the other program's result in
//! `NAME.expected`, which the script `record` writes. Beside it may lie `NAME.csv` (data),
//! `NAME.args` (more arguments for both programs, one a line) and, for Postman, `NAME.env` (an
//! environment in place of `local.env`) and `NAME.files/` (files for its directory). A Bruno case
//! runs in its environment `local`, if it has one. `SERVER` in any file stands for the host and
//! port of [`server`], a directory `packages` becomes `node_modules`, and `dot.env` `.env`.
//!
//! A case whose name starts with `exact-` is compared byte for byte; see `Request::describe`. Its
//! requests are compared after an import too, which finds its secrets in `NAME.secrets`.
//! `CASE=text` runs only those that have the text in their name.

mod export;
mod programs;
mod server;

use std::fs;
use std::path::{Path, PathBuf};

use self::programs::Tool;
use self::server::Server;
use crate::support::Sandbox;

/// Copies a file or a directory, for the server at `host`.
fn copy(from: &Path, to: &Path, host: &str) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            let name = match &*name {
                "packages" => "node_modules",
                "dot.env" => ".env",
                other => other,
            };
            copy(&entry.path(), &to.join(name), host);
        }
    } else if let Ok(bytes) = fs::read(from) {
        let text = String::from_utf8(bytes).map(|text| text.replace("SERVER", host).into_bytes());
        fs::write(to, text.unwrap_or_else(|error| error.into_bytes())).unwrap();
    }
}

enum Runner<'a> {
    Program(&'a str),
    AsItIs,
    /// It gives no verdicts, since an import renames some.
    Imported,
}

fn is_exact(case: &Path) -> bool {
    (case.file_name().unwrap().to_str().unwrap()).starts_with("exact-")
}

/// What arrives and what is judged when a fresh copy of the case is run.
fn transcript(tool: Tool, case: &Path, runner: Runner<'_>) -> String {
    let (server, sandbox) = (Server::start(), Sandbox::new());
    let directory = sandbox.home().join("case");
    let put = |from: &Path, name: &str| copy(from, &directory.join(name), server.host());
    fs::create_dir_all(&directory).unwrap();
    put(case, if case.is_dir() { "" } else { "collection.json" });
    put(&case.with_extension("files"), "");
    put(&case.with_extension("csv"), "data.csv");
    put(&case.with_file_name("local.env"), "environment.json");
    put(&case.with_extension("env"), "environment.json");
    put(&case.with_extension("secrets"), "secrets");
    let more = fs::read_to_string(case.with_extension("args")).unwrap_or_default();
    let more = more.replace("SERVER", server.host());
    let more: Vec<_> = more.lines().collect();
    let mut verdicts = match runner {
        Runner::Program(program) => tool.verdicts(program, &directory, &more),
        Runner::AsItIs => tool.our_verdicts(&sandbox, &directory, &more),
        Runner::Imported => {
            tool.import_and_run(&sandbox, &directory);
            Vec::new()
        }
    };
    verdicts.sort();
    let requests: String = server
        .requests()
        .iter()
        .map(|it| it.describe(is_exact(case)))
        .collect();
    format!("{requests}\n{}\n", verdicts.join("\n")).replace(server.host(), "SERVER")
}

/// A line without why its test failed, which is told and not compared.
fn bare(line: &str) -> &str {
    line.split(programs::REASON).next().unwrap()
}

/// The lines of `a` that `b` lacks.
fn only(a: &str, b: &str) -> String {
    let lines = a
        .lines()
        .filter(|line| !b.lines().any(|it| bare(it) == bare(line)));
    lines.map(|line| format!("  {line}\n")).collect()
}

/// How echolot differs from the other program on a case, if it does.
fn difference(tool: Tool, case: &Path) -> Option<String> {
    let recorded = case.with_extension("expected");
    if let Ok(program) = std::env::var(tool.variable()) {
        fs::write(&recorded, transcript(tool, case, Runner::Program(&program))).unwrap();
    }
    let theirs = fs::read_to_string(recorded).expect("the case is recorded");
    compared(tool, case, &transcript(tool, case, Runner::AsItIs), &theirs).or_else(|| {
        let ours = is_exact(case).then(|| transcript(tool, case, Runner::Imported))?;
        let requests = theirs.split("\n\n").next().unwrap();
        let difference = compared(tool, case, ours.trim_end(), requests)?;
        Some(format!("after an import, {difference}"))
    })
}

fn compared(tool: Tool, case: &Path, ours: &str, theirs: &str) -> Option<String> {
    (!ours.lines().map(bare).eq(theirs.lines().map(bare))).then(|| {
        let (name, ours, theirs) = (case.display(), only(ours, theirs), only(theirs, ours));
        format!("{name} differs in lines, their number or their order\nonly echolot:\n{ours}only {tool:?}:\n{theirs}")
    })
}

fn agrees(tool: Tool, folder: &str, is_case: fn(&Path) -> bool) {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/differential/cases");
    let paths = fs::read_dir(cases.join(folder))
        .unwrap()
        .map(|it| it.unwrap().path());
    let mut cases: Vec<PathBuf> = paths.filter(|path| is_case(path)).collect();
    assert!(!cases.is_empty());
    let wanted = std::env::var("CASE").unwrap_or_default();
    cases.retain(|case| {
        case.file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .contains(&wanted)
    });
    let differences: Vec<_> = cases
        .iter()
        .filter_map(|case| difference(tool, case))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn postman_collections_run_as_in_newman() {
    agrees(Tool::Newman, "postman", |path| {
        path.extension().is_some_and(|it| it == "json")
    });
}

#[test]
fn bruno_collections_run_as_in_bru() {
    agrees(Tool::Bru, "bruno", Path::is_dir);
}
