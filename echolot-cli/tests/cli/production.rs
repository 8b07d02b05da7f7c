//! An import does not lead to production by accident.

use echolot_testkit::{Server, variable};
use serde_json::json;

use crate::support::Sandbox;

/// Imports a collection whose `baseUrl` is `own`, with an environment in which it is `other`.
fn import(sandbox: &Sandbox, own: &Server, environment: &str, other: &Server) {
    let base =
        |server: &Server| json!([{"key": "baseUrl", "value": server.url(""), "enabled": true}]);
    let wipe =
        json!({"name": "Wipe", "request": {"method": "DELETE", "url": "{{baseUrl}}/orders"}});
    let schema = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json";
    let collection = json!({"info": {"name": "C", "schema": schema}, "variable": base(own),
        "item": [wipe, {"name": "Old", "variable": base(own), "item": [wipe]}]});
    let values = json!({"name": environment, "values": base(other), "_postman_variable_scope": "environment"});
    sandbox
        .write("../c.json", collection.to_string())
        .write("../e.json", values.to_string());
    sandbox.run(&["import", "../c.json", "../e.json"]).exits(0);
}

#[test]
fn an_imported_production_host_is_protected() {
    let (live, sandbox) = (Server::echo(), Sandbox::new());
    import(&sandbox, &live, "Production", &live);
    let call = [
        "tool",
        "send_request",
        r#"{"path": "c/wipe"}"#,
        "--policy",
        "permissive",
    ];
    let output = sandbox.run(&call);
    assert!((output.stdout + &output.stderr).contains("protected-send"));
    assert_eq!(live.seen(), []);
}

#[test]
fn an_imported_variable_beats_the_workspaces_but_never_the_environment() {
    let (mine, live, staging) = (Server::echo(), Server::echo(), Server::echo());
    let sandbox = Sandbox::new();
    sandbox.manifest(&variable("baseUrl", &mine.url("")));
    import(&sandbox, &live, "Staging", &staging);
    let counts = || [&mine, &live, &staging].map(|server| server.seen().len());
    sandbox.run(&["run", "-e", "staging"]).exits(0);
    assert_eq!(counts(), [0, 0, 2]);
    sandbox.run(&["run"]).exits(0);
    assert_eq!(counts(), [0, 2, 2]);
}
