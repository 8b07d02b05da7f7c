//! What an agent can learn of a secret: its name.

use echolot_agent::{CallStatus, Session};
use echolot_core::secret::{Level, MemoryStore, Secrets};
use echolot_policy::Preset;
use echolot_testkit::{Reply, Server};
use serde_json::{Value, json};

use super::{TOKEN, World, call, done, secret};

fn session_with(world: &World, token: &str) -> Session {
    let secrets = Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", token)]);
    world
        .unattended()
        .secrets(secrets)
        .policy(Preset::Permissive)
        .build()
        .unwrap()
}

/// A server that answers with the header `X-Note`, in a field of an ordinary name.
fn parrot() -> World {
    let reply = |note: Option<&str>| json!({"said": format!("<{}>", note.unwrap_or_default())});
    let world = World::with(Server::start(move |seen| {
        Reply::json(200, reply(seen.header("x-note")))
    }));
    world.scratch.manifest(&secret("token"));
    world
}

fn note(world: &World, template: &str) -> Value {
    json!({"url": world.a.url("/"), "headers": [{"name": "X-Note", "value": template}]})
}

#[tokio::test]
async fn an_echo_of_a_secret_is_masked_in_every_encoding() {
    let world = World::new();
    world.scratch.manifest(&secret("token"));
    let basic = "[auth]\ntype = 'basic'\nusername = 'me'\npassword = '{{token}}'";
    let form = "[body]\nsyntax = 'form'\nfile = 'form.body.form.txt'";
    world
        .scratch
        .write("requests/form.body.form.txt", "note={{token}}");
    world
        .scratch
        .request("form", "POST", &world.a.url("/"), form);
    world
        .scratch
        .request("query", "GET", &world.a.url("/?note={{token}}"), "");
    world.scratch.json_request(
        "json",
        "POST",
        &world.a.url("/"),
        r#"{"note": "{{token}}"}"#,
        "",
    );
    world
        .scratch
        .request("basic", "GET", &world.a.url("/"), basic);

    let session = session_with(&world, "p@ss)w+rd$1");
    let mut seen = done(&session, "run_requests", json!({})).await;
    for path in ["form", "query", "json", "basic"] {
        let summary = done(&session, "send_request", json!({"path": path})).await;
        assert!(summary.contains("••••••("), "{summary}");
        seen += &summary;
        seen += &done(&session, "get_request", json!({"path": path})).await;
    }
    assert_eq!(
        world.a.last().header("authorization"),
        Some("Basic bWU6cEBzcyl3K3JkJDE=")
    );
    drop(session);
    for form in ["p@ss", "p%40ss", "w+rd", "w%2Brd", "cEBzcyl3K3Jk"] {
        assert!(!seen.contains(form), "{form} in {seen}");
        assert_eq!(
            world.scratch.files_holding(form),
            [] as [std::path::PathBuf; 0]
        );
    }
}

#[tokio::test]
async fn a_captured_secret_is_masked_in_that_very_response() {
    let world = World::with(Server::start(|_| {
        Reply::json(
            200,
            json!({"ticket": "fresh-77aa21", "again": "is fresh-77aa21"}),
        )
    }));
    let capture =
        "[[captures]]\nvariable = 'ticket'\nfrom = 'json'\npath = '$.ticket'\nsecret = true";
    world
        .scratch
        .request("login", "GET", &world.a.url("/"), capture);
    let session = session_with(&world, TOKEN);
    let summary = done(&session, "send_request", json!({"path": "login"})).await;
    assert!(
        summary.contains("is ••••••(ticket)") && !summary.contains("77aa21"),
        "{summary}"
    );

    done(&session, "send_request", note(&world, "{{ticket}}")).await;
    assert_eq!(world.a.last().header("x-note"), Some("fresh-77aa21"));
}

#[tokio::test]
async fn what_is_computed_from_a_secret_is_masked() {
    let world = parrot();
    let session = session_with(&world, TOKEN);
    for template in [
        "{{$hex(token)}}",
        "{{$uppercase(token)}}",
        "{{$sha256('x{{token}}')}}",
    ] {
        let summary = done(&session, "send_request", note(&world, template)).await;
        let sent = world.a.last().header("x-note").unwrap().to_owned();
        assert!(
            summary.contains("<••••••(") && !summary.contains(&sent),
            "{summary}"
        );
    }
}

