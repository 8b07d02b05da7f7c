//! The `import` tool.

use std::sync::{Arc, Mutex};

use echolot_agent::gate::{Answer, Question};
use echolot_agent::{CallStatus, Session};
use echolot_core::secret::{Level, Secrets};
use echolot_testkit::{Reply, Scratch, Server};
use serde_json::json;

use crate::kit::{TOKEN, workspace};

/// A session that gives one answer to everything, and the questions that it was asked.
fn session(scratch: &Scratch, answer: Answer) -> (Session, Arc<Mutex<Vec<String>>>) {
    let questions = Arc::new(Mutex::new(Vec::new()));
    let log = questions.clone();
    let approver = move |question: &Question| {
        log.lock().unwrap().push(question.to_string());
        answer.clone()
    };
    (
        Session::builder(workspace(scratch))
            .secrets(Secrets::default())
            .approver(approver)
            .build()
            .unwrap(),
        questions,
    )
}

async fn import(session: &Session, source: &str) -> (CallStatus, String) {
    let outcome = session
        .call("import", &json!({"source": source}).to_string())
        .await;
    (outcome.status, outcome.output.as_str().to_owned())
}

fn collection() -> String {
    let script = json!([{"listen": "test", "script": {"exec": ["pm.test('ok', () => {})"]}}]);
    json!({
        "info": {"name": "Shop"},
        "auth": {"type": "bearer", "bearer": [{"key": "token", "value": TOKEN}]},
        "event": script,
        "item": [
            {"name": "List", "event": script, "protocolProfileBehavior": {"strictSSL": false}, "request": "https://shop.test/orders?use_token=true"},
            {"name": "Upload", "request": {"method": "PUT", "url": "https://shop.test/f", "body": {"mode": "file", "file": {"src": "../notes.txt"}}}},
        ],
    })
    .to_string()
}

#[tokio::test]
async fn one_question_covers_files_and_secrets_and_scripts_stay_out() {
    let scratch = Scratch::new();
    scratch.write("shop.json", collection());
    let (session, questions) = session(&scratch, Answer::Once);

    let (status, output) = import(&session, "shop.json").await;
    assert_eq!(status, CallStatus::Done, "{output}");
    let file = scratch.root().canonicalize().unwrap().join("shop.json");
    insta::assert_snapshot!(output.replace(file.to_str().unwrap(), "FILE"));
    let questions = questions.lock().unwrap();
    assert!(
        questions.len() == 1 && !questions[0].contains(TOKEN),
        "{questions:?}"
    );
    assert_eq!(
        (
            scratch.files_holding(TOKEN).len(),
            scratch.files_holding("pm.test").len()
        ),
        (1, 1)
    );
    assert!(!scratch.read("workspace.toml").contains("[auth]"));
    let waiting = session.proposals().list().unwrap();
    assert_eq!(
        Vec::from_iter(waiting.iter().map(|it| &*it.path)),
        ["shop", "shop/list"]
    );
    assert!(
        session
            .proposals()
            .diff(&waiting[0])
            .unwrap()
            .contains("+pm.test('ok'")
    );
    let engine = session.engine();
    let stored = engine.secrets().get(
        engine.workspace().id(),
        &Level::Workspace,
        "shop_token",
        None,
    );
    assert_eq!(stored.unwrap().expose(), TOKEN);
}

#[tokio::test]
async fn a_denial_leaves_no_file_and_no_secret() {
    let scratch = Scratch::new();
    let (session, _) = session(&scratch, Answer::Deny(None));
    assert_eq!(import(&session, &collection()).await.0, CallStatus::Denied);
    assert!(!scratch.exists("requests/shop"));
    let engine = session.engine();
    assert!(
        engine
            .secrets()
            .get(
                engine.workspace().id(),
                &Level::Workspace,
                "shop_token",
                None
            )
            .is_err()
    );
}

