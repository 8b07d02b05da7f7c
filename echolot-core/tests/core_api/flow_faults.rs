//! Flows that must not pass, or not without a word.

use echolot_core::flow::{Plan, Run};
use echolot_testkit::{Reply, Scratch, Server, check, variable};

use crate::flow_kit::{engine, failure, output, plan, run, workspace};

/// The errors of a flow whose one block, behind the start block, has this kind and these settings.
fn errors(kind: &str, settings: &str) -> String {
    let scratch = Scratch::new();
    scratch.write(
        "flows/f.flow.toml",
        format!(
            "echolot = 1\nblocks = [{{ id = 'start', kind = 'start' }}, {{ id = 'b', kind = '{kind}', settings = {{ {settings} }} }}]"
        ),
    );
    let plan = Plan::load(&workspace(&scratch), "f").unwrap();
    plan.runnable()
        .err()
        .map(|error| error.to_string())
        .unwrap_or_default()
}

#[test]
fn a_typing_mistake_in_a_block_is_an_error_with_a_suggestion() {
    for (kind, settings, meant) in [
        ("evalute", "code = '1'", "evaluate"),
        ("repeat", "count = 3, untill = 'value.body.last'", "until"),
        ("log", "Message = 'x'", "message"),
        ("write-file", "path = 'a', format = 'cvs'", "csv"),
        (
            "select",
            "fields = [{ name = 'a', paht = 'body.a' }]",
            "path",
        ),
        (
            "set-variable",
            "variables = [{ name = 'a', secert = true }]",
            "secret",
        ),
        (
            "set-variable",
            "variables = [{ name = 'a', scope = 'Run' }]",
            "run",
        ),
        ("ask", "fields = [{ name = 'a', typ = 'secret' }]", "type"),
        (
            "assert",
            "checks = [{ name = 'a', conditions = 'true' }]",
            "condition",
        ),
    ] {
        let errors = errors(kind, settings);
        assert!(
            errors.contains(&format!("did you mean `{meant}`")),
            "{kind}: {errors}"
        );
    }
    assert_eq!(errors("log", "colour = 'red'"), "");
    let unwired = errors("assert", "checks = [{ name = 'a', condition = 'false' }]");
    assert!(unwired.contains("its tests would never run"), "{unwired}");
}

