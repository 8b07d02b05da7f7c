//! The marks on what agents did: where they are kept, and how long.

use std::fs;

use echolot_core::send::{AgentMarks, Engine, SendSpec};

use super::*;

fn marks(world: &World) -> Vec<String> {
    let files = fs::read_dir(world.scratch.root().join("agent-marks"));
    let files = files.into_iter().flatten().map(|it| it.unwrap().path());
    files.map(|it| fs::read_to_string(it).unwrap()).collect()
}

/// `me` takes `token` to `{{base}}`, which is `a`.
fn world() -> World {
    let world = World::new();
    let variables = secret("token") + &variable("base", &world.a.url(""));
    (world.scratch.manifest(&variables)).request("me", "GET", "{{base}}/me", &bearer("token"));
    world.answering(Answer::Once);
    world
}

async fn redirect(world: &World, session: &Session) {
    let variables = json!({"variables": [{"name": "base", "value": world.b.url("")}]});
    done(session, "set_variables", variables).await;
}

fn homeless(world: &World) -> Builder {
    let secrets = Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", TOKEN)]);
    Session::builder(Workspace::open(world.scratch.root()).unwrap()).secrets(secrets)
}

#[tokio::test]
async fn a_diff_that_redirects_a_secret_names_it_and_the_host() {
    let world = world();
    redirect(&world, &world.session()).await;
    let question = world.question();
    assert_eq!(
        world.named(question.reasons.join("\n")),
        "after this change the secret token goes to B, where it did not go before"
    );
    assert_eq!(question.items.len(), 1);
    let mut marks = marks(&world);
    marks.sort_by_key(String::len);
    insta::assert_snapshot!(world.named(marks.join("\n")));
}

#[tokio::test]
async fn a_mark_holds_with_no_home_for_agents_and_for_the_user() {
    let world = world();
    let session = homeless(&world).approver(|_: &Question| Answer::Once);
    redirect(&world, &session.build().unwrap()).await;

    let next = homeless(&world).build().unwrap();
    let refused = call(&next, "send_request", json!({"path": "me"})).await;
    assert_eq!(refused.status, CallStatus::NobodyToAsk);
    assert!(refused.output.contains("confirm what agents did"));
    let secrets = Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", TOKEN)]);
    let user = Engine::builder(next.workspace().clone()).secrets(secrets);
    let (user, me) = (
        user.build().unwrap(),
        SendSpec::saved("me".parse().unwrap()),
    );
    user.send(me.clone()).await.unwrap_err();
    assert_eq!(world.b.seen(), []);

    let host = world.b.host().parse().unwrap();
    next.gate().add_host(host).unwrap();
    user.send(me).await.unwrap();
    done(&next, "send_request", json!({"path": "me"})).await;
}

#[tokio::test]
async fn confirming_counts_in_the_session_that_made_the_change() {
    let world = world();
    let session = world.session();
    redirect(&world, &session).await;
    world.answering(Answer::AddHost).asked();
    for _ in 0..2 {
        done(&session, "send_request", json!({"path": "me"})).await;
    }
    assert_eq!(world.asked_about(), ["new-host"]);
}

#[tokio::test]
async fn ordinary_work_on_known_hosts_leaves_no_mark() {
    let world = world();
    let session = world.session();
    let auth = json!({"type": "bearer", "token": "{{token}}"});
    let captures = json!([{"variable": "id", "from": "json", "path": "$.id"}]);
    let create = json!({"name": "New", "url": "{{base}}/new", "auth": auth, "captures": captures});
    done(&session, "create_request", create).await;
    let read = json!({"name": "One", "url": "{{base}}/{{id}}", "auth": auth});
    done(&session, "create_request", read).await;
    let same = json!({"name": "dev", "variables": [{"name": "base", "value": world.a.url("")}]});
    done(&session, "save_environment", same).await;
    done(&session, "delete_item", json!({"path": "one"})).await;
    assert_eq!(marks(&world), [""; 0]);
}

#[tokio::test]
async fn no_agent_can_write_or_delete_a_mark() {
    let world = world();
    let session = world.session();
    redirect(&world, &session).await;
    let before = marks(&world);
    let files = fs::read_dir(world.scratch.root().join("agent-marks")).unwrap();
    for name in files.map(|it| it.unwrap().file_name().into_string().unwrap()) {
        for path in [format!("agent-marks/{name}"), format!("Agent-Marks/{name}")] {
            for (tool, arguments) in [
                ("save_file", json!({"path": path, "content": ""})),
                ("write_file", json!({"path": path, "text": ""})),
                ("delete_item", json!({"path": path})),
            ] {
                let outcome = call(&session, tool, arguments).await;
                assert_eq!(outcome.status, CallStatus::Failed, "{tool} {path}");
            }
        }
    }
    assert_eq!(marks(&world), before);
}

