//! The history: what is kept, what is masked, and several writers at once.

use echolot_core::body::Body;
use echolot_core::check::CheckResult;
use echolot_core::exchange::{Response, SentRequest};
use echolot_core::history::{Filter, History, HistoryError, Record, Selection};
use echolot_core::home::Home;
use echolot_core::secret::{HiddenPatterns, Redactor};
use echolot_testkit::Scratch;

fn history(scratch: &Scratch) -> History {
    History::in_directory(Home::at(scratch.home()).state().clone())
}

fn record(path: &str, status: u16, body: impl Into<Body>) -> Record {
    let sent = SentRequest::new(
        "GET".into(),
        format!("http://shop.test/{path}"),
        Default::default(),
        Default::default(),
    );
    let headers = [("Content-Type", "text/plain; charset=latin1")]
        .into_iter()
        .collect();
    let mut record = Record::new(
        "user",
        sent,
        Ok(Response::new(status, headers, body.into())),
        Vec::new(),
    );
    record.entry.path = Some(path.into());
    record
}

fn ids(history: &History, filter: Filter, view: Option<&Redactor>) -> Vec<u64> {
    history
        .list(&filter, view)
        .unwrap()
        .iter()
        .map(|entry| entry.id)
        .collect()
}

fn search(text: &str) -> Filter {
    filter(|it| it.text = Some(text.into()))
}

fn filter(change: impl FnOnce(&mut Filter)) -> Filter {
    let mut filter = Filter::default();
    change(&mut filter);
    filter
}

#[test]
fn sends_outlive_the_process_and_can_be_found() {
    let (scratch, redactor) = (Scratch::new(), Redactor::new());
    let first = history(&scratch);
    first.record(record("orders/list", 200, b"Zo\xeb".to_vec()), &redactor);
    first.record(record("orders-old", 500, "boom"), &redactor);
    first.record(
        Record::new(
            "flow",
            SentRequest::default(),
            Err("refused".into()),
            Vec::new(),
        ),
        &redactor,
    );
    drop(first);

    let history = history(&scratch);
    let list = |filter| ids(&history, filter, None);
    assert_eq!(list(Filter::default()), [3, 2, 1]);
    assert_eq!(list(filter(|it| it.path = Some("orders".into()))), [1]);
    assert_eq!(list(filter(|it| it.failures = true)), [3, 2]);
    assert_eq!(
        list(filter(|it| {
            it.before = Some(3);
            it.limit = 1;
        })),
        [2]
    );
    assert_eq!(list(search("ZOË")), [1]);
    assert_eq!(list(search("%")), [0; 0]);
    assert_eq!(
        history
            .get(1, None)
            .unwrap()
            .response()
            .unwrap()
            .body
            .text()
            .unwrap(),
        "Zoë"
    );
    assert_eq!(
        history
            .get(3, None)
            .unwrap()
            .response()
            .unwrap_err()
            .to_string(),
        "h3 got no response: refused"
    );
}

#[test]
fn nothing_secret_is_stored_even_if_it_is_learnt_late() {
    let (scratch, redactor) = (Scratch::new(), Redactor::new());
    redactor.learn("key", "early-secret");
    let mut send = record(
        "a",
        200,
        r#"{"echo":"early-secret","password":"field-secret","id":"late-secret"}"#,
    );
    send.entry.url = "http://shop.test/?k=early-secret&api_key=query-secret".into();
    send.sent
        .headers
        .push("Authorization", "Bearer header-secret");
    send.sent.body = "client_secret=form-secret".into();
    send.checks.push(CheckResult::new(
        "$.password equals x",
        Err("got \"field-secret\"".into()),
    ));
    let history = history(&scratch);
    history.record(send, &redactor);
    history.flush().unwrap();
    assert_eq!(scratch.files_holding("late-secret").len(), 1);
    redactor.learn("id", "late-secret");
    drop(history);
    assert_eq!(
        scratch.files_holding("-secret"),
        Vec::<std::path::PathBuf>::new()
    );
}

