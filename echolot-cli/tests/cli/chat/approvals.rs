//! Questions, their answers, and stopping.

use echolot_providers::{Pause, Step};

use super::*;

const ORDER: &str = "create-order";

#[test]
fn once_asks_again_and_the_session_answer_does_not() {
    let shop = Shop::with(sending(&[ORDER; 4]));
    let mut chat = shop.chat();
    chat.press("Order\r").wait_for(ASKING).snapshot("question");
    assert!(shop.api.seen().is_empty());
    chat.press("v\r")
        .wait_for("User-Agent: echolot/")
        .press("q");
    chat.answer("y")
        .wait_for(ASKING)
        .press("\r")
        .wait_until("two sends", |screen| {
            screen.matches("allowed once").count() == 2
        })
        .answer("s")
        .until("", "Over.")
        .snapshot("allowed");
    assert_eq!(shop.api.seen().len(), 4);
    assert!(!chat.written().contains(TOKEN));
}

#[test]
fn a_denial_reaches_the_model_with_its_reason() {
    let shop = Shop::with(sending(&[ORDER; 3]));
    let mut chat = shop.chat();
    chat.press("Order\r").answer("n").answer_with("y", ESC);
    chat.answer("yes, but use staging")
        .until("", "Over.")
        .snapshot("denied");
    assert!(shop.api.seen().is_empty());
    assert!(
        shop.model
            .last_request()
            .last_result()
            .contains("yes, but use staging")
    );
}

#[test]
fn ask_less_holds_until_it_is_turned_off() {
    let shop = Shop::with(
        sending(&[ORDER; 2])
            .call("send_request", json!({"path": ORDER}))
            .say("Again."),
    );
    let mut chat = shop.chat();
    chat.press("Order\r")
        .answer("a")
        .until("", "Over.")
        .wait_for("asks less");
    let setting = || shop.sandbox.run(&["settings", "get", "ask-less"]).stdout;
    assert_eq!((shop.api.seen().len(), &*setting()), (2, "true\n"));
    chat.until("/ask-less off\r", "is off")
        .press("More\r")
        .answer("n")
        .until("", "Again.");
    assert_eq!((shop.api.seen().len(), &*setting()), (2, "false\n"));
}

#[test]
fn in_a_protected_environment_neither_enter_nor_a_allows() {
    let shop = Shop::with(sending(&["list-books"]));
    let mut chat = shop.chat_in(60, 40);
    chat.until("/env live\r", "live, protected")
        .press("List\r")
        .wait_for(ASKING)
        .snapshot("protected");
    chat.press("\r").wait_for("Enter alone does not allow");
    chat.answer("a").until("", "Over.");
    assert!(shop.api.seen().is_empty());
}

#[test]
fn enter_allows_neither_a_new_host_nor_a_deletion() {
    let other = Server::echo();
    let model = Scripted::new()
        .call("send_request", json!({"url": other.url("/")}))
        .call("delete_item", json!({"path": ORDER}));
    let shop = Shop::with(model.say("Over."));
    let mut chat = shop.chat();
    chat.press("Go\r").wait_for(ASKING).snapshot("new_host");
    chat.press("\r").wait_for("Enter alone does not allow");
    chat.answer("a").wait_for(ASKING).snapshot("deletion");
    chat.press("\r").wait_for("Enter alone does not allow");
    chat.answer("a").until("", "Over.");
    assert!(other.seen().is_empty() && shop.sandbox.exists("requests/create-order.req.toml"));
}

#[test]
fn a_change_shows_its_diff_and_can_be_undone() {
    let change = json!({"path": ORDER, "body": "{\"quantity\": 3}"});
    let shop = Shop::with(
        Scripted::new()
            .call("update_request", change)
            .say("Mended."),
    );
    let body = || shop.sandbox.read("requests/create-order.body.json");
    let mut chat = shop.chat();
    chat.press("Mend it\r").wait_for(ASKING).snapshot("diff");
    assert!(chat.written().contains("\x1b[32m+{\"quantity\""));
    chat.answer("y").until("", "Mended.");
    assert_eq!(body(), "{\"quantity\": 3}");
    chat.until("/undo\r", "create-order.body.json")
        .snapshot("undone");
    assert_eq!(body(), "{\"qty\": 3}");
}

#[test]
fn a_long_question_keeps_its_answers_in_view_and_pages_the_rest() {
    let lines: String = (1..=80).map(|number| format!("row {number}\n")).collect();
    let file = json!({"path": "notes.txt", "content": lines});
    let shop = Shop::with(Scripted::new().call("save_file", file).say("Over."));
    let mut chat = shop.chat_in(60, 20);
    chat.press("Note\r")
        .wait_for(ASKING)
        .snapshot("long_question");
    chat.press("v\r")
        .wait_for("q closes")
        .press("yG")
        .wait_for("+row 80")
        .press("q");
    chat.answer("n").until("", "Over.");
    assert!(!shop.sandbox.exists("notes.txt"));
}