#[tokio::test]
async fn a_url_is_fetched_through_the_gate_and_saved_without_masks() {
    let (scratch, server) = (
        Scratch::new(),
        Server::start(|_| {
            Reply::json(
                200,
                collection().replace("?use_token=true", "?api_key=k-1234"),
            )
        }),
    );
    let (refusing, _) = session(&scratch, Answer::Deny(None));
    assert_eq!(
        import(&refusing, &server.url("/shop.json")).await.0,
        CallStatus::Denied
    );
    assert_eq!(server.seen(), []);

    scratch.request("health", "GET", &server.url("/health"), "");
    let (session, questions) = session(&scratch, Answer::Once);
    let (status, output) = import(&session, &server.url("/shop.json")).await;
    assert_eq!(
        (status, questions.lock().unwrap().len()),
        (CallStatus::Done, 1),
        "{output}"
    );
    assert!(
        scratch
            .read("requests/shop/list.req.toml")
            .contains("?api_key={{list_api_key}}")
    );
}

#[tokio::test]
async fn only_visible_files_in_or_beside_the_workspace_are_read() {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::new());
    scratch
        .write(".private/shop.json", collection())
        .write("../beside.json", collection())
        .write("../data.txt", "kept-out");
    elsewhere.write("shop.json", collection());
    let (session, _) = session(&scratch, Answer::Once);
    for source in [
        ".private/shop.json",
        elsewhere.root().join("shop.json").to_str().unwrap(),
    ] {
        let (status, output) = import(&session, source).await;
        assert!(
            status == CallStatus::Failed && output.contains("the user can import any file"),
            "{output}"
        );
    }
    assert_eq!(import(&session, "beside.json").await.0, CallStatus::Done);

    let data = scratch.root().join("../data.txt");
    let (status, output) = import(
        &session,
        &format!("curl shop.test/a -d x=1 -d '@{}'", data.display()),
    )
    .await;
    assert!(
        status == CallStatus::Done && output.contains("is missing in the request"),
        "{output}"
    );
    assert_eq!(scratch.files_holding("kept-out").len(), 1);
}

#[tokio::test]
async fn a_base_url_is_searched_for_its_spec_after_one_question() {
    let server = Server::start(|seen| match seen.path() {
        "/v3/api-docs" => Reply::new(
            200,
            "openapi: 3.1.0\ninfo: {title: Zoo}\nsecurity: [{key: []}]\npaths: {/cats: {get: {}}}\ncomponents: {securitySchemes: {key: {type: http, scheme: bearer}}}",
        ),
        _ => Reply::new(404, "no"),
    });
    let scratch = Scratch::new();
    let (refusing, questions) = session(&scratch, Answer::Deny(None));
    assert_eq!(
        import(&refusing, &server.url("/")).await.0,
        CallStatus::Denied
    );
    assert_eq!(
        (questions.lock().unwrap().len(), server.seen().len()),
        (1, 0)
    );

    let (allowing, questions) = session(&scratch, Answer::Once);
    let (status, said) = import(&allowing, &server.url("/")).await;
    assert_eq!(status, CallStatus::Done, "{said}");
    assert!(
        scratch
            .read("requests/zoo/get-cats.req.toml")
            .contains("{{baseUrl}}/cats")
    );
    // The second is about the files.
    assert_eq!(questions.lock().unwrap().len(), 2);
}

