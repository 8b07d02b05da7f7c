//! The chat without a model, and what a model knows of sends made by hand.

use super::*;

/// On the screen while a chat with no model waits for a command.
pub(super) const READY_BY_HAND: &str = "/send a request";

fn without_model(shop: &Shop, flags: &[&str]) -> Pty {
    let mut chat = Pty::start(&shop.sandbox.command(&[&["chat"], flags].concat()), 110, 90);
    chat.wait_for(READY_BY_HAND);
    chat
}

#[track_caller]
fn enter(chat: &mut Pty, keys: &str, text: &str) {
    let is_done = |screen: &str| screen.contains(text) && screen.contains(READY_BY_HAND);
    chat.press(keys).wait_until(text, is_done);
}

fn paths(shop: &Shop) -> Vec<String> {
    shop.api.seen().iter().map(|it| it.path().into()).collect()
}

#[test]
fn with_no_account_requests_are_picked_sent_and_found_again() {
    let shop = Shop::with(Scripted::new());
    let mut chat = without_model(&shop, &[]);
    // An Enter too many sends nothing.
    chat.press("/send\r").wait_for("POST /orders").press("\r");
    chat.wait_for("POST /orders")
        .press("books get")
        .wait_for("▸ list-books");
    enter(&mut chat, "\r", "r1: GET");
    enter(&mut chat, "/send create-order qty:=5\r", "r2: POST");
    assert!(shop.api.last().text().contains('5'));
    enter(&mut chat, "/send {{base}}/odd\r", "␛[2J");
    chat.snapshot("by_hand");
    enter(&mut chat, "/history quantity\r", "/send h2 repeats");
    assert!(chat.text().contains("h2  20") && chat.text().contains("422  POST"));
    enter(
        &mut chat,
        "/history h1\r",
        "Authorization: Bearer ••••••(token)",
    );
    enter(&mut chat, "/send h1 -j [0].buyer\r", "r4: GET");
    enter(&mut chat, "/send list-books -d @-\r", "name a file");
    enter(&mut chat, "/send list-books --nope\r", "/send --help lists");
    chat.press("Hello\r").wait_for("No model is set up");
    assert_eq!(paths(&shop), ["/books", "/orders", "/odd", "/books"]);
    assert!(!chat.written().contains(TOKEN));
}

#[test]
fn flags_are_no_part_of_a_path_and_names_need_no_quotes() {
    let shop = Shop::with(Scripted::new());
    shop.sandbox
        .request("get-one", "GET", "{{base}}/{{kind}}", "");
    let lines = "/send GET /odd -i\n/send List books -j [0].buyer\n/show r2 -j [0].title";
    let said = shop
        .sandbox
        .run_with_input(&["chat"], lines)
        .exits(0)
        .stdout;
    assert_eq!(paths(&shop), ["/odd", "/books"]);
    for line in ["HTTP/1.1 200 OK", "CUST-77", "구운몽"] {
        assert!(said.lines().any(|it| it == line), "{said}");
    }
}

#[test]
fn a_host_that_the_user_typed_and_saved_is_no_agent_s() {
    let (server, sandbox) = (Server::echo(), Sandbox::new());
    let lines = format!("/send {}\n/save tests Smoke", server.url("/books?page=2"));
    sandbox.run_with_input(&["chat"], &lines).exits(0);
    assert!(
        sandbox
            .read("requests/smoke/01-get-books.req.toml")
            .contains("page=2")
    );
    let hosts = sandbox.run(&["policy", "hosts"]).exits(0).stdout;
    assert!(hosts.contains("known: the workspace uses it"), "{hosts}");
}

#[test]
fn a_run_asks_only_for_everything_or_a_protected_environment() {
    let shop = Shop::with(Scripted::new());
    let mut chat = without_model(&shop, &[]);
    chat.press("/run\r").wait_for("whole workspace").answer("n");
    enter(&mut chat, "", "Nothing was sent");
    enter(&mut chat, "/run create-order\r", "quantity is required");
    enter(&mut chat, "/env live\r", "Now in live");
    chat.press("/run create-order\r")
        .wait_for("live is protected");
    assert_eq!(paths(&shop), ["/orders"]);
    enter(chat.answer("y"), "", "r2");
    assert_eq!(paths(&shop), ["/orders", "/orders"]);
}

