//! What asks, what a question shows, and what an answer covers.

use echolot_agent::CallStatus;
use echolot_agent::gate::{Answer, Question};
use echolot_core::home::Home;
use echolot_testkit::{Reply, Server};
use serde_json::json;

use super::{World, bearer, call, done, secret, send, variable, write};

fn protect(world: &World) {
    world.scratch.environment("prod", "protected = true");
}

#[tokio::test]
async fn a_session_answer_covers_that_method_to_that_host() {
    let world = World::new();
    world.scratch.request("other", "GET", &world.b.url("/"), "");
    let session = world.answering(Answer::Session).session();
    send(&session, "POST", world.a.url("/orders")).await;
    assert_eq!(world.named(world.question().covers), "every POST to A");

    world.answering(Answer::Deny(None));
    let mut statuses = Vec::new();
    for (method, server) in [("POST", &world.a), ("PUT", &world.a), ("POST", &world.b)] {
        statuses.push(send(&session, method, server.url("/items")).await.status);
    }
    assert_eq!(
        statuses,
        [CallStatus::Done, CallStatus::Denied, CallStatus::Denied]
    );
    assert_eq!(
        (
            world.asked().len(),
            world.a.seen().len(),
            world.b.seen().len()
        ),
        (2, 2, 0)
    );

    let next_session = send(&world.session(), "POST", world.a.url("/items")).await;
    assert_eq!(next_session.status, CallStatus::Denied);
}

#[tokio::test]
async fn once_is_once() {
    let world = World::new();
    let session = world.answering(Answer::Once).session();
    send(&session, "POST", world.a.url("/orders")).await;
    send(&session, "POST", world.a.url("/orders")).await;
    assert_eq!(world.asked_about(), ["unsafe-send", "unsafe-send"]);
}

#[tokio::test]
async fn a_session_answer_covers_every_ordinary_change_but_no_deletion() {
    let world = World::new();
    let session = world.answering(Answer::Session).session();
    done(
        &session,
        "create_request",
        json!({"name": "One", "url": world.a.url("/1")}),
    )
    .await;
    write(&session, "notes.md", "by another tool").await;
    assert_eq!(world.asked_about(), ["workspace-write"]);

    done(&session, "delete_item", json!({"path": "one"})).await;
    let question = world.question();
    assert_eq!(
        (&*question.covers, question.enter_allows),
        ("this same call only", false)
    );
    done(&session, "delete_item", json!({"path": "ping"})).await;
    assert_eq!(world.asked_about(), ["destructive"]);
}

#[tokio::test]
async fn the_question_shows_the_request_as_it_goes_out_with_secrets_masked() {
    let world = World::new();
    let variables = secret("token") + &variable("base", &world.a.url(""));
    world
        .scratch
        .environment("prod", &format!("protected = true\n{variables}"));
    let body = r#"{"item": 7300000000000000123, "proof": "{{$hex(token)}}"}"#;
    world.scratch.json_request(
        "orders/create",
        "POST",
        "{{base}}/orders?k={{token}}",
        body,
        &bearer("token"),
    );
    let session = world.session();
    call(
        &session,
        "send_request",
        json!({"path": "orders/create", "environment": "prod"}),
    )
    .await;
    insta::assert_snapshot!(world.named(world.question()));
}

#[tokio::test]
async fn the_question_shows_a_change_as_a_diff() {
    let world = World::new();
    let arguments = json!({"path": "ping", "method": "POST", "body": "{\"a\": 1}"});
    call(&world.session(), "update_request", arguments).await;
    insta::assert_snapshot!(world.named(world.question()));
    assert!(!world.scratch.exists("requests/ping.body.json"));
}

#[tokio::test]
async fn what_was_shown_is_what_is_sent() {
    let world = World::new();
    world
        .scratch
        .request("order", "POST", &world.a.url("/orders/{{$uuid}}"), "");
    let session = world.answering(Answer::Once).session();
    for (tool, arguments) in [
        ("send_request", json!({"path": "order"})),
        ("run_requests", json!({"paths": ["order"]})),
    ] {
        done(&session, tool, arguments).await;
        let sent = format!("POST {}", world.a.url(&world.a.last().target));
        assert_eq!(world.question().items[0].title, sent);
    }
}

#[tokio::test]
async fn a_protected_environment_asks_however_the_send_is_made() {
    let world = World::new();
    protect(&world);
    let session = world.session();
    let needs_ping = world.b.url("/{{$responseStatus('ping')}}");
    for (tool, mut arguments) in [
        ("send_request", json!({"path": "ping"})),
        ("send_request", json!({"url": world.a.url("/")})),
        ("send_request", json!({"url": needs_ping})),
        ("run_requests", json!({})),
    ] {
        arguments["environment"] = json!("prod");
        assert_eq!(
            call(&session, tool, arguments).await.status,
            CallStatus::Denied
        );
        let question = world.question();
        assert!(question.actions.to_string().ends_with("protected-send"));
        assert!(!question.enter_allows && !question.offers_ask_less);
    }
    assert!(world.a.seen().is_empty() && world.b.seen().is_empty());
}

