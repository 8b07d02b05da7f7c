//! `/apply` and `echolot proposal`.

use serde_json::json;

use super::*;

const FILE: &str = "requests/list-books.test.js";

fn proposal(code: &str) -> serde_json::Value {
    json!({"path": "list-books", "script": "test", "code": code, "why": "Count the books"})
}

#[test]
fn the_chat_shows_the_diff_and_applies_only_after_a_yes() {
    let model = Scripted::new().call("propose_script", proposal("pm.test('some', () => {});"));
    let shop = Shop::with(model.say("Proposed."));
    let mut chat = shop.chat();
    chat.until("Test it\r", "Proposed.")
        .press("/apply\r")
        .wait_for("y  apply")
        .until("n\r", "Nothing was changed.");
    assert!(chat.written().contains("pm.test('some'") && !shop.sandbox.exists(FILE));
    chat.press("/apply 1\r")
        .wait_for("y  apply")
        .until("y\r", "Applied proposal 1.");
    assert_eq!(shop.sandbox.read(FILE), "pm.test('some', () => {});\n");
}

#[test]
fn a_proposal_outlasts_its_session_and_needs_yes_unattended() {
    let sandbox = Shop::with(Scripted::new()).sandbox;
    let propose = |code| {
        sandbox
            .run(&["tool", "propose_script", &proposal(code).to_string()])
            .exits(0)
    };
    propose("let a; // \u{1b}[2K");
    assert_eq!(
        sandbox.run(&["proposal", "list"]).exits(0).stdout,
        "1: the test script of list-books: Count the books\n"
    );
    let shown = sandbox.run(&["proposal", "show", "1"]).exits(0).stdout;
    assert!(
        shown.contains("+let a; // ") && !shown.contains('\u{1b}'),
        "{shown}"
    );
    assert!(
        sandbox
            .run(&["proposal", "apply", "1"])
            .exits(64)
            .stderr
            .contains("--yes")
    );
    sandbox.run(&["proposal", "drop", "1"]).exits(0);
    propose("let b;");
    sandbox.run(&["proposal", "apply", "1", "--yes"]).exits(64);
    assert!(!sandbox.exists(FILE));
    sandbox.run(&["proposal", "apply", "2", "--yes"]).exits(0);
    assert_eq!(sandbox.read(FILE), "let b;\n");
}
