//! The tool `test_spec`.

use std::sync::{Arc, Mutex};

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{CallStatus, Session};
use echolot_core::secret::Secrets;
use echolot_testkit::{FaultyApi, Reply, Scratch, Server, secret, variable};
use serde_json::json;

fn session(scratch: &Scratch, answer: Answer) -> (Session, Arc<Mutex<Vec<Question>>>) {
    let token = (
        "ECHOLOT_SECRET_TOKEN".to_owned(),
        FaultyApi::TOKEN.to_owned(),
    );
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let session = Session::builder(crate::kit::workspace(scratch))
        .secrets(Secrets::default().with_variables([token]))
        .approver(move |question: &Question| {
            log.lock().unwrap().push(question.clone());
            answer.clone()
        });
    (session.build().unwrap(), asked)
}

fn workspace(server: &Server, spec: &str) -> Scratch {
    let scratch = Scratch::new();
    let auth = "[auth]\ntype = \"bearer\"\ntoken = \"{{token}}\"".to_owned();
    scratch
        .manifest(&[variable("baseUrl", &server.url("")), secret("token"), auth].join("\n"))
        .request("ping", "GET", "{{baseUrl}}/ping", "")
        .write("specs/api.yaml", spec);
    scratch
}

#[tokio::test]
async fn one_question_covers_the_sends_and_the_saved_findings() {
    let api = FaultyApi::start();
    let scratch = workspace(&api.server, &FaultyApi::spec());
    let arguments = json!({"spec": "api.yaml", "all_methods": true}).to_string();

    let (denying, _) = session(&scratch, Answer::Deny(None));
    assert_ne!(
        denying.call("test_spec", &arguments).await.status,
        CallStatus::Done
    );
    assert!(api.server.seen().is_empty());

    let (session, asked) = session(&scratch, Answer::Once);
    let output = session
        .call("test_spec", &arguments)
        .await
        .output
        .into_string();
    let asked = asked.lock().unwrap();
    assert_eq!(asked.len(), 1, "{output}");
    assert_eq!(
        asked[0].items[0].title,
        format!(
            "Test 53 operations of Library with generated input: at most 3000 requests (DELETE, GET, HEAD, PATCH, POST, PUT) to {}",
            api.server.host()
        )
    );
    assert!(
        output.starts_with("Findings: 24.") && output.len() < 4000,
        "{output}"
    );
    assert!(output.contains("\n- GET /catalog: answers 500 when query sort is \"year\" → findings/get-catalog-server-error\n"));
    assert!(scratch.exists("requests/findings/get-catalog-server-error.req.toml"));
}

#[tokio::test]
async fn a_mask_is_no_finding_and_a_schema_cannot_guess_at_a_secret() {
    let server = Server::start(|_| {
        Reply::json(200, json!({"access_token": FaultyApi::TOKEN, "count": "1"}))
    });
    let mut outputs = Vec::new();
    for guess in ["^lib-7", "^lib-8"] {
        let schema = json!({"properties": {"access_token": {"pattern": guess}, "count": {"type": "integer"}}});
        let response =
            json!({"description": "Fine", "content": {"application/json": {"schema": schema}}});
        let spec =
            json!({"openapi": "3.1.0", "paths": {"/a": {"get": {"responses": {"200": response}}}}});
        let scratch = workspace(&server, &spec.to_string());
        let (session, _) = session(&scratch, Answer::Once);
        let output = session
            .call("test_spec", r#"{"spec": "api.yaml"}"#)
            .await
            .output;
        outputs.push(output.as_str().split_once('\n').unwrap().1.to_owned());
    }
    assert_eq!(outputs[0], outputs[1]);
    assert!(
        outputs[0].starts_with("- GET /a: answers 200, and body $.count:"),
        "{}",
        outputs[0]
    );
}
