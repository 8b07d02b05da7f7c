//! The `mocks` toolset.

use std::sync::{Arc, Mutex};

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{CallStatus, Session};
use echolot_core::secret::Secrets;
use echolot_policy::Preset;
use echolot_testkit::Scratch;
use serde_json::{Value, json};

use crate::kit::{TOKEN, workspace};

const SPEC: &str = "
openapi: 3.0.3
info: { title: Library, version: '1' }
servers: [{ url: 'https://library.example/v1' }]
paths:
  /books/{id}:
    get:
      parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
      responses:
        '200': { description: Found, content: { application/json: { example: { title: Tides } } } }
        '404': { description: None }
";

fn library() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("specs/library.yaml", SPEC);
    scratch.request("book", "GET", "{{baseUrl}}/books/7", "");
    scratch
}

async fn call(session: &Session, tool: &str, arguments: Value, status: CallStatus) -> String {
    let outcome = session.call(tool, &arguments.to_string()).await;
    assert_eq!(outcome.status, status, "{}", outcome.output);
    outcome.output.into_string()
}

async fn done(session: &Session, tool: &str, arguments: Value) -> String {
    call(session, tool, arguments, CallStatus::Done).await
}

fn url_in(text: &str) -> &str {
    text.split(' ')
        .find(|word| word.starts_with("http://"))
        .unwrap()
}

#[tokio::test]
async fn start_a_mock_of_a_spec_and_point_a_new_environment_at_it() {
    let scratch = library();
    // This preset refuses every new host, so the sends show that the mock's is known.
    let session = Session::builder(workspace(&scratch))
        .policy(Preset::Permissive)
        .build()
        .unwrap();
    let mut said = vec![
        call(
            &session,
            "start_mock",
            json!({"mock": "library"}),
            CallStatus::Failed,
        )
        .await,
    ];
    said.push(
        done(
            &session,
            "save_mock",
            json!({"name": "Library", "spec": "library"}),
        )
        .await,
    );
    said.push(
        done(
            &session,
            "start_mock",
            json!({"mock": "library", "port": 0}),
        )
        .await,
    );
    let url = url_in(&said[2]).to_owned();
    let variables = json!([{"name": "baseUrl", "value": url}]);
    done(
        &session,
        "save_environment",
        json!({"name": "Mock", "variables": variables}),
    )
    .await;
    let send = json!({"path": "book", "environment": "Mock"});
    assert!(
        done(&session, "send_request", send.clone())
            .await
            .contains("Tides")
    );

    let scenarios = json!([{"operation": "GET /books/{id}", "status": 404}]);
    said.push(
        done(
            &session,
            "save_mock",
            json!({"name": "library", "scenarios": scenarios}),
        )
        .await,
    );
    done(&session, "send_request", send.clone()).await;
    said.push(
        done(
            &session,
            "read_mock",
            json!({"mock": "library", "log": true}),
        )
        .await,
    );
    said.push(done(&session, "read_mock", json!({"mock": "library"})).await);
    said.push(done(&session, "stop_mock", json!({"mock": "Library"})).await);
    said.push(done(&session, "read_mock", json!({})).await);
    call(&session, "send_request", send, CallStatus::NobodyToAsk).await;

    insta::with_settings!({filters => vec![(r"127\.0\.0\.1:\d+", "HOST"), (r"\d+ ms", "N ms")]}, {
        insta::assert_snapshot!(said.join("\n---\n"));
    });
}

#[tokio::test]
async fn routes_are_saved_and_served_and_see_no_secret() {
    let scratch = library();
    scratch.manifest("[[variables]]\nname = \"token\"\nsecret = true\n");
    let secrets = Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", TOKEN)]);
    let builder = Session::builder(workspace(&scratch)).secrets(secrets);
    let session = builder
        .approver(|_: &Question| Answer::Once)
        .build()
        .unwrap();
    let route = |responses: Value| json!({"name": "Loans", "port": 0, "routes": [{"method": "get", "path": "/loans/:id", "responses": responses}]});
    let responses = json!([
        {"status": 401, "rules": [{"source": "query", "name": "t", "value": ""}]},
        {"status": 200, "body": {"id": "{{request.params.id}}", "seen": "{{request.query.t}}"}},
    ]);
    done(&session, "save_mock", route(responses)).await;
    let started = done(&session, "start_mock", json!({"mock": "loans"})).await;
    let status = async |target: &str| {
        let arguments = json!({"url": format!("{}{target}", url_in(&started))});
        let outcome = session.call("send_request", &arguments.to_string()).await;
        assert!(!outcome.output.contains(TOKEN));
        outcome.output.into_string()
    };
    assert!(status("/loans/7").await.contains("401"));
    assert!(
        status("/loans/7?t={{token}}")
            .await
            .contains(r#""seen":"••••••(token)""#)
    );
    status("/{{token}}").await;
    let log = done(&session, "read_mock", json!({"mock": "loans", "log": true})).await;
    assert!(log.contains("404 GET /••••••(token)"), "{log}");

    let saved = scratch.read("mocks/loans.toml");
    call(
        &session,
        "save_mock",
        route(json!([{"status": 20}])),
        CallStatus::Failed,
    )
    .await;
    assert_eq!(scratch.read("mocks/loans.toml"), saved);
    done(&session, "save_mock", route(json!([]))).await;
    assert!(status("/loans/7").await.contains("404"));
}

#[tokio::test]
async fn starting_asks_and_a_mock_ends_with_the_session() {
    let scratch = library();
    scratch.write(
        "mocks/open.toml",
        "name = 'Open'\nport = 0\nshare-on-network = true\n",
    );
    let start = json!({"mock": "open"});
    let unattended = Session::builder(workspace(&scratch)).build().unwrap();
    call(
        &unattended,
        "start_mock",
        start.clone(),
        CallStatus::NobodyToAsk,
    )
    .await;
    assert!(
        done(&unattended, "read_mock", json!({}))
            .await
            .ends_with("not running")
    );

    let asked = Arc::new(Mutex::new(String::new()));
    let question = asked.clone();
    let approver = move |asked: &Question| {
        *question.lock().unwrap() = asked.to_string();
        Answer::Once
    };
    let session = Session::builder(workspace(&scratch))
        .approver(approver)
        .build()
        .unwrap();
    let started = done(&session, "start_mock", start).await;
    assert!(
        asked
            .lock()
            .unwrap()
            .contains("Start the mock Open on a free port, for this machine only")
    );
    let mut connection =
        std::net::TcpStream::connect(&url_in(&started)["http://".len()..]).unwrap();
    connection
        .set_read_timeout(Some(std::time::Duration::from_secs(30)))
        .unwrap();
    drop(session);
    let end = std::io::Read::read(&mut connection, &mut [0]).map_err(|error| error.kind());
    assert!(
        matches!(end, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)),
        "{end:?}"
    );
}
