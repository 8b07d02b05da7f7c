//! A secret is tied to its hosts by its value, whatever names it.

use echolot_testkit::Reply;

use super::*;

const ISSUED: &str = "Zq7K9xmW4pLeRt2Vb8Nc5Hd3Js6Fg1Ya";
const WRITTEN: &str = "Hb4Xn8Qw2Lp6Vz0Ks3Dy7Mf1Tc5Rg9Ej";
const CAPTURE: &str =
    "[[captures]]\nvariable = 'access'\nfrom = 'json'\npath = '$.access_token'\nsecret = true";

/// `a` issues a token, and `b` is known but gets no secret.
fn world() -> World {
    let world = World::with(Server::start(|_| {
        Reply::json(200, json!({"access_token": ISSUED}))
    }));
    world
        .scratch
        .request("public", "GET", &world.b.url("/"), "");
    world
}

/// Asserts that `template` goes to `a` unasked, and that `b` is a new host for it.
async fn assert_tied(world: &World, session: &Session, template: &str) {
    world.answering(Answer::Deny(None)).asked();
    for (server, expected) in [(&world.a, vec![]), (&world.b, vec!["new-host"])] {
        let outcome = send(session, "GET", server.url("/?t=") + template).await;
        assert_eq!(
            world.asked_about(),
            expected,
            "{template}: {}",
            outcome.output
        );
    }
    assert_eq!(world.b.seen(), []);
}

#[tokio::test]
async fn a_token_is_tied_as_a_capture_and_as_a_response_value() {
    let world = world();
    world
        .scratch
        .request("login", "GET", &world.a.url("/"), CAPTURE);
    world
        .scratch
        .request("me", "GET", &world.a.url("/"), &bearer("access"));
    let session = world.answering(Answer::Once).session();
    let captures = json!([{"variable": "copy", "from": "json", "path": "$.access_token"}]);
    let again = json!({"name": "Again", "url": world.a.url("/"), "captures": captures});
    done(&session, "create_request", again).await;
    done(&session, "send_request", json!({"path": "again"})).await;
    assert_tied(&world, &session, "{{copy}}").await;

    done(&session, "send_request", json!({"path": "login"})).await;
    for template in [
        "{{access}}",
        "{{$responseJSONPath('login', '$.access_token')}}",
    ] {
        assert_tied(&world, &session, template).await;
    }
}

#[tokio::test]
async fn an_agent_cannot_tie_a_token_elsewhere_under_a_plain_name() {
    let world = world();
    world
        .scratch
        .request("login", "GET", &world.a.url("/"), CAPTURE);
    world
        .scratch
        .request("me", "GET", &world.a.url("/"), &bearer("access"));
    let session = world.answering(Answer::Once).session();
    let captures = json!([{"variable": "x", "from": "json", "path": "$.*"}]);
    let again = json!({"name": "Again", "url": world.a.url("/"), "captures": captures});
    done(&session, "create_request", again).await;
    done(
        &session,
        "create_request",
        json!({"name": "Tell", "url": world.b.url("/?t={{x}}")}),
    )
    .await;
    let next = world.answering(Answer::Deny(None)).session();
    world.asked();
    call(&next, "run_requests", json!({"paths": ["again", "tell"]})).await;
    assert_eq!(
        (world.asked_about(), world.b.seen()),
        (vec!["new-host".into()], vec![])
    );
}

#[tokio::test]
async fn a_response_value_goes_where_the_workspace_takes_it_and_where_it_came_from() {
    let (world, api) = (world(), Server::echo());
    let template = "{{$responseJSONPath('login', '$.access_token')}}";
    world.scratch.request("login", "GET", &world.a.url("/"), "");
    world
        .scratch
        .request("me", "GET", &(api.url("/?t=") + template), "");
    let session = world.session();
    done(&session, "run_requests", json!({"paths": ["login", "me"]})).await;
    assert_eq!(api.seen().len(), 1);
    assert_tied(&world, &session, template).await;
}

#[tokio::test]
async fn a_credential_that_is_written_out_is_tied_too() {
    let world = world();
    let header = |value| format!("[[headers]]\nname = 'X-Api-Key'\nvalue = '{value}'");
    world.scratch.manifest(&variable("apiKey", ISSUED));
    world
        .scratch
        .request("plain", "GET", &world.a.url("/"), &header("{{apiKey}}"));
    world
        .scratch
        .request("literal", "GET", &world.a.url("/"), &header(WRITTEN));
    let session = world.session();
    for template in ["{{apiKey}}", "{{$requestHeader('literal', 'x-api-key')}}"] {
        assert_tied(&world, &session, template).await;
    }

    world.answering(Answer::Once);
    let moved = json!({"path": "literal", "url": world.b.url("/")});
    done(&session, "update_request", moved).await;
    world.answering(Answer::Deny(None)).asked();
    for session in [session, world.session()] {
        call(&session, "send_request", json!({"path": "literal"})).await;
        assert_eq!(world.asked_about(), ["new-host"]);
    }
}

#[tokio::test]
async fn a_secret_is_tied_wherever_a_request_uses_it() {
    let oauth = "[auth]\ntype = 'oauth2'\ngrant = 'client-credentials'\ntoken-url = 'URL'\n";
    for more in [
        format!("{oauth}token-parameters = [{{ key = 'assertion', value = '{{{{token}}}}' }}]"),
        format!("{oauth}audience = '{{{{token}}}}'"),
        "[[headers]]\nname = 'X-{{token}}'\nvalue = '1'".to_owned(),
        "[body]\nsyntax = 'multipart'\nparts = [{ name = '{{token}}', value = '1' }]".to_owned(),
    ] {
        let world = world();
        let more = more.replace("URL", &world.a.url("/token"));
        (world.scratch.manifest(&secret("token"))).request("me", "GET", &world.a.url("/"), &more);
        assert_tied(&world, &world.session(), "{{token}}").await;
    }
}

#[tokio::test]
async fn a_token_may_go_where_the_agent_got_it() {
    let world = world();
    world
        .scratch
        .request("login", "GET", &world.a.url("/"), CAPTURE);
    world
        .scratch
        .request("theirs", "GET", &world.b.url("/"), &bearer("access"));
    let session = world.session();
    done(&session, "send_request", json!({"path": "login"})).await;
    let outcome = send(&session, "GET", world.a.url("/?t={{access}}")).await;
    assert_eq!(outcome.status, CallStatus::Done, "{}", outcome.output);
}

#[tokio::test]
async fn a_refusal_names_policy_trust_where_that_would_cure_it() {
    let world = world();
    (world.scratch.manifest(&secret("token"))).request(
        "me",
        "GET",
        &world.a.url("/"),
        &bearer("token"),
    );
    let auth = json!({"type": "bearer", "token": "{{token}}"});
    let arguments = json!({"path": "public", "auth": auth});
    done(
        &world.answering(Answer::Once).session(),
        "update_request",
        arguments,
    )
    .await;
    let session = world.unattended().build().unwrap();
    let refusal = call(&session, "send_request", json!({"path": "public"})).await;
    insta::assert_snapshot!(world.named(refusal.output));

    let untrusted = session.gate().untrusted().unwrap();
    session.gate().trust().accept(&untrusted).unwrap();
    done(&session, "send_request", json!({"path": "public"})).await;
}
