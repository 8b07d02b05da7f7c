//! What version 0.1.0 stored opens whole. The files beside this one were written by its binary.

use std::fs;
use std::path::Path;

use crate::support::{Sandbox, TOKEN};

/// The address that the stored requests were sent to. Nothing is sent there by these tests.
const API: &str = "127.0.0.1:40451";

fn stored() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.env("ECHOLOT_SECRET_TOKEN", TOKEN);
    sandbox.copy_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/stored/0.1.0"));

    // The active environment is kept by the workspace's directory.
    let state = "workspaces/639cb60d378829a19fa4661a2fbad3bd/active-environment.json";
    let file = sandbox.home().join(state);
    let root = serde_json::to_string(&sandbox.root().canonicalize().unwrap()).unwrap();
    let text = fs::read_to_string(&file).unwrap();
    fs::write(file, text.replace("\"/tmp/shop/shop.echolot\"", &root)).unwrap();
    sandbox
}

#[track_caller]
fn shows(sandbox: &Sandbox, command: &str, parts: &[&str]) {
    let arguments: Vec<_> = command.split(' ').collect();
    let output = sandbox.run(&arguments).exits(0);
    let text = output.stdout + &output.stderr;
    for part in parts {
        assert!(text.contains(part), "`{command}` lacks {part:?}:\n{text}");
    }
}

#[test]
fn settings_accounts_and_permissions_open() {
    let sandbox = stored();
    shows(&sandbox, "settings get ask-less", &["true"]);
    let account = "work: OpenAI-compatible · small (http://127.0.0.1:9/v1, window 8000)";
    shows(&sandbox, "provider list", &[account]);
    shows(&sandbox, "consent list", &["127.0.0.2:42333"]);
    shows(&sandbox, "env list", &["* staging"]);
}

#[test]
fn the_history_and_the_record_of_a_flow_open() {
    let sandbox = stored();
    shows(&sandbox, "history", &["by user", "by flow", "by assistant"]);
    let entry = ["Bearer ••••••(token)", "✓ status equals 200", "first order"];
    shows(&sandbox, "history show h1", &entry);
    shows(&sandbox, "flow last f", &["passed after 2 block runs"]);
}

#[test]
fn conversations_open_and_can_be_saved_as_tests() {
    let sandbox = stored();
    shows(&sandbox, "conversation list", &["hello", "(shared)"]);
    let calls = ["send_request", "create_request", "save_file", "FINISHED"];
    shows(
        &sandbox,
        "conversation show assistant/look-at-the-order.json",
        &calls,
    );
    shows(&sandbox, "conversation show 10c93032d6", &calls);
    shows(
        &sandbox,
        "conversation save-tests 10c93032d6",
        &["look-at-the-order"],
    );
}

#[test]
fn trust_and_the_marks_on_hosts_still_count() {
    let sandbox = stored();
    let hosts = ["docs.example.com", "you added it", "an agent brought it in"];
    shows(&sandbox, "policy hosts", &hosts);
    shows(
        &sandbox,
        "policy explain partner",
        &["an agent brought 127.0.0.2:9"],
    );
    let post = format!("policy explain POST http://{API}/x");
    shows(&sandbox, &post, &["workspace.toml allows unsafe-send"]);
}

#[test]
fn the_permit_of_a_flow_ends_and_says_how_to_renew_it() {
    let sandbox = stored();
    let renewal = "`echolot flow permit f`";
    shows(&sandbox, "flow list", &["not permitted", renewal]);
    shows(&sandbox, "mcp serve", &[renewal]);
    let refused = sandbox
        .run(&["policy", "explain", "flow_f", "{}"])
        .exits(64);
    assert!(refused.stderr.contains(renewal), "{}", refused.stderr);
    sandbox.run(&["flow", "permit", "f"]).exits(0);
    shows(
        &sandbox,
        "policy explain flow_f {}",
        &["allow  Run the flow f"],
    );
}

#[test]
fn a_journaled_turn_can_be_undone() {
    let sandbox = stored();
    sandbox.run(&["conversation", "undo"]).exits(0);
    assert_eq!(sandbox.read("notes.txt"), "mine\n");
    assert!(!sandbox.exists("requests/partner.req.toml"));
}

#[test]
fn the_trash_and_a_followed_spec_open() {
    let sandbox = stored();
    shows(
        &sandbox,
        "spec check t",
        &["Up to date with specs/books.json"],
    );
    sandbox.run(&["item", "restore", "old"]).exits(0);
    assert!(
        sandbox
            .read("requests/old.req.toml")
            .contains("{{base}}/old")
    );
    sandbox.run(&["validate"]).exits(0);
}
