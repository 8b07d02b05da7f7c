//! A question shows what will happen: no value that the call replaces, and no credential.

use echolot_agent::gate::Answer;
use echolot_testkit::{Reply, Server, variable};
use serde_json::json;

use super::{World, call, done};

const CAPTURE: &str =
    "[[captures]]\nvariable = 'repo'\nfrom = 'json'\npath = '$.name'\nscope = 'workspace'\n";

/// `a` gets the name `fresh`, and `b` deletes `target`. The variable `repo` holds `demo`.
fn world(of_a: &str, target: &str) -> World {
    let world = World::with(Server::start(|_| {
        Reply::json(200, json!({"name": "fresh"}))
    }));
    let repos = world.a.url("/repos/");
    world
        .scratch
        .manifest(&variable("repo", "demo"))
        .request("f/a", "GET", &world.a.url("/a"), of_a)
        .request("f/b", "DELETE", &format!("{repos}{target}"), "");
    world.answering(Answer::Once);
    world
}

/// The last item of each question that a run of both asks.
async fn shown_in_run(world: &World, session: &echolot_agent::Session) -> Vec<String> {
    done(session, "run_requests", json!({"paths": ["f"]})).await;
    let last = world
        .asked()
        .into_iter()
        .map(|mut it| it.items.pop().unwrap());
    last.map(|it| world.named(format!("{} ({})", it.title, it.notes.join(", "))))
        .collect()
}

fn deleted(world: &World) -> String {
    world.a.seen().pop().unwrap().path().to_owned()
}

#[tokio::test]
async fn a_value_that_an_earlier_request_captures_is_shown_as_that() {
    let world = world(CAPTURE, "{{repo}}");
    let shown = shown_in_run(&world, &world.session()).await;
    assert_eq!(
        shown,
        ["DELETE http://A/repos/{{repo}} (f/b, f/a sets {{repo}} first)"]
    );
    assert_eq!(deleted(&world), "/repos/fresh");
}

#[tokio::test]
async fn a_diff_masks_a_credential_that_is_written_out_in_the_file() {
    let world = World::new();
    let body = r#"{"nmae": "root", "password": "Tr0ub4dor-horse"}"#;
    world
        .scratch
        .json_request("login", "POST", &world.a.url("/"), body, "");
    let mended = r#"{"name": "root", "password": "••••••(password)"}"#;
    let session = world.answering(Answer::Once).session();
    done(
        &session,
        "update_request",
        json!({"path": "login", "body": mended}),
    )
    .await;
    let question = world.question().to_string();
    assert!(
        question.contains(&format!("+{mended}")) && !question.contains("Tr0ub4dor"),
        "{question}"
    );
    assert_eq!(
        world.scratch.read("requests/login.body.json"),
        body.replace("nmae", "name")
    );
}

#[tokio::test]
async fn a_secret_that_is_captured_anew_has_the_note_beside_its_mask() {
    let world = world(&format!("{CAPTURE}secret = true"), "{{repo}}");
    let session = world.session();
    call(&session, "send_request", json!({"path": "f/a"})).await;
    let shown = shown_in_run(&world, &session).await;
    assert_eq!(
        shown,
        ["DELETE http://A/repos/••••••(repo) (f/b, f/a sets {{repo}} first)"]
    );
}

#[tokio::test]
async fn a_value_that_beats_the_capture_is_shown_as_it_is() {
    let world = world(CAPTURE, "{{repo}}");
    let folder = format!("echolot = 1\n{}", variable("repo", "own"));
    world.scratch.write("requests/f/_folder.toml", folder);
    let shown = shown_in_run(&world, &world.session()).await;
    assert_eq!(shown, ["DELETE http://A/repos/own (f/b)"]);
    assert_eq!(deleted(&world), "/repos/own");
}

#[tokio::test]
async fn a_response_that_the_run_gets_anew_is_not_shown_from_last_time() {
    let world = world("", "{{$responseJSONPath('f/a', '$.name')}}");
    let session = world.session();
    call(&session, "send_request", json!({"path": "f/a"})).await;
    let shown = shown_in_run(&world, &session).await;
    assert_eq!(shown, ["DELETE http://A/repos/{{from-a}} (f/b)"]);
}

#[cfg(feature = "scripts")]
#[tokio::test]
async fn a_script_that_sets_a_value_is_named_or_else_the_send_asks_again() {
    for (name, expected) in [
        (
            "'repo'",
            &["DELETE http://A/repos/{{repo}} (f/b, f/a sets {{repo}} first)"][..],
        ),
        (
            "['re', 'po'].join('')",
            &[
                "DELETE http://A/repos/demo (f/b)",
                "DELETE http://A/repos/fresh (f/b)",
            ],
        ),
    ] {
        let world = world("", "{{repo}}");
        let script = format!("pm.collectionVariables.set({name}, pm.response.json().name)");
        world.scratch.write("requests/f/a.test.js", script);
        assert_eq!(shown_in_run(&world, &world.session()).await, expected);
    }
}

#[cfg(feature = "scripts")]
#[tokio::test]
async fn a_flow_shows_what_its_requests_capture_in_the_same_way() {
    let world = world(CAPTURE, "{{repo}}");
    let flow = r#"
blocks = [
  { id = "start", kind = "start" },
  { id = "a", kind = "request", settings = { request = "f/a" } },
  { id = "b", kind = "request", settings = { request = "f/b" } },
]
wires = [{ from = "start.run", to = "a.send" }, { from = "a.success", to = "b.send" }]
"#;
    world.scratch.write("flows/tidy.flow.toml", flow);
    done(&world.session(), "try_flow", json!({"flow": "tidy"})).await;
    let question = world.question().to_string();
    assert!(question.contains("/repos/{{repo}}"), "{question}");
    assert_eq!(deleted(&world), "/repos/fresh");
}