/// Whatever the agent tries, it sees the same with one secret as with another.
#[tokio::test]
async fn reads_searches_checks_and_captures_do_not_depend_on_the_value() {
    let mut views = Vec::new();
    for token in ["tok-4f9a1c77e2b0", "zzz-0000000aaaaa"] {
        let world = parrot();
        let session = session_with(&world, token);
        done(&session, "send_request", note(&world, "{{token}}")).await;
        let mut reads = vec![
            json!({"jsonpath": "$.said"}),
            json!({"jsonpath": "$[?search(@, 'tok-4')]"}),
            json!({"jsonpath": "$[?@ < '<u']"}),
        ];
        reads.extend(["t", "tok", "<tok-4f", "e2b0>"].map(|text| json!({"search": text})));
        reads.extend((8..28).map(|offset| json!({"offset": offset, "length": 3})));
        let mut view = Vec::new();
        for mut read in reads {
            read["handle"] = json!("r1");
            view.push(
                call(&session, "read_response", read)
                    .await
                    .output
                    .into_string(),
            );
        }

        let mut probe = note(&world, "{{token}}");
        probe["name"] = json!("Probe");
        probe["checks"] = json!([
            {"target": "json", "path": "$.said", "check": "matches", "expected": "^<tok"},
            {"target": "body", "check": "contains", "expected": "4f9a"},
        ]);
        probe["captures"] =
            json!([{"variable": "piece", "from": "json", "path": "$[?search(@, 'tok-4')]"}]);
        done(&session, "create_request", probe).await;
        let sent = call(&session, "send_request", json!({"path": "probe"}))
            .await
            .sent;
        view.push(format!("{:?} {:?}", sent[0].checks, sent[0].captures));
        for template in [
            "{{$responseRegex('probe', '<(tok.)')}}",
            "{{$responseRegex('probe', '<(....)')}}",
        ] {
            let outcome = call(&session, "send_request", note(&world, template)).await;
            view.push(format!(
                "{:?} {:?}",
                outcome.status,
                outcome.sent.first().map(|it| it.response.size)
            ));
        }
        views.push(view);
    }
    assert_eq!(views[0], views[1]);
}

#[tokio::test]
async fn a_mask_is_neither_saved_over_a_value_nor_sent() {
    let world = World::new();
    let header = "[[headers]]\nname = 'Authorization'\nvalue = 'Bearer written-out-1234'";
    world
        .scratch
        .request("me", "GET", &world.a.url("/"), header);
    let session = session_with(&world, TOKEN);
    let shown = done(&session, "get_request", json!({"path": "me"})).await;
    assert!(!shown.contains("written-out"), "{shown}");

    let headers = json!([{"name": "Authorization", "value": "Bearer ••••••(Authorization)"}]);
    call(
        &session,
        "update_request",
        json!({"path": "me", "headers": headers}),
    )
    .await;
    assert!(
        world
            .scratch
            .read("requests/me.req.toml")
            .contains("Bearer written-out-1234")
    );
    let outcome = call(
        &session,
        "send_request",
        json!({"url": world.a.url("/"), "headers": headers}),
    )
    .await;
    assert_eq!(
        (outcome.status, world.a.seen().len()),
        (CallStatus::Failed, 0)
    );
}

#[tokio::test]
async fn secrets_that_the_session_never_uses_are_masked_too() {
    let world = World::with(Server::start(|_| {
        Reply::json(
            200,
            json!(["v-of-env", "v-of-folder", "v-of-request", "v-of-later"]),
        )
    }));
    world
        .scratch
        .environment("idle", &secret("a"))
        .request("deep/r", "GET", "{{x}}", &secret("c"));
    world.scratch.write(
        "requests/deep/_folder.toml",
        format!("echolot = 1\nname = 'Deep'\n{}", secret("b")),
    );
    let secrets = Secrets::new(std::sync::Arc::new(MemoryStore::new()));
    let id = echolot_core::workspace::Workspace::open(world.scratch.root())
        .unwrap()
        .id()
        .to_owned();
    let store = |level, name, value| secrets.set(&id, &level, name, value).unwrap();
    store(Level::Environment("idle".into()), "a", "v-of-env");
    store(Level::Folder("deep".into()), "b", "v-of-folder");
    store(Level::Request("deep/r".into()), "c", "v-of-request");
    let session = world.unattended().secrets(secrets.clone()).build().unwrap();
    let summary = done(&session, "send_request", json!({"path": "ping"})).await;
    assert!(
        summary.contains(r#"["••••••(a)","••••••(b)","••••••(c)","v-of-later"]"#),
        "{summary}"
    );

    // As `echolot secret set` does in another terminal.
    store(Level::Workspace, "d", "v-of-later");
    world.scratch.manifest(&secret("d"));
    let summary = done(&session, "send_request", json!({"path": "ping"})).await;
    assert!(!summary.contains("v-of-"), "{summary}");
}
