//! `echolot run` and `echolot validate`.

use crate::support::{Reply, Sandbox, Server, check, variable};

fn shop() -> (Server, Sandbox) {
    let api = Server::start(|seen| match (seen.path(), seen.header("authorization")) {
        ("/login", _) => Reply::json(200, r#"{"token":"tok-77120394"}"#),
        ("/orders", Some("Bearer tok-77120394")) => {
            Reply::json(200, r#"{"total":3,"by":"tok-77120394"}"#)
        }
        _ => Reply::json(404, "{}"),
    });
    let sandbox = Sandbox::new();
    sandbox.environment("dev", &variable("base", &api.url("")));
    sandbox.write(
        "requests/_folder.toml",
        "echolot = 1\norder = [\"sign-in\", \"orders\"]",
    );
    let capture =
        "captures = [{variable = \"token\", from = \"json\", path = \"$.token\", secret = true}]";
    sandbox.request("sign-in", "POST", "{{base}}/login", capture);
    sandbox.write(
        "requests/orders/_folder.toml",
        "echolot = 1\nname = \"Orders\"\n[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"",
    );
    sandbox.request(
        "orders/list",
        "GET",
        "{{base}}/orders",
        &check("json $.total", "at-least", "1"),
    );
    (api, sandbox)
}

#[test]
fn a_run_reports_each_request_and_goes_on_after_failures() {
    let (_api, sandbox) = shop();
    sandbox.request(
        "orders/wrong",
        "GET",
        "{{base}}/orders",
        &check("json $.by", "equals", "me"),
    );
    sandbox.request("unchecked", "GET", "{{base}}/gone", "");
    sandbox.write("requests/broken.req.toml", "echolot = 1\nname = \n");
    let output = sandbox.run(&["run", "-e", "dev"]).exits(1);
    insta::with_settings!({filters => vec![(r"\d+ ms", "N ms"), (r"127\.0\.0\.1:\d+", "HOST")]}, { insta::assert_snapshot!(output.stdout) });
    assert!(!sandbox.read("environments/dev.toml").contains("token"));
}

#[test]
fn folders_run_in_the_workspaces_order() {
    let (api, sandbox) = shop();
    sandbox.request("other", "GET", "{{base}}/gone", "");
    sandbox
        .run(&[
            "run", ".", "-e", "dev", "--folder", "Orders", "--folder", "sign-in",
        ])
        .exits(0);
    assert_eq!(
        api.seen()
            .iter()
            .map(|seen| seen.path())
            .collect::<Vec<_>>(),
        ["/login", "/orders"]
    );
    sandbox
        .run(&["run", "-e", "dev", "--folder", "nothing"])
        .exits(64);
}

#[test]
fn an_error_status_fails_unless_it_is_allowed() {
    let (api, sandbox) = shop();
    sandbox
        .request("x", "GET", "{{base}}/gone", "")
        .request("y", "GET", "{{base}}/login", "");
    let output = sandbox.run(&["run", "-e", "dev", "--bail"]).exits(1);
    assert!(
        output.stdout.contains("2 passed, 1 failed, 1 not run"),
        "{}",
        output.stdout
    );
    assert_eq!(api.last().path(), "/gone");
    sandbox
        .run(&["run", "-e", "dev", "--allow-http-errors"])
        .exits(0);
}

#[test]
fn captures_are_saved_on_request() {
    let (_api, sandbox) = shop();
    sandbox.request(
        "orders/list",
        "GET",
        "{{base}}/orders",
        "captures = [{variable = \"total\", from = \"json\", path = \"$.total\"}]",
    );
    let output = sandbox
        .run(&["run", "-e", "dev", "--save-captures"])
        .exits(1);
    assert!(
        output.stderr.contains("token was not stored"),
        "{}",
        output.stderr
    );
    assert!(
        sandbox
            .read("environments/dev.toml")
            .contains("name = \"total\"\nvalue = \"3\"\n")
    );
}

#[test]
fn validate_finds_problems_and_sends_nothing() {
    let (api, sandbox) = shop();
    assert_eq!(
        sandbox.run(&["validate", "-e", "dev"]).exits(0).stdout,
        "Requests: 2. Problems: 0. Notes: 1.\n"
    );
    sandbox.request("typo", "GET", "{{bsae}}/x", &check("json $[", "exists", ""));
    sandbox.request(
        "chained",
        "GET",
        "{{base}}/{{$responseStatus('sign-in')}}",
        "",
    );
    sandbox.write("requests/broken.req.toml", "echolot = 1\nname = \n");
    insta::assert_snapshot!(sandbox.run(&["validate", "-e", "dev"]).exits(1).stderr);
    assert_eq!(api.seen(), []);
}
