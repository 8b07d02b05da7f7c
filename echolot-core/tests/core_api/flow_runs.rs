//! Running flows as the user.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use echolot_core::flow::{Ending, Flow, Form, Limits, Notice, Person, Records, Run, Template};
use echolot_core::send::Engine;
use echolot_testkit::{Reply, Scratch, Server, closed_address};
use serde_json::json;

use crate::flow_kit::{engine, failure, outline, output, plan, ran, run, save, workspace};

pub const TOKEN: &str = "k-93b1f0c2d7e6a845";

#[tokio::test]
async fn only_blocks_behind_the_outputs_that_fired_go_on() {
    let finished = run(&Scratch::new(), r#"
        n value {"value": 5}
        big if n {"condition": "value > 3"}
        small log big.false
        after evaluate a=small,b=n {"code": "1"}
        size switch big {"cases": [{"name": "ten", "condition": "value > 9"}, {"name": "four", "condition": "response > 4"}, {"name": "one", "condition": "true"}]}
        other log size.one
        say template size.four {"text": "{{value}} and {{unknown}}"}
        out output say"#).await;
    assert_eq!(output(&finished), r#""5 and {{unknown}}""#);
    assert_eq!(ran(&finished), "start, n, big, size, say, out");
    assert_eq!(
        finished.record.warnings,
        ["say: {{unknown}} has no value, and stays as it is"]
    );
}

#[tokio::test]
async fn a_merge_block_joins_branches_in_each_round() {
    let finished = run(
        &Scratch::new(),
        r#"
        all value {"value": [1, 5]}
        each for-each all
        big if each {"condition": "value > 3"}
        double evaluate big {"code": "value * 2"}
        either merge double,big.false
        list collect either
        out output list"#,
    )
    .await;
    assert_eq!(output(&finished), "[1,10]");
}

#[tokio::test]
async fn a_false_condition_names_its_values_but_no_credential() {
    let finished = run(&Scratch::new(), r#"
        it value {"value": {"open": 13, "password": "Tr0ub4dor-3xyz"}}
        gate assert it {"checks": [{"name": "{{open}} left", "condition": "value.open === 0 && value.password"}]}"#).await;
    let record = finished.record.to_string();
    let values = r#"is false, as value.open is 13 and value.password is "••••••(password)""#;
    assert!(
        record.contains(values) && record.contains("13 left"),
        "{record}"
    );
}

#[tokio::test]
async fn loops_nest_and_see_values_from_outside() {
    let finished = run(
        &Scratch::new(),
        r#"
        rows value {"value": [[1, 2], [], "skip", [3]]}
        base value {"value": 100}
        late delay base {"milliseconds": 20}
        row for-each rows
        lists if row {"condition": "Array.isArray(value)"}
        cell for-each lists
        sum evaluate c=cell,r=row.index,b=late {"code": "b + 10 * r + c"}
        inner collect sum
        outer collect inner
        both evaluate list=outer,done=row.done {"code": "[list, done.length]"}
        out output both"#,
    )
    .await;
    assert_eq!(output(&finished), "[[[101,102],[],[133]],4]");
    assert!(ran(&finished).contains("sum #4.1"), "{}", ran(&finished));
}

#[tokio::test]
async fn independent_branches_run_at_the_same_time() {
    let scratch = Scratch::new();
    let opened = AtomicUsize::new(0);
    let server = Server::start(move |seen| match seen.path() {
        "/open" => Reply::json(200, opened.fetch_add(1, Ordering::SeqCst)),
        _ => Reply::json(
            if opened.load(Ordering::SeqCst) > 0 {
                200
            } else {
                503
            },
            "{}",
        ),
    });
    scratch
        .request("wait", "GET", &server.url("/wait"), "")
        .request("open", "POST", &server.url("/open"), "");
    let finished = run(
        &scratch,
        r#"
        wait poll start {"request": "wait", "interval": 0.005, "deadline": 30}
        later delay start {"milliseconds": 30}
        open request later {"request": "open"}
        both evaluate a=wait,b=open {"code": "[a.status, b.body]"}
        out output both"#,
    )
    .await;
    assert_eq!(output(&finished), "[200,0]");
}

#[tokio::test]
async fn numbers_keep_their_digits_and_data_is_never_a_template() {
    let scratch = Scratch::new();
    let server = Server::start(|_| {
        Reply::json(
            200,
            r#"{"rows": [{"id": 7300000000000000123, "price": 2.50, "name": "={{x}}, \"y\""}]}"#,
        )
        .header("X-A", "1")
        .header("X-A", "2")
    });
    scratch.request("list", "GET", &server.url("/"), "");
    scratch.json_request(
        "put",
        "PUT",
        &server.url("/{{id}}"),
        r#"{"price":{{price}},"name":"{{name}}"}"#,
        "",
    );
    let finished = run(&scratch, r#"
        list request start {"request": "list"}
        pick select list {"fields": [{"name": "rows", "path": "body.rows"}, {"name": "ids", "path": "$.body.rows[*].id"}, {"name": "a", "path": "headers['x-a']"}, {"name": "miss", "path": "body.rows[-2]"}]}
        each for-each pick
        put request each {"request": "put"}
        same evaluate pick {"code": "value.map(({ id }) => ({ id, none: [] }))"}
        json write-file same {"path": "exports/rows.json"}
        csv write-file pick {"path": "exports/{{[0].id}}.csv", "format": "csv"}
        ids write-file pick.ids {"path": "ids.csv", "format": "csv"}
        rest template pick.all {"text": "{{ids}} {{a}} {{miss}}"}
        out output rest"#).await;
    assert_eq!(output(&finished), r#""[7300000000000000123] 1, 2 null""#);
    assert_eq!(
        (server.last().target, server.last().text()),
        (
            "/7300000000000000123".into(),
            r#"{"price":2.50,"name":"={{x}}, \"y\""}"#.into()
        )
    );
    assert_eq!(
        scratch.read("exports/rows.json"),
        "[\n  {\n    \"id\": 7300000000000000123,\n    \"none\": []\n  }\n]\n"
    );
    assert_eq!(
        scratch.read("exports/7300000000000000123.csv"),
        "id,price,name\n7300000000000000123,2.50,\"'={{x}}, \"\"y\"\"\"\n"
    );
    assert_eq!(scratch.read("ids.csv"), "7300000000000000123\n");
}

#[tokio::test]
async fn a_response_at_send_does_not_replace_the_users_variables() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    scratch.manifest(&format!(
        "[[variables]]\nname = 'url'\nvalue = '{}'",
        server.url("")
    ));
    scratch
        .request("a", "GET", "{{url}}/a", "")
        .request("b", "GET", "{{url}}/b?{{$uuid}}", "");
    output(&run(&scratch, "a request start {\"request\": \"a\"}\nb request a {\"request\": \"b\"}\nc request b {\"request\": \"b\"}").await);
    let seen = server.seen();
    assert_eq!(
        seen.iter().map(|seen| seen.path()).collect::<Vec<_>>(),
        ["/a", "/b", "/b"]
    );
    assert_ne!(seen[1].target, seen[2].target);
}

#[tokio::test]
async fn a_failure_ends_the_run_unless_fail_is_wired() {
    let scratch = Scratch::new();
    let server = Server::start(|seen| {
        Reply::json(
            if seen.path() == "/ok" { 200 } else { 404 },
            r#"{"why": "gone"}"#,
        )
    });
    scratch
        .request("gone", "GET", &server.url("/gone"), "")
        .request("closed", "GET", &format!("http://{}", closed_address()), "");
    scratch.request(
        "checked",
        "GET",
        &server.url("/ok"),
        "[[assertions]]\ntarget = 'json'\npath = '$.why'\ncheck = 'equals'\nexpected = 'here'",
    );
    for (block, why, carried) in [
        (
            r#"request start {"request": "gone"}"#,
            "404 Not Found",
            r#""body":{"why":"gone"}"#,
        ),
        (
            r#"request start {"request": "checked"}"#,
            "check failed: $.why equals here",
            r#""status":200"#,
        ),
        (
            r#"request start {"request": "closed"}"#,
            "is the server running?",
            r#"{"error":"#,
        ),
        (
            r#"evaluate start {"code": "value.a.b"}"#,
            "line 1: TypeError",
            "TypeError",
        ),
        (
            r#"write-file start {"path": "requests/x.json"}"#,
            "the workspace's own files",
            "own files",
        ),
        (
            r#"write-file start {"path": "../x.json"}"#,
            "cannot use the path",
            "cannot use",
        ),
        (
            r#"write-file start {"path": "{{nothing}}.json"}"#,
            "has no value",
            "has no value",
        ),
    ] {
        let alone = run(&scratch, &format!("it {block}\nout output it")).await;
        assert!(
            failure(&alone).starts_with("it: ") && failure(&alone).contains(why),
            "{}",
            alone.record
        );
        assert_eq!((alone.record.ending, alone.output), (Ending::Failed, None));
        let wired = run(&scratch, &format!("it {block}\nout output it.fail")).await;
        assert!(output(&wired).contains(carried), "{}", wired.record);
    }
    assert!(failure(&run(&scratch, "it for-each start").await).contains("needs a list"));
}

#[tokio::test]
async fn a_poll_times_out_with_its_last_response() {
    let (scratch, server) = (
        Scratch::new(),
        Server::start(|_| Reply::json(200, r#"{"state": "busy"}"#)),
    );
    scratch.request("job", "GET", &server.url("/"), "");
    let poll = r#"job poll start {"request": "job", "until": "value.body.state == 'done'", "interval": 0.01, "deadline": 0.03}"#;
    assert!(
        output(&run(&scratch, &format!("{poll}\nout output job.timeout")).await).contains("busy")
    );
    assert!(
        failure(&run(&scratch, &format!("{poll}\nout output job")).await)
            .starts_with("job: still waiting after 0.03 s")
    );
}

#[tokio::test]
async fn a_repeat_follows_a_cursor_until_the_last_page_and_never_stops_short_in_silence() {
    let scratch = Scratch::new();
    let server = Server::start(|seen| {
        Reply::json(
            200,
            match &*seen.target {
                "/?after=" => json!({ "items": [1, 2], "next": "b" }),
                "/?after=b" => json!({ "items": [3], "next": "c" }),
                _ => json!({ "items": [4] }),
            },
        )
    });
    scratch
        .manifest("[[variables]]\nname = 'cursor'\nvalue = ''")
        .request("list", "GET", &server.url("/?after={{cursor}}"), "");
    let flow = |count| {
        format!(
            r#"
        pages repeat start {{"count": {count}, "until": "!value.body.next"}}
        list request pages {{"request": "list"}}
        keep set-variable list {{"variables": [{{"name": "cursor", "path": "body.next", "scope": "run"}}]}}
        all collect keep
        items evaluate all {{"code": "value.flatMap((page) => page.body.items)"}}
        out output items"#
        )
    };
    assert_eq!(output(&run(&scratch, &flow(100)).await), "[1,2,3,4]");
    assert!(failure(&run(&scratch, &flow(2)).await).contains("still false after 2 rounds"));
}

#[tokio::test]
async fn tests_decide_the_ending_but_do_not_stop_the_run() {
    let finished = run(&Scratch::new(), r#"
        rows value {"value": "[{\"a\": 1, \"name\": \"x\"}, {\"a\": 22}]"}
        check assert rows {"checks": [{"name": "two", "condition": "value.length == 2"}, {"name": "throws", "condition": "value[5].a"}]}
        more evaluate check.failed {"code": "pm.test('in code', () => pm.expect(1).to.equal(2)); console.log('hi'); value"}
        show display more
        out output show"#).await;
    let record = &finished.record;
    assert_eq!(
        (record.ending, record.tests_passed, record.tests_failed),
        (Ending::Failed, 1, 2)
    );
    assert_eq!(
        record.blocks[3].text,
        "hi\ntest failed: in code: AssertionError: expected 1 to equal 2"
    );
    assert_eq!(record.blocks[4].text, "a   name\n1   x\n22");
    assert!(output(&finished).starts_with("[{"));
}

#[tokio::test]
async fn inputs_are_converted_and_checked() {
    let scratch = Scratch::new();
    let plan = plan(
        &scratch,
        "test",
        r#"
        input {"name": "n", "type": "number", "required": true}
        input {"name": "on", "type": "bool", "default": "yes"}
        input {"name": "text", "type": "text"}
        input {"name": "list", "type": "list"}
        input {"name": "any"}
        out output start"#,
    );
    let engine = engine(&scratch);
    let start = |inputs: &[(&str, &str)]| {
        inputs
            .iter()
            .fold(Run::new(&engine, &plan), |run, (name, text)| {
                run.input(name, text)
            })
            .start()
    };
    let finished = start(&[("n", "1.50"), ("text", "007"), ("list", "[1, 2]")])
        .await
        .unwrap();
    assert_eq!(
        output(&finished),
        r#"{"n":1.50,"on":true,"text":"007","list":[1,2],"any":null}"#
    );
    for (inputs, error) in [
        (&[][..], "input `n` is required"),
        (&[("n", "x")], "input `n` must be a number"),
        (
            &[("m", "1")],
            "the flow has no input `m`; its inputs are: n, on, text, list, any",
        ),
    ] {
        assert_eq!(start(inputs).await.unwrap_err().to_string(), error);
    }
}

#[tokio::test]
async fn a_paused_block_passes_its_input_on() {
    let scratch = Scratch::new();
    let mut flow = outline("n value {\"value\": 1}\nsend request n\nout output send")
        .apply(&Flow::default())
        .unwrap();
    flow.blocks[2].paused = true;
    assert_eq!(
        output(
            &Run::new(&engine(&scratch), &save(&scratch, flow))
                .start()
                .await
                .unwrap()
        ),
        "1"
    );
}

#[tokio::test]
async fn a_sub_flow_takes_inputs_and_computes_on_their_real_values() {
    let scratch = Scratch::new();
    plan(
        &scratch,
        "inner",
        r#"
        input {"name": "n", "type": "number", "required": true}
        input {"name": "text"}
        half evaluate start {"code": "if (value.n % 2) throw new Error('odd'); [value.n / 2, value.text.includes('93b1')]"}
        out output half"#,
    );
    let outer = plan(
        &scratch,
        "outer",
        r#"
        input {"name": "n"}
        input {"name": "text", "type": "secret"}
        call flow start {"flow": "inner"}
        out output call"#,
    );
    let engine = engine(&scratch);
    let start = |n| {
        Run::new(&engine, &outer)
            .input("n", n)
            .input("text", TOKEN)
            .start()
    };
    assert_eq!(output(&start("4").await.unwrap()), "[2,true]");
    assert_eq!(
        failure(&start("3").await.unwrap()),
        "call/half: line 1: Error: odd"
    );
}

#[tokio::test]
async fn variables_are_kept_in_their_scope() {
    let scratch = Scratch::new();
    scratch
        .manifest("[[variables]]\nname = 'kept'\nvalue = 'old'")
        .environment("dev", "");
    let plan = plan(
        &scratch,
        "test",
        r#"
        data value {"value": {"a": "{{x}}", "b": [1]}}
        set set-variable data {"variables": [{"name": "e", "path": "a"}, {"name": "w", "path": "b", "scope": "workspace"}, {"name": "kept", "path": "none", "scope": "workspace"}, {"name": "r", "path": "b", "scope": "run"}]}
        get get-variable set {"name": "r"}
        say template get {"text": "{{e}} {{w}} {{kept}} {{[0]}}"}
        out output say"#,
    );
    assert!(
        failure(&Run::new(&engine(&scratch), &plan).start().await.unwrap())
            .contains("none is active")
    );
    let engine = Engine::builder(workspace(&scratch))
        .environment("dev")
        .build()
        .unwrap();
    assert_eq!(
        output(&Run::new(&engine, &plan).start().await.unwrap()),
        r#""{{x}} [1] old 1""#
    );
    assert!(
        scratch
            .read("environments/dev.toml")
            .contains("{{$hexDecode('7b7b')}}x}}")
    );
    assert!(scratch.read("workspace.toml").contains("value = \"[1]\""));
}

#[tokio::test]
async fn limits_and_a_stop_end_a_run_with_a_record() {
    let scratch = Scratch::new();
    let endless = run(&scratch, "a repeat start {\"count\": 100000}\nb log a").await;
    assert_eq!(
        failure(&endless),
        "b #9999: the run reached its limit of 10000 block runs"
    );
    assert_eq!(endless.record.blocks.len(), 500);

    let (engine, records) = (engine(&scratch), Records::default());
    let slow = plan(
        &scratch,
        "slow",
        r#"a delay start {"milliseconds": 600000}"#,
    );
    let mut limits = Limits::default();
    limits.time = Duration::from_millis(10);
    assert!(
        failure(
            &Run::new(&engine, &slow)
                .limits(limits)
                .start()
                .await
                .unwrap()
        )
        .contains("longer than its limit")
    );
    tokio::time::timeout(
        Duration::from_millis(10),
        Run::new(&engine, &slow).records(records.clone()).start(),
    )
    .await
    .unwrap_err();
    assert_eq!(records.last(None).unwrap().unwrap().ending, Ending::Stopped);
}

/// Approves what says "yes", never confirms, and gives these answers.
struct Answers(Option<Vec<String>>, Mutex<Vec<String>>);

#[async_trait]
impl Person for Answers {
    async fn approve(&self, message: &str) -> io::Result<bool> {
        Ok(message.contains("yes"))
    }

    async fn confirm(&self, notice: &Notice) -> io::Result<bool> {
        self.1.lock().unwrap().push(notice.to_string());
        std::future::pending().await
    }

    async fn fill(&self, _: &Form) -> io::Result<Option<Vec<String>>> {
        Ok(self.0.clone())
    }
}

#[tokio::test]
async fn ask_and_approve_need_a_person() {
    let scratch = Scratch::new();
    let plan = plan(
        &scratch,
        "test",
        r#"
        form ask start {"fields": [{"name": "n", "type": "number", "default": 3}, {"name": "go", "type": "choice", "choices": "yes, no"}, {"name": "pin", "type": "secret"}]}
        sure approve form {"message": "{{go}}?"}
        out output sure"#,
    );
    let engine = engine(&scratch);
    for (answers, expected) in [
        (
            Some(["", "YES", TOKEN]),
            r#"{"n":3,"go":"yes","pin":"••••••(pin)"}"#,
        ),
        (Some(["1", "no", ""]), "(none)"),
        (None, "(none)"),
    ] {
        let person = Arc::new(Answers(
            answers.map(|answers| answers.map(String::from).into()),
            Mutex::default(),
        ));
        assert_eq!(
            output(
                &Run::new(&engine, &plan)
                    .person(Some(person))
                    .start()
                    .await
                    .unwrap()
            ),
            expected
        );
    }
    assert!(
        failure(&Run::new(&engine, &plan).start().await.unwrap())
            .starts_with("form: it needs a person")
    );
}

#[tokio::test]
async fn the_device_sign_in_template_runs_once_it_has_its_requests() {
    let scratch = Scratch::new();
    let tries = AtomicUsize::new(0);
    let server = Server::start(move |seen| match &*seen.target {
        "/device" => Reply::json(
            200,
            json!({ "device_code": "d-1", "user_code": "WDJB", "verification_uri": "http://shop.test/d" }),
        ),
        "/token?code=d-1" if tries.fetch_add(1, Ordering::SeqCst) > 1 => {
            Reply::json(200, json!({ "access_token": TOKEN, "expires_in": 60 }))
        }
        _ => Reply::json(400, json!({ "error": "authorization_pending" })),
    });
    scratch
        .environment("dev", "")
        .request("device", "POST", &server.url("/device"), "")
        .request(
            "token",
            "POST",
            &server.url("/token?code={{deviceCode}}"),
            "",
        );
    let mut flow = Template::named("device-sign-in")
        .unwrap()
        .flow("Sign in")
        .unwrap();
    flow.blocks[1].settings["request"] = "device".into();
    flow.blocks[3].settings.extend([
        ("request".into(), "token".into()),
        ("interval".into(), 0.into()),
    ]);
    let engine = Engine::builder(workspace(&scratch))
        .environment("dev")
        .build()
        .unwrap();
    let person = Arc::new(Answers(None, Mutex::default()));
    let finished = Run::new(&engine, &save(&scratch, flow))
        .person(Some(person.clone()))
        .start()
        .await
        .unwrap();
    assert_eq!(output(&finished), r#""Signed in for 60 seconds""#);
    assert_eq!(
        *person.1.lock().unwrap(),
        ["Sign in\nOpen the link and enter the code.\nCode: WDJB\nLink: http://shop.test/d"]
    );
    assert_eq!(
        engine.variable(None, "accessToken").unwrap().unwrap().text,
        TOKEN
    );
    assert!(
        scratch
            .read("environments/dev.toml")
            .contains("secret = true")
            && scratch.files_holding(TOKEN).is_empty()
    );
}

#[tokio::test]
async fn each_round_of_a_loop_gets_a_large_outer_value_afresh() {
    let make = "({ n: 1, rows: Array.from({ length: 600 }, (_, id) => ({ id, tags: ['a'], big: 9007199254740993n })) })";
    // The first rounds parse the value whole, and the later ones in parts.
    for (code, expected) in [
        (
            "[all.rows.length, all.rows[599].id, all.rows[600], all.rows['01'], all.none]",
            "[600,599,null,null,null]",
        ),
        (
            "[Array.isArray(all.rows), 'n' in all, 'x' in all, 5 in all.rows, all.rows.at(-1).big]",
            "[true,true,false,true,9007199254740993]",
        ),
        (
            "all.rows[3].tags.push('b'); [all.rows[3] === all.rows[3], all.rows.filter((it) => it.tags.length > 1).map((it) => it.id)]",
            "[true,[3]]",
        ),
        (
            "all.rows[0].id = -1; all.rows.reverse().pop().id + all.rows.length",
            "598",
        ),
        (
            "delete all.n; all.more = 1; [Object.keys(all), JSON.stringify(all.rows).length]",
            r#"[["rows","more"],28091]"#,
        ),
        (
            "let sum = 0; for (const row of all.rows) sum += row.id; [sum, { ...all }.n]",
            "[179700,1]",
        ),
        (
            "pm.expect(all.rows.slice(1, 3).map((it) => it.id)).to.eql([1, 2]); pm.expect(all).to.eql(structuredClone(all)); 1",
            "1",
        ),
    ] {
        let lines = format!(
            r#"all evaluate start {}
            rounds repeat all {{"count": 5}}
            read evaluate all=all,round=rounds {}
            each collect read
            out output each"#,
            json!({"code": make}),
            json!({"code": code}),
        );
        let finished = run(&Scratch::new(), &lines).await;
        assert_eq!(
            output(&finished),
            format!("[{}]", [expected; 5].join(",")),
            "{code}"
        );
    }
}

#[tokio::test]
async fn paths_into_a_large_value_keep_apart() {
    let finished = run(
        &Scratch::new(),
        r#"all evaluate start {"code": "Array.from({ length: 3 }, (_, id) => ({ id, pad: 'x'.repeat(9000) }))"}
        row for-each all
        text template row {"text": "{{id}} {{[0]}} {{value.id}}"}
        each collect text
        ends select all {"fields": [{"name": "a", "path": "[0].id"}, {"name": "b", "path": "[-1].id"}, {"name": "c", "path": "[0].id"}]}
        both evaluate each=each,ends=ends.all {"code": "[each, ends]"}
        out output both"#,
    )
    .await;
    assert_eq!(
        output(&finished),
        r#"[["0 {{[0]}} 0","1 {{[0]}} 1","2 {{[0]}} 2"],{"a":0,"b":2,"c":0}]"#
    );
}
