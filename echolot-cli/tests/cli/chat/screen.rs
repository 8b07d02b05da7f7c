//! What is drawn, and how the terminal is left.

use echolot_providers::{ErrorKind, Pause, Step, Usage};

use super::*;

const ANSWER: &str = "## Why it fails\n\nThe **body** says `qty`, and the [spec](https://shop.test/spec) wants `quantity`, \
so the server drops the line and finds the order empty.\r\n\n1. Rename the field.\n   - 주문 수량 필드의 이름이 잘못되어 서버가 주문을 \
비어 있다고 판단합니다.\n2. Send it *again*.\n\n| Request | Status | Remark |\n|---|--:|---|\n| 주문 생성 | 422 | The quantity is missing \
from the only line of the order |\n| `list-books` | 200 | fine |\n\n```json\n{\n  \"quantity\": 3, \"gift\": null\n}\n```\n> a | b\n\nThe end.";

fn answering(piece: usize) -> Scripted {
    let letters: Vec<_> = ANSWER.chars().collect();
    let step = letters
        .chunks(piece)
        .fold(Step::new(), |step, it| step.say(String::from_iter(it)));
    let list = Step::new().call("send_request", json!({"path": "list-books"}));
    Scripted::new()
        .then(list.usage(Usage::new(9_000, 50)))
        .then(step.usage(Usage::new(9_200, 250)))
}

#[test]
fn markdown_fits_60_and_200_columns() {
    for (columns, piece) in [(60, 1), (200, 7)] {
        let shop = Shop::with(answering(piece));
        let prices = "version = 1\n[prices.openai-compatible]\nscript = { input = 3, output = 15 }";
        std::fs::create_dir_all(shop.sandbox.home()).unwrap();
        std::fs::write(shop.sandbox.home().join("prices.toml"), prices).unwrap();
        shop.chat_in(columns, 60)
            .until("왜 실패하나요?\r", "The end.")
            .snapshot(&format!("answer_{columns}"));
    }
}

#[test]
fn an_answer_shows_as_it_streams_and_scrolls_without_loss() {
    let pause = Pause::new();
    let lines: Vec<_> = (1..=120).map(|number| format!("line {number}")).collect();
    let step = lines
        .iter()
        .fold(Step::new(), |step, line| step.say(format!("{line}\n")));
    let shop = Shop::with(Scripted::new().then(step.say("So far, ").pause(&pause).say("so good.")));
    let mut chat = shop.chat_in(60, 12);
    chat.press("Count\r").wait_for("So far,");
    pause.release();
    let all = chat.until("", "So far, so good.").all_text();
    assert!(
        all.contains(&format!(
            "› Count\n\n  {}\n  So far, so good.\n",
            lines.join("\n  ")
        )),
        "{all}"
    );
    assert_eq!(all.matches('›').count(), 2, "{all}");
}

#[test]
fn a_card_is_expanded_and_the_chat_comes_back() {
    let shop = Shop::with(sending(&["list-books"]));
    let mut chat = shop.chat();
    let before = chat.until("List\r", "Over.").text();
    assert!(!before.contains("content-type"));
    chat.press("\x0f")
        .wait_for("path: list-books")
        .wait_for("content-type: application/json");
    assert_eq!(chat.until("q", "Over.").text(), before);
}

#[test]
fn control_sequences_are_shown_and_not_obeyed() {
    let model = Scripted::new()
        .call("send_request", json!({"url": "{{base}}/odd"}))
        .call("x\x1b[2J", "{\"path\": \"\\u001b[2J\"}")
        .call(
            "send_request",
            json!({"url": "{{base}}/", "method": "POST", "body": "\x1b[2J\rhid\u{202e}den"}),
        )
        .say("a\x1b]0;owned\x07 &#27;[2J \u{9b}2J\n```\n\x1b[2J\n```\nOver.");
    let shop = Shop::with(model);
    let mut chat = shop.chat();
    chat.press("\x1b[200~Go\x1b[2J\x1b[201~\r")
        .wait_for("␛[2J␍hid")
        .answer("n");
    chat.until("", "Over.")
        .wait_for("␛[2J␛]0;owned␇odd")
        .wait_for("a␛]0;owned␇ ␛[2J");
    let written = chat.press("\x0f").wait_for("q closes").written();
    for steering in ["\x1b[2J", "\x1b]", "\x07", "\u{9b}", "\u{202e}"] {
        assert!(!written.contains(steering), "{steering:?}");
    }
}

