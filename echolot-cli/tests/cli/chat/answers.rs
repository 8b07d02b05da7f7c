//! Only a line that was meant as an answer is one.

use echolot_providers::{Pause, Step};

use super::*;

const ORDER: &str = "create-order";

/// A model that says "Wait.", and orders once it is released.
fn ordering_after(pause: &Pause) -> Scripted {
    let step = Step::new().say("Wait.\n").pause(pause);
    let step = step.call("send_request", json!({"path": ORDER}));
    Scripted::new().then(step).say("Over.").say("Heard.")
}

fn on_a_dumb_terminal(shop: &Shop, typed_ahead: &str, arguments: &[&str]) -> Pty {
    let mut command = shop.command(arguments);
    Pty::start_after(typed_ahead, command.env("TERM", "dumb"), 100, 100)
}

#[test]
fn words_deny_and_reach_the_model_whatever_letters_they_hold() {
    let lines = ["stop", "please stop", "why?", "/hosts add x", "y s", "yy"];
    let shop = Shop::with(sending(&[ORDER; 6]));
    let mut chat = shop.chat();
    chat.press("Order\r");
    for line in lines {
        chat.answer(line);
    }
    chat.until("", "Over.");
    assert!(shop.api.seen().is_empty());
    let request = shop.model.last_request();
    let reasons: Vec<_> = request
        .results()
        .iter()
        .map(|it| it.content.clone())
        .collect();
    assert_eq!(
        reasons,
        lines.map(|it| format!("Error: the user denied this: {it}"))
    );
}

#[test]
fn the_end_of_a_message_that_was_begun_earlier_is_no_answer() {
    let pause = Pause::new();
    let shop = Shop::with(ordering_after(&pause));
    let mut chat = shop.chat();
    chat.press("Order\r").wait_for("Wait.");
    chat.press("and list the book").wait_for("the book");
    pause.release();
    chat.wait_for("Your message is unfinished").press("s\r");
    chat.wait_until("the answer line", |screen| !screen.contains("unfinished"));
    chat.press("\r").wait_for("Enter alone does not allow");
    chat.answer("n").until("", "Heard.");
    assert!(shop.api.seen().is_empty());
    assert!(
        shop.model
            .last_request()
            .json()
            .contains("and list the books")
    );
}

#[test]
fn tab_leaves_a_draft_for_the_answer_and_a_paste_needs_enter() {
    let pause = Pause::new();
    let shop = Shop::with(ordering_after(&pause));
    let mut chat = shop.chat();
    chat.press("Order\r").wait_for("Wait.");
    chat.press("yes, as").wait_for("yes, as");
    pause.release();
    chat.wait_for("unfinished").press("\t");
    chat.wait_until("the answer line", |screen| !screen.contains("unfinished"));
    chat.press("\x1b[200~y\r\x1b[201~").wait_for("┃ › y");
    chat.press("s\ry\r").wait_for("Over.").wait_for("› yes, as");
    assert!(shop.api.seen().is_empty());
    assert!(shop.model.last_request().last_result().ends_with("y\ns\ny"));
}

#[test]
fn enter_alone_does_not_allow_a_delete() {
    let shop = Shop::with(sending(&["wipe"]));
    shop.sandbox
        .request("wipe", "DELETE", "{{base}}/orders", "");
    let mut chat = shop.chat();
    chat.press("Wipe\r")
        .wait_for(ASKING)
        .press("\r")
        .wait_for("Enter alone does not allow");
    assert!(shop.api.seen().is_empty());
}

#[test]
fn h_adds_the_host_for_later_sessions_too() {
    let other = Server::echo();
    let get = |model: Scripted, path| model.call("send_request", json!({"url": other.url(path)}));
    let shop =
        Shop::with(get(get(get(Scripted::new(), "/a"), "/b").say("Over."), "/c").say("Again."));
    shop.chat().press("Go\r").answer("h").until("", "Over.");
    shop.chat().until("Go on\r", "Again.");
    assert_eq!(other.seen().len(), 3);
}

