//! What a test leaves alone, and the limits that it keeps to.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use echolot_testkit::{FaultyApi, Reply, Server};
use serde_json::json;

use super::{library, lines, test_of};

#[tokio::test]
async fn only_safe_methods_are_sent_by_default() {
    let api = FaultyApi::start();
    let results = library(&api).all_methods(false).start().await.unwrap();
    assert!(
        api.server
            .seen()
            .iter()
            .all(|it| ["GET", "HEAD"].contains(&&*it.method))
    );
    assert_eq!(results.findings.len(), 15);
}

const ACCOUNTS: &str = "/users:
  get: {responses: {default: {description: Any}}}
  post:
    requestBody: {content: {application/json: {example: {id: 1}, schema: {type: object, properties: {id: {type: integer, example: 1}}}}}}
    responses: {default: {description: Any}}
/users/{id}:
  parameters: [{in: path, name: id, example: 1, schema: {type: integer, minimum: 1}}]
  put: {responses: {default: {description: Any}}}
  delete: {responses: {default: {description: Any}}}
/users/{id}/tokens:
  parameters: [{in: path, name: id, schema: {type: integer}}]
  post: {responses: {'201': {description: Made}}}
/slots/{number}:
  delete: {parameters: [{in: path, name: number, schema: {type: integer, maximum: 9}}], responses: {default: {description: Any}}}
/promotions:
  post:
    requestBody: {content: {application/json: {schema: {type: object, required: [user_id], properties: {user_id: {type: integer, minimum: 1}}}}}}
    responses: {default: {description: Any}}
/user:
  patch: {responses: {default: {description: Any}}}
  delete: {responses: {default: {description: Any}}}
/logout: {post: {responses: {default: {description: Any}}}}";

/// It answers every creation with the account that was there before.
fn accounts() -> Server {
    Server::start(|seen| {
        Reply::json(
            200,
            if seen.method == "GET" {
                json!([{"id": 1}])
            } else {
                json!({"id": 1})
            },
        )
    })
}

#[tokio::test]
async fn nothing_is_changed_that_the_test_did_not_create() {
    let server = accounts();
    let results = test_of(ACCOUNTS, &server).start().await.unwrap();
    let writes: Vec<_> = server
        .seen()
        .into_iter()
        .filter(|it| it.method != "GET")
        .collect();
    assert!(writes.len() > 20);
    for seen in writes {
        let body: serde_json::Value = serde_json::from_slice(&seen.body).unwrap_or_default();
        let in_path = seen.path().split('/').nth(2).and_then(|it| it.parse().ok());
        let mut ids = [in_path, body["id"].as_f64(), body["user_id"].as_f64()]
            .into_iter()
            .flatten();
        assert!(
            ids.all(|id| id <= 0.0 || id >= 1e9),
            "{} {}",
            seen.target,
            seen.text()
        );
    }
    let skipped = ["DELETE /slots/{number}", "PATCH /user", "DELETE /user"];
    let by_name =
        "Not tested, as the word `logout` suggests that it changes what the test did not create";
    let reason = "Not tested, as it would change what the test did not create";
    assert_eq!(
        results.gaps(),
        [
            (reason.to_owned(), skipped.to_vec()),
            (by_name.to_owned(), vec!["POST /logout"])
        ]
    );
}

#[tokio::test]
async fn the_user_can_allow_changes_to_what_is_there() {
    let server = accounts();
    let test = test_of(ACCOUNTS, &server).exclude(vec!["DELETE /user".into()]);
    test.change_existing(true).start().await.unwrap();
    let was_sent = |method, target| {
        server
            .seen()
            .iter()
            .any(|it| it.method == method && it.target == target)
    };
    assert!(
        was_sent("PUT", "/users/1") && was_sent("PATCH", "/user") && !was_sent("DELETE", "/user")
    );
}

