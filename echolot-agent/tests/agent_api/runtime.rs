//! What reads many files or waits for another writer lets other tasks run meanwhile.

use std::fs::File;
use std::time::Duration;

use echolot_agent::gate::{Answer, Question};
use echolot_agent::policy::AgentRules;
use echolot_agent::providers::Scripted;
use echolot_agent::{Agent, Session, Workspace};
use echolot_testkit::Scratch;
use serde_json::json;

use crate::kit::{done, workspace};

/// Does `work` while the workspace is locked. The test's only thread has to be free to unlock it.
async fn while_locked<T>(scratch: &Scratch, work: impl Future<Output = T>) -> T {
    let lock = File::open(scratch.root()).unwrap();
    lock.lock().unwrap();
    let unlock = async move {
        tokio::time::sleep(Duration::from_millis(200)).await;
        drop(lock);
    };
    tokio::join!(biased; work, unlock).0
}

#[tokio::test(flavor = "current_thread")]
async fn a_change_sharing_and_undo_wait_off_the_runtime() {
    let scratch = Scratch::new();
    let model = Scripted::new()
        .call("create_request", r#"{"name": "Ping", "url": "{{base}}"}"#)
        .say("Done.");
    let rules: AgentRules = "[rules]\nworkspace-write = 'allow'".parse().unwrap();
    let builder = Agent::builder(Workspace::open(scratch.root()).unwrap());
    let agent = builder.provider(model).rules(rules).build().unwrap();
    let mut chat = agent.conversation();

    while_locked(&scratch, chat.send("Add Ping").answer())
        .await
        .unwrap();
    assert!(scratch.exists("requests/ping.req.toml"));
    let shared = while_locked(&scratch, chat.share()).await.unwrap();
    assert!(scratch.exists(shared.json));
    while_locked(&scratch, chat.undo_async(false))
        .await
        .unwrap();
    assert!(!scratch.exists("requests/ping.req.toml"));
}

/// The approver is called from within the tool, and so shows where that runs.
#[tokio::test(flavor = "current_thread")]
async fn the_tools_that_edit_the_workspace_work_off_the_runtime() {
    let scratch = Scratch::new();
    scratch.request("ping", "GET", "{{base}}", "");
    let (sender, threads) = std::sync::mpsc::channel();
    let session = Session::builder(workspace(&scratch)).approver(move |_: &Question| {
        sender.send(std::thread::current().id()).unwrap();
        Answer::Once
    });
    let session = session.build().unwrap();
    done(
        &session,
        "replace_text",
        json!({"old": "base", "new": "api"}),
    )
    .await;
    done(&session, "delete_item", json!({"path": "ping"})).await;
    let is_elsewhere = threads
        .try_iter()
        .map(|it| it != std::thread::current().id());
    assert_eq!(Vec::from_iter(is_elsewhere), [true, true]);
}