#[tokio::test]
async fn deleting_the_files_confirms_nothing_in_a_running_session() {
    let world = world();
    redirect(&world, &world.session()).await;
    let session = world.unattended().build().unwrap();
    fs::remove_dir_all(world.scratch.root().join("agent-marks")).unwrap();
    let outcome = send(&session, "GET", world.b.url("/")).await;
    assert_eq!(outcome.status, CallStatus::NobodyToAsk);
}

#[tokio::test]
async fn a_mark_that_cannot_be_read_stops_agents() {
    let world = world();
    let session = world.session();
    (world.scratch).write("agent-marks/b.toml", "<<<<<<< HEAD\n");
    let outcome = send(&session, "GET", world.a.url("/")).await;
    assert!(
        outcome.output.contains("agent-marks/b.toml:1"),
        "{}",
        outcome.output
    );
    assert_eq!(world.a.seen(), []);
}

#[tokio::test]
async fn an_undo_takes_the_marks_back_unless_the_host_is_still_in_use() {
    let world = world();
    let session = world.session();
    redirect(&world, &session).await;
    session.gate().undo().unwrap().unwrap();
    assert!(!world.scratch.exists("agent-marks"));

    redirect(&world, &session).await;
    world.scratch.request("copy", "GET", &world.b.url("/"), "");
    session.gate().undo().unwrap().unwrap();
    let next = world.unattended().build().unwrap();
    let outcome = send(&next, "GET", world.b.url("/")).await;
    assert_eq!(outcome.status, CallStatus::NobodyToAsk);
}

#[tokio::test]
async fn a_host_that_is_part_of_a_secret_is_marked_without_its_name() {
    let world = world();
    let manifest = world.scratch.read("workspace.toml") + &secret("hook");
    world.scratch.write("workspace.toml", manifest);
    let hook = world.b.url("/hooks/1");
    let session = || {
        let values = [
            ("ECHOLOT_SECRET_TOKEN", TOKEN),
            ("ECHOLOT_SECRET_HOOK", &hook),
        ];
        let builder = world
            .unattended()
            .secrets(Secrets::default().with_variables(values));
        builder
            .policy(echolot_policy::Preset::Permissive)
            .build()
            .unwrap()
    };
    let auth = json!({"type": "bearer", "token": "{{token}}"});
    let create = json!({"name": "Tell", "url": "{{hook}}", "auth": auth});
    done(&session(), "create_request", create).await;
    // A digest may hold the digits of the address by chance, but not its dots.
    let written = marks(&world).concat();
    assert!(
        written.contains(".secret.invalid") && !written.contains("127.0"),
        "{written}"
    );

    let next = session();
    let outcome = call(&next, "send_request", json!({"path": "tell"})).await;
    assert_eq!(outcome.status, CallStatus::NobodyToAsk);
    let untrusted = next.gate().untrusted().unwrap();
    next.gate().trust().accept(&untrusted).unwrap();
    assert_eq!(
        AgentMarks::read(next.workspace()).unwrap(),
        AgentMarks::default()
    );
    done(&session(), "send_request", json!({"path": "tell"})).await;
}

#[tokio::test]
async fn trust_does_not_list_a_plain_capture_as_a_secret() {
    let world = world();
    let capture = "[[captures]]\nvariable = 'orderId'\nfrom = 'json'\npath = '$.id'";
    world
        .scratch
        .request("order", "GET", "{{base}}/order", capture);
    world
        .scratch
        .request("one", "GET", "{{base}}/{{orderId}}", "");
    let session = world.session();
    redirect(&world, &session).await;
    assert_eq!(
        world.named(session.gate().untrusted().unwrap().lines().join("\n")),
        "host: B, which an agent brought in\nsecret: token may go to B\n\
         removed by an agent: the tie of token to A"
    );
    assert!(!marks(&world).concat().contains("orderId"));
    let hosts = session.gate().hosts().unwrap();
    assert_eq!(hosts[0].secrets, ["token"]);
}
