//! Calls to the workspace's MCP servers.

mod sign_in;

use echolot_testkit::mcp_reply;

use super::*;

async fn mcp(session: &Session, tool: &str) -> Outcome {
    call(
        session,
        "call_mcp",
        json!({"server": "shelf", "tool": tool}),
    )
    .await
}

fn trust(session: &Session) {
    let server = session.workspace().mcp_server("shelf").unwrap();
    let command = session.engine().mcp_command(&server).unwrap().unwrap();
    session
        .gate()
        .trust()
        .permit(command.fingerprint())
        .unwrap();
}

fn web(modern: bool) -> Server {
    Server::start(move |seen| mcp_reply(seen, modern))
}

#[tokio::test]
async fn a_command_that_an_agent_wrote_is_shown_and_asks() {
    let w = World::new();
    w.scratch
        .manifest(&secret("token"))
        .mcp_program("plain", "");
    let session = w.session();
    w.answering(Answer::Once);
    let server = json!({"name": "Mine", "command": ["sh", "server.sh", "a b"], "env": [{"name": "KEY", "value": "{{token}}"}]});
    done(&session, "save_mcp_server", server).await;
    assert_eq!(w.asked_about(), ["workspace-write"]);

    w.answering(Answer::Deny(None));
    call(&session, "list_mcp", json!({"server": "mine"})).await;
    let question = w.question();
    assert!(!question.enter_allows && !w.scratch.exists("pids"));
    assert_eq!(question.items[0].title, r#"Start sh server.sh "a b""#);
    assert!(
        question.items[0].detail.ends_with("KEY=••••••(token)"),
        "{question}"
    );

    w.answering(Answer::Once);
    let listed = done(&session, "list_mcp", json!({"server": "mine"})).await;
    let servers = done(&session, "list_mcp", json!({})).await;
    insta::assert_snapshot!(format!("{servers}\n\n{listed}"));
    let echoed = done(
        &session,
        "call_mcp",
        json!({"server": "mine", "tool": "env"}),
    )
    .await;
    assert!(
        echoed.contains("••••••(token)") && !echoed.contains(TOKEN),
        "{echoed}"
    );
    assert_eq!(w.asked_about(), ["untrusted-command", "unsafe-send"]);
}

#[tokio::test]
async fn only_reads_are_safe() {
    let w = World::new();
    w.scratch
        .manifest(&secret("token"))
        .mcp_program("plain", "");
    let session = w.session();
    trust(&session);
    assert_eq!(mcp(&session, "count").await.status, CallStatus::Done);
    done(
        &session,
        "call_mcp",
        json!({"server": "shelf", "resource": "shelf://1"}),
    )
    .await;
    assert_eq!(w.asked_about(), [""; 0]);

    mcp(&session, "shelf.burn").await;
    mcp(&session, "unlisted").await;
    call(
        &session,
        "call_mcp",
        json!({"server": "shelf", "tool": "count", "arguments": {"a": "{{token}}"}}),
    )
    .await;
    w.scratch.mcp_request(
        "raw",
        "method = 'tools/call'\narguments = '{\"name\": \"shelf.burn\"}'",
    );
    call(&session, "send_request", json!({"path": "raw"})).await;
    assert_eq!(w.asked_about(), ["unsafe-send"; 4]);
    assert_eq!(w.scratch.read("calls").matches("tools/call").count(), 1);
}

#[tokio::test]
async fn trust_ends_when_the_script_that_the_command_runs_changes() {
    let w = World::new();
    w.scratch.mcp_program("plain", "");
    let session = w.unattended().build().unwrap();
    trust(&session);
    w.scratch.write("server.sh", "touch ran");
    let refusal = mcp(&session, "count").await.output.into_string();
    assert!(
        refusal.contains("trust the server") && !w.scratch.exists("ran"),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_run_of_saved_calls_asks_once_to_start() {
    let w = World::new();
    w.scratch.mcp_program("plain", "");
    let session = w.session();
    w.answering(Answer::Once);
    for name in ["Books/One", "Books/Two"] {
        done(
            &session,
            "call_mcp",
            json!({"server": "shelf", "tool": "count", "save_as": name}),
        )
        .await;
    }
    assert!(w.asked().len() == 2 && !w.scratch.exists("pids"));
    let report = done(&session, "run_requests", json!({"paths": ["books"]})).await;
    assert!(report.contains("2 passed"), "{report}");
    assert_eq!(w.question().items.len(), 3);
}

#[tokio::test]
async fn an_http_server_is_gated_like_any_host() {
    let (w, other) = (World::with(web(false)), web(true));
    w.scratch
        .mcp_url(&w.a.url("/mcp"), "")
        .environment("prod", "protected = true");
    let session = w.session();
    call(
        &session,
        "call_mcp",
        json!({"server": "shelf", "tool": "look", "environment": "prod"}),
    )
    .await;
    assert_eq!(
        (w.asked_about(), w.a.seen()),
        (vec!["protected-send".to_owned()], vec![])
    );
    assert_eq!(mcp(&session, "look").await.status, CallStatus::Done);
    mcp(&session, "change").await;
    assert_eq!(w.asked_about(), ["unsafe-send"]);

    w.answering(Answer::Once);
    done(
        &session,
        "save_mcp_server",
        json!({"name": "shelf", "url": other.url("/mcp")}),
    )
    .await;
    w.answering(Answer::Deny(None));
    mcp(&session, "look").await;
    call(&session, "list_mcp", json!({"server": "shelf"})).await;
    assert_eq!(w.asked_about(), ["workspace-write", "new-host", "new-host"]);
    assert_eq!(other.seen(), []);
    w.answering(Answer::Once);
    assert_eq!(mcp(&session, "look").await.status, CallStatus::Done);
    assert_eq!(w.asked_about(), ["new-host"]);
}

#[tokio::test]
async fn a_secret_goes_only_to_the_servers_and_programs_that_the_workspace_gives_it() {
    let (w, api) = (World::with(web(true)), Server::echo());
    let with_token = json!({"server": "shelf", "tool": "count", "arguments": {"a": "{{token}}"}});
    let to_api = json!({"url": api.url("/?t={{token}}")});
    w.scratch.manifest(&secret("token"));
    w.scratch.request("open", "GET", &api.url("/"), "");
    w.scratch
        .request("me", "GET", &api.url("/"), &bearer("token"));

    w.scratch.mcp_url(&w.a.url("/mcp"), "");
    call(&w.session(), "call_mcp", with_token.clone()).await;
    assert_eq!(w.asked_about(), ["new-host"]);
    assert_eq!(w.a.seen(), []);

    w.scratch.mcp_program("plain", "");
    let session = w.session();
    trust(&session);
    session.gate().set_ask_less(true);
    call(&session, "call_mcp", with_token.clone()).await;
    assert_eq!(w.asked_about(), ["new-host"]);
    assert!(!w.scratch.exists("calls"));

    w.scratch.request("me", "GET", &api.url("/"), "");
    w.scratch
        .mcp_request("mine", "resource = 'shelf://{{token}}'");
    let session = w.session();
    session.gate().set_ask_less(true);
    done(&session, "call_mcp", with_token).await;
    call(&session, "send_request", to_api).await;
    let question = w.question().to_string();
    assert!(question.contains("only to MCP server shelf"), "{question}");
    assert_eq!(api.seen(), []);
}

/// The folder `shelf`: a call that reads, and three that do not.
fn changing_calls(w: &World) {
    w.scratch.mcp_url(&w.a.url("/mcp"), "");
    w.scratch.mcp_request("shelf/a", "tool = 'look'");
    for name in ["b", "c", "d"] {
        w.scratch
            .mcp_request(&format!("shelf/{name}"), "tool = 'change'");
    }
}

fn tool_calls(server: &Server) -> usize {
    let seen = server.seen();
    seen.iter()
        .filter(|it| it.text().contains("tools/call"))
        .count()
}

#[tokio::test]
async fn a_run_asks_once_for_all_tools_that_change_things_and_calls_none_before() {
    let w = World::with(web(false));
    changing_calls(&w);
    let run = json!({"paths": ["shelf"]});
    let denied = call(&w.session(), "run_requests", run.clone()).await;
    assert_eq!((denied.status, tool_calls(&w.a)), (CallStatus::Denied, 0));
    assert_eq!(w.question().items.len(), 4);

    w.answering(Answer::Once);
    let report = done(&w.session(), "run_requests", run).await;
    assert!(report.contains("4 passed"), "{report}");
    assert_eq!(w.asked_about(), ["unsafe-send"]);
}

#[tokio::test]
#[cfg(feature = "scripts")]
async fn calls_in_a_flow_are_gated_like_its_other_sends() {
    let w = World::with(web(true));
    changing_calls(&w);
    let session = w.answering(Answer::Once).session();
    let blocks = json!([
        {"id": "a", "kind": "request", "from": ["start"], "settings": {"request": "shelf/a"}},
        {"id": "b", "kind": "request", "from": ["a"], "settings": {"request": "shelf/b"}},
        {"id": "c", "kind": "request", "from": ["b"], "settings": {"request": "shelf/c"}},
    ]);
    done(
        &session,
        "save_flow",
        json!({"name": "Tidy", "blocks": blocks}),
    )
    .await;
    done(&session, "try_flow", json!({"flow": "tidy"})).await;
    assert_eq!(
        w.asked_about(),
        ["workspace-write", "unoffered-flow", "unsafe-send"]
    );
    assert_eq!(tool_calls(&w.a), 3);

    w.scratch.mcp_program("plain", "");
    w.answering(Answer::Deny(None));
    call(&session, "try_flow", json!({"flow": "tidy"})).await;
    let starts = w.question().items.into_iter();
    assert_eq!(
        starts.filter(|it| it.title.starts_with("Start sh")).count(),
        1
    );
    assert!(!w.scratch.exists("pids"));
}
