//! Sound servers that a tester could take for faulty.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use echolot_testkit::{Reply, Server};
use serde_json::json;

use super::{lines, test_of};

const NONE: [&str; 0] = [];

#[tokio::test]
async fn what_is_valid_once_it_is_text_is_not_called_invalid() {
    let spec = "/a:
  get:
    parameters:
      - {in: query, name: any, schema: {type: string}}
      - {in: query, name: either, schema: {oneOf: [{type: integer, minimum: 10}, {type: string}]}}
      - {in: query, name: list, schema: {type: array, minItems: 1, items: {type: string}}}
      - {in: query, name: page, required: true, schema: {type: string, default: '1'}}
      - {in: query, name: code, schema: {type: string, format: product-code, minLength: 1}}
    responses: {'204': {description: Fine}}";
    let server = Server::start(|_| Reply::new(204, ""));
    assert_eq!(lines(&test_of(spec, &server).start().await.unwrap()), NONE);
    assert!(server.seen().len() > 40);
}

#[tokio::test]
async fn refusals_from_before_the_operation_and_documented_outages_are_no_findings() {
    let spec = "openapi: 3.0.3
components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}}
paths:
  /things/{id}:
    get:
      parameters: [{in: path, name: id, schema: {type: integer}}]
      responses: {'204': {description: Fine}}
  /private: {get: {security: [{key: []}], responses: {'204': {description: Fine}}}}
  /later: {get: {responses: {'501': {description: Not built}}}}
  /flaky: {get: {responses: {'204': {description: Fine}}}}";
    let hiccups = AtomicUsize::new(0);
    let server = Server::start(move |seen| {
        let status = match seen.path() {
            "/private" => 403,
            "/later" => 501,
            "/flaky" if hiccups.fetch_add(1, Relaxed) == 0 => 502,
            "/flaky" => 204,
            path if path["/things/".len()..].parse::<u32>().is_ok() => 204,
            _ => 404,
        };
        Reply::new(status, "")
    });
    let results = test_of(spec, &server).start().await.unwrap();
    assert_eq!(lines(&results), NONE);
    assert_eq!(
        results.gaps(),
        [(
            "Not fully tested, as no request got past 403".to_owned(),
            vec!["GET /private"]
        )]
    );
}

const THINGS: &str = "/things:
  post: {responses: {'201': {description: Made}}}
/things/{id}:
  parameters: [{in: path, name: id, schema: {type: string}}]
  get: {responses: {default: {description: Any}}}
  delete: {responses: {default: {description: Any}}}";

#[tokio::test]
async fn a_read_that_catches_up_with_a_write_is_no_finding() {
    // The first read after each write still gets the state before it.
    let things = Mutex::new(Vec::<(bool, bool)>::new());
    let server = Server::start(move |seen| {
        let mut things = things.lock().unwrap();
        if seen.method == "POST" {
            things.push((true, false));
            return Reply::json(201, json!({"id": things.len() + 99}));
        }
        let id = seen.path()["/things/".len()..].parse::<usize>().ok();
        let Some((is_there, seems_there)) = id.and_then(|id| things.get_mut(id.checked_sub(100)?))
        else {
            return Reply::new(404, "");
        };
        *is_there &= seen.method != "DELETE";
        let is_found = seen.method == "DELETE" || std::mem::replace(seems_there, *is_there);
        Reply::json(if is_found { 200 } else { 404 }, json!({"id": id}))
    });
    assert_eq!(
        lines(&test_of(THINGS, &server).start().await.unwrap()),
        NONE
    );
}

#[tokio::test]
async fn a_server_that_answers_for_any_id_has_not_kept_a_deleted_one() {
    let server = Server::start(|seen| {
        Reply::json(
            if seen.method == "POST" { 201 } else { 200 },
            json!({"id": 8}),
        )
    });
    assert_eq!(
        lines(&test_of(THINGS, &server).start().await.unwrap()),
        NONE
    );
}

#[tokio::test]
async fn a_session_cookie_does_not_make_auth_look_unenforced() {
    let spec = "openapi: 3.0.3
security: [{token: []}]
components: {securitySchemes: {token: {type: http, scheme: bearer}}}
paths: {/me: {get: {responses: {'204': {description: Fine}}}}}";
    let server = Server::start(|seen| {
        let is_known =
            seen.header("cookie").is_some() || seen.header("authorization") == Some("Bearer right");
        Reply::new(if is_known { 204 } else { 401 }, "").header("set-cookie", "session=1")
    });
    let token = echolot_core::workspace::Pair::new("Authorization", "Bearer right");
    let results = test_of(spec, &server)
        .headers(vec![token])
        .start()
        .await
        .unwrap();
    assert!(results.is_success(), "{results:?}");
    assert_eq!(server.seen().len(), 3);
}
