//! `/explain`, with a script in place of the model on this machine.

use super::*;

/// Marks an account for this server as the model on this machine.
fn local(shop: &Shop, answers: &[&str]) -> ScriptedServer {
    let script = (answers.iter()).fold(Scripted::new(), |script, text| script.say(*text));
    let server = ScriptedServer::start(script);
    let add = "provider add openai-compatible --model small --base-url";
    let url = server.base_url();
    let add: Vec<_> = add.split(' ').chain([&*url]).collect();
    shop.sandbox.run(&add).exits(0);
    shop.sandbox.run(&["provider", "set", "--local"]).exits(0);
    server
}

#[test]
fn without_a_local_model_it_is_absent() {
    let shop = Shop::with(Scripted::new());
    let mut chat = shop.chat();
    chat.until("/help\r", "Ctrl-D")
        .press("/e")
        .wait_for("▸ /env");
    assert!(!chat.written().contains("/explain"));
    chat.until("xplain list-books\r", "echolot explain --setup");
    assert!(shop.model.requests().is_empty());
}

#[test]
fn it_explains_the_last_response_and_applies_only_what_is_picked() {
    let shop = Shop::with(sending(&["create-order"]));
    let checks = "error = \"quantity is required\"";
    let answers = ["The quantity is missing.", checks, checks, "Place an order"];
    let _model = local(&shop, &answers);
    let file = || shop.sandbox.read("requests/create-order.req.toml");
    shop.sandbox
        .json_request("create-order", "POST", "{{base}}/orders", "{}", "");
    let mut chat = shop.chat();
    chat.until("/explain\r", "name a request")
        .press("Order\r")
        .answer("y")
        .until("", "Over.")
        .press("/ex")
        .wait_for("▸ /explain")
        .until("\r", "The quantity is missing.");
    chat.press("/explain --checks\r")
        .wait_for("y  apply")
        .until("n\r", "Nothing was changed.");
    assert!(!file().contains("assertions"));
    chat.press("/explain @create-order --checks\r")
        .wait_for("y  apply")
        .press("1\r")
        .wait_for("1 [ ]")
        .snapshot("explain")
        .until("y\r", "Added 1 check");
    assert!(file().contains("$.error") && !file().contains("422"));
    chat.until("/open create-order\r", "[POST Create order]")
        .press("/explain --name\r")
        .wait_for("y  apply")
        .until("y\r", "[POST Place an order]");
    assert_eq!(shop.model.requests().len(), 2);
}

#[test]
fn a_send_gets_a_comment_only_when_that_is_turned_on() {
    let again = json!({"path": "list-books"});
    let model = sending(&["list-books"]).call("send_request", again);
    let shop = Shop::with(model.say("Again."));
    let _model = local(&shop, &["One book came back."]);
    let mut chat = shop.chat();
    chat.until("List\r", "Over.");
    let on = ["settings", "set", "comments", "true"];
    shop.sandbox.run(&on).exits(0);
    chat.until("More\r", "Again.\n\n  One book came back.\n  Made on this");
}
