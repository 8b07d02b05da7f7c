//! What recording costs when all of it happens on the sender's thread.

use echolot_core::exchange::{Response, SentRequest};
use echolot_core::history::{History, Record};
use echolot_core::home::Home;
use echolot_core::secret::Redactor;
use echolot_testkit::Scratch;

use crate::harness::{Outcome, Row, medians, shown};

pub fn measure() -> Outcome<Vec<Row>> {
    let (scratch, redactor) = (Scratch::new(), Redactor::new());
    redactor.learn("token", "tok-4f9a1c77e2b0");
    let session = |sends: usize| {
        let history = History::in_directory(Home::at(scratch.home()).state().clone());
        (0..sends).for_each(|number| history.record(send(number), &redactor));
        Ok(history.flush()?)
    };
    let [one, thousand] = medians(21, [&mut || session(1), &mut || session(1_000)])?;
    Ok(vec![
        Row::alone("History: open, record one send, close", shown(one), "2 ms"),
        Row::alone("History: record 1,000 sends", shown(thousand), "30 ms"),
    ])
}

fn send(number: usize) -> Record {
    let asked = [
        ("Accept", "*/*"),
        ("Authorization", "Bearer tok-4f9a1c77e2b0"),
        ("User-Agent", "echolot"),
    ];
    let url = format!("http://127.0.0.1/orders/{number}");
    let sent = SentRequest::new("GET".into(), url, asked.into_iter().collect(), "".into());
    let answered = [
        ("content-type", "application/json"),
        ("server", "nginx"),
        ("etag", "\"65f1-8c\""),
        ("content-length", "41"),
    ];
    let body = r#"{"id":7,"state":"open","tags":["a","b2"]}"#;
    let response = Response::new(200, answered.into_iter().collect(), body.into());
    Record::new("runner", sent, Ok(response), Vec::new())
}
