//! Teardown, tags, polling, dry runs, folders side by side and failure reports.

mod teardown;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use echolot_testkit::Pty;
use serde_json::json;

use crate::by_hand::run;
use crate::support::{Reply, Sandbox, Server, check, variable};

const CAPTURE_ID: &str = "captures = [{variable = 'id', from = 'json', path = '$.id'}]";

/// `/new/X` answers with the id X, `/fail` with 500, and `/hang` never.
fn suite() -> (Server, Sandbox) {
    let api = Server::start(|seen| match seen.path() {
        "/fail" => Reply::json(
            500,
            r#"{"error":"out of stock","access_token":"tok-7712039455"}"#,
        ),
        "/hang" => Reply::json(200, "{}").after(Duration::from_secs(600)),
        path => Reply::json(200, json!({"id": path.strip_prefix("/new/")})),
    });
    let sandbox = Sandbox::new();
    sandbox.manifest(&(variable("base", &api.url("")) + &variable("id", "old")));
    (api, sandbox)
}

fn targets(api: &Server) -> Vec<String> {
    api.seen().into_iter().map(|seen| seen.target).collect()
}

#[test]
fn teardown_runs_last_in_each_iteration_and_after_bail() {
    let (api, sandbox) = suite();
    sandbox
        .write("requests/a/_folder.toml", "echolot = 1\nteardown = true")
        .request("a/delete", "DELETE", "{{base}}/delete/{{id}}", "")
        .request("b", "POST", "{{base}}/new/7", CAPTURE_ID)
        .request("c", "GET", "{{base}}/fail", "")
        .request("d", "GET", "{{base}}/d", "");
    run(&sandbox, "run -n 2", 1);
    assert_eq!(
        targets(&api),
        ["/new/7", "/fail", "/d", "/delete/7"].repeat(2)
    );
    let output = run(&sandbox, "run -n 2 --bail", 1);
    assert_eq!(targets(&api)[8..], ["/new/7", "/fail", "/delete/7"]);
    assert!(
        output.stdout.contains("2 passed, 1 failed, 5 not run"),
        "{output:?}"
    );
}

