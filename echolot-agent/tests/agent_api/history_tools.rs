//! The `history` toolset.

use std::sync::atomic::{AtomicU32, Ordering};

use echolot_agent::Session;
use echolot_agent::gate::{Answer, Question};
use echolot_core::home::Home;
use echolot_policy::Preset;
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::json;

use crate::kit::workspace;

#[tokio::test]
async fn an_earlier_session_s_send_is_found_opened_and_compared() {
    let stock = AtomicU32::new(3);
    let server = Server::start(move |_| {
        Reply::json(
            200,
            json!({"stock": stock.fetch_sub(1, Ordering::SeqCst), "access_token": "t0k3n-1234"}),
        )
    });
    let scratch = Scratch::new();
    scratch.request("stock", "GET", &server.url("/stock"), "");
    let builder = || Session::builder(workspace(&scratch)).home(Home::at(scratch.home()));
    let earlier = builder().policy(Preset::Permissive).build().unwrap();
    earlier.call("send_request", r#"{"path": "stock"}"#).await;
    drop(earlier);

    let session = builder()
        .approver(|_: &Question| Answer::Once)
        .build()
        .unwrap();
    session.call("send_request", r#"{"path": "stock"}"#).await;
    let mut transcript = String::new();
    for (tool, arguments) in [
        ("list_history", json!({"path": "stock"})),
        ("list_history", json!({"search": "t0k3n"})),
        ("open_history", json!({"id": "h1"})),
        (
            "read_response",
            json!({"handle": "r2", "jsonpath": "$.stock"}),
        ),
        ("compare_responses", json!({"before": "h1", "after": "r1"})),
        ("open_history", json!({"id": "h9"})),
    ] {
        let output = session.call(tool, &arguments.to_string()).await.output;
        transcript += &format!("> {tool} {arguments}\n{output}\n");
    }
    let filters = vec![
        (r"\d{4}-\S+Z", "TIME"),
        (r"127\.0\.0\.1:\d+", "HOST"),
        (r"[\d.]+ ms", "N ms"),
    ];
    insta::with_settings!({filters => filters}, { insta::assert_snapshot!(transcript) });
    assert_eq!(server.seen().len(), 2);
}
