//! The collections in `newman/` give the requests and verdicts that newman gave (see `newman/record`).

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server};

const SOAP: &str = r#"<?xml version="1.0"?>
<s:Envelope xmlns:s="urn:s"><s:Body>
  <!-- Two books. -->
  <book id="1" s:new="no"> Emma &amp; <![CDATA[<co>]]></book><book> Kim </book><none/>
  <shelf xmlns="urn:d"><n>2</n></shelf>
</s:Body></s:Envelope>"#;

fn server() -> Server {
    Server::start(|seen| match seen.path() {
        "/book" => Reply::json(200, r#"{"id":7,"title":"Emma","tags":["old","long"]}"#),
        "/soap" => Reply::new(200, SOAP),
        "/cookie" => Reply::json(200, "{}").header("set-cookie", "shelf=top; Path=/"),
        path => match path
            .strip_prefix("/status/")
            .map(|code| code.parse().unwrap())
        {
            Some(code @ (204 | 304)) => Reply::new(code, ""),
            Some(code) => Reply::new(code, "words"),
            None => Reply::json(200, "{}"),
        },
    })
}

/// What arrived. A space has two spellings in a form, and a comma has two in a query.
fn requests(api: &Server) -> String {
    let lines = api.seen().into_iter().map(|seen| {
        let own = |name: &str| {
            name.starts_with("x-") || ["authorization", "content-type", "cookie"].contains(&name)
        };
        let headers = seen.headers.iter().filter(|(name, _)| own(name));
        let mut headers: Vec<_> = headers
            .map(|(name, value)| format!("{name}: {value}"))
            .collect();
        headers.sort();
        let is_form = seen.header("content-type") == Some("application/x-www-form-urlencoded");
        let body = if is_form {
            seen.text().replace('+', "%20")
        } else {
            seen.text()
        };
        let target = seen.target.replace("%2C", ",");
        format!("{} {target} {headers:?} {body}", seen.method)
            .trim_end()
            .to_owned()
            + "\n"
    });
    lines.collect()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The arguments that both programs share, and the environment's file.
fn arguments(sandbox: &Sandbox, api: &Server, collection: &Path) -> (Vec<String>, String) {
    let values = [
        ("base", api.url("")),
        ("level", "environment".into()),
        ("gone", "environment".into()),
    ];
    let values = values.map(|(key, value)| json!({"key": key, "value": value}));
    sandbox.write(
        "local.json",
        json!({"name": "Local", "values": values}).to_string(),
    );
    let text = |path: PathBuf| path.to_str().unwrap().to_owned();
    let mut arguments = vec!["run".to_owned(), text(collection.to_owned())];
    let data = Some(collection.with_extension("csv")).filter(|file| file.exists());
    arguments.extend(
        data.into_iter()
            .flat_map(|file| ["-d".to_owned(), text(file)]),
    );
    (arguments, text(sandbox.root().join("local.json")))
}

fn by_newman(newman: &str, collection: &Path) -> String {
    let (api, sandbox) = (server(), Sandbox::new());
    let (arguments, environment) = arguments(&sandbox, &api, collection);
    let mut command = Command::new(newman);
    command.args(arguments).args([
        "-e",
        &environment,
        "-r",
        "json",
        "--reporter-json-export",
        "report.json",
    ]);
    command.current_dir(sandbox.root()).output().unwrap();
    let report: Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    let (mut verdicts, mut seen) = (Vec::new(), std::collections::HashSet::new());
    // A request is listed again for each `pm.sendRequest` that it makes.
    for execution in
        list(&report["run"]["executions"]).filter(|it| seen.insert(it["cursor"]["ref"].to_string()))
    {
        for test in list(&execution["assertions"]) {
            let failed = if test["error"].is_null() {
                "passed"
            } else {
                "failed"
            };
            let verdict = if test["skipped"] == true {
                "skipped"
            } else {
                failed
            };
            verdicts.push(format!(
                "{}: {verdict}",
                test["assertion"].as_str().unwrap()
            ));
        }
    }
    let threw = list(&report["run"]["failures"]).filter(|it| it["at"] == "test-script");
    verdicts.extend(threw.map(|_| "a script threw".to_owned()));
    account(&api, verdicts)
}

fn by_echolot(collection: &Path) -> String {
    let (api, sandbox) = (server(), Sandbox::new());
    let (mut arguments, environment) = arguments(&sandbox, &api, collection);
    arguments.extend(["--env-file", &environment, "--reporter", "json"].map(str::to_owned));
    let output = sandbox.run(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    let report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    let mut verdicts = Vec::new();
    for request in list(&report["requests"]) {
        verdicts.extend(request["error"].as_str().map(str::to_owned));
        verdicts.extend(list(&request["checks"]).map(
            |check| match check["name"].as_str().unwrap() {
                file if file.ends_with(".test.js") => "a script threw".to_owned(),
                name => format!("{name}: {}", check["result"].as_str().unwrap()),
            },
        ));
    }
    account(&api, verdicts)
}

fn account(api: &Server, mut verdicts: Vec<String>) -> String {
    verdicts.sort();
    format!("{}\n{}\n", requests(api), verdicts.join("\n")).replace(api.host(), "HOST")
}

fn agrees(name: &str) {
    let collection =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cli/newman/{name}.json"));
    let recorded = collection.with_extension("expected");
    if let Ok(newman) = std::env::var("NEWMAN") {
        std::fs::write(&recorded, by_newman(&newman, &collection)).unwrap();
    }
    let (ours, theirs) = (
        by_echolot(&collection),
        std::fs::read_to_string(recorded).unwrap(),
    );
    let only = |a: &str, b: &str| {
        a.lines()
            .filter(|line| !b.lines().any(|it| it == *line))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert!(
        ours.lines().eq(theirs.lines()),
        "only echolot:\n{}\nonly newman:\n{}",
        only(&ours, &theirs),
        only(&theirs, &ours)
    );
}

#[test]
fn variables_and_the_order_of_scripts() {
    agrees("variables");
}

#[test]
fn changing_and_sending_requests() {
    agrees("requests");
}

#[test]
fn responses_tests_and_modules() {
    agrees("responses");
}

#[test]
fn data_rows_jumps_and_skips() {
    agrees("course");
}

#[test]
fn what_collections_lean_on() {
    agrees("habits");
}
