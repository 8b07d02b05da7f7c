//! `spec diff` and `spec coverage`.

use serde_json::{Value, json};

use super::SHOP;
use crate::support::Sandbox;

#[test]
fn diff_exits_with_1_only_on_a_breaking_change() {
    let sandbox = Sandbox::new();
    sandbox.write("old.yaml", SHOP);
    sandbox.write("new.yaml", format!("{SHOP}    post: {{}}\n"));
    let output = sandbox
        .run(&["spec", "diff", "old.yaml", "new.yaml"])
        .exits(0);
    assert_eq!(output.stdout, "info: POST /pets: is new [endpoint-added]\n");
    assert_eq!(output.stderr, "Changes: 0 breaking, 0 warning, 1 info\n");
    let output = sandbox
        .run(&["spec", "diff", "new.yaml", "old.yaml", "--json"])
        .exits(1);
    assert_eq!(
        serde_json::from_str::<Value>(&output.stdout).unwrap(),
        json!([{"grade": "breaking", "rule": "api-removed-without-deprecation", "operations": ["POST /pets"], "place": "", "message": "was removed"}])
    );
    sandbox
        .run(&["spec", "diff", "old.yaml", "absent.yaml"])
        .exits(64);
}

#[test]
fn coverage_finds_requests_by_operation_or_by_method_and_url() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "specs/shop.yaml",
        "openapi: 3.1.0
servers: [{url: /v1}]
paths:
  /pets: {get: {responses: {'200': {}}}, post: {responses: {'201': {}}}}
  /pets/{id}: {get: {responses: {'200': {}, 4XX: {}, '500': {}}}, delete: {responses: {'204': {}}}}
  /pets/mine: {get: {responses: {'200': {}}}}
",
    );
    let status = |code| {
        format!("[[assertions]]\ntarget = \"status\"\ncheck = \"equals\"\nexpected = \"{code}\"\n")
    };
    sandbox.request(
        "list",
        "GET",
        "{{all}}",
        &format!("spec-operation = \"GET /pets\"\n{}", status(200)),
    );
    sandbox.request("add", "POST", "{{baseUrl}}/pets/", "");
    sandbox.request("one", "GET", "{{baseUrl}}/pets/{{id}}?full=1", &status(200));
    sandbox.request("none", "GET", "https://shop.test/v1/pets/0", &status(404));
    sandbox.request("mine", "GET", "{{baseUrl}}/pets/mine", &status(200));
    sandbox.request("health", "GET", "{{baseUrl}}/health", "");
    let output = sandbox.run(&["spec", "coverage"]).exits(0);
    assert_eq!(
        output.stdout + &output.stderr,
        "GET /pets: checks 200
POST /pets: no check in add
GET /pets/{id}: checks 200, 4XX; not 500
DELETE /pets/{id}: no request
GET /pets/mine: checks 200
health: is for no operation of the spec
Of 5 operations, 4 have a request and 3 a check. Of 7 documented statuses, 4 are checked for. Requests for no operation: 1.
"
    );
    sandbox
        .run(&["spec", "coverage", "--fail-under", "60"])
        .exits(0);
    let output = sandbox
        .run(&[
            "spec",
            "coverage",
            "--missing",
            "--json",
            "--fail-under",
            "61",
        ])
        .exits(1);
    let coverage: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        coverage["operations"][1]["statuses"][1],
        json!({"status": "4XX", "requests": ["none"]})
    );

    let said = |tool, arguments| sandbox.run(&["tool", tool, arguments]).exits(0).stdout;
    let gaps = said("spec_coverage", "{}");
    assert!(
        gaps.contains(".\nDELETE /pets/{id}: no request\nPOST /pets: no check in add\n"),
        "{gaps}"
    );
    sandbox.write("specs/next.yaml", SHOP);
    let changes = said("diff_specs", r#"{"old": "shop", "new": "next"}"#);
    assert!(changes.starts_with("Changes: 4 breaking"), "{changes}");
}