#[tokio::test]
async fn a_resource_that_needs_an_optional_field_and_gets_renamed_is_removed() {
    let spec = "/teams:
  post:
    requestBody: {content: {application/json: {schema: {type: object, properties: {name: {type: string, minLength: 12}, parent: {type: string}}}}}}
    responses: {default: {description: Any}}
/teams/{name}:
  delete: {responses: {default: {description: Any}}}
/teams/{name}/rename:
  post:
    requestBody: {content: {application/json: {schema: {type: object, required: [new_name], properties: {new_name: {type: string, minLength: 12, maxLength: 12, pattern: '^[a-z]+$'}}}}}}
    responses: {default: {description: Any}}";
    let teams = Arc::new(Mutex::new(std::collections::HashSet::new()));
    let stored = teams.clone();
    let server = Server::start(move |seen| {
        let body: serde_json::Value = serde_json::from_slice(&seen.body).unwrap_or_default();
        let name = body["name"].as_str().or(body["new_name"].as_str());
        let name = name.filter(|it| it.len() == 12 && it.bytes().all(|it| it.is_ascii_lowercase()));
        let mut teams = stored.lock().unwrap();
        match (seen.path().split('/').nth(2), name) {
            (None, _) if body.get("parent").is_some() => Reply::new(404, ""),
            (None, Some(name)) if teams.insert(name.to_owned()) => {
                Reply::json(201, json!({"name": name}))
            }
            (Some(old), _) if seen.method == "DELETE" && teams.remove(old) => Reply::new(204, ""),
            (Some(old), Some(new)) if teams.remove(old) && teams.insert(new.to_owned()) => {
                Reply::new(204, "")
            }
            _ => Reply::new(400, ""),
        }
    });
    let test = test_of(spec, &server).operations(vec!["*/rename".into()]);
    let results = test.start().await.unwrap();
    assert_eq!((results.gaps(), &results.notes), (Vec::new(), &Vec::new()));
    assert!(teams.lock().unwrap().is_empty());
}

#[tokio::test]
async fn the_limit_of_requests_includes_the_cleanup() {
    for limit in [1, 25, 60] {
        let api = FaultyApi::start();
        let before = api.data()["notes"].clone();
        let test = library(&api).operations(vec!["/notes*".into()]);
        let results = test.max_requests(Some(limit)).start().await.unwrap();
        assert!(api.server.seen().len() <= limit);
        assert_eq!(api.data()["notes"], before);
        assert!(
            results
                .gaps()
                .iter()
                .any(|(reason, _)| reason.contains("limit of requests"))
        );
    }
}

#[tokio::test]
async fn an_interrupted_test_removes_what_it_created() {
    let api = FaultyApi::start();
    let before = api.data()["notes"].clone();
    let has_created = async {
        while api.data()["notes"] == before {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    let test = library(&api)
        .operations(vec!["/notes*".into()])
        .rate(Some(200.0));
    let results = test.start_until(has_created, |_, _| {}).await.unwrap();
    assert_eq!(results.error.as_deref(), Some("The test was interrupted."));
    assert_eq!(api.data()["notes"], before);
}

const TWO: &str = "/a: {get: {parameters: [{in: query, name: n, schema: {type: string}}], responses: {'200': {description: Fine}}}}
/b: {get: {responses: {'200': {description: Fine}}}}";

#[tokio::test]
async fn retry_after_and_the_rate_are_waited_for() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let log = times.clone();
    let server = Server::start(move |_| {
        let mut times = log.lock().unwrap();
        times.push(Instant::now());
        match times.len() {
            1 => Reply::new(503, "").header("retry-after", "1"),
            _ => Reply::new(200, ""),
        }
    });
    let results = test_of(TWO, &server)
        .rate(Some(100.0))
        .start()
        .await
        .unwrap();
    assert!(results.is_success());
    let times = times.lock().unwrap().clone();
    assert!(times[1] - times[0] >= Duration::from_secs(1));
    let later = times.len() as u32 - 3;
    assert!(
        times[times.len() - 1] - times[0]
            >= Duration::from_secs(1) + Duration::from_millis(10) * later
    );

    let busy = Server::start(|_| Reply::new(429, "").header("retry-after", "3600"));
    let results = test_of(TWO, &busy).start().await.unwrap();
    assert!(results.error.unwrap().contains("Retry-After"));
    assert_eq!(busy.seen().len(), 1);
}

#[tokio::test]
async fn an_operation_that_hangs_is_noted_and_left() {
    let server = Server::start(|seen| {
        let delay = if seen.path() == "/a" { 3600 } else { 0 };
        Reply::new(if delay == 0 { 500 } else { 200 }, "").after(Duration::from_secs(delay))
    });
    let results = test_of(TWO, &server).timeout(2.0).start().await.unwrap();
    assert_eq!(lines(&results), ["GET /b: answers 500"]);
    assert_eq!(results.operations[0].sends, 1);
    assert_eq!(
        results.operations[0].note.as_deref(),
        Some("no whole answer within 2 s")
    );
}

#[tokio::test]
async fn a_test_that_never_gets_in_does_not_pass() {
    let count = AtomicUsize::new(0);
    let server =
        Server::start(move |_| Reply::new(401 + 2 * (count.fetch_add(1, Relaxed) as u16 % 2), ""));
    let spec = TWO.replace("'200'", "default");
    let results = test_of(&spec, &server).start().await.unwrap();
    assert_eq!(
        results.error.as_deref(),
        Some("Nothing was tested. Every request was refused; check the credentials.")
    );
}
