//! A credential that the user pasted, in requests that the assistant saves.

use echolot_testkit::{Scratch, Server, secret, variable};
use serde_json::json;

use crate::kit::{TOKEN, allowing, done, failed};

const PASTED: &str = "Zk3v1q8LmX27pD94wTb6";

#[tokio::test]
async fn a_new_secret_stands_for_it_in_this_session_and_one_with_a_value_keeps_that() {
    let (scratch, server) = (Scratch::new(), Server::echo());
    scratch
        .manifest(&(variable("base", &server.url("")) + &secret("token")))
        .request("ask", "GET", "{{base}}/?a={{reporting}}&b={{token}}", "");
    let (session, _) = allowing(&scratch);
    let message = format!("Authorization: Bearer {PASTED}");
    let [name] = &session.engine().hold_pasted(&message, |_| false)[..] else {
        panic!("one credential is pasted")
    };
    let declare = |secret, from: &str| json!({"variables": [{"name": secret, "secret": true, "value": format!("{{{{{from}}}}}")}]});

    let said = done(&session, "set_variables", declare("reporting", name)).await;
    assert!(said.contains("until this session ends"), "{said}");
    let said = done(&session, "set_variables", declare("token", name)).await;
    assert!(said.contains("`token` has a value already"), "{said}");
    let error = failed(&session, "set_variables", declare("copy", "token")).await;
    assert!(error.contains("cannot store or move"), "{error}");

    let sent = done(&session, "send_request", json!({"path": "ask"})).await;
    assert_eq!(server.last().target, format!("/?a={PASTED}&b={TOKEN}"));
    assert!(!sent.contains(PASTED) && scratch.files_holding(PASTED).is_empty());
    let later = failed(
        &allowing(&scratch).0,
        "send_request",
        json!({"path": "ask"}),
    )
    .await;
    assert!(later.contains("reporting"), "{later}");
}

#[cfg(feature = "specs")]
#[tokio::test]
async fn an_imported_curl_command_may_name_it_and_is_told_of_other_braces() {
    let scratch = Scratch::new();
    let source = r#"curl -u 'ada:{{pasted_password}}' https://shop.test -d '{"before":"{{day}}"}'"#;
    let (session, _) = allowing(&scratch);
    session
        .engine()
        .hold_pasted(&format!("curl -u ada:{PASTED} https://shop.test"), |_| {
            false
        });
    let report = done(&session, "import", json!({"source": source})).await;
    assert!(report.contains("is sent as text"), "{report}");
    let shown = done(&session, "get_request", json!({"path": "post-shop-test"})).await;
    assert!(
        shown.contains(r#""password":"{{pasted_password}}""#),
        "{shown}"
    );
    assert!(
        shown.contains("pasted_password (secret) [captured in this session]"),
        "{shown}"
    );
}