#[test]
fn calls_that_run_in_turn_are_counted_as_waiting() {
    let order = |step: Step| step.call("send_request", json!({"path": ORDER}));
    let shop = Shop::with(Scripted::new().then(order(order(order(Step::new())))));
    let mut chat = shop.chat();
    chat.press("Order\r").wait_for("2 more calls waiting");
    chat.answer("n").wait_for("1 more call waiting");
    chat.answer("n").wait_for(ASKING);
    assert!(!chat.text().contains("waiting"));
}

#[test]
fn a_tool_call_takes_no_line_that_was_begun_before_its_question() {
    let shop = Shop::with(Scripted::new());
    let arguments = json!({"path": ORDER}).to_string();
    let command = shop.sandbox.command(&["tool", "send_request", &arguments]);
    let mut tool = Pty::start_after("y\nl", &command, 100, 40);
    tool.wait_for("before the question").press("s\r");
    tool.wait_until("the answer line", |it| !it.contains("before the question"));
    assert_eq!(tool.answer("stop").exit_code(), 1);
    assert!(tool.text().contains("the user denied this: stop"));
    assert!(shop.api.seen().is_empty());
}

#[test]
fn a_dumb_terminal_gets_plain_questions_with_the_same_answers() {
    let shop = Shop::with(sending(&[ORDER; 3]));
    let mut agent = on_a_dumb_terminal(&shop, "y\nl", &["agent", "Order"]);
    let asked = |count| move |screen: &str| screen.matches("Type a letter").count() == count;
    agent.wait_for(ASKING).press("s\r").wait_for("Your answer:");
    agent.press("stop\r").wait_until("a question", asked(2));
    agent.press(ESC).wait_until("a question", asked(3));
    assert!(shop.api.seen().is_empty());
    assert_eq!(agent.press("n\x7fy\r").exit_code(), 0);
    assert_eq!(shop.api.seen().len(), 1);
    assert!(
        shop.model
            .last_request()
            .json()
            .contains("denied this: stop")
    );
    assert!(!agent.written().contains('\x1b') && agent.is_restored());
}

#[test]
fn on_a_dumb_terminal_a_paste_is_one_message_too() {
    let shop = Shop::with(Scripted::new().say("Over."));
    let mut chat = on_a_dumb_terminal(&shop, "", &["chat"]);
    chat.wait_for(">").press("one\rtwo\r").wait_for("Over.\n>");
    assert_eq!(chat.press("\x04").exit_code(), 0);
    assert_eq!(shop.model.requests().len(), 1);
    assert!(shop.model.last_request().json().contains("one\\ntwo"));
}

#[test]
#[cfg(unix)]
fn a_program_is_not_trusted_by_what_was_typed_ahead() {
    let sandbox = Sandbox::new();
    sandbox.mcp_program("plain", "");
    let command = sandbox.command(&["mcp", "trust", "shelf"]);
    let mut trust = Pty::start_after("y\n", &command, 200, 40);
    assert_eq!(trust.wait_for("[y/N]").press("why\r").exit_code(), 1);
    let mut trust = Pty::start(&command, 200, 40);
    assert_eq!(trust.wait_for("[y/N]").press("y\r").exit_code(), 0);
}

#[test]
fn a_flow_that_waits_goes_on_only_at_a_deliberate_enter() {
    let sandbox = Sandbox::new();
    let flow = r#"
blocks = [{ id = "start", kind = "start" }, { id = "wait", kind = "show-and-wait", settings = { message = "Ready?" } }]
wires = [{ from = "start.run", to = "wait.run" }]
"#;
    sandbox.write("flows/wait.flow.toml", flow);
    let run = |typed_ahead, keys| {
        let command = sandbox.command(&["flow", "run", "wait"]);
        let mut run = Pty::start_after(typed_ahead, &command, 100, 40);
        run.wait_for("Enter goes on").press(keys).exit_code()
    };
    assert_eq!([run("\n", "stop\r"), run("", "\r")], [1, 0]);
}
