//! The journal, and undoing a turn.

use echolot_agent::Session;
use echolot_agent::gate::Journal;
use echolot_core::home::Home;
use echolot_policy::{Action, AgentRules, Preset, Rule};
use serde_json::json;

use super::{TOKEN, World, done, write};

const NOTES: &str = "one\ntwo\nthree\nfour\nfive\n";

fn turn(world: &World, title: &str) -> Session {
    let rules = AgentRules::default().rule(Action::Destructive, Rule::Allow);
    let session = world
        .unattended()
        .policy(Preset::Permissive)
        .rules(rules)
        .build()
        .unwrap();
    session.gate().begin_turn(title);
    session
}

fn undo(session: &Session) -> String {
    session.gate().undo().unwrap().unwrap().to_string()
}

/// Undoes the last turn as another process would.
fn undo_later(world: &World, session: &Session) -> String {
    let journal = Journal::new(session.workspace(), Some(&Home::at(world.scratch.home())));
    journal
        .undo(&journal.turns().unwrap()[0].id)
        .unwrap()
        .to_string()
}

#[tokio::test]
async fn a_turn_is_undone_whole_by_another_process_too() {
    let world = World::new();
    world
        .scratch
        .json_request("old", "POST", &world.a.url("/"), "{}", "# a comment");
    let files = [
        "requests/ping.req.toml",
        "requests/old.req.toml",
        "requests/old.body.json",
    ];
    let before = files.map(|file| world.scratch.read(file));
    let session = turn(&world, "Tidy up");
    let new =
        json!({"name": "New", "folder": "orders/admin", "url": world.a.url("/"), "body": "{}"});
    done(&session, "create_request", new).await;
    done(
        &session,
        "update_request",
        json!({"path": "ping", "method": "HEAD"}),
    )
    .await;
    done(
        &session,
        "update_request",
        json!({"path": "ping", "method": "PUT"}),
    )
    .await;
    done(&session, "delete_item", json!({"path": "old"})).await;

    insta::assert_snapshot!(undo_later(&world, &session));
    assert_eq!(files.map(|file| world.scratch.read(file)), before);
    assert!(
        !world.scratch.exists("requests/orders") && !world.scratch.exists("requests/_folder.toml")
    );
}

#[tokio::test]
async fn turns_are_undone_newest_first() {
    let world = World::new();
    let session = turn(&world, "First");
    write(&session, "notes.md", "1").await;
    session.gate().begin_turn("Second");
    write(&session, "notes.md", "2").await;
    session.gate().begin_turn("Only a question");

    assert_eq!(undo(&session), "Undid \"Second\".\n  undone  notes.md");
    assert_eq!(world.scratch.read("notes.md"), "1");
    undo(&session);
    assert!(!world.scratch.exists("notes.md"));
    assert_eq!(session.gate().undo().unwrap(), None);
    assert_eq!(session.gate().journal().turns().unwrap(), []);
}

#[tokio::test]
async fn the_users_edits_to_other_lines_survive() {
    let world = World::new();
    let edit = |from, to| world.scratch.read("notes.md").replace(from, to);
    world.scratch.write("notes.md", NOTES);
    let session = turn(&world, "Edit");
    write(&session, "notes.md", &edit("one", "agent 1")).await;
    world
        .scratch
        .write("notes.md", edit("three", "user, between"));
    write(&session, "notes.md", &edit("agent 1", "agent 2")).await;
    world.scratch.write("notes.md", edit("five", "user, after"));
    undo(&session);
    assert_eq!(
        world.scratch.read("notes.md"),
        "one\ntwo\nuser, between\nfour\nuser, after\n"
    );
}

#[tokio::test]
async fn what_the_user_built_on_is_left_alone() {
    let world = World::new();
    world.scratch.write("notes.md", NOTES);
    let session = turn(&world, "Build");
    write(&session, "notes.md", &NOTES.replace("one", "agent")).await;
    for name in ["Edited", "Untouched"] {
        let new = json!({"name": name, "folder": "Orders", "url": world.a.url("/"), "body": "{}"});
        done(&session, "create_request", new).await;
    }
    let mine = NOTES.replace("one", "agent and user");
    world
        .scratch
        .write("notes.md", &mine)
        .write("requests/orders/edited.body.json", "{\"mine\": 1}");

    insta::assert_snapshot!(undo(&session));
    assert_eq!(world.scratch.read("notes.md"), mine);
    assert_eq!(
        session
            .workspace()
            .locate_request("Edited")
            .unwrap()
            .as_str(),
        "orders/edited"
    );
    assert_eq!(
        world.scratch.read("requests/orders/edited.body.json"),
        "{\"mine\": 1}"
    );
    assert!(world.scratch.exists("requests/orders/_folder.toml"));
    assert!(!world.scratch.exists("requests/orders/untouched.req.toml"));
}

#[tokio::test]
async fn a_file_that_holds_a_secret_is_journaled_in_memory_only() {
    let world = World::new();
    let careless = format!("the token is {TOKEN}\n");
    world.scratch.write("notes.md", &careless);
    let session = turn(&world, "Clean");
    write(&session, "notes.md", "gone\n").await;
    assert_eq!(
        world.scratch.files_holding(TOKEN),
        [] as [std::path::PathBuf; 0]
    );

    assert!(undo_later(&world, &session).contains("notes.md: it held a secret"));
    undo(&session);
    assert_eq!(world.scratch.read("notes.md"), careless);
}
