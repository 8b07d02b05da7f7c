//! The journal, and undoing a turn.

use echolot_agent::gate::Journal;
use echolot_agent::{CallStatus, Session};
use echolot_core::home::Home;
use echolot_policy::{Action, AgentRules, Preset, Rule};
use echolot_testkit::secret;
use serde_json::json;

use super::{TOKEN, World, call, done, write};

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
    let journal = Journal::of(session.engine(), Some(&Home::at(world.scratch.home())));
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
async fn a_file_with_a_declared_secret_comes_back_and_the_journal_has_only_its_name() {
    let world = World::new();
    let careless = format!("the token is {TOKEN}\n");
    world
        .scratch
        .manifest(&secret("token"))
        .write("notes.md", &careless);
    let session = turn(&world, "Clean");
    write(&session, "notes.md", "gone\n").await;
    assert!(world.scratch.files_holding(TOKEN).is_empty());

    let without_secrets = Journal::new(session.workspace(), session.home());
    let id = &without_secrets.turns().unwrap()[0].id;
    let undone = without_secrets.undo(id).unwrap();
    assert!(undone.can_retry && undone.kept["notes.md"].contains("secret"));
    undo_later(&world, &session);
    assert_eq!(world.scratch.read("notes.md"), careless);
    assert_eq!(session.gate().undo().unwrap(), None);
}

#[tokio::test]
async fn a_word_that_is_also_a_weak_secret_needs_no_secret_to_come_back() {
    let world = World::new();
    world.scratch.write("notes.md", "the latest test\n");
    let session = turn(&world, "Clean");
    session.engine().redactor().learn("password", "test");
    write(&session, "notes.md", "gone\n").await;
    assert_eq!(session.workspace().trash().unwrap(), []);
    let journal = Journal::new(session.workspace(), session.home());
    journal.undo(&journal.turns().unwrap()[0].id).unwrap();
    assert_eq!(world.scratch.read("notes.md"), "the latest test\n");
}

#[tokio::test]
async fn what_the_journal_cannot_hold_waits_in_the_trash() {
    let encoded = TOKEN.replace('-', "%2D");
    for content in [encoded, "large\n".repeat(6 << 20)] {
        let world = World::new();
        world
            .scratch
            .manifest(&secret("token"))
            .write("notes.md", &content);
        let session = turn(&world, "Clean");
        write(&session, "notes.md", "gone\n").await;
        assert_eq!(session.workspace().trash().unwrap()[0].name, "notes.md");
        undo_later(&world, &session);
        assert!(world.scratch.read("notes.md") == content);
        assert_eq!(session.workspace().trash().unwrap(), []);
    }
}

#[tokio::test]
async fn another_file_in_the_place_of_the_trashed_copy_is_neither_restored_nor_deleted() {
    let world = World::new();
    world.scratch.write("notes.md", TOKEN.replace('-', "%2D"));
    let session = turn(&world, "Clean");
    write(&session, "notes.md", "agent").await;
    let workspace = session.workspace();
    workspace.remove_from_trash(&workspace.trash().unwrap()[0].id);
    workspace.copy_to_trash("notes.md", b"other").unwrap();

    assert!(undo(&session).contains("no copy of its earlier content is left"));
    assert_eq!(world.scratch.read("notes.md"), "agent");
    assert_eq!(workspace.trash().unwrap().len(), 1);
}

#[tokio::test]
async fn an_undo_that_failed_in_part_is_tried_again_before_any_earlier_turn() {
    let world = World::new();
    world.scratch.write("report.csv", "original\n");
    let session = turn(&world, "First");
    write(&session, "keep.md", "1").await;
    session.gate().begin_turn("Second");
    write(&session, "report.csv", "agent\n").await;
    write(&session, "other.md", "agent\n").await;
    world.scratch.write("report.csv", "mine\n");

    assert!(undo_later(&world, &session).contains("kept    report.csv"));
    assert!(!world.scratch.exists("other.md"));
    world
        .scratch
        .write("report.csv", "agent\n")
        .write("other.md", "agent\n");
    assert_eq!(undo(&session), "Undid \"Second\".\n  undone  report.csv");
    assert_eq!(world.scratch.read("report.csv"), "original\n");
    assert!(world.scratch.exists("keep.md") && world.scratch.exists("other.md"));
}