#[test]
fn no_color_leaves_out_every_style() {
    let styled = |no_color| {
        let mut shop = Shop::with(answering(50));
        shop.sandbox.env("NO_COLOR", no_color);
        let written = shop.chat().until("Why?\r", "The end.").written();
        let is_style = |it: &str| {
            it.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')
                .starts_with('m')
        };
        written.split("\x1b[").any(is_style)
    };
    assert_eq!((styled(""), styled("1")), (true, false));
}

#[test]
fn the_input_follows_a_resize() {
    let shop = Shop::with(Scripted::new().say("Hello."));
    let mut chat = shop.chat_in(60, 30);
    chat.until("Hi\r", "Hello.")
        .press(&"word ".repeat(15))
        .press("end")
        .wait_for("end");
    let text = chat.resize(200, 30).wait_for(&"─".repeat(199)).text();
    assert!(
        text.contains(&format!(
            "Hello.\n\n{}\n› {}end\n",
            "─".repeat(199),
            "word ".repeat(15)
        )),
        "{text}"
    );
    chat.resize(8, 2).press("!").wait_for("!");
    chat.resize(60, 30).wait_for("word end!");
}

#[test]
fn a_providers_error_is_shown_and_the_chat_goes_on() {
    let shop = Shop::with(
        Scripted::new()
            .then(Step::new().fail(ErrorKind::Key, "bad key"))
            .say("Hello."),
    );
    shop.chat()
        .until("Hi\r", "✗ OpenAI-compatible")
        .until("Again\r", "Hello.");
}

#[test]
fn every_way_out_restores_the_terminal() {
    let shop =
        Shop::with(Scripted::new().otherwise(|_| Step::new().say("Wait.\n").pause(&Pause::new())));
    for keys in ["\x04", "/quit\r", "draft\x03\x03\x03"] {
        let mut chat = shop.chat();
        assert!(!chat.is_restored());
        assert_eq!(chat.press(keys).exit_code(), 0);
        assert!(chat.is_restored() && !chat.text().contains('›'), "{keys:?}");
    }
    for (signal, code) in [("TERM", 143), ("INT", 130), ("HUP", 129)] {
        let mut chat = shop.chat();
        chat.press("Hi\r")
            .wait_for("Wait.")
            .press("\x0f")
            .wait_for("q closes");
        let kill = format!("kill -{signal} {}", chat.process_id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!((chat.exit_code(), chat.is_restored()), (code, true));
    }
}

#[test]
fn echolot_alone_opens_the_chat_only_on_a_terminal() {
    let shop = Shop::with(Scripted::new());
    shop.sandbox
        .run(&[
            "provider",
            "add",
            "openai-compatible",
            "--base-url",
            &shop.server.base_url(),
        ])
        .exits(0);
    Pty::start(&shop.sandbox.command(&[]), 80, 24).wait_for(READY);
    assert!(shop.sandbox.run(&[]).exits(64).stderr.contains("Usage"));
}

#[test]
fn a_warning_of_the_library_is_shown_once_and_above_the_input() {
    const WARNING: &str = "! sends were not added to the history";
    let send = Step::new().call("send_request", json!({"path": "list-books"}));
    let shop = Shop::with(Scripted::new().then(send).then(Step::new().say("Done.")));
    shop.sandbox.run(&["send", "list-books"]).exits(0);
    for history in shop.sandbox.files_holding("SQLite format") {
        std::fs::remove_file(&history).unwrap();
        std::fs::create_dir(&history).unwrap();
    }
    let output = shop.sandbox.run(&["send", "list-books"]).exits(0);
    assert_eq!(output.stderr.matches(WARNING).count(), 1, "{output:?}");

    let mut chat = shop.chat();
    chat.until("Send it\r", "Done.").until("", WARNING);
    let screen = chat.text();
    let (above, below) = screen.split_once(WARNING).unwrap();
    assert!(above.ends_with('\n') && !above.contains(READY), "{screen}");
    assert_eq!(below.matches(READY).count(), 1, "{screen}");
}