#[test]
fn teardown_runs_after_ctrl_c() {
    let (api, sandbox) = suite();
    sandbox
        .request("a", "POST", "{{base}}/new/7", CAPTURE_ID)
        .request("b", "GET", "{{base}}/hang", "")
        .request("c", "DELETE", "{{base}}/delete/{{id}}", "teardown = true");
    let mut terminal = Pty::start(&sandbox.command(&["run"]), 100, 24);
    terminal.wait_for("POST a");
    while api.seen().len() < 2 {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(terminal.press("\x03").exit_code(), 130);
    assert_eq!(targets(&api), ["/new/7", "/hang", "/delete/7"]);
}

#[test]
fn an_agents_run_announces_its_teardown() {
    let (api, sandbox) = suite();
    sandbox
        .request("a", "DELETE", "{{base}}/delete", "teardown = true")
        .request("b", "GET", "{{base}}/b", "");
    run(&sandbox, "tool run_requests {} --policy readonly", 1);
    assert!(!targets(&api).contains(&"/delete".to_owned()));
    run(&sandbox, "tool run_requests {} --policy permissive", 0);
    assert_eq!(api.last().target, "/delete");
}

#[test]
fn tags_and_methods_select_and_variables_beat_saved_ones() {
    let (api, sandbox) = suite();
    sandbox
        .write("requests/a/_folder.toml", "echolot = 1\ntags = ['smoke']")
        .request("a/one", "GET", "{{base}}/one/{{id}}", "")
        .request("a/two", "POST", "{{base}}/two", "tags = ['slow']")
        .request("b", "GET", "{{base}}/b", "");
    for (flags, sent) in [
        ("--tag smoke --var id=5", &["/one/5", "/two"][..]),
        ("--exclude-tag slow --env-var id=6", &["/one/6", "/b"]),
        ("--method post", &["/two"]),
    ] {
        let before = api.seen().len();
        run(&sandbox, &format!("run {flags}"), 0);
        assert_eq!(targets(&api)[before..], *sent);
    }
    assert!(
        run(&sandbox, "run --exclude-tag slwo", 64)
            .stderr
            .contains("slow")
    );
    run(&sandbox, "run --method PUT", 1);
}

#[test]
fn a_request_polls_with_its_own_retries_and_the_runs_repeat_no_change() {
    let calls = AtomicUsize::new(0);
    let api = Server::start(move |seen| match seen.path() {
        "/job" => Reply::json(200, json!({"done": calls.fetch_add(1, SeqCst) % 3 == 2})),
        _ => Reply::json(503, "{}"),
    });
    let sandbox = Sandbox::new();
    let polls =
        check("json $.done", "equals", "true") + "\n[settings]\nretries = 5\nretry-interval = 0.01";
    sandbox
        .request("a", "POST", &api.url("/job"), &polls)
        .request("b", "POST", &api.url("/pay"), "")
        .request("c", "GET", &api.url("/get"), "");
    let output = run(&sandbox, "run --retries 1", 1);
    assert_eq!(
        targets(&api),
        ["/job", "/job", "/job", "/pay", "/get", "/get"]
    );
    assert!(output.stdout.contains("(3 attempts)"), "{output:?}");
    run(&sandbox, "send a", 0);
    run(
        &sandbox,
        r#"tool send_request '{"path":"a"}' --policy permissive"#,
        0,
    );
    assert_eq!(api.seen().len(), 12);
}

#[test]
fn a_dry_run_shows_what_would_go_where_masked() {
    let (api, mut sandbox) = suite();
    sandbox
        .environment(
            "live",
            "protected = true\nvariables = [{name = 'pin', secret = true}]",
        )
        .request("a", "DELETE", "{{base}}/delete/{{id}}", "teardown = true")
        .request("b", "POST", "{{base}}/new/7?p={{pin}}", CAPTURE_ID)
        .request("c", "GET", "{{base}}/{{unknown}}", "");
    sandbox.env("ECHOLOT_SECRET_PIN", "p-77120394");
    let output = run(&sandbox, "run -e live --dry-run", 1).stdout;
    insta::assert_snapshot!(output.replace(api.host(), "HOST"));
    assert_eq!(api.seen(), []);
}

#[test]
fn a_terminal_is_asked_once_before_a_protected_environment_changes() {
    let (api, sandbox) = suite();
    sandbox
        .environment("live", "protected = true")
        .request("a", "GET", "{{base}}/a", "")
        .request("b", "DELETE", "{{base}}/b", "");
    let start = |more: &[&str]| {
        Pty::start(
            &sandbox.command(&[&["run", "-e", "live"], more].concat()),
            100,
            24,
        )
    };
    assert_eq!(start(&[]).wait_for("[y/N]").press("\r").exit_code(), 1);
    assert_eq!(api.seen(), []);
    assert_eq!(
        start(&["-n", "2"])
            .wait_for("[y/N]")
            .press("y\r")
            .exit_code(),
        0
    );
    assert_eq!(start(&["--method", "GET"]).exit_code(), 0);
    run(&sandbox, "run -e live", 0);
    assert_eq!(api.seen().len(), 7);
}

#[test]
fn sibling_folders_run_side_by_side_with_their_own_captures_and_report_in_order() {
    let has_b = std::sync::atomic::AtomicBool::new(false);
    let api = Server::start(move |seen| match seen.path() {
        // Folder a can end only once folder b has.
        "/wait" => Reply::json(if has_b.load(SeqCst) { 200 } else { 503 }, "{}"),
        path => {
            has_b.fetch_or(path == "/use/b", SeqCst);
            Reply::json(200, json!({"id": path.strip_prefix("/new/")}))
        }
    });
    let sandbox = Sandbox::new();
    sandbox.manifest(&variable("base", &api.url("")));
    for folder in ["a", "b"] {
        sandbox
            .request(
                &format!("{folder}/1"),
                "POST",
                &format!("{{{{base}}}}/new/{folder}"),
                CAPTURE_ID,
            )
            .request(&format!("{folder}/3"), "GET", "{{base}}/use/{{id}}", "")
            .request(
                &format!("{folder}/4"),
                "DELETE",
                "{{base}}/delete/{{id}}",
                "teardown = true",
            );
    }
    sandbox
        .request(
            "a/2",
            "GET",
            "{{base}}/wait",
            "[settings]\nretries = 1000\nretry-interval = 0.01",
        )
        .request("c", "GET", "{{base}}/after/{{id}}", "");
    let output = run(&sandbox, "run --jobs 2", 0).stdout;
    let order: Vec<_> = output
        .lines()
        .filter_map(|line| line.strip_prefix("✓ ")?.split(' ').nth(1))
        .collect();
    assert_eq!(
        order,
        ["a/1", "a/2", "a/3", "b/1", "b/3", "c", "a/4", "b/4"]
    );
    assert!(
        targets(&api)
            .ends_with(&["/use/a", "/after/b", "/delete/a", "/delete/b"].map(String::from)),
        "{:?}",
        targets(&api)
    );
}

#[test]
fn a_failure_shows_its_address_and_response_masked_also_in_junit() {
    let (api, sandbox) = suite();
    sandbox.request("a", "GET", "{{base}}/fail", "");
    let output = run(&sandbox, "run -r cli,junit,json --reporter-junit-export out/r.xml --iteration-count 5 --delay-request 1 --timeout-request 9000", 1).stdout;
    for text in [&output, &sandbox.read("out/r.xml")] {
        assert!(
            text.contains(&api.url("/fail"))
                && text.contains("out of stock")
                && !text.contains("tok-7712039455"),
            "{text}"
        );
    }
    assert!(
        output.contains("p95")
            && sandbox
                .read("newman/newman-run-report.json")
                .contains("\"p99\"")
    );
    assert_eq!(run(&sandbox, "run -x --silent", 0).stdout, "");
}

#[test]
fn a_flow_writes_the_same_reports() {
    let (_api, sandbox) = suite();
    let flow = "echolot = 1\nname = 'F'\nblocks = [{id = 'start', kind = 'start'}, {id = 'buy', kind = 'request', settings = {request = 'a'}}]\nwires = [{from = 'start.run', to = 'buy.send'}]";
    sandbox
        .request("a", "GET", "{{base}}/fail", "")
        .write("flows/f.flow.toml", flow);
    run(&sandbox, "flow run f --reporter console,junit -o r.xml", 1);
    let report = sandbox.read("r.xml");
    assert!(
        report.contains(r#"<testsuite name="buy" tests="1" failures="0" errors="1""#)
            && report.contains("out of stock")
            && !report.contains("tok-7712039455"),
        "{report}"
    );
}

#[test]
fn a_collection_takes_newmans_variables_and_iterations() {
    let (api, sandbox) = suite();
    let collection = json!({
        "info": {"name": "C", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"},
        "item": [{"name": "a", "request": api.url("/{{a}}/{{b}}/{{c}}/{{d}}/{{row}}")}],
        "variable": [{"key": "d", "value": "collection"}],
    });
    let values = |scope: &str, key: &str| {
        json!({"name": scope, "_postman_variable_scope": scope, "values": [{"key": key, "value": scope}]}).to_string()
    };
    sandbox
        .write("c.json", collection.to_string())
        .write("e.json", values("environment", "a"))
        .write("g.json", values("globals", "b"))
        .write("rows.csv", "row\nx\ny\n");
    run(
        &sandbox,
        "run c.json -e e.json -g g.json --env-var a=given --global-var c=global --global-var d=weak -d rows.csv -n 3",
        0,
    );
    assert_eq!(
        targets(&api),
        ["x", "y", "y"].map(|row| format!("/given/globals/global/collection/{row}"))
    );
}