#[tokio::test]
async fn a_run_that_would_pass_falsely_fails() {
    let (scratch, server) = (
        Scratch::new(),
        Server::start(|_| Reply::json(200, r#"{"state": "failed"}"#)),
    );
    scratch.request(
        "job",
        "GET",
        &server.url("/"),
        &check("json $.state", "equals", "done"),
    );
    plan(
        &scratch,
        "inner",
        "input {\"name\": \"customerId\"}\nout output start",
    );
    for (lines, why) in [
        ("lonely log", "no block ran after the start block"),
        (
            r#"it evaluate start {"code": "pm.expect(1 === 2); 1"}"#,
            "checks nothing",
        ),
        (
            r#"it poll start {"request": "job"}"#,
            "check failed: $.state equals done",
        ),
        (r#"it template start {"text": "{{$uiud}}"}"#, "uuid"),
        (
            r#"it template start {"text": "{{$env('HOME')}}"}"#,
            "cannot read the process variable `HOME`",
        ),
        (
            "v value {\"value\": {\"customerID\": 1}}\nit flow v {\"flow\": \"inner\"}",
            "did you mean `customerId`?",
        ),
        (
            "v evaluate start {\"code\": \"value.nothing\"}\nit write-file v {\"path\": \"a.json\"}",
            "its value is null",
        ),
    ] {
        let failure = failure(&run(&scratch, lines).await);
        assert!(failure.contains(why), "{failure}");
    }
}

#[tokio::test]
async fn what_is_missing_or_skipped_is_a_warning() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    let capture = "[[captures]]\nvariable = 'id'\nfrom = 'json'\npath = '$.id'";
    scratch.request("get", "GET", &server.url("/"), capture);
    let finished = run(
        &scratch,
        r#"
        get request start {"request": "get"}
        rows value {"value": [{"next": 2}, {}]}
        each for-each rows
        pick select each {"fields": [{"name": "next", "path": "next"}, {"name": "id", "path": "idd"}]}
        keep set-variable each {"variables": [{"name": "v", "path": "nxt", "scope": "run"}]}
        read get-variable {"name": "unset"}
        never if start {"condition": "false"}
        out output never"#,
    )
    .await;
    insta::assert_snapshot!(finished.record.warnings.join("\n"), @r"
    get: `id` was not captured: the response has nothing for $.id
    no value reached the output block
    keep: nothing is at $.nxt, so `v` stays as it was
    pick: nothing is at $.idd, so `id` is null
    read: there is no variable `unset`, so it gave null
    ");
}

#[tokio::test]
async fn a_saved_variable_reaches_a_block_filled_in() {
    let scratch = Scratch::new();
    scratch.manifest(&(variable("host", "shop.test") + &variable("base", "https://{{host}}/v1")));
    let plan = plan(
        &scratch,
        "test",
        "get get-variable {\"name\": \"base\"}\nout output get",
    );
    let finished = Run::new(&engine(&scratch), &plan).start().await.unwrap();
    assert_eq!(output(&finished), r#""https://shop.test/v1""#);
}

#[tokio::test]
async fn a_condition_that_is_true_by_mistake_does_not_pass() {
    for (condition, why) in [
        ("value.status = 404", "assigns"),
        ("value.status === 404 || 201", "a constant after"),
        ("400 <= value.status < 500", "cannot be chained"),
        (
            "value.body[0].id === 2, value.status === 200",
            "before a comma",
        ),
        (r#""{{status}}" != "200""#, "is not filled in"),
    ] {
        let errors = errors("if", &format!("condition = '{condition}'"));
        assert!(errors.contains(why), "{errors}");
    }
    for condition in [
        r#"value.a == "value.b = 1, 2""#,
        "(value.a || 1) > 0 && value.b < 3 || 5 < value.c",
        "[200, 201].includes(value.status) && value.a >> 1 > 0",
        "/a,b|<i>x<b>/.test(value.body)",
    ] {
        assert_eq!(errors("if", &format!("condition = '{condition}'")), "");
    }
    let (scratch, server) = (
        Scratch::new(),
        Server::start(|_| Reply::json(200, r#"{"items": [{"state": "failed"}]}"#)),
    );
    scratch.request("get", "GET", &server.url("/"), "");
    for (condition, why) in [
        ("(v) => v.status == 404", "is a function"),
        ("value.body.items.every", "is a function"),
        ("value.body.items.filter((it) => it.nope)", "an empty list"),
        ("value.body.items.map((it) => it.id > 5)", "use `every`"),
        (
            "value.headers['Content-Type'] !== 'a'",
            "did you mean `content-type`?",
        ),
        ("value.body['itmes'] !== 1", "did you mean `items`?"),
        ("value.stauts !== 500", "did you mean `status`?"),
        (
            "value.body.items[0].sate !== 'failed'",
            "did you mean `state`?",
        ),
        (
            "value.body.items.length && !value.body?.item && !value.body.error;",
            "",
        ),
    ] {
        let settings = serde_json::json!({"checks": [{"name": "a", "condition": condition}]});
        let record = run(
            &scratch,
            &format!("get request start {{\"request\": \"get\"}}\nit assert get {settings}"),
        )
        .await
        .record;
        let failure = record
            .failed_tests
            .first()
            .and_then(|test| test.failure.as_deref())
            .unwrap_or_default();
        assert!(
            failure.contains(why) && failure.is_empty() == why.is_empty(),
            "{condition}: {record}"
        );
    }
}

#[tokio::test]
async fn a_loop_over_a_misspelled_list_says_that_it_tested_nothing() {
    let lines = r#"
        rows value {"value": {"items": [1]}}
        pick select rows {"fields": [{"name": "list", "path": "itmes[*]"}]}
        each for-each pick
        it assert each {"checks": [{"name": "never", "condition": "false"}]}"#;
    assert_eq!(
        run(&Scratch::new(), lines).await.record.warnings,
        [
            "no test ran",
            "it: no round reached it, so it tested nothing",
            "pick: nothing is at $.itmes[*], so `list` is empty"
        ]
    );
}

#[tokio::test]
async fn a_misspelled_variable_does_not_send_the_saved_value() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    scratch.manifest(&variable("id", "saved")).request(
        "remove",
        "DELETE",
        &server.url("/{{id}}"),
        "",
    );
    for wire in ["v", "Id=v"] {
        let lines = format!(
            "v value {{\"value\": {{\"ID\": 5}}}}\nit request {wire} {{\"request\": \"remove\"}}"
        );
        assert!(failure(&run(&scratch, &lines).await).ends_with("did you mean `id`?"));
    }
    assert!(server.seen().is_empty());
}

#[test]
fn json_is_not_written_into_a_csv_file_by_default() {
    assert!(errors("write-file", "path = 'a.csv'").contains("set `format`"));
}

#[test]
fn an_assert_behind_a_forgotten_wire_is_an_error() {
    let lines = "first log start\nsecond log\nit assert second {\"checks\": [{\"name\": \"a\", \"condition\": \"false\"}]}";
    let errors = plan(&Scratch::new(), "test", lines)
        .runnable()
        .unwrap_err()
        .to_string();
    assert!(
        errors.contains("block `it`: no wires lead to it from the start"),
        "{errors}"
    );
}

#[tokio::test]
async fn logging_a_failure_does_not_make_the_run_pass() {
    let failing = "it evaluate start {\"code\": \"throw new Error('bad')\"}\nsay log it.fail\n";
    let logged = run(&Scratch::new(), &format!("{failing}out output it")).await;
    assert_eq!(failure(&logged), "it: line 1: Error: bad");
    let handled = run(&Scratch::new(), &format!("{failing}out output say")).await;
    assert!(output(&handled).contains("bad"));
    assert_eq!(
        handled.record.warnings,
        ["it: it failed, and the run went on through `fail`"]
    );
}
