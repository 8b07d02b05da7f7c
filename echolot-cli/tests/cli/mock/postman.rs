//! A Postman collection's saved responses as a mock.

use serde_json::{Value, json};

use super::served::Served;
use crate::support::Sandbox;

const TOKEN: &str = "f3a9c1d27be04a6e91c5";

fn saved(name: &str, request: &str, code: u16, body: &str) -> Value {
    let (method, url) = request.split_once(' ').unwrap();
    json!({"name": name, "code": code, "body": body, "originalRequest": {"method": method, "url": url}})
}

fn collection() -> String {
    let order = |name: &str, code: u16, body: &str, plan: &str| {
        let mut example = saved(name, "POST {{baseUrl}}/orders", code, name);
        example["id"] = format!("id-{code}").into();
        example["originalRequest"]["body"] = json!({"mode": "raw", "raw": body});
        example["originalRequest"]["header"] = json!([{"key": "X-Plan", "value": plan}]);
        example
    };
    let by_value = |id: &str, code: u16| {
        let url = json!({"host": ["{{baseUrl}}"], "path": ["carts", ":id"], "variable": [{"key": "id", "value": id}]});
        json!({"code": code, "originalRequest": {"url": url}})
    };
    let mut login = saved(
        "in",
        "POST {{baseUrl}}/login",
        200,
        &format!(r#"{{"access_token": "{TOKEN}", "by": {{{{$body 'user.name' 'nobody'}}}}}}"#),
    );
    login["header"] = json!([
        {"key": "Content-Type", "value": "application/vnd.shop+json"},
        {"key": "Content-Encoding", "value": "gzip"},
        {"key": "X-Shop", "value": "{{shop}}"},
    ]);
    let item = |responses: Value| json!({"name": "Request", "request": {"url": "{{baseUrl}}/ping"}, "response": responses});
    json!({
        "info": {"name": "Shop"},
        "variable": [{"key": "baseUrl", "value": "https://shop.test/v1"}, {"key": "shop", "value": "Corner"}],
        "item": [
            item(json!([{"name": "pong", "code": 200, "body": "pong"}, login])),
            {"name": "Folder", "item": [item(json!([
                saved("any", "GET {{baseUrl}}/users/{{userId}}", 200, r#"{"id": {{userId}}, "shop": "{{shop}}"}"#),
                saved("me", "GET https://shop.test/users/me", 200, "me"),
                saved("failed", "GET {{baseUrl}}/orders", 500, "failed"),
                saved("all", "GET {{baseUrl}}/orders", 200, "all"),
                saved("open", "GET {{baseUrl}}/orders?state=open", 200, "open"),
                saved("paid", "GET {{baseUrl}}/orders?state=paid&page=2", 200, "paid"),
                saved("17", "GET {{baseUrl}}/orders/17", 200, "17"),
                saved("99", "GET {{baseUrl}}/orders/99", 404, "99"),
                order("refused", 422, r#"{"n": 0, "by": "{{user}}"}"#, "free"),
                order("made", 201, r#"{"n": 1}"#, "gold"),
                by_value("1", 200),
                by_value("0", 404),
            ]))]},
        ],
    })
    .to_string()
}

fn assert_matches_as_postman(mock: &Served) {
    for (request, status, body) in [
        ("GET /ping", 200, "pong"),
        ("GET /v1/ping/", 200, "pong"),
        ("GET /PING", 200, "pong"),
        ("GET /users/me", 200, "me"),
        ("GET /users/7", 200, r#"{"id": 7, "shop": "Corner"}"#),
        ("GET /users/ann", 200, r#"{"id": "ann", "shop": "Corner"}"#),
        ("GET /orders", 200, "all"),
        ("GET /orders?state=open", 200, "open"),
        ("GET /orders?state=paid", 200, "paid"),
        ("GET /orders?page=2&state=lost", 200, "paid"),
        ("GET /orders/99", 404, "99"),
        ("GET /orders/5", 200, "17"),
        ("GET /orders/17 | x-mock-response-code: 404", 404, "99"),
        ("GET /orders | x-mock-response-name: failed", 500, "failed"),
        ("GET /carts/0", 404, ""),
        ("GET /carts/8", 200, ""),
        ("POST /orders > {}", 201, "made"),
        (
            "POST /orders | x-mock-response-id: 1234-id-422",
            422,
            "refused",
        ),
        (
            r#"POST /orders | x-mock-match-request-body: true > {"by":7,"n":0}"#,
            422,
            "refused",
        ),
        (
            "POST /orders | x-mock-match-request-headers: x-plan | X-Plan: free",
            422,
            "refused",
        ),
    ] {
        let answer = mock.ask(request);
        assert_eq!((answer.status, &*answer.body), (status, body), "{request}");
    }
    for request in [
        "DELETE /orders",
        "GET /orders/latest",
        "GET /users/7/more",
        "GET /orders | x-mock-response-code: 418",
        "POST /orders | x-mock-match-request-body: true > {}",
    ] {
        let answer = mock.ask(request);
        assert!(
            answer.status == 404 && answer.body.contains("no saved response"),
            "{request}"
        );
    }
    let login = mock.send("POST /login", json!({"user": {"name": "Ann"}}));
    assert_eq!(
        ["content-type", "content-encoding", "x-shop"].map(|name| login.header(name)),
        [Some("application/vnd.shop+json"), None, Some("Corner")]
    );
    assert_eq!(
        [&login.json()["by"], &mock.ask("POST /login").json()["by"]],
        ["Ann", "nobody"]
    );
}

#[test]
fn a_collection_is_served_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("shop.json", format!("\u{feff}{}", collection()));
    let mock = Served::start(&sandbox, &["shop.json"]);
    assert_matches_as_postman(&mock);
    assert_eq!(mock.ask("POST /login").json()["access_token"], TOKEN);

    sandbox.write(
        "bare.json",
        r#"{"item": [{"request": "http://shop.test"}]}"#,
    );
    let refused = sandbox.run(&["mock", "bare.json"]).exits(1).stderr;
    assert!(refused.contains("has no saved responses"), "{refused}");
}

#[test]
fn saved_responses_survive_import_without_their_credentials() {
    let sandbox = Sandbox::new();
    let imported = sandbox
        .run_with_input(&["import", "-"], &collection())
        .exits(0);
    let said = imported.stdout + &imported.stderr;
    assert!(
        said.contains("the saved responses became the mock shop"),
        "{said}"
    );
    assert!(sandbox.files_holding(TOKEN).is_empty());
    let checked = sandbox.run(&["validate"]);
    assert!(!(checked.stdout + &checked.stderr).contains("mocks/"));
    let mock = Served::start(&sandbox, &["shop"]);
    assert_matches_as_postman(&mock);
    assert_eq!(
        mock.ask("POST /login").json()["access_token"],
        "example-secret"
    );
}