#[test]
fn a_stopped_run_still_tears_down() {
    let shop = Shop::with(Scripted::new());
    shop.sandbox
        .request("suite/a", "GET", "{{base}}/slow", "")
        .request("suite/b", "GET", "{{base}}/never", "")
        .request("suite/c", "GET", "{{base}}/books", "teardown = true");
    let mut chat = without_model(&shop, &[]);
    chat.press("/run suite\r");
    chat.wait_until("the first send", |_| !shop.api.seen().is_empty());
    enter(&mut chat, ESC, "teardown");
    assert_eq!(paths(&shop), ["/slow", "/books"]);
}

#[test]
fn the_model_hears_of_sends_once_and_of_no_credential() {
    let model = Scripted::new().call("read_response", json!({"handle": "r1"}));
    let shop = Shop::with(model.say("Over.").say("Again."));
    let mut chat = shop.chat();
    chat.until("/send nothing -u ann:mistyped\r", "no request");
    chat.until("/send {{base}}/books -u ann:opensesame\r", "r1: GET")
        .until("/run create-order\r", "r2")
        .until("What came?\r", "Over.")
        .until("And?\r", "Again.");
    let told = shop.model.last_request().json();
    let sentence = "The user sent by hand: GET {{base}}/books: status 200 (handle r1); \
        POST create-order: status 422, 1 of 1 checks failed (handle r2).";
    assert_eq!(told.matches(sentence).count(), 1, "{told}");
    assert!(told.contains("CUST-77") && !told.contains("opensesame"));
    chat.until("/share\r", "Shared");
    assert!(shop.sandbox.files_holding("opensesame").is_empty());
    assert!(shop.sandbox.files_holding("mistyped").is_empty());
}

#[test]
fn tests_leave_out_repeats_and_failures_unless_they_are_chosen() {
    let shop = Shop::with(Scripted::new());
    let mut chat = without_model(&shop, &[]);
    let names = ["list-books", "create-order", "{{base}}/odd", "list-books"];
    for (number, name) in (1..).zip(names) {
        enter(
            &mut chat,
            &format!("/send {name}\r"),
            &format!("r{number}: "),
        );
    }
    chat.press("/save tests\r").wait_for("y  save");
    let screen = chat.text();
    for row in [
        "1 [x] r1: GET",
        "2 [ ] r2: POST",
        "422 · failed",
        "3 [x] r3: GET",
        "200 · a repeat",
    ] {
        assert!(screen.contains(row), "{screen}");
    }
    chat.answer("2-3").wait_for("2 [x] r2: POST").answer("y");
    enter(&mut chat, "", "Saved 2 tests");
    let run = ["run", "--folder", "by-hand-list-books"];
    shop.sandbox.run(&run).exits(0);
    assert_eq!(paths(&shop)[4..], ["/books", "/orders"]);
}

#[test]
fn through_a_pipe_a_request_that_makes_anew_what_was_deleted_is_no_repeat() {
    let shop = Shop::with(Scripted::new());
    let make = "/send POST {{base}}/books --capture buyer=$[0].buyer";
    let (delete, read) = (
        "/send DELETE {{base}}/books",
        "/send {{base}}/odd?by={{buyer}}",
    );
    let lines = [make, delete, make, read, read, delete, make, "/save tests"];
    let output = shop.sandbox.run_with_input(&["chat"], &lines.join("\n"));
    let said = output.exits(0).stdout;
    assert!(
        said.contains("Saved 4 tests") && said.contains("3 left out"),
        "{said}"
    );
    let folder = said
        .split("--folder ")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    shop.sandbox
        .run(&["run", "--folder", folder.unwrap()])
        .exits(0);
    let methods = Vec::from_iter(shop.api.seen().into_iter().skip(7).map(|it| it.method));
    assert_eq!(methods, ["POST", "DELETE", "POST", "GET"]);
}

#[test]
fn a_change_that_was_not_asked_about_shows_its_diff_also_when_reopened() {
    let change = json!({"path": "list-books", "url": "{{base}}/novels"});
    let shop = Shop::with(Scripted::new().call("update_request", change).say("Over."));
    let added = "+url = \"{{base}}/novels\"";
    let mut chat = Pty::start(&shop.command(&["chat", "--policy", "permissive"]), 100, 60);
    chat.wait_for(READY)
        .until("Change it\r", "Over.")
        .wait_for(added);
    assert_eq!(chat.press("/quit\r").exit_code(), 0);
    Pty::start(&shop.command(&["chat", "--resume"]), 100, 60).wait_for(added);
}
