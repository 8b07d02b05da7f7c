//! `run_requests` with a data file.

use std::sync::atomic::Ordering;

use echolot_testkit::{Reply, Scratch, Server, check, variable};
use serde_json::json;

use crate::kit::{allowing, done, failed};

fn shop(server: &Server) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .manifest(&variable("base", &server.url("")))
        .request(
            "restock",
            "POST",
            "{{base}}/books/{{id}}",
            &check("status", "equals", "200"),
        );
    scratch
}

#[tokio::test]
async fn each_row_is_sent_after_one_question_and_named_in_the_report() {
    let server =
        Server::start(|seen| Reply::new(if seen.path() == "/books/8" { 404 } else { 200 }, ""));
    let scratch = shop(&server);
    scratch.write("data/books.csv", "\u{feff}id;note\r\n7;a\r\n8;b\r\n");
    let (session, asked) = allowing(&scratch);
    let report = done(&session, "run_requests", json!({"data": "data/books.csv"})).await;
    assert!(
        report.contains("\nrow 1: ok restock 200 r1\nrow 2: FAILED restock 404 r2\n"),
        "{report}"
    );
    let paths = Vec::from_iter(server.seen().iter().map(|it| it.path().to_owned()));
    assert_eq!(paths, ["/books/7", "/books/8"]);
    assert_eq!(asked.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_file_that_an_agent_may_not_see_whole_sends_nothing() {
    let server = Server::echo();
    let scratch = shop(&server);
    scratch
        .write("logins.csv", "id,password\n7,Zk3v1q8LmX27pD94wTb6\n")
        .write("many.csv", format!("id\n{}", "7\n".repeat(10_001)))
        .write(".ids.csv", "id\n7\n")
        .write("../ids.csv", "id\n7\n");
    let (session, _) = allowing(&scratch);
    for (file, problem) in [
        ("logins.csv", "holds masked values"),
        ("many.csv", "more than 10000 sends"),
        (".ids.csv", "hidden files are not read"),
        ("../ids.csv", "outside the workspace"),
    ] {
        let error = failed(&session, "run_requests", json!({"data": file})).await;
        assert!(error.contains(problem), "{error}");
    }
    assert!(server.seen().is_empty());
}