#[tokio::test]
async fn curl_text_keeps_the_variables_of_the_workspace_and_no_other_braces() {
    let (scratch, server) = (Scratch::new(), echolot_testkit::Server::echo());
    let variable = echolot_testkit::variable;
    scratch.manifest(&(variable("base", &server.url("")) + &variable("who", "Ann")));
    let (session, _) = session(&scratch, Answer::Once);
    let command = r#"curl '{{base}}/notes' -H 'X-Who: {{who}}' --json '{"to":"{{ who }}","text":"Hi {{name}}"}'"#;
    assert_eq!(import(&session, command).await.0, CallStatus::Done);
    let ran = session.call("run_requests", "{}").await;
    assert!(ran.status.is_done(), "{}", ran.output);
    let seen = server.last();
    assert_eq!((seen.path(), seen.header("x-who")), ("/notes", Some("Ann")));
    assert_eq!(seen.text(), r#"{"to":"Ann","text":"Hi {{name}}"}"#);
}

#[tokio::test]
async fn an_address_may_start_with_a_variable_and_the_result_names_the_spec() {
    let spec = json!({"openapi": "3.1.0", "info": {"title": "Shop", "version": "1"}, "paths": {"/a": {"get": {"responses": {}}}}});
    let server = echolot_testkit::Server::start(move |_| echolot_testkit::Reply::json(200, &spec));
    let scratch = Scratch::new();
    scratch.manifest(&echolot_testkit::variable("base", &server.url("")));
    let (session, _) = session(&scratch, Answer::Once);
    let only = json!({"source": "{{base}}/openapi.json", "spec_only": true}).to_string();
    let saved = session.call("import", &only).await.output;
    assert!(
        saved.starts_with("Saved specs/shop.json.") && !scratch.exists("requests/shop"),
        "{saved}"
    );
    let (status, output) = import(&session, "{{base}}/openapi.json").await;
    assert!(
        status.is_done() && output.contains("\nThe spec is specs/"),
        "{output}"
    );
    assert!(
        import(&session, "{{nowhere}}")
            .await
            .1
            .contains("give the URL itself")
    );
}

#[tokio::test]
async fn a_search_for_a_spec_borrows_auth_lists_what_it_met_and_takes_no_handles() {
    let server = Server::start(|seen| match (seen.path(), seen.header("x-key")) {
        ("/openapi.yaml", Some("sesame-opens-it")) => Reply::new(
            200,
            "openapi: 3.1.0\ninfo: {title: Zoo}\npaths: {/cats: {get: {}}, /dogs: {get: {}}}",
        ),
        ("/openapi.yaml", _) => Reply::new(401, "no"),
        _ => Reply::new(404, "no"),
    });
    let scratch = Scratch::new();
    let auth = "[auth]\ntype = 'api-key'\nname = 'X-Key'\nvalue = 'sesame-opens-it'";
    scratch.request("me", "GET", &server.url("/me"), auth);
    let (session, _) = crate::kit::allowing(&scratch);
    let said = import(&session, &server.url("/")).await.1;
    assert!(
        said.contains("(401 at /openapi.yaml; 404 at 21 addresses)"),
        "{said}"
    );
    let signed_in = json!({"source": server.url("/"), "spec_only": true, "auth_from": "me"});
    let said = crate::kit::done(&session, "import", signed_in).await;
    assert!(
        said.contains("\"Zoo\", with 2 operations") && said.ends_with("/openapi.yaml."),
        "{said}"
    );
    let sent = crate::kit::done(&session, "send_request", json!({"path": "me"})).await;
    assert!(sent.starts_with("r1: "), "{sent}");

    let found = crate::kit::done(&session, "read_spec", json!({"search": "cats birds"})).await;
    assert!(
        found.contains("1 have some, the best first:\nGET /cats"),
        "{found}"
    );
    let gaps = crate::kit::done(&session, "spec_coverage", json!({"search": "dogs"})).await;
    assert!(
        gaps.starts_with("Of 1 operations") && !gaps.contains("cats"),
        "{gaps}"
    );
}

#[tokio::test]
async fn curl_commands_take_the_longest_address_that_the_workspace_has_a_variable_for() {
    let scratch = Scratch::new();
    let variable = echolot_testkit::variable;
    scratch.manifest(
        &(variable("site", "https://shop.test") + &variable("api", "https://shop.test/v1")),
    );
    let commands = ["shop.test/v1/books", "shop.test/v10", "shop.test.example/x"];
    let commands = commands.map(|it| format!("curl https://{it}\n")).concat();
    let (_, report) = import(&session(&scratch, Answer::Once).0, &commands).await;
    let urls = Vec::from_iter(
        report
            .lines()
            .skip(1)
            .filter_map(|it| it.strip_suffix(" [auth: none]")?.rsplit(' ').next()),
    );
    assert_eq!(
        urls,
        [
            "{{api}}/books",
            "{{site}}/v10",
            "https://shop.test.example/x"
        ]
    );
}

#[tokio::test]
async fn a_server_without_a_document_is_told_where_it_answers_with_json() {
    let server = Server::start(|seen| match seen.path() {
        "/shop/rest/" => Reply::json(
            200,
            json!({"links": ["/shop/rest/books"], "access_token": "Zk3v1q8LmX27pD94wTb6"}),
        ),
        _ => Reply::new(404, ""),
    });
    let (status, error) = import(
        &session(&Scratch::new(), Answer::Once).0,
        &server.url("/shop"),
    )
    .await;
    assert_eq!(status, CallStatus::Failed);
    assert!(
        error.contains(r#"An API does answer at /shop/rest/: {"links":["/shop/rest/books"],"#),
        "{error}"
    );
    assert!(!error.contains("Zk3v1q8"), "{error}");
}
