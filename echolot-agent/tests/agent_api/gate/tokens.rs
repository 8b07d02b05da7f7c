//! OAuth tokens: fetched through the gate, masked, and tied to their hosts.

use echolot_agent::CallStatus;
use echolot_agent::gate::Answer;
use echolot_testkit::{Reply, Server};
use serde_json::json;

use super::{World, call, done};

const ACCESS: &str = "at-70c1f2a9e4";

fn world() -> World {
    let world = World::with(Server::start(|seen| match seen.path() {
        "/token" => Reply::json(200, json!({"access_token": ACCESS})),
        _ => Reply::new(
            200,
            seen.header("authorization").unwrap_or_default().to_owned(),
        ),
    }));
    let url = world.a.url("/token");
    let auth = format!(
        "[auth]\ntype = 'oauth2'\ngrant = 'client-credentials'\ntoken-url = '{url}'\nclient-id = 'app'"
    );
    let variables = echolot_testkit::variable("base", &world.a.url(""));
    world
        .scratch
        .manifest(&variables)
        .request("me", "GET", "{{base}}/me", &auth);
    world
}

#[tokio::test]
async fn fetching_a_token_is_part_of_the_one_question() {
    let world = world();
    let request = world.scratch.read("requests/me.req.toml");
    (world.scratch).write("requests/me.req.toml", request.replace("GET", "POST"));
    let session = world.session();
    assert_eq!(
        call(&session, "send_request", json!({"path": "me"}))
            .await
            .status,
        CallStatus::Denied
    );
    assert!(world.question().to_string().contains("/token"));
    assert_eq!(world.a.seen(), []);

    world.answering(Answer::Once);
    let output = done(&session, "send_request", json!({"path": "me"})).await;
    assert!(output.ends_with("Bearer ••••••(access_token)"), "{output}");
    assert_eq!(world.asked_about(), ["unsafe-send"]);
    assert!(world.scratch.files_holding(ACCESS).is_empty());
}

#[tokio::test]
async fn a_get_with_the_users_oauth_asks_nothing() {
    let world = world();
    done(&world.session(), "send_request", json!({"path": "me"})).await;
    assert_eq!((world.asked().len(), world.a.seen().len()), (0, 2));
}

#[tokio::test]
async fn an_agent_cannot_dress_a_post_as_a_token_fetch() {
    let world = world();
    let request = world.scratch.read("requests/me.req.toml");
    let session = world.answering(Answer::Once).session();
    let wipe = request.replace("/token", "/orders/wipe");
    super::write(&session, "requests/wipe.req.toml", &wipe).await;
    world.answering(Answer::Deny(None)).asked();
    for session in [session, world.session()] {
        call(&session, "send_request", json!({"path": "wipe"})).await;
        assert_eq!(world.asked_about(), ["unsafe-send"]);
    }
    assert_eq!(world.a.seen(), []);
}

#[tokio::test]
async fn a_token_for_another_known_host_counts_as_a_new_host() {
    let world = world();
    world.scratch.request("other", "GET", &world.b.url("/"), "");
    let arguments =
        json!({"path": "me", "variables": [{"name": "base", "value": world.b.url("")}]});
    call(&world.session(), "send_request", arguments).await;
    assert!(world.asked_about()[0].contains("new-host"));
    assert_eq!(world.b.seen(), []);
}
