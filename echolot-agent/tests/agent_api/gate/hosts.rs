//! Known hosts, protected hosts, and the hosts that secrets are tied to.

use echolot_agent::gate::{Answer, HostStatus};
use echolot_agent::{CallStatus, Session};
use echolot_core::send::Captured;
use echolot_core::workspace::CaptureScope;
use serde_json::{Value, json};

use super::{World, bearer, call, done, secret, send, variable, write};

/// A GET that carries `template` in a header.
fn carrying(template: &str, url: String) -> Value {
    json!({"url": url, "headers": [{"name": "X-Note", "value": template}]})
}

/// What a GET to `url` asks about.
async fn asks(world: &World, session: &Session, url: String) -> Vec<String> {
    world.answering(Answer::Deny(None)).asked();
    send(session, "GET", url).await;
    world.asked_about()
}

#[tokio::test]
async fn a_host_is_known_however_the_users_files_name_it() {
    let setups: [fn(&World); 6] = [
        |w| {
            _ = w
                .scratch
                .environment("dev", &variable("base", &w.b.url("")))
        },
        |w| _ = w.scratch.manifest(&variable("base", &w.b.url("/v1"))),
        |w| {
            _ = w
                .scratch
                .request("r", "GET", &w.b.url("/{{unset}}/{{$uuid}}"), "")
        },
        |w| {
            _ = w.scratch.request(
                "r",
                "GET",
                "{{a}}/x",
                &(variable("a", "{{b}}") + &variable("b", w.b.host())),
            )
        },
        |w| {
            _ = w.scratch.request(
                "r",
                "GET",
                &format!("http://me:{{{{token}}}}@{}", w.b.host()),
                &secret("token"),
            )
        },
        |w| {
            _ = w.scratch.write(
                "mcp-servers/s.toml",
                format!(
                    "echolot = 1\nname = 'S'\ntransport = 'http'\nurl = '{}'",
                    w.b.url("/mcp")
                ),
            )
        },
    ];
    for (index, setup) in setups.into_iter().enumerate() {
        let world = World::new();
        setup(&world);
        assert_eq!(
            asks(&world, &world.session(), world.b.url("/")).await,
            [""; 0],
            "setup {index}"
        );
    }
}

#[tokio::test]
async fn a_host_that_an_agent_brought_in_stays_new_until_the_user_adds_it() {
    for way in 0..5 {
        let world = World::new();
        world.scratch.request("via", "GET", "{{later}}/x", "");
        let (session, b) = (world.answering(Answer::Once).session(), world.b.url(""));
        let as_variable =
            json!({"name": "dev", "variables": [{"name": "later", "value": world.b.host()}]});
        match way {
            0 => {
                _ = done(
                    &session,
                    "create_request",
                    json!({"name": "Stray", "url": b}),
                )
                .await
            }
            1 => _ = done(&session, "update_request", json!({"path": "via", "url": b})).await,
            2 => _ = done(&session, "save_environment", as_variable).await,
            3 => {
                write(
                    &session,
                    "requests/_folder.toml",
                    &format!("echolot = 1\n{}", variable("later", &b)),
                )
                .await
            }
            _ => {
                let captured = Captured::new("later", b, CaptureScope::Workspace);
                let engine = session
                    .engine()
                    .for_agent("flow", session.gate().for_call("try_flow", "{}"));
                engine.store(&captured).await.unwrap();
            }
        }
        assert_eq!(
            asks(&world, &session, world.b.url("/")).await,
            ["new-host"],
            "way {way}"
        );

        let next = world.session();
        send(&next, "GET", world.b.url("/")).await;
        assert_eq!(
            world.named(&world.question().reasons[0]),
            "an agent brought B into the workspace, so it stays new until the user adds it \
             (confirm it)"
        );
        assert!(world.b.seen().is_empty());
        let standings: Vec<_> = next
            .gate()
            .hosts()
            .unwrap()
            .iter()
            .map(|it| it.standing)
            .collect();
        assert_eq!(standings, [HostStatus::Used, HostStatus::AddedByAgent]);

        match way % 2 {
            0 => next
                .gate()
                .add_host(world.b.host().parse().unwrap())
                .unwrap(),
            _ => next
                .gate()
                .trust()
                .accept(&next.gate().untrusted().unwrap())
                .unwrap(),
        }
        assert_eq!(asks(&world, &next, world.b.url("/")).await, [""; 0]);
        assert_eq!(
            asks(&world, &world.session(), world.b.url("/")).await,
            [""; 0]
        );
    }
}

#[tokio::test]
async fn addresses_that_begin_alike_can_lead_to_different_hosts() {
    let world = World::new();
    world.scratch.manifest(&variable("half", "http:/"));
    for (path, server) in [("one", &world.a), ("two", &world.b)] {
        let url = format!("{{{{half}}}}/{}/", server.host());
        world.scratch.request(path, "GET", &url, "");
    }
    assert_eq!(
        asks(&world, &world.session(), world.b.url("/")).await,
        [""; 0]
    );
}

#[tokio::test]
async fn what_the_user_saves_during_a_session_is_known_in_the_next() {
    let world = World::new();
    let session = world.answering(Answer::Once).session();
    send(&session, "GET", world.a.url("/")).await;
    world.scratch.request("mine", "GET", &world.b.url("/"), "");
    done(
        &session,
        "create_request",
        json!({"name": "Theirs", "url": world.a.url("/2")}),
    )
    .await;
    assert_eq!(asks(&world, &session, world.b.url("/")).await, ["new-host"]);
    assert_eq!(
        asks(&world, &world.session(), world.b.url("/")).await,
        [""; 0]
    );
}

