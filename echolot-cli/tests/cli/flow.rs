//! `echolot flow`.

use echolot_testkit::{Reply, Server};
use serde_json::{Value, json};

use crate::support::Sandbox;

/// The pagination template with its request chosen. Page 4 does not exist.
fn exporting() -> (Sandbox, Server) {
    let server = Server::start(|seen| match seen.target.strip_prefix("/items?page=") {
        Some("4") | None => Reply::json(404, r#"{"error": "no such page \u001b[2J"}"#),
        Some(page) => Reply::json(200, format!(r#"{{"items": [{page}]}}"#)),
    });
    let sandbox = Sandbox::new();
    sandbox.request("items", "GET", &server.url("/items?page={{page}}"), "");
    let made = sandbox
        .run(&[
            "flow",
            "new",
            "Export items",
            "--template",
            "paginate-and-export",
        ])
        .exits(0);
    assert_eq!(made.stdout, "flows/export-items.flow.toml\n");
    assert!(
        made.stderr
            .contains("block `fetch`: the setting `request` is empty")
    );
    assert!(
        sandbox
            .run(&["validate"])
            .exits(1)
            .stderr
            .contains("flows/export-items.flow.toml:")
    );
    sandbox.run(&["flow", "run", "export-items"]).exits(1);
    let file = made.stdout.trim();
    sandbox.write(
        file,
        sandbox
            .read(file)
            .replace("request = \"\"", "request = \"items\""),
    );
    (sandbox, server)
}

#[test]
fn a_flow_from_a_template_runs_and_a_failure_is_explained_later() {
    let (sandbox, _server) = exporting();
    let run = sandbox.run(&["flow", "run", "Export items"]).exits(0);
    assert_eq!(
        (&*run.stdout, &*sandbox.read("exports/items.json")),
        ("\"exports/items.json\"\n", "[\n  1,\n  2,\n  3\n]\n")
    );
    assert!(
        run.stderr.contains("✓ fetch #3  GET http://"),
        "{}",
        run.stderr
    );

    let passed = sandbox
        .run(&["flow", "run", "export-items", "--json"])
        .exits(0);
    assert!(
        passed.stdout.contains(r#""output": "exports/items.json""#),
        "{}",
        passed.stdout
    );

    let failed = sandbox
        .run(&[
            "flow",
            "run",
            "export-items",
            "--input",
            "pages=5",
            "--json",
        ])
        .exits(1);
    let record: Value = serde_json::from_str(&failed.stdout).unwrap();
    assert_eq!(
        (
            &record["ending"],
            &record["failure"]["block"],
            &record["output"]
        ),
        (&json!("failed"), &json!("fetch #4"), &Value::Null)
    );
    let last = sandbox.run(&["flow", "last"]).exits(0).stdout;
    assert!(
        last.contains("404 Not Found\n  input send: {\"page\":4}")
            && last.contains("no such page")
            && !last.contains('\x1b'),
        "{last}"
    );

    for wrong in [
        &["run", "export-item"][..],
        &["run", "export-items", "--input", "pages=x"],
        &["new", "X", "--template", "none"],
    ] {
        sandbox.run(&[&["flow"], wrong].concat()).exits(64);
    }
}

#[test]
fn flows_are_listed_drawn_and_permitted() {
    let (sandbox, _server) = exporting();
    sandbox.write("flows/broken.flow.toml", "name = ");
    let list = || {
        serde_json::from_str::<Value>(&sandbox.run(&["flow", "list", "--json"]).exits(0).stdout)
            .unwrap()
    };
    assert!(
        list()[0]["errors"][0]
            .as_str()
            .unwrap()
            .starts_with("flows/broken.flow.toml:1")
    );
    assert_eq!(
        (&list()[1]["blockCount"], &list()[1]["errors"]),
        (&json!(9), &json!([]))
    );
    assert!(
        sandbox
            .run(&["flow", "show", "export-items"])
            .exits(0)
            .stdout
            .contains("● fetch  request items")
    );
    assert!(
        sandbox
            .run(&["flow", "show", "export-items", "--mermaid"])
            .exits(0)
            .stdout
            .starts_with("flowchart TD\n")
    );

    let call = || {
        sandbox.run(&[
            "tool",
            "flow_export_items",
            r#"{"pages": 1}"#,
            "--policy",
            "permissive",
        ])
    };
    call().exits(1);
    sandbox.run(&["flow", "permit", "export-items"]).exits(0);
    assert_eq!(
        (&*call().exits(0).stdout, &list()[1]["tool"]),
        ("\"exports/items.json\"\n", &json!("flow_export_items"))
    );
    sandbox
        .run(&["flow", "permit", "export-items", "--revoke"])
        .exits(0);
    call().exits(1);
}

#[test]
fn questions_are_answered_on_standard_input() {
    let sandbox = Sandbox::new();
    sandbox.write("flows/ask.flow.toml", r#"
blocks = [
  { id = "start", kind = "start" },
  { id = "form", kind = "ask", settings = { fields = [{ name = "n", type = "number" }] } },
  { id = "sure", kind = "approve", settings = { message = "Use {{n}}?" } },
  { id = "out", kind = "output" },
]
wires = [{ from = "start.run", to = "form.run" }, { from = "form.answers", to = "sure.run" }, { from = "sure.approved", to = "out.value" }]
"#);
    let run = ["flow", "run", "ask"];
    let approved = sandbox.run_with_input(&run, "7\r\ny\r\n").exits(0);
    assert!(
        approved.stdout == "{\"n\":7}\n" && approved.stderr.contains("Use 7? [y/N]"),
        "{}",
        approved.stderr
    );
    assert_eq!(sandbox.run_with_input(&run, "7\n\n").exits(0).stdout, "");
    assert!(
        sandbox
            .run_with_input(&run, "7\n")
            .exits(1)
            .stderr
            .contains("Block sure failed: it needs a person")
    );
    assert!(
        sandbox
            .run(&["flow", "run", "ask", "--no-input"])
            .exits(1)
            .stderr
            .contains("Block form failed: it needs a person")
    );
}