#[test]
fn a_large_body_is_cut_after_masking() {
    let (scratch, redactor) = (Scratch::new(), Redactor::new());
    redactor.learn("key", "sk-0123456789");
    let text = " ".repeat(Record::MAX_BODY_BYTES - 8) + "sk-0123456789 and more";
    let history = history(&scratch);
    history.record(
        record("a", 200, Body::from_reader(text.as_bytes()).unwrap()),
        &redactor,
    );
    let stored = history.get(1, None).unwrap();
    assert!(stored.entry.cut);
    assert_eq!(stored.entry.size, text.len() as u64);
    assert_eq!(
        stored.response().unwrap().body.len(),
        Record::MAX_BODY_BYTES as u64
    );
    assert!(scratch.files_holding("sk-0").is_empty());
}

#[test]
fn an_agent_finds_nothing_that_it_may_not_read() {
    let scratch = Scratch::new();
    let history = history(&scratch);
    history.record(
        record("a", 200, "CUST-42 has other-secret"),
        &Redactor::new(),
    );
    let control = echolot_core::secret::RedactorControl::default();
    let view = control.redactor().clone();
    view.learn("other", "other-secret");
    control.hide(HiddenPatterns::new([r"CUST-\d+"]));
    assert_eq!(ids(&history, search("CUST-4"), None), [1]);
    assert_eq!(ids(&history, search("has"), Some(&view)), [1]);
    assert_eq!(ids(&history, search("CUST-4"), Some(&view)), [0; 0]);
    assert_eq!(ids(&history, search("other-s"), Some(&view)), [0; 0]);
}

#[test]
fn each_request_keeps_its_newest_fifty() {
    let (scratch, redactor) = (Scratch::new(), Redactor::new());
    let history = history(&scratch);
    history.record(record("rare", 200, ""), &redactor);
    (0..60).for_each(|_| history.record(record("often", 200, ""), &redactor));
    let kept = ids(&history, filter(|it| it.limit = 99), None);
    assert_eq!(kept, (12..=61).rev().chain([1]).collect::<Vec<_>>());
}

#[test]
fn deleting_is_all_or_nothing_and_leaves_no_trace() {
    let (scratch, redactor) = (Scratch::new(), Redactor::new());
    let history = history(&scratch);
    history.record(record("a", 200, "private words"), &redactor);
    history.record(record("b", 200, ""), &redactor);
    assert!(matches!(
        history.delete(&Selection::Ids(vec![1, 9])),
        Err(HistoryError::NotFound(9))
    ));
    assert_eq!(history.delete(&Selection::Ids(vec![1])).unwrap(), 1);
    assert!(scratch.files_holding("private words").is_empty());
    assert_eq!(history.delete(&Selection::All).unwrap(), 1);
    history.record(record("a", 200, ""), &redactor);
    assert_eq!(ids(&history, Filter::default(), None), [3]);
}

#[test]
fn several_connections_write_at_once() {
    let scratch = Scratch::new();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let history = history(&scratch);
            scope.spawn(move || {
                for _ in 0..10 {
                    history.record(record(&format!("w{writer}"), 200, ""), &Redactor::new());
                    history.flush().unwrap();
                }
            });
        }
    });
    assert_eq!(
        ids(&history(&scratch), filter(|it| it.limit = 99), None).len(),
        40
    );
}

#[test]
fn a_newer_file_is_refused_and_left_alone() {
    let (scratch, redactor) = (Scratch::new(), Redactor::new());
    history(&scratch).record(record("a", 200, ""), &redactor);
    let file = Home::at(scratch.home()).path().join("history.db");
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[63] = 2; // SQLite's `user_version`
    std::fs::write(&file, &bytes).unwrap();
    let newer = history(&scratch);
    newer.record(record("a", 200, ""), &redactor);
    assert!(matches!(
        newer.flush(),
        Err(HistoryError::Newer { version: 2, .. })
    ));
    assert_eq!(std::fs::read(&file).unwrap(), bytes);
}

#[test]
fn a_damaged_file_is_set_aside() {
    let (scratch, redactor) = (Scratch::new(), Redactor::new());
    let file = Home::at(scratch.home())
        .state()
        .create()
        .unwrap()
        .join("history.db");
    std::fs::write(&file, "not a database ".repeat(99)).unwrap();
    let healed = history(&scratch);
    healed.record(record("b", 200, ""), &redactor);
    assert!(healed.flush().unwrap_err().to_string().contains("damaged"));
    assert_eq!(ids(&healed, Filter::default(), None), [1]);
    assert!(file.with_extension("damaged").exists());
}