#[tokio::test]
async fn a_rename_is_undone_whole_or_not_at_all() {
    let world = World::new();
    world
        .scratch
        .json_request("old", "POST", &world.a.url("/"), "{}", "");
    let session = turn(&world, "Rename");
    done(
        &session,
        "update_request",
        json!({"path": "old", "name": "New", "body": "[]"}),
    )
    .await;
    let renamed = world.scratch.read("requests/new.req.toml");
    world
        .scratch
        .write("requests/new.req.toml", format!("{renamed}# mine\n"));

    let undone = session.gate().undo().unwrap().unwrap();
    assert!(undone.restored.is_empty() && !world.scratch.exists("requests/old.req.toml"));
    assert_eq!(undone.kept["requests/new.req.toml"], "it was edited since");
    assert!(undone.kept["requests/new.body.json"].contains("another file"));
    world.scratch.write("requests/new.req.toml", renamed);
    undo(&session);
    assert!(
        world.scratch.exists("requests/old.req.toml")
            && !world.scratch.exists("requests/new.req.toml")
    );
}

#[tokio::test]
async fn a_forced_undo_restores_the_file_and_keeps_the_users_version_in_the_trash() {
    let world = World::new();
    world.scratch.write("report.csv", "original\n");
    let session = turn(&world, "Export");
    write(&session, "report.csv", "agent\n").await;
    world.scratch.write("report.csv", "mine\n");

    let undone = session.gate().force_undo().unwrap().unwrap();
    assert_eq!(undone.trashed, ["report.csv"]);
    assert_eq!(world.scratch.read("report.csv"), "original\n");
    let workspace = session.workspace();
    let id = &workspace.trash().unwrap()[0].id;
    assert_eq!(
        workspace.read_from_trash(id, "report.csv").unwrap(),
        b"mine\n"
    );
    assert_eq!(session.gate().undo().unwrap(), None);
}

#[tokio::test]
async fn another_checkout_neither_sees_nor_uses_up_a_turn() {
    let (world, other) = (World::new(), World::new());
    other
        .scratch
        .write("workspace.toml", world.scratch.read("workspace.toml"));
    let session = turn(&world, "Mine");
    write(&session, "notes.md", "1").await;

    let there = other.unattended().home(Home::at(world.scratch.home()));
    let there = there.policy(Preset::Permissive).build().unwrap();
    assert_eq!(there.gate().journal().turns().unwrap(), []);
    for number in 0..=100 {
        write(&there, &format!("{number}.md"), "").await;
    }
    assert_eq!(there.gate().journal().turns().unwrap().len(), 100);
    assert!(undo_later(&world, &session).starts_with("Undid \"Mine\""));
}

#[tokio::test]
async fn a_change_that_cannot_be_journaled_is_not_made() {
    let world = World::new();
    world.scratch.write("notes.md", NOTES);
    let session = turn(&world, "Edit");
    let state = session.home().unwrap().workspace_state(session.workspace());
    std::fs::write(state.create().unwrap().join("journal"), "").unwrap();

    let outcome = call(
        &session,
        "write_file",
        json!({"path": "notes.md", "text": ""}),
    )
    .await;
    assert_eq!(outcome.status, CallStatus::Refused);
    assert!(outcome.output.contains("the journal cannot be written"));
    assert_eq!(world.scratch.read("notes.md"), NOTES);
}

#[tokio::test]
async fn two_writers_add_to_one_folder_and_either_can_be_undone() {
    let world = World::new();
    let new = |name| json!({"name": name, "folder": "Orders", "url": world.a.url("/")});
    done(&turn(&world, "Start"), "create_request", new("First")).await;
    let (approver, mut questions) = echolot_agent::gate::channel();
    let slow = world.unattended().approver(approver).build().unwrap();
    let overtake = async {
        let question = questions.recv().await.unwrap();
        done(&turn(&world, "Quick"), "create_request", new("Quick")).await;
        question.answer(echolot_agent::gate::Answer::Once);
    };
    tokio::join!(done(&slow, "create_request", new("Slow")), overtake);

    let order = || {
        slow.workspace()
            .folder(&"orders".parse().unwrap())
            .unwrap()
            .order
            .clone()
    };
    assert_eq!(order(), ["first", "quick", "slow"]);
    assert!(slow.gate().undo().unwrap().unwrap().kept.is_empty());
    assert_eq!(order(), ["first", "quick"]);
}