#[tokio::test]
async fn a_server_of_this_session_is_known_while_it_runs() {
    let world = World::new();
    let session = world.session();
    let serving = session.engine().serving(world.b.host().parse().unwrap());
    assert_eq!(asks(&world, &session, world.b.url("/")).await, [""; 0]);
    drop(serving);
    assert_eq!(asks(&world, &session, world.b.url("/")).await, ["new-host"]);
}

#[tokio::test]
async fn a_host_of_protected_environments_is_protected_however_it_is_reached() {
    let world = World::new();
    world.scratch.environment(
        "prod",
        &format!("protected = true\n{}", variable("base", &world.b.url(""))),
    );
    let session = world.session();
    assert_eq!(
        asks(&world, &session, world.b.url("/")).await,
        ["protected-send"]
    );

    world.answering(Answer::Once);
    done(
        &session,
        "create_request",
        json!({"name": "Direct", "url": world.b.url("/")}),
    )
    .await;
    let moved = json!({"name": "prod", "variables": [{"name": "base", "value": world.a.url("")}]});
    done(&session, "save_environment", moved).await;
    assert_eq!(
        asks(&world, &world.session(), world.b.url("/")).await,
        ["protected-send"]
    );

    session
        .gate()
        .add_host(world.b.host().parse().unwrap())
        .unwrap();
    assert_eq!(
        asks(&world, &world.session(), world.b.url("/")).await,
        ["protected-send"]
    );
    assert!(world.b.seen().is_empty());
}

/// Both servers are known, and `token` goes only to `a`.
fn tied() -> World {
    let world = World::new();
    world.scratch.manifest(&secret("token"));
    world
        .scratch
        .request("me", "GET", &world.a.url("/me"), &bearer("token"));
    world.scratch.request("other", "GET", &world.b.url("/"), "");
    world
}

#[tokio::test]
async fn a_secret_is_tied_to_its_hosts_in_any_form() {
    let world = tied();
    let session = world.session();
    for template in [
        "{{token}}",
        "{{$hex(token)}}",
        "{{$requestVariable('me', 'token')}}",
    ] {
        done(
            &session,
            "send_request",
            carrying(template, world.a.url("/any")),
        )
        .await;
        call(
            &session,
            "send_request",
            carrying(template, world.b.url("/")),
        )
        .await;
        let question = world.question();
        assert_eq!(question.actions.to_string(), "new-host");
        assert_eq!(
            world.named(&question.reasons[0]),
            "the workspace sends the secret token only to A"
        );
    }
    assert!(world.b.seen().is_empty());
}

#[tokio::test]
async fn a_secret_keeps_its_ties_under_another_name() {
    let world = tied();
    let capture = "[[captures]]\nvariable = 'copy'\nfrom = 'json'\npath = '$.body'\nsecret = true";
    world
        .scratch
        .json_request("echo", "GET", &world.a.url("/echo"), "{{token}}", capture);
    let session = world.session();
    done(&session, "send_request", json!({"path": "echo"})).await;
    for template in ["{{$hex(copy)}}", "{{$responseJSONPath('echo', '$.body')}}"] {
        call(
            &session,
            "send_request",
            carrying(template, world.b.url("/")),
        )
        .await;
        assert_eq!(world.asked_about(), ["new-host"], "{template}");
    }
    assert!(world.b.seen().is_empty());
}

#[tokio::test]
async fn an_agent_can_neither_add_a_tie_nor_undo_the_last_one() {
    let world = tied();
    let session = world.answering(Answer::Once).session();
    done(
        &session,
        "update_request",
        json!({"path": "me", "url": world.b.url("/me")}),
    )
    .await;
    world.answering(Answer::Deny(None)).asked();

    let next = world.session();
    assert_eq!(
        call(&next, "send_request", json!({"path": "me"}))
            .await
            .status,
        CallStatus::Denied
    );
    let untrusted = next.gate().untrusted().unwrap();
    assert_eq!(
        world.named(untrusted.lines().join("\n")),
        "secret: token may go to B\nremoved by an agent: the tie of token to A"
    );
    next.gate().trust().accept(&untrusted).unwrap();
    done(&world.session(), "send_request", json!({"path": "me"})).await;
}

#[tokio::test]
async fn each_environments_secret_has_its_own_hosts() {
    let world = World::new();
    for (slug, server) in [("dev", &world.a), ("staging", &world.b)] {
        world.scratch.environment(
            slug,
            &(secret("token") + &variable("base", &server.url(""))),
        );
    }
    world
        .scratch
        .request("me", "GET", "{{base}}/me", &bearer("token"));
    let session = world.session();
    for environment in ["dev", "staging"] {
        done(
            &session,
            "send_request",
            json!({"path": "me", "environment": environment}),
        )
        .await;
    }
    let crossed = json!({"path": "me", "environment": "dev", "variables": [{"name": "base", "value": world.b.url("")}]});
    call(&session, "send_request", crossed).await;
    assert_eq!(world.asked_about(), ["new-host"]);
}

#[tokio::test]
async fn a_protected_environments_secret_is_protected_however_it_is_reached() {
    let world = World::new();
    world
        .scratch
        .environment("prod", &format!("protected = true\n{}", secret("key")));
    let session = world.answering(Answer::Once).session();
    // This name reads ECHOLOT_SECRET_PROD__KEY too.
    write(
        &session,
        "environments/side.toml",
        &format!("echolot = 1\nname = 'Side'\n{}", secret("prod__key")),
    )
    .await;
    world.answering(Answer::Deny(None)).asked();

    let mut arguments = carrying("{{$hex(prod__key)}}", world.a.url("/"));
    arguments["environment"] = json!("side");
    for session in [session, world.session()] {
        call(&session, "send_request", arguments.clone()).await;
        assert_eq!(world.asked_about(), ["protected-send"]);
    }
    assert!(world.a.seen().is_empty());
}