#[test]
fn calls_that_wait_are_counted() {
    let list = |step: Step| step.call("send_request", json!({"path": "list-books"}));
    let shop = Shop::with(Scripted::new().then(list(list(list(Step::new())))));
    let mut chat = shop.chat();
    chat.until("/env live\r", "live, protected")
        .press("List\r")
        .wait_for("2 more calls waiting");
    chat.answer("n").wait_for("1 more call waiting");
}

#[test]
fn a_stream_a_send_and_a_question_stop_and_the_conversation_goes_on() {
    let model = Scripted::new()
        .then(Step::new().say("Half an answer. ").pause(&Pause::new()))
        .call("send_request", json!({"url": "{{base}}/slow"}))
        .call("send_request", json!({"path": ORDER}))
        .say("Still here.");
    let shop = Shop::with(model);
    let mut chat = shop.chat();
    let stops = |count| {
        move |screen: &str| screen.matches("Stopped.").count() == count && screen.contains(READY)
    };
    chat.press("One\r")
        .wait_for("Half an answer.")
        .press(ESC)
        .wait_until("a stop", stops(1));
    chat.press("Two\r")
        .wait_for("/slow")
        .press(CTRL_C)
        .wait_until("a stop", stops(2));
    chat.press("Three\r")
        .answer_with("y", CTRL_C)
        .wait_until("a stop", stops(3));
    chat.until("Four\r", "Still here.").snapshot("stopped");
    assert!(shop.api.seen().iter().all(|seen| seen.method == "GET"));
    assert!(shop.model.last_request().json().contains("Half an answer."));
}

#[test]
fn a_remote_provider_gets_nothing_before_the_permission() {
    let mut shop = Shop::with(Scripted::new().say("Hello.").say("Hello again."));
    // The scripted server stands in for the remote one, as its proxy.
    shop.sandbox
        .env("HTTP_PROXY", shop.server.base_url().trim_end_matches("/v1"));
    let flags = "chat --provider openai-compatible --model script --base-url http://models.test/v1";
    let flags: Vec<_> = flags.split(' ').collect();
    let piped = shop.sandbox.run_with_input(&flags, "Hi\ny\n").exits(1);
    assert!(piped.stderr.contains("no permission"), "{piped:?}");

    let mut chat = Pty::start(&shop.sandbox.command(&flags), 80, 30);
    chat.wait_for(READY)
        .press("Hi\r")
        .wait_for(ASKING)
        .snapshot("permission");
    chat.press("\r")
        .wait_for("nothing was sent")
        .wait_for("› Hi");
    assert!(shop.server.seen().is_empty());
    chat.press("\r")
        .answer("y")
        .until("", "Hello.")
        .until("Again\r", "Hello again.");
}

#[test]
fn a_flow_asks_its_questions_in_the_chat() {
    let shop = Shop::with(
        Scripted::new()
            .call("try_flow", json!({"flow": "ask"}))
            .say("Over."),
    );
    let flow = r#"
blocks = [
  { id = "start", kind = "start" },
  { id = "form", kind = "ask", settings = { fields = [{ name = "copies", type = "number" }, { name = "pin", type = "secret" }] } },
  { id = "sure", kind = "approve", settings = { message = "Order {{copies}}?" } },
  { id = "out", kind = "output" },
]
wires = [{ from = "start.run", to = "form.run" }, { from = "form.answers", to = "sure.run" }, { from = "sure.approved", to = "out.value" }]
"#;
    shop.sandbox.write("flows/ask.flow.toml", flow);
    let mut chat = shop.chat();
    chat.press("Try it\r")
        .answer("y")
        .wait_for("Esc cancels")
        .press("many\r")
        .wait_for("! ");
    chat.press("73\r").wait_until("the pin", |it| {
        it.contains("┃ pin") && it.contains("Esc cancels")
    });
    chat.press("open-sesame")
        .wait_for("› •••••••••••")
        .press("\r");
    chat.wait_for("Order 73?").answer("y").until("", "Over.");
    assert!(shop.model.last_request().last_result().contains("73"));
    assert!(!(chat.written() + &shop.model.last_request().json()).contains("sesame"));
}

#[test]
fn agent_has_the_same_prompt_and_ignores_keys_typed_before_it_started() {
    let shop = Shop::with(sending(&[ORDER; 4]).call("send_request", json!({"path": ORDER})));
    let mut agent = Pty::start_after("y\n", &shop.command(&["agent", "Order"]), 100, 40);
    assert_eq!(agent.answer("n").answer("y").answer("s").exit_code(), 0);
    assert_eq!(shop.api.seen().len(), 3);

    let mut agent = Pty::start(&shop.command(&["agent", "Order"]), 100, 40);
    assert_eq!(agent.wait_for(ASKING).press(CTRL_C).exit_code(), 1);
    assert!(agent.text().contains("stopped") && agent.is_restored());
    assert_eq!(shop.api.seen().len(), 3);
}
