//! Faults that take several requests, and the steps that repeat them.

use std::collections::HashMap;
use std::sync::Mutex;

use echolot_core::spec_test::{Finding, FindingKind};
use echolot_testkit::{Reply, Server};
use serde_json::{Value, json};

use super::{lines, test_of};

const NOTES: &str = "/notes:
  post:
    requestBody: &note
      required: true
      content: {application/json: {schema: {type: object, required: [text], properties: {text: {type: string}}}}}
    responses: {'201': {description: Made}, default: {description: Any}}
/notes/{id}:
  parameters: [{in: path, name: id, schema: {type: string}}]
  get: {responses: {default: {description: Any}}}
  put: {requestBody: *note, responses: {default: {description: Any}}}
  delete: {responses: {default: {description: Any}}}";

#[derive(Clone, Copy, PartialEq)]
enum Quirk {
    /// A read fills a cache that an update clears and a deletion does not.
    Cache,
    SecondUpdateFails,
    LosesUpdates,
    /// An update is answered with the text that stays.
    KeepsText,
    /// An update waits for a review, as its answer says.
    Reviews,
    /// The first read after an update has the old text.
    Lags,
}

fn notes(quirk: Quirk) -> Server {
    let state = Mutex::new((HashMap::<String, (Value, u32)>::new(), HashMap::new(), 100));
    Server::start(move |seen| {
        let (notes, cache, last) = &mut *state.lock().unwrap();
        let text = serde_json::from_slice::<Value>(&seen.body).unwrap_or_default()["text"].clone();
        if !text.is_string() && ["POST", "PUT"].contains(&&*seen.method) {
            return Reply::json(400, json!({"error": "text: required"}));
        }
        let id = seen.path().trim_start_matches("/notes/").to_owned();
        let note =
            |status, text: &Value| Reply::json(status, json!({"text": text, "state": "live"}));
        match (&*seen.method, notes.get_mut(&id)) {
            ("POST", _) => {
                *last += 1;
                notes.insert(last.to_string(), (text, 0));
                Reply::json(201, json!({"id": last.to_string()}))
            }
            ("GET", _) if quirk == Quirk::Lags && cache.contains_key(&id) => {
                note(200, &cache.remove(&id).unwrap())
            }
            ("GET", _) if cache.contains_key(&id) => note(200, &cache[&id]),
            (_, None) => Reply::new(404, ""),
            ("GET", Some((stored, _))) => {
                cache.extend((quirk == Quirk::Cache).then(|| (id, stored.clone())));
                note(200, stored)
            }
            ("PUT", Some((stored, updates))) => {
                *updates += 1;
                cache.remove(&id);
                match quirk {
                    Quirk::SecondUpdateFails if *updates > 1 => return Reply::new(500, ""),
                    Quirk::KeepsText => return note(200, stored),
                    Quirk::Reviews => {
                        return Reply::json(200, json!({"text": text, "state": "waiting"}));
                    }
                    Quirk::LosesUpdates => return note(200, &text),
                    Quirk::Lags => drop(cache.insert(id, stored.clone())),
                    _ => {}
                }
                *stored = text;
                note(200, stored)
            }
            _ => {
                notes.remove(&id);
                Reply::new(204, "")
            }
        }
    })
}

async fn findings(quirk: Quirk) -> Vec<Finding> {
    test_of(NOTES, &notes(quirk))
        .start()
        .await
        .unwrap()
        .findings
}

fn methods(finding: &Finding) -> Vec<&'static str> {
    let method = |command: &String| {
        let named = ["PUT", "DELETE"]
            .into_iter()
            .find(|it| command.contains(it));
        named.unwrap_or(if command.contains("--data-raw") {
            "POST"
        } else {
            "GET"
        })
    };
    assert!(!finding.details().concat().contains("not confirmed"));
    finding.commands.iter().map(method).collect()
}

#[tokio::test]
async fn the_steps_have_the_earlier_requests_that_a_fault_needs_and_no_others() {
    let found = findings(Quirk::Cache).await;
    assert_eq!(found[0].kind, FindingKind::DeletedStillThere);
    assert_eq!(methods(&found[0]), ["POST", "GET", "DELETE", "GET"]);

    let found = findings(Quirk::SecondUpdateFails).await;
    assert_eq!(found[0].kind, FindingKind::ServerError);
    assert_eq!(methods(&found[0]), ["POST", "PUT", "PUT"]);
}

#[tokio::test]
async fn an_update_that_is_confirmed_and_not_kept_is_found() {
    let found = findings(Quirk::LosesUpdates).await;
    assert_eq!(found.len(), 1, "{found:?}");
    assert_eq!(
        (&*found[0].operation, found[0].kind),
        ("PUT /notes/{id}", FindingKind::LostUpdate)
    );
    assert_eq!(methods(&found[0]), ["POST", "PUT", "GET"]);
}

#[tokio::test]
async fn an_update_that_is_declined_deferred_or_slow_is_not_lost() {
    for quirk in [Quirk::KeepsText, Quirk::Reviews, Quirk::Lags] {
        let results = test_of(NOTES, &notes(quirk)).start().await.unwrap();
        assert_eq!(lines(&results), [""; 0]);
    }
}

#[tokio::test]
async fn a_refusal_is_quoted_and_a_skipped_operation_can_be_allowed_alone() {
    let spec = "/profile/preview: {post: {responses: {default: {description: Any}}}}
/logout: {post: {responses: {default: {description: Any}}}}";
    let server = Server::start(|_| Reply::json(400, json!({"error": "id: required"})));
    let results = test_of(spec, &server).start().await.unwrap();
    assert!(results.gaps()[0].0.contains("the word `profile`"));
    assert_eq!(
        results.error.unwrap(),
        "Nothing was tested. No request was sent."
    );

    let test = test_of(spec, &server).allow_changes(vec!["/profile/*".into()]);
    let notes = test.start().await.unwrap().notes;
    assert_eq!(
        notes,
        [r#"POST /profile/preview was refused with: {"error":"id: required"}"#]
    );
    assert!(
        server
            .seen()
            .iter()
            .all(|it| it.path() == "/profile/preview")
    );
}
