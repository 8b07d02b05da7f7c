//! With random secrets, encodings and chunk borders, no secret is in anything sent or stored.

use std::convert::Infallible;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use echolot_agent::Agent;
use echolot_agent::gate::{Answer, Question};
use echolot_core::home::Home;
use echolot_core::secret::Secrets;
use echolot_core::workspace::Workspace;
use echolot_providers::Scripted;
use echolot_testkit::{Reply, Scratch, Server};
use proptest::prelude::*;
use serde_json::json;

use super::secret;
use crate::kit::events;

/// `text` in each encoding that servers commonly answer in.
fn encodings(text: &str) -> Vec<String> {
    let quoted = json!(text).to_string();
    vec![
        text.to_owned(),
        quoted[1..quoted.len() - 1].to_owned(),
        text.encode_utf16()
            .map(|unit| format!("\\u{unit:04x}"))
            .collect(),
        url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
        text.bytes().map(|byte| format!("%{byte:02x}")).collect(),
        BASE64_STANDARD.encode(text),
        BASE64_URL_SAFE_NO_PAD.encode(text),
    ]
}

/// Everything that left for the model, the user's screen or the disk in one turn.
async fn exits(token: &str, body: String, chunk: usize, as_json: bool) -> (String, Scratch) {
    let served = body.clone();
    let server = Server::start(move |seen| {
        let chunks: Vec<_> = served
            .as_bytes()
            .chunks(chunk)
            .map(|it| Ok::<_, Infallible>(it.to_vec()))
            .collect();
        let reply = Reply::new(
            200,
            axum::body::Body::from_stream(futures_util::stream::iter(chunks)),
        );
        reply
            .header(
                "content-type",
                if as_json {
                    "application/json"
                } else {
                    "text/plain"
                },
            )
            .header("x-echo", &seen.target)
    });
    let scratch = Scratch::new();
    let check = "[[assertions]]\ntarget = 'body'\ncheck = 'equals'\nexpected = 'not {{token}}'";
    scratch.manifest(&secret("token"));
    scratch.json_request(
        "echo",
        "POST",
        &server.url("/?note={{token}}"),
        r#"{"note": "{{token}}"}"#,
        check,
    );

    let calls = [
        ("send_request", json!({"path": "echo"})),
        (
            "read_response",
            json!({"handle": "r1", "offset": chunk, "length": 4000}),
        ),
        ("read_response", json!({"handle": "r1", "search": "|"})),
        ("read_response", json!({"handle": "r1", "jsonpath": "$..*"})),
        ("run_requests", json!({})),
        ("get_request", json!({"path": "echo"})),
        ("save_file", json!({"path": "out.txt", "handles": ["r1"]})),
    ];
    let model = calls
        .iter()
        .fold(Scripted::new(), |model, (tool, arguments)| {
            model.call(*tool, arguments)
        })
        .say("Done.");
    let questions = std::sync::Arc::new(std::sync::Mutex::new(String::new()));
    let shown = questions.clone();
    let agent = Agent::builder(Workspace::open(scratch.root()).unwrap())
        .provider(model.clone())
        .home(Home::at(scratch.home()))
        .secrets(Secrets::default().with_variables([("ECHOLOT_SECRET_TOKEN", token)]))
        .approver(move |question: &Question| {
            shown.lock().unwrap().push_str(&question.to_string());
            Answer::Once
        });
    let mut chat = agent.build().unwrap().conversation();
    let events = events(chat.send(format!("Why does it fail with {token} in {body}?"))).await;
    chat.share().await.unwrap();
    assert_eq!(server.seen().len(), 2, "{events:#?}");
    (
        format!(
            "{:?}{events:?}{}",
            model.requests(),
            questions.lock().unwrap()
        ),
        scratch,
    )
}

proptest! {
    #![proptest_config(echolot_testkit::fuzzing(24))]

    #[test]
    fn no_secret_is_in_anything_sent_or_stored(
        (head, core, tail) in ("[!-~äß€]{0,6}", "[A-Za-z0-9]{10}", "[ -~äß€]{0,6}[!-~]"),
        picks in proptest::collection::vec((0..7usize, "[a-z:]{0,3}"), 1..6),
        chunk in 1..40usize,
        as_json: bool,
    ) {
        let token = format!("{head}{core}{tail}");
        let pieces: Vec<_> = picks.iter().map(|(n, before)| encodings(&format!("{before}{token}")).remove(*n)).collect();
        let body = if as_json { json!({"said": pieces}).to_string() } else { pieces.join(" | ") };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (seen, scratch) = runtime.block_on(exits(&token, body, chunk, as_json));

        prop_assert!(seen.contains("••••••(token)"));
        // The core is the same text under any escaping of its neighbours, and has three Base64 forms.
        let mut forms = encodings(&core)[..5].to_vec();
        forms.extend((0..3).map(|skip| BASE64_STANDARD.encode(&core[skip..skip + 6])));
        forms.push(forms[2].replace('\\', "\\\\"));
        for form in forms {
            prop_assert!(!seen.contains(&form), "{form} is in {seen}");
            prop_assert_eq!(scratch.files_holding(&form), [] as [std::path::PathBuf; 0]);
        }
    }
}
