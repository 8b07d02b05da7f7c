//! Secrets in the runs of flows.

use echolot_core::flow::{Records, Run};
use echolot_core::home::Home;
use echolot_core::send::Engine;
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::json;
use std::sync::Mutex;

use crate::flow_kit::{engine, failure, output, plan, run, workspace};
use crate::flow_runs::TOKEN;

#[tokio::test]
async fn a_secret_is_hidden_from_the_response_that_brought_it_onward() {
    let scratch = Scratch::new();
    let server = Server::start(|seen| match seen.path() {
        "/in" => Reply::json(200, json!({ "grant": { "k": TOKEN } })),
        _ => Reply::json(
            500,
            json!({ "got": seen.header("x-k"), "password": "hunter22" }),
        )
        .header("Set-Cookie", "sid=abcdef123456"),
    });
    scratch
        .request("in", "POST", &server.url("/in"), "")
        .request(
            "use",
            "GET",
            &server.url("/use"),
            "[[headers]]\nname = 'X-K'\nvalue = '{{k}}'",
        );
    let plan = plan(
        &scratch,
        "test",
        r#"
        in request start {"request": "in"}
        early log in
        pick select early {"fields": [{"name": "grant", "path": "body.grant"}]}
        keep set-variable pick {"variables": [{"name": "k", "path": "k", "scope": "run", "secret": true}]}
        file write-file keep {"path": "grant.json"}
        use request file {"request": "use"}"#,
    );
    let (records, live) = (
        Records::open(&Home::at(scratch.home()), &workspace(&scratch)),
        Mutex::new(String::new()),
    );
    let run = Run::new(&engine(&scratch), &plan).records(records.clone());
    let finished = run
        .progress(|block| *live.lock().unwrap() += &block.text)
        .start()
        .await
        .unwrap();
    assert_eq!(server.last().header("x-k"), Some(TOKEN));
    assert!(
        live.lock().unwrap().contains(r#""k":"••••••(k)""#),
        "{live:?}"
    );
    assert_eq!(
        records.last(Some("test")).unwrap().as_ref(),
        Some(&finished.record)
    );
    assert!(
        finished.record.to_string().contains(r#""got":"••••••(k)""#),
        "{}",
        finished.record
    );
    for secret in [TOKEN, "hunter22", "abcdef123456"] {
        assert_eq!(scratch.files_holding(secret), [] as [std::path::PathBuf; 0]);
    }
}

#[tokio::test]
async fn a_token_that_is_wired_straight_to_a_request_stays_out_of_the_record() {
    let scratch = Scratch::new();
    let server = Server::start(|seen| {
        Reply::json(
            if seen.path() == "/in" { 200 } else { 403 },
            json!({ "k": TOKEN }),
        )
    });
    scratch
        .request("in", "POST", &server.url("/in"), "")
        .request("use", "GET", &server.url("/use/{{token}}"), "");
    let finished = run(
        &scratch,
        r#"
        in request start {"request": "in"}
        pick select in {"fields": [{"name": "k", "path": "body.k"}]}
        use request token=pick {"request": "use"}"#,
    )
    .await;
    assert!(server.last().target.ends_with(TOKEN) && failure(&finished).contains("403"));
    assert!(
        !format!("{:?}", finished.record).contains(TOKEN),
        "{}",
        finished.record
    );
}

#[cfg(feature = "history")]
#[tokio::test]
async fn a_secret_that_code_computes_is_never_in_the_history() {
    let scratch = Scratch::new();
    let server = Server::start(|seen| match seen.header("x-k") {
        None => Reply::json(200, json!({ "k": TOKEN })).header("x-copy", TOKEN),
        Some(key) => Reply::json(200, json!({ "bare": key.strip_prefix("Key ") })),
    });
    let header = "[[headers]]\nname = 'X-K'\nvalue = '{{k}}'";
    scratch
        .request("in", "POST", &server.url("/in"), "")
        .request("use", "GET", &server.url("/use"), header);
    let plan = plan(
        &scratch,
        "test",
        r#"
        in request start {"request": "in"}
        make evaluate in {"code": "'Key ' + value.body.k"}
        keep set-variable make {"variables": [{"name": "k", "scope": "run", "secret": true}]}
        use request keep {"request": "use"}
        out output use"#,
    );
    let workspace = workspace(&scratch);
    let history = echolot_core::history::History::of(&Home::at(scratch.home()), &workspace);
    let engine = Engine::builder(workspace).history(history.clone());
    let run = Run::new(&engine.build().unwrap(), &plan).progress(|block| {
        history.flush().unwrap();
        assert!(scratch.files_holding(TOKEN).is_empty(), "{}", block.block);
    });
    let finished = run.start().await.unwrap();
    assert!(output(&finished).contains(r#""bare":"••••••(k)""#));
    assert_eq!(server.last().header("x-k"), Some(&*format!("Key {TOKEN}")));
    assert_eq!(history.list(&Default::default(), None).unwrap().len(), 2);
}
