//! Presets, the workspace's rules, trust and limits.

use echolot_agent::gate::Answer;
use echolot_agent::{CallStatus, Session};
use echolot_policy::Preset;
use serde_json::json;

use super::{World, call, send};

const LOOSE: &str = "[agents.rules]\nunsafe-send = 'allow'";

#[tokio::test]
async fn a_refusal_names_what_would_allow_the_call() {
    let world = World::new();
    world.scratch.environment("prod", "protected = true");
    let post = json!({"method": "POST", "url": world.a.url("/orders")});
    let stray = json!({"method": "POST", "url": world.b.url("/")});
    let listed = format!("[agents]\nallowed-hosts = ['{}']", world.b.host());
    let mut lines = Vec::new();
    for (preset, manifest, tool, arguments) in [
        (
            Preset::Readonly,
            "",
            "send_request",
            json!({"path": "ping"}),
        ),
        (Preset::Standard, "", "send_request", post.clone()),
        (Preset::Standard, "", "send_request", stray.clone()),
        (Preset::Standard, LOOSE, "send_request", post.clone()),
        (Preset::Permissive, &listed, "send_request", stray),
        (
            Preset::Permissive,
            "",
            "send_request",
            json!({"path": "ping", "environment": "prod"}),
        ),
        (
            Preset::Permissive,
            "",
            "delete_item",
            json!({"path": "ping"}),
        ),
        (
            Preset::Permissive,
            "[agents.rules]\nunsafe-send = 'ask'",
            "send_request",
            post.clone(),
        ),
        (
            Preset::Permissive,
            "[agents.rules]\nread = 'refuse'",
            "list_requests",
            json!({}),
        ),
        (
            Preset::Permissive,
            "[agents]\nmax-requests = 0",
            "send_request",
            post,
        ),
    ] {
        world.scratch.manifest(manifest);
        let session = world.unattended().policy(preset).build().unwrap();
        let outcome = call(&session, tool, arguments).await;
        lines.push(format!("{:?}: {}", outcome.status, outcome.output));
    }
    insta::assert_snapshot!(world.named(lines.join("\n")));
    assert!(world.a.seen().is_empty() && world.b.seen().is_empty());
}

#[tokio::test]
async fn loosening_needs_trust_in_that_version() {
    let world = World::new();
    let post = async |session: &Session| send(session, "POST", world.a.url("/")).await.status;
    world.scratch.manifest(LOOSE);
    let session = world.unattended().build().unwrap();
    assert_eq!(post(&session).await, CallStatus::NobodyToAsk);

    let untrusted = session.gate().untrusted().unwrap();
    assert_eq!(untrusted.lines(), ["rule: unsafe-send = allow"]);
    session.gate().trust().accept(&untrusted).unwrap();
    assert_eq!(post(&session).await, CallStatus::Done);
    world
        .scratch
        .manifest(&format!("# a comment changes nothing\n{LOOSE}"));
    assert_eq!(
        post(&world.unattended().build().unwrap()).await,
        CallStatus::Done
    );

    world
        .scratch
        .manifest(&format!("{LOOSE}\ndestructive = 'allow'"));
    assert_eq!(post(&session).await, CallStatus::NobodyToAsk);
}

#[tokio::test]
async fn the_flag_trusts_the_rules_of_that_moment_and_is_not_stored() {
    let world = World::new();
    let post = async |session: &Session| send(session, "POST", world.a.url("/")).await.status;
    world.scratch.manifest(LOOSE);
    let session = world
        .unattended()
        .trust_workspace_rules(true)
        .build()
        .unwrap();
    assert_eq!(post(&session).await, CallStatus::Done);
    assert_eq!(
        post(&world.unattended().build().unwrap()).await,
        CallStatus::NobodyToAsk
    );
    world
        .scratch
        .manifest(&format!("{LOOSE}\ndestructive = 'allow'"));
    assert_eq!(post(&session).await, CallStatus::NobodyToAsk);
}

#[tokio::test]
async fn tightening_applies_at_once_and_beats_a_session_answer() {
    let world = World::new();
    let session = world.answering(Answer::Session).session();
    assert_eq!(
        send(&session, "POST", world.a.url("/")).await.status,
        CallStatus::Done
    );
    world
        .scratch
        .manifest("[agents.rules]\nunsafe-send = 'refuse'");
    assert_eq!(
        send(&session, "POST", world.a.url("/")).await.status,
        CallStatus::Refused
    );

    world.scratch.manifest("[agents]\nenabled = false");
    let outcome = call(&session, "list_requests", json!({})).await;
    assert_eq!(outcome.status, CallStatus::Refused);
    assert!(
        outcome.output.contains("`enabled = false`"),
        "{}",
        outcome.output
    );
    let error = world.unattended().build().unwrap_err();
    assert!(error.to_string().contains("`enabled = false`"));
}

#[tokio::test]
async fn a_misspelled_key_stops_everything_and_says_where() {
    let world = World::new();
    let session = world.session();
    world.scratch.manifest("[agents]\nmax-request = 3");
    let outcome = call(&session, "send_request", json!({"path": "ping"})).await;
    assert_eq!(outcome.status, CallStatus::Refused);
    for part in ["workspace.toml:5", "`max-request`", "`max-requests`"] {
        assert!(outcome.output.contains(part), "{}", outcome.output);
    }
    assert!(world.a.seen().is_empty());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn limits_hold_for_runs_and_concurrent_calls() {
    for key in ["max-requests", "max-requests-per-minute"] {
        let world = World::new();
        world.scratch.manifest(&format!("[agents]\n{key} = 5"));
        for n in 0..4 {
            world
                .scratch
                .request(&format!("r{n}"), "GET", &world.a.url("/"), "");
        }
        let session = world.session();
        let calls = ["run_requests"; 4].map(|tool| {
            let session = session.clone();
            tokio::spawn(async move { session.call(tool, "{}").await })
        });
        for call in calls {
            call.await.unwrap();
        }
        assert_eq!(world.a.seen().len(), 5);
        let outcome = send(&session, "GET", world.a.url("/")).await;
        assert!(
            outcome.output.contains(&format!("`{key} = 5`")),
            "{}",
            outcome.output
        );
    }
}

#[tokio::test]
async fn a_change_that_deletes_and_writes_gets_the_stricter_rule() {
    let world = World::new();
    world.scratch.write("old.md", "old");
    world
        .scratch
        .manifest("[agents.rules]\ndestructive = 'allow'\nworkspace-write = 'refuse'");
    let session = world
        .unattended()
        .trust_workspace_rules(true)
        .build()
        .unwrap();
    let mut draft = session.workspace().draft();
    draft.trash_file("old.md").unwrap();
    draft.write_text("new.md", "new").unwrap();
    let engine = session
        .engine()
        .for_agent("test", session.gate().for_call("replace", "{}"));
    let error = engine
        .apply(draft.finish("Replace").unwrap())
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("refuses workspace-write"),
        "{error}"
    );

    let outcome = call(&session, "delete_item", json!({"path": "ping"})).await;
    assert_eq!(outcome.status, CallStatus::Done);
}
