//! The chat in a pseudo-terminal: how soon it is ready, and how its rendering grows with an answer.

use std::time::{Duration, Instant};

use echolot_providers::{Scripted, Step};
use echolot_testkit::{Pty, Scratch, ScriptedServer, secret};

use crate::harness::{Outcome, Row, echolot, median, shown};

const READY: &str = "Ask about your API";
const END: &str = "That is all.";
const SMALL: usize = 100_000;

/// What an answer opens with, and what it then repeats.
const SHAPES: [(&str, &str, &str); 4] = [
    (
        "prose and lists",
        "",
        "The **order** has no `quantity`, so it fails.\n\n- 주문 수량을 확인하세요\n- Send it again\n\n",
    ),
    (
        "one line",
        "",
        "The **order** has no `quantity`, so it fails. ",
    ),
    (
        "one JSON block",
        "```json\n",
        "{\"id\": 1001, \"title\": \"Moby-Dick\", \"gift\": null},\n",
    ),
    (
        "one table",
        "| Request | Status |\n|---|---|\n",
        "| `orders/create-order` | 422 |\n",
    ),
];

pub fn measure() -> Outcome<Vec<Row>> {
    let scratch = Scratch::new();
    scratch.manifest(&secret("token"));
    for number in 0..1000 {
        let path = format!("folder-{}/request-{number}", number % 20);
        scratch.request(&path, "GET", "http://127.0.0.1:8080/orders?t={{token}}", "");
    }
    let ready = median_of(21, || {
        let server = ScriptedServer::start(Scripted::new());
        let start = Instant::now();
        let mut chat = open(&scratch, &server)?;
        chat.press("x").wait_for("› x");
        Ok(start.elapsed())
    })?;
    let mut rows = vec![Row::alone(
        "Chat: from the start until a typed key shows, 1,000 requests",
        shown(ready),
        "50 ms",
    )];

    let scratch = Scratch::new();
    for (shape, opening, repeated) in SHAPES {
        let time = |bytes: usize| {
            let answer = format!(
                "{opening}{}\n\n{END}\n",
                repeated.repeat(bytes / repeated.len())
            );
            median_of(3, || render(&scratch, &answer))
        };
        let (small, large) = (time(SMALL)?, time(10 * SMALL)?);
        let growth = large.div_duration_f64(small);
        rows.push(Row::alone(
            format!("Chat: stream and draw 100 KB, then 1 MB, of {shape}"),
            format!("{}, {} ({growth:.1}x)", shown(small), shown(large)),
            "linear: 10x",
        ));
    }
    Ok(rows)
}

fn open(scratch: &Scratch, server: &ScriptedServer) -> Outcome<Pty> {
    let mut command = echolot(scratch, &["chat", "--window", "2000000"])?;
    let mut chat = Pty::start(command.args(server.flags()), 100, 40);
    chat.wait_for(READY);
    Ok(chat)
}

/// From Enter to the answer's last line on the screen, in pieces of 16 characters.
fn render(scratch: &Scratch, answer: &str) -> Outcome<Duration> {
    let letters: Vec<_> = answer.chars().collect();
    let pieces = letters.chunks(16).map(String::from_iter);
    let server = ScriptedServer::start(Scripted::new().then(pieces.fold(Step::new(), Step::say)));
    let mut chat = open(scratch, &server)?;
    let start = Instant::now();
    chat.press("Go\r").wait_for(END);
    Ok(start.elapsed())
}

fn median_of(rounds: usize, time: impl Fn() -> Outcome<Duration>) -> Outcome<Duration> {
    Ok(median((0..rounds).map(|_| time()).collect::<Outcome<_>>()?))
}
