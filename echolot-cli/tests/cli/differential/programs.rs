//! Running a case with newman, bru or echolot, and reading the verdicts from the report.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::Sandbox;

/// Stands between a verdict and its reason.
pub const REASON: &str = "  # ";
const THREW: &str = "a script threw";
const NO_RESPONSE: &str = "a request got no response";

#[derive(Debug, Clone, Copy)]
pub enum Tool {
    Newman,
    Bru,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn with_reason(verdict: &str, reason: &Value) -> String {
    match text(reason).lines().next() {
        Some(reason) => format!("{verdict}{REASON}{reason}"),
        None => verdict.to_owned(),
    }
}

impl Tool {
    /// The process variable that names the program, to record with.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Newman => "NEWMAN",
            Self::Bru => "BRU",
        }
    }

    /// The arguments that echolot shares with it. `data` is the flag for a data file.
    fn arguments<'a>(self, directory: &Path, data: &'a str) -> Vec<&'a str> {
        let has = |name: &str| directory.join(name).exists();
        let mut arguments = match self {
            Self::Newman => vec!["run", "collection.json", "-e", "environment.json"],
            Self::Bru if has("environments/local.bru") || has("environments/local.yml") => {
                vec!["run", ".", "--env", "local"]
            }
            Self::Bru => vec!["run", "."],
        };
        if has("data.csv") {
            arguments.extend([data, "data.csv"]);
        }
        arguments
    }

    pub fn verdicts(self, program: &str, directory: &Path, more: &[&str]) -> Vec<String> {
        let (data, reporting): (_, &[&str]) = match self {
            Self::Newman => ("-d", &["-r", "json", "--reporter-json-export"]),
            Self::Bru => ("--csv-file-path", &["-r", "--noproxy", "--reporter-json"]),
        };
        let mut command = Command::new(program);
        command
            .args(self.arguments(directory, data))
            .args(more)
            .args(reporting)
            .arg("report.json");
        let output = command.current_dir(directory).output().unwrap();
        let report = std::fs::read(directory.join("report.json"));
        let report: Value =
            serde_json::from_slice(&report.unwrap_or_else(|_| panic!("{output:?}"))).unwrap();
        match self {
            Self::Newman => newman_verdicts(&report["run"]),
            Self::Bru => list(&report)
                .flat_map(|it| list(&it["results"]))
                .flat_map(bru_verdicts)
                .collect(),
        }
    }

    pub fn import_and_run(self, sandbox: &Sandbox, directory: &Path) {
        let run = |arguments: &[&str]| {
            let mut command = sandbox.command(arguments);
            command.args(["-w", "../imported"]).current_dir(directory);
            command.output().unwrap()
        };
        let imported = match self {
            Self::Newman => run(&["import", "collection.json", "environment.json"]),
            Self::Bru => run(&["import", "."]),
        };
        assert!(imported.status.success(), "{imported:?}");
        let mut arguments = vec!["run", "-e", "local", "--allow-unresolved"];
        for option in [["-d", "data.csv"], ["--secrets", "secrets"]] {
            if directory.join(option[1]).exists() {
                arguments.extend(option);
            }
        }
        run(&arguments);
    }

    pub fn our_verdicts(self, sandbox: &Sandbox, directory: &Path, more: &[&str]) -> Vec<String> {
        let mut command = sandbox.command(&self.arguments(directory, "-d"));
        let output = command
            .args(more)
            .args(["--reporter", "json"])
            .current_dir(directory)
            .output()
            .unwrap();
        let report: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        let mut verdicts = Vec::from_iter(report["error"].as_str().map(str::to_owned));
        for request in list(&report["requests"]) {
            let error = &request["error"];
            let verdict = if text(error).contains(".pre.js") {
                THREW
            } else {
                NO_RESPONSE
            };
            verdicts.extend(error.is_string().then(|| with_reason(verdict, error)));
            for check in list(&request["checks"]) {
                let verdict = match text(&check["name"]) {
                    file if file.ends_with(".test.js") => THREW.to_owned(),
                    name => format!("{name}: {}", text(&check["result"])),
                };
                verdicts.push(with_reason(&verdict, &check["message"]));
            }
        }
        verdicts
    }
}

fn newman_verdicts(run: &Value) -> Vec<String> {
    let mut seen = HashSet::new();
    // A request is listed again for each `pm.sendRequest` that it makes.
    let executions =
        list(&run["executions"]).filter(|it| seen.insert(it["cursor"]["ref"].to_string()));
    let tests = executions
        .flat_map(|it| list(&it["assertions"]))
        .map(|test| {
            let verdict = match () {
                () if test["skipped"] == true => "skipped",
                () if test["error"].is_null() => "passed",
                () => "failed",
            };
            format!("{}: {verdict}", text(&test["assertion"]))
        });
    let failures = list(&run["failures"]).filter_map(|failure| match text(&failure["at"]) {
        "test-script" | "prerequest-script" => Some(THREW.to_owned()),
        "request" => Some(NO_RESPONSE.to_owned()),
        _ => None,
    });
    tests.chain(failures).collect()
}

fn bru_verdicts(request: &Value) -> Vec<String> {
    let kinds = [
        "preRequestTestResults",
        "postResponseTestResults",
        "assertionResults",
        "testResults",
    ];
    let tests = kinds
        .iter()
        .flat_map(|kind| list(&request[kind]))
        .map(|test| {
            let name = match test["description"].as_str() {
                _ if test["isScriptError"] == true => return THREW.to_owned(),
                Some(name) => name.to_owned(),
                None => format!("{}: {}", text(&test["lhsExpr"]), text(&test["rhsExpr"])),
            };
            format!("{name}: {}ed", text(&test["status"]))
        });
    // Its report does not tell a pre-request script's error from the network's.
    let is_network = ["ECONN", "ENOTFOUND", "timeout", "socket"]
        .iter()
        .any(|it| text(&request["error"]).contains(it));
    let error =
        (request["status"] == "error").then_some(if is_network { NO_RESPONSE } else { THREW });
    tests.chain(error.map(str::to_owned)).collect()
}
