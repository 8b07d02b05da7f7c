//! Masks never change a result.

mod checks;
mod editing;
mod exports;
#[cfg(feature = "scripts")]
mod flows;
mod parity;
mod tool_handle;

use echolot_agent::Session;
use echolot_agent::gate::{Answer, Question};
use echolot_core::home::Home;
use echolot_core::secret::Secrets;
use echolot_testkit::{Reply, Scratch, Server, secret, variable};
use serde_json::{Value, json};

use crate::kit::{TOKEN, workspace};

/// A credential that nobody declared.
const KEY: &str = "Zq7K9xmW4pLeRt2Vb8Nc5Hd3Js6Fg1Ya";
const PASSWORD: &str = "Tr0ub4dor-and-3";

/// A workspace with the secrets `token` and `dev_pw`, which is `admin`, and a server that it knows.
struct Shop {
    scratch: Scratch,
    server: Server,
}

impl Shop {
    fn new(server: Server) -> Self {
        let scratch = Scratch::new();
        scratch
            .manifest(&(variable("base", &server.url("")) + &secret("token") + &secret("dev_pw")));
        scratch.request("get", "GET", "{{base}}/get", "");
        Self { scratch, server }
    }

    /// One whose server always gives this JSON.
    fn serving(body: Value) -> Self {
        Self::new(Server::start(move |_| Reply::json(200, &body)))
    }

    /// A session in which every question is answered with yes.
    fn session(&self) -> Session {
        let secrets = [
            ("ECHOLOT_SECRET_TOKEN", TOKEN),
            ("ECHOLOT_SECRET_DEV_PW", "admin"),
        ];
        Session::builder(workspace(&self.scratch))
            .home(Home::at(self.scratch.home()))
            .secrets(Secrets::default().with_variables(secrets))
            .approver(|_: &Question| Answer::Once)
            .build()
            .unwrap()
    }

    fn targets(&self) -> Vec<String> {
        self.server
            .seen()
            .into_iter()
            .map(|seen| seen.target)
            .collect()
    }
}

fn users() -> Value {
    json!([
        {"id": 1, "role": "admin", "password": PASSWORD},
        {"id": 2, "role": "guest", "password": KEY},
    ])
}

async fn call(session: &Session, tool: &str, arguments: Value) -> Result<String, String> {
    let outcome = session.call(tool, &arguments.to_string()).await;
    let output = outcome.output.into_string();
    for secret in [TOKEN, KEY, PASSWORD] {
        assert!(!output.contains(secret), "{tool} shows {secret}: {output}");
    }
    if outcome.status.is_done() {
        Ok(output)
    } else {
        Err(output)
    }
}

async fn done(session: &Session, tool: &str, arguments: Value) -> String {
    call(session, tool, arguments).await.unwrap()
}

async fn failed(session: &Session, tool: &str, arguments: Value) -> String {
    call(session, tool, arguments).await.unwrap_err()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[tokio::test]
async fn a_process_variable_is_refused_by_name_and_not_sent_empty() {
    let shop = Shop::serving(json!({}));
    shop.scratch
        .request("remove", "DELETE", "{{base}}/orders/{{$env('ORDER')}}", "");
    let refusal = failed(&shop.session(), "send_request", json!({"path": "remove"})).await;
    assert_has(&refusal, "cannot read the process variable `ORDER`");
    assert!(shop.targets().is_empty());
}

#[tokio::test]
async fn a_filter_on_a_masked_value_fails_by_name_and_a_search_says_what_it_skipped() {
    let shop = Shop::serving(users());
    let session = shop.session();
    done(&session, "send_request", json!({"path": "get"})).await;
    let read = |path: &str| {
        call(
            &session,
            "read_response",
            json!({"handle": "r1", "jsonpath": path}),
        )
    };
    for (path, field) in [
        ("$[?@.role != 'admin'].id", "`role` is masked"),
        ("$[?match(@.password, 'T.*')]", "`password` is masked"),
        ("$[?length(@.password) > 20]", "`password` is masked"),
        ("$[0].password.length", "`password` is masked"),
    ] {
        assert_has(&read(path).await.unwrap_err(), field);
    }
    for path in ["$[?@.id == 2].id", "$[?@.id > 1 && @.password != null].id"] {
        assert_eq!(read(path).await.unwrap(), "Matches: 1\n$[1]['id']: 2");
    }
    let hits = done(
        &session,
        "read_response",
        json!({"handle": "r1", "search": "Tr0"}),
    )
    .await;
    assert_eq!(hits, "Hits: 0\n[Masked values were not searched.]");
}
