//! `echolot demo`.

use super::by_hand::READY_BY_HAND;
use super::*;

#[test]
fn with_no_model_it_replays_for_real_and_leaves_nothing_behind() {
    let mut sandbox = Sandbox::new();
    let temporary = tempfile::tempdir().unwrap();
    sandbox.env("TMPDIR", temporary.path().to_str().unwrap());
    let mut demo = Pty::start(&sandbox.command(&["demo"]), 120, 90);
    demo.answer("y").answer("s").answer("a");
    demo.wait_for(READY_BY_HAND).snapshot("demo");
    demo.press("/send List orders\r").wait_for("r4: GET");
    demo.press("/history\r").wait_for("/send h4 repeats");
    assert_eq!(demo.press("/quit\r").exit_code(), 0);
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
    assert!(sandbox.files_holding("create-order").is_empty());
    assert!(sandbox.files_holding("ask-less").is_empty());
}

#[test]
fn a_denial_ends_the_replay_before_it_claims_anything() {
    let sandbox = Sandbox::new();
    let mut demo = Pty::start(&sandbox.command(&["demo"]), 100, 70);
    assert_eq!(
        demo.answer("y")
            .answer("n")
            .wait_for(READY_BY_HAND)
            .press("/quit\r")
            .exit_code(),
        1
    );
    let text = demo.text();
    assert!(
        text.contains("denied") && text.contains("provider add") && !text.contains("empty"),
        "{text}"
    );
}

#[test]
fn it_replays_into_a_pipe() {
    let output = Sandbox::new().run(&["demo"]).exits(0);
    let shown = [
        "No model is involved",
        "the order is empty",
        "r3: POST",
        "After",
    ];
    assert!(
        shown.iter().all(|it| output.stdout.contains(it)) && !output.stdout.contains('\x1b'),
        "{output:?}"
    );
}

#[test]
fn with_a_model_it_opens_the_chat_on_the_failing_request() {
    let model = Scripted::new()
        .call("send_request", json!({"url": "{{base}}/books?page=3"}))
        .call("send_request", json!({"path": "List orders"}))
        .call("lint_spec", json!({}))
        .say("Over.");
    let shop = Shop::with(model);
    let mut demo = Pty::start(&shop.command(&["demo"]), 120, 60);
    demo.wait_for(READY)
        .snapshot("demo_chat")
        .until("\t\r", "Over.");
    let request = shop.model.last_request();
    assert!(request.json().contains("It last got status 422"));
    let results = request.results();
    for (result, text) in results.iter().zip([
        r#""next":null"#,
        r#"{"orders":[]}"#,
        "0 errors, 0 warnings, 0 hints",
    ]) {
        assert!(
            result.content.to_lowercase().contains(text),
            "{}",
            result.content
        );
    }
}
