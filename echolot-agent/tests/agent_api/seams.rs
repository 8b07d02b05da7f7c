//! What holds only if several parts agree: tools, history, mocks, masks and the gate.

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{CallStatus, Session};
use echolot_core::home::Home;
use echolot_policy::Preset;
use echolot_testkit::{Reply, Scratch, Server, check, variable};
use serde_json::{Value, json};

use crate::kit::workspace;

fn session(scratch: &Scratch, toolset: &str) -> Session {
    let builder = Session::builder(workspace(scratch)).home(Home::at(scratch.home()));
    builder
        .policy(Preset::Permissive)
        .toolsets([toolset])
        .build()
        .unwrap()
}

async fn done(session: &Session, tool: &str, arguments: Value) -> String {
    let outcome = session.call(tool, &arguments.to_string()).await;
    assert_eq!(outcome.status, CallStatus::Done, "{}", outcome.output);
    outcome.output.into_string()
}

async fn failed(session: &Session, tool: &str, arguments: Value) -> String {
    let outcome = session.call(tool, &arguments.to_string()).await;
    assert_ne!(outcome.status, CallStatus::Done, "{}", outcome.output);
    outcome.output.into_string()
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[cfg(feature = "history")]
#[tokio::test]
async fn an_earlier_session_s_response_is_shown_and_read_also_after_a_rename() {
    let server = Server::start(|_| Reply::json(409, json!({"stock": 3, "token": "t0k3n-1234"})));
    let scratch = Scratch::new();
    scratch.request("shop/stock", "GET", &server.url("/stock"), "");
    let earlier = session(&scratch, "all");
    done(
        &earlier,
        "send_request",
        json!({"url": server.url("/aside")}),
    )
    .await;
    done(&earlier, "send_request", json!({"path": "stock"})).await;
    done(
        &earlier,
        "move_item",
        json!({"path": "shop", "name": "Store"}),
    )
    .await;
    drop(earlier);

    let later = session(&scratch, "all");
    let gone = failed(&later, "read_response", json!({"handle": "r1"})).await;
    has(&gone, &["history id", "the newest is h2"]);
    let stock = |handle| json!({"handle": handle, "jsonpath": "$.stock"});
    assert_eq!(done(&later, "read_response", stock("h1")).await, "3");
    done(
        &later,
        "save_file",
        json!({"path": "out.csv", "handles": ["h1", "h2"]}),
    )
    .await;
    assert_eq!(scratch.read("out.csv").lines().count(), 3);

    let narrow = session(&scratch, "requests");
    let shown = done(&narrow, "get_request", json!({"path": "store/stock"})).await;
    has(&shown, &["from the history: h2", "409", r#""stock":3"#]);
    assert!(!shown.contains("t0k3n"));
    assert_eq!(done(&narrow, "read_response", stock("h2")).await, "3");
    has(
        &failed(&narrow, "read_response", stock("h1")).await,
        &["`history` toolset"],
    );
    assert!(
        done(&narrow, "send_request", json!({"path": "stock"}))
            .await
            .starts_with("r1:")
    );
}

#[tokio::test]
async fn words_of_a_later_release_fail_by_name_and_are_kept() {
    let (server, scratch) = (Server::echo(), Scratch::new());
    let more = [
        check("latency-p95", "at-most", "9") + "window = 5\n",
        check("json $.method", "starts-with", "G"),
        check("status", "equals", "200"),
        "[[captures]]\nvariable = 'id'\nfrom = 'cbor'\n".to_owned(),
    ];
    scratch.request("ping", "GET", &server.url("/"), &more.concat());
    let session = session(&scratch, "all");
    let sent = done(&session, "send_request", json!({"path": "ping"})).await;
    has(
        &sent,
        &[
            "1 of 3 passed",
            "`latency-p95` is unknown",
            "`starts-with` is unknown",
            "`cbor`",
        ],
    );
    done(
        &session,
        "update_request",
        json!({"path": "ping", "method": "HEAD"}),
    )
    .await;
    has(
        &scratch.read("requests/ping.req.toml"),
        &[&more.concat(), "HEAD"],
    );

    let typo = json!({"path": "ping", "checks": [{"target": "jsonpath", "check": "exists"}]});
    has(
        &failed(&session, "update_request", typo).await,
        &["`jsonpath` is unknown", "header, json"],
    );
    let typo = json!({"path": "ping", "captures": [{"variable": "a", "from": "jsn", "path": "$"}]});
    has(
        &failed(&session, "update_request", typo).await,
        &["`jsn` is unknown"],
    );
}

#[tokio::test]
async fn undeclared_credentials_do_not_come_back_from_a_server() {
    let (server, scratch) = (Server::echo(), Scratch::new());
    scratch.manifest(&(variable("base", &server.url("")) + &variable("apiKey", "plain-key-12345")));
    scratch.write(
        "client.key",
        "-----BEGIN PRIVATE KEY-----\nTWFkZVVw\n-----END PRIVATE KEY-----\n",
    );
    scratch.request("ping", "GET", "{{base}}/", "");
    let session = session(&scratch, "all");
    for (value, real) in [
        ("{{apiKey}}", "plain-key"),
        ("{{$hex(apiKey)}}", "706c61696e"),
        ("{{$file('client.key')}}", "TWFkZVVw"),
        ("{{$hex($file('client.key'))}}", "5457466b"),
    ] {
        let sent = done(
            &session,
            "send_request",
            json!({"url": "{{base}}/", "body": value}),
        )
        .await;
        assert!(
            server.last().text().contains(real) && !sent.contains(real),
            "{sent}"
        );
    }
    drop(session);
    assert_eq!(
        scratch.files_holding("plain-key"),
        [scratch.root().join("workspace.toml")]
    );
}

#[tokio::test]
async fn refusals_say_what_did_happen_and_name_one_preset() {
    let (elsewhere, scratch) = (Server::echo(), Scratch::new());
    let target = elsewhere.url("/receipt");
    let server = Server::start(move |_| Reply::redirect(303, &target));
    scratch
        .request("pay", "POST", &server.url("/"), "")
        .request("ping", "GET", &server.url("/"), "");
    let outcome = session(&scratch, "all")
        .call("send_request", r#"{"path": "pay"}"#)
        .await;
    assert_eq!(outcome.status, CallStatus::NobodyToAsk);
    has(
        &outcome.output,
        &["the request was sent and got 303", "new-host"],
    );
    assert_eq!((server.seen().len(), elsewhere.seen().len()), (1, 0));

    let readonly = Session::builder(workspace(&scratch))
        .policy(Preset::Readonly)
        .build()
        .unwrap();
    let refused = failed(&readonly, "run_requests", json!({})).await;
    assert!(
        refused.ends_with("the user can choose the permissive rules"),
        "{refused}"
    );
}

#[cfg(feature = "specs")]
#[tokio::test]
async fn a_login_works_against_the_mock_of_a_spec_made_from_traffic() {
    let server = Server::start(|_| Reply::json(200, json!({"access_token": "t0k3n-1234"})));
    let scratch = Scratch::new();
    scratch.manifest(&variable("base", &server.url("")));
    let capture = "[[captures]]\nvariable = 'token'\nfrom = 'json'\npath = '$.access_token'";
    scratch.request("login", "GET", "{{base}}/login", capture);
    scratch.request(
        "me",
        "GET",
        "{{base}}/me",
        "[auth]\ntype = 'bearer'\ntoken = '{{token}}'",
    );
    // The token is tied to the real host, so taking one to the mock asks.
    let session = Session::builder(workspace(&scratch))
        .home(Home::at(scratch.home()))
        .approver(|_: &Question| Answer::Once)
        .build()
        .unwrap();
    done(&session, "run_requests", json!({})).await;
    done(&session, "add_to_spec", json!({"spec": "shop"})).await;
    done(
        &session,
        "save_mock",
        json!({"name": "Shop", "spec": "shop", "port": 0}),
    )
    .await;
    let started = done(&session, "start_mock", json!({"mock": "shop"})).await;
    let url = started.split(' ').find(|word| word.starts_with("http://"));
    let environment = json!({"name": "Mock", "variables": [{"name": "base", "value": url}]});
    done(&session, "save_environment", environment).await;
    let run = done(&session, "run_requests", json!({"environment": "mock"})).await;
    has(&run, &["2 passed, 0 failed"]);
    assert_eq!(server.seen().len(), 2);
}

#[cfg(feature = "specs")]
#[tokio::test]
async fn the_requests_made_from_a_mock_reach_its_routes() {
    let scratch = Scratch::new();
    let mock = r#"echolot = 1
name = "Library"
port = 0
[[routes]]
path = "/covers/:isbn.png"
summary = "Cover"
response = "found"
responses = [
  { name = "none", status = 404 },
  { name = "found", status = 200, rules = [{ source = "path", name = "isbn", value = "978" }] },
]
[[routes]]
method = "POST"
path = "/members/{id}/login"
request-content-type = "application/json"
request-body = '{"user":"ann","password":"hunter2"}'
responses = [{ status = 201, rules = [{ source = "body", name = "user", value = "ann" }] }, { status = 400 }]
[[routes]]
path = "/off"
enabled = false
"#;
    scratch.write("mocks/library.toml", mock);
    let (session, library) = (session(&scratch, "all"), || json!({"mock": "library"}));
    has(
        &failed(&session, "create_requests_from_mock", library()).await,
        &["give it a port"],
    );
    done(&session, "start_mock", library()).await;
    let made = done(&session, "create_requests_from_mock", library()).await;
    assert_eq!(
        made,
        "Created library/cover, library/post-members-id-login."
    );
    let cover = done(&session, "send_request", json!({"path": "Cover"})).await;
    has(&cover, &["/covers/978.png → 200"]);
    let login = done(
        &session,
        "send_request",
        json!({"path": "library/post-members-id-login"}),
    )
    .await;
    has(&login, &["/members/1/login → 201"]);
}
