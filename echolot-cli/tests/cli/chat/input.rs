//! Writing a message.

use echolot_providers::{Message, Pause, Step};

use super::*;

fn echoing() -> Scripted {
    Scripted::new().otherwise(|request| {
        Step::new().say(format!("Got {}.", request.messages.len().div_ceil(2)))
    })
}

fn last_message(shop: &Shop) -> String {
    match shop.model.last_request().messages.pop() {
        // The first message opens with the picture of the workspace.
        Some(Message::User { text }) => text.rsplit("</workspace>\n").next().unwrap().to_owned(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_message_has_several_lines_and_is_edited_by_grapheme() {
    let shop = Shop::with(echoing());
    let mut chat = shop.chat();
    chat.press("one\x1b\rtwo\x1b[13;2uthree\\\r\x1b[200~four\r\n\tfive\x1b[201~\n");
    chat.press("주문 cafe\u{301}\x7f wrong\x17\x1b[A\x1b[A\x05!\x1b[B\x1b[B\x01\x1b[C")
        .wait_for("four!");
    chat.press("새").wait_for("주새문");
    assert_eq!(chat.screen().cursor_position().1, 6);
    chat.until("\r", "Got 1.");
    assert_eq!(
        last_message(&shop),
        "one\ntwo\nthree\nfour!\n\tfive\n주새문 caf"
    );
}

#[test]
fn a_paste_without_bracket_marks_is_one_message() {
    let shop = Shop::with(echoing());
    let mut chat = shop.chat();
    chat.until("curl x \\\r\n\t-d 1\r\r/quit\r", "Got 1.");
    assert_eq!(last_message(&shop), "curl x \\\n\t-d 1\n\n/quit");
    // More than one read takes, and less than the terminal holds.
    let rows: Vec<_> = (1..=200).map(|row| format!("{row}\t주문")).collect();
    chat.until(&(rows.join("\r") + "\r"), "Got 2.");
    assert_eq!(last_message(&shop), rows.join("\n"));
    assert_eq!(shop.model.requests().len(), 2);
}

#[test]
fn a_suggestion_fills_the_input_and_sends_nothing() {
    let shop = Shop::with(echoing());
    let mut chat = shop.chat();
    chat.snapshot("start")
        .press("\t\t")
        .wait_for("› What does this API do?");
    chat.until(" Briefly.\r", "Got 1.");
    assert_eq!(last_message(&shop), "What does this API do? Briefly.");
}

#[test]
fn commands_and_request_names_are_completed() {
    let shop = Shop::with(echoing());
    let mut chat = shop.chat_in(60, 30);
    chat.press("/re")
        .wait_for("▸ /resume")
        .snapshot("completing");
    chat.press("\x1b[B\t")
        .wait_for("› /replay")
        .press("\x15Why does @ord")
        .wait_for("POST Create order");
    chat.press("\r")
        .wait_for("@create-order")
        .until("fail?\r", "Got 1.")
        .wait_for("[POST Create order]");
    let sent = last_message(&shop);
    assert!(
        sent.ends_with("Why does @create-order fail?") && sent.contains("The open request"),
        "{sent}"
    );
}

#[test]
fn earlier_inputs_come_back_in_the_next_chat_without_secrets() {
    let shop = Shop::with(echoing());
    let mut chat = shop.chat();
    chat.until("First\r", "Got 1.")
        .until(&format!("Is {TOKEN} right?\r"), "Got 2.");
    assert_eq!(chat.press("\x04").exit_code(), 0);
    assert!(shop.sandbox.files_holding(TOKEN).is_empty());
    let mut chat = shop.chat();
    chat.press("draft\x1b[A")
        .wait_for("› Is ••••••(token) right?")
        .press("\x1b[A")
        .wait_for("› First");
    chat.press("\x1b[B\x1b[B").wait_for("› draft");
}

#[test]
fn a_message_sent_during_a_turn_waits_and_a_stop_gives_it_back() {
    let pause = Pause::new();
    let held = |text: &str, pause| Step::new().say(text).pause(pause);
    let never = Pause::new();
    let shop = Shop::with(
        Scripted::new()
            .then(held("One.\n", &pause))
            .then(held("Two.\n", &never)),
    );
    let mut chat = shop.chat();
    chat.press("a\r")
        .wait_for("One.")
        .press("b\r")
        .wait_for("next: b")
        .press("c\r")
        .wait_for("next: c");
    pause.release();
    chat.wait_for("Two.")
        .press(ESC)
        .wait_for("Stopped.")
        .wait_for("› c");
    assert_eq!(shop.model.requests().len(), 2);
}