#[tokio::test]
async fn a_run_of_forty_requests_asks_one_question_that_lists_them() {
    let world = World::new();
    protect(&world);
    let capture = "[[captures]]\nvariable = 'last'\nfrom = 'json'\npath = '$.target'";
    for n in 0..40 {
        let target = if n == 0 { "/first" } else { "/next{{last}}" };
        let method = if n % 2 == 0 { "GET" } else { "POST" };
        world.scratch.request(
            &format!("all/r{n:02}"),
            method,
            &world.a.url(target),
            capture,
        );
    }
    let session = world.answering(Answer::Session).session();
    let run = json!({"paths": ["all"], "environment": "prod"});
    done(&session, "run_requests", run.clone()).await;
    let question = world.question();
    assert_eq!((question.items.len(), world.a.seen().len()), (40, 40));
    assert_eq!(question.covers, "this same call only");
    assert_eq!(question.to_string().matches("User-Agent").count(), 1);

    done(&session, "run_requests", run).await;
    assert_eq!((world.asked().len(), world.a.seen().len()), (0, 80));
    send(&session, "POST", world.a.url("/elsewhere")).await;
    assert_eq!(world.asked_about(), ["unsafe-send"]);
}

#[tokio::test]
async fn the_same_call_may_differ_in_dynamic_values_only() {
    let world = World::new();
    let environment = |id| {
        world
            .scratch
            .environment("prod", &format!("protected = true\n{}", variable("id", id)))
    };
    let request = |more| {
        world.scratch.request(
            "drop",
            "DELETE",
            &world.a.url("/users/{{id}}?n={{$uuid}}"),
            more,
        )
    };
    environment("1");
    request("");
    let session = world.answering(Answer::Session).session();
    let asks = async |arguments: &str| {
        assert_eq!(
            session.call("send_request", arguments).await.status,
            CallStatus::Done
        );
        world.asked().len()
    };
    let same = r#"{"path": "drop", "environment": "prod"}"#;
    assert_eq!(asks(same).await, 1);
    assert_eq!(asks(r#"{"environment":"prod","path":"drop"}"#).await, 0);
    environment("22");
    assert_eq!(asks(same).await, 1);
    request("[[headers]]\nname = 'X-Cascade'\nvalue = 'all'");
    assert_eq!(asks(same).await, 1);
    assert_eq!(asks(same).await, 0);
}

#[tokio::test]
async fn a_narrow_answer_does_not_cover_its_ordinary_parts_elsewhere() {
    let world = World::new();
    world
        .scratch
        .request("both/post", "POST", &world.a.url("/"), "");
    let session = world.answering(Answer::Session).session();
    done(
        &session,
        "create_request",
        json!({"name": "Stray", "folder": "both", "url": world.b.url("/")}),
    )
    .await;
    world.asked();

    for _ in 0..2 {
        done(&session, "run_requests", json!({"paths": ["both"]})).await;
    }
    assert_eq!(world.question().covers, "this same call only");
    send(&session, "POST", world.a.url("/")).await;
    assert_eq!(world.asked_about(), ["unsafe-send"]);
}

#[tokio::test]
async fn a_redirect_is_judged_like_any_send() {
    let b = Server::echo();
    let there = b.url("/landed");
    let world = World {
        b,
        ..World::with(Server::start(move |_| Reply::redirect(302, &there)))
    };
    let outcome = call(&world.session(), "send_request", json!({"path": "ping"})).await;
    assert_eq!(outcome.status, CallStatus::Denied);
    assert_eq!(world.question().items[0].notes, ["ping", "a redirect"]);
    assert!(world.b.seen().is_empty());
}

#[tokio::test]
async fn ask_less_is_turned_on_only_where_it_was_offered() {
    let world = World::new();
    let is_stored = || {
        Home::at(world.scratch.home())
            .settings()
            .unwrap()
            .assistant
            .ask_less
    };
    let session = world.answering(Answer::AskLess).session();
    send(&session, "POST", world.b.url("/")).await;
    assert!(!world.question().offers_ask_less && !is_stored());

    send(&session, "POST", world.a.url("/")).await;
    assert!(world.question().offers_ask_less && is_stored());
    send(&session, "DELETE", world.a.url("/")).await;
    write(&session, "notes.md", "unasked").await;
    send(&session, "GET", world.b.url("/")).await;
    assert_eq!(world.asked_about(), ["new-host"]);

    world
        .scratch
        .manifest("[agents.rules]\nunsafe-send = 'ask'");
    send(&session, "POST", world.a.url("/")).await;
    assert!(!world.question().offers_ask_less);

    world.scratch.manifest("");
    let outside_agent = send(
        &world.unattended().build().unwrap(),
        "POST",
        world.a.url("/"),
    )
    .await;
    assert_eq!(outside_agent.status, CallStatus::NobodyToAsk);
}

#[tokio::test]
async fn a_file_that_changed_while_the_question_was_open_is_not_overwritten() {
    let world = World::new();
    let file = world.scratch.root().join("notes.md");
    let approver = move |_: &Question| {
        std::fs::write(&file, "the user's").unwrap();
        Answer::Once
    };
    let session = world.unattended().approver(approver).build().unwrap();
    let outcome = call(
        &session,
        "write_file",
        json!({"path": "notes.md", "text": "the agent's"}),
    )
    .await;
    assert_eq!(outcome.status, CallStatus::Failed);
    assert_eq!(world.scratch.read("notes.md"), "the user's");
    assert_eq!(session.gate().journal().turns().unwrap(), []);
}
