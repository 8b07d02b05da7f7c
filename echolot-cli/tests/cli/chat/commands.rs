//! The slash commands, and the chat through a pipe.

use super::*;

#[test]
fn a_conversation_is_kept_as_tests_as_a_flow_shared_and_replayed() {
    let shop = Shop::with(sending(&["list-books"]));
    let mut chat = shop.chat();
    chat.until("/save tests\r", "nothing to save")
        .until("List\r", "Over.");
    chat.press("/save\r")
        .wait_for("▸ tests")
        .until("\r", "echolot run --folder");
    chat.until("/save flow\r", "echolot flow run")
        .until("/share\r", "list.json");
    chat.until("/replay\r", "as recorded").snapshot("kept");
    assert_eq!((shop.api.seen().len(), shop.model.requests().len()), (2, 2));
    shop.sandbox
        .run(&["run", "--folder", "assistant-list"])
        .exits(0);
    shop.sandbox
        .run(&["flow", "run", "assistant-list"])
        .exits(0);
    assert!(shop.sandbox.read("assistant/list.md").contains("Over."));
}

#[test]
fn a_killed_chat_is_resumed_and_a_new_one_starts_empty() {
    let shop = Shop::with(Scripted::new().say("First.").say("Second.").say("Third."));
    shop.chat().until("Remember 42\r", "First.");
    let mut chat = shop.chat();
    chat.press("/resume\r")
        .wait_for("Remember 42 ·")
        .until("\r", "First.")
        .snapshot("resumed");
    chat.until("And?\r", "Second.");
    assert!(shop.model.last_request().json().contains("Remember 42"));
    chat.until("/new\r", "new conversation")
        .until("Hello\r", "Third.");
    assert!(!shop.model.last_request().json().contains("Remember 42"));
    assert_eq!(chat.press("/quit\r").exit_code(), 0);
    assert!(chat.text().contains("echolot chat --resume"));
    Pty::start(&shop.command(&["chat", "--resume"]), 100, 40).until("", "Third.");
}

#[test]
fn chips_go_along_unless_they_are_left_out() {
    let shop = Shop::with(sending(&["create-order"]).say("Without."));
    let mut chat = shop.chat();
    chat.until("/open Create order\r", "Write checks for this request");
    chat.press("Send it\r")
        .answer("y")
        .until("", "[1 failing check]");
    chat.until("/context\r", "leaves the first")
        .until("/context 2\r", "left out of")
        .snapshot("chips");
    chat.press("/see Why?\r")
        .wait_for("The next message sends about")
        .press("G")
        .wait_for("</context>");
    assert!(chat.text().contains("The open request is") && !chat.text().contains("These checks"));
    chat.until("q", "left out of").until("Why?\r", "Without.");
    assert!(!shop.model.last_request().json().contains("These checks"));
}

#[test]
fn the_model_is_switched_in_the_middle_of_a_conversation() {
    let shop = Shop::with(Scripted::new().say("First.").say("Second."));
    let other = ScriptedServer::start(Scripted::new().say("From the other."));
    let add = [
        "provider",
        "add",
        "openai-compatible",
        "--name",
        "other",
        "--base-url",
        &other.base_url(),
    ];
    shop.sandbox.run(&add).exits(0);
    let mut chat = shop.chat();
    chat.until("One\r", "First.")
        .until("/model larger\r", "larger · ")
        .until("Two\r", "Second.");
    assert!(
        shop.server
            .seen()
            .pop()
            .unwrap()
            .text()
            .contains("\"model\":\"larger\"")
    );
    chat.press("/model\r")
        .wait_for("▸ other")
        .until("\r", "goes to script")
        .until("Three\r", "From the other.");
    assert!(other.seen().pop().unwrap().text().contains("Second."));
}

#[test]
fn help_fits_a_narrow_terminal_and_a_wrong_command_comes_back() {
    let shop = Shop::with(Scripted::new().say("Sent."));
    let mut chat = shop.chat_in(60, 70);
    chat.until("/help\r", "Ctrl-D")
        .wait_for("/save tests|flow    keep the sends");
    chat.press("/modle x\r")
        .wait_for("try /model")
        .wait_for("› /modle x");
    chat.until("\x01 \r", "Sent.");
}

#[test]
fn through_a_pipe_each_line_is_a_message_or_a_command() {
    let shop = Shop::with(sending(&["list-books", "create-order"]));
    shop.sandbox.write(
        "workspace.toml",
        shop.sandbox.read("workspace.toml") + "\n[agents]\nallowed-hosts = [\"b.test\"]\n",
    );
    let flags = shop.server.flags();
    let chat: Vec<_> = ["chat"]
        .into_iter()
        .chain(flags.iter().map(|it| &**it))
        .collect();
    let input = "\u{feff}/hide add CUST-\\d+\r\n\r\nList\r\n/hosts add a.test\n/trust\n/hosts\n/hide remove 1\n/quit\nToo late";
    let output = shop.sandbox.run_with_input(&chat, input).exits(0);
    assert!(!(output.stdout.clone() + &output.stderr).contains('\x1b'));
    let shown = [
        "1  CUST-\\d+\nOver.\nAdded a.test\nTrusted:",
        "b.test",
        "No pattern is hidden",
    ];
    assert!(
        shown.iter().all(|it| output.stdout.contains(it)),
        "{output:?}"
    );
    assert!(output.stderr.contains("--policy permissive"), "{output:?}");
    let seen = shop.model.last_request().json();
    assert!(seen.contains(r#"\"buyer\":\"[hidden]"#), "{seen}");
    assert!(!seen.contains("CUST-77") && !seen.contains("Too late"));
    assert_eq!(shop.api.seen().len(), 1);

    let output = shop
        .sandbox
        .run_with_input(&chat, "/hide add (\n/env nowhere\n")
        .exits(1);
    assert_eq!(output.stderr.matches("error: ").count(), 2, "{output:?}");
}
